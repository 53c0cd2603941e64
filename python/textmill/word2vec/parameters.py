"""Word2Vec's parameters: their ranges, and those of gensim's that are refused."""

from collections.abc import Mapping
from typing import Any

from textmill import _core
from textmill._base import check
from textmill.errors import InputError

MAX_EPOCHS = 1_000_000
LONGEST_NGRAM = 255
# fastText numbers the words and the buckets together in 31 bits.
MOST_BUCKETS = 1_000_000_000

# These parameters of gensim's accept only one value. Each has that value, and advice for users who pass another.
_FIXED: dict[str, tuple[object, str]] = {
    "max_vocab_size": (None, "every word is counted exactly; max_final_vocab limits the vocabulary"),
    "sorted_vocab": (1, "the vocabulary is always sorted"),
    "batch_words": (10_000, "work is shared out by its cost"),
    "null_word": (0, "add such a word with wv.add_vector"),
    "hashfxn": (hash, "seed alone decides the first vectors"),
    "keep_raw_vocab": (False, "NgramCounts.count(texts, 1) counts every word"),
    "word_ngrams": (1, "runs of words are for classifiers; an analyzer with phrases joins them for vectors"),
    "word_count": (0, "start_alpha sets where the learning rate starts"),
}
# These only steer gensim's logging and queues, or tell it what textmill counts for itself.
_NEEDLESS = {
    "compute_loss",
    "comment",
    "progress_per",
    "report_delay",
    "queue_factor",
    "total_examples",
    "total_words",
}
_RENAMED = {"size": "vector_size", "iter": "epochs"}


def refuse(others: Mapping[str, object]) -> None:
    for name, value in others.items():
        if name in _RENAMED:
            raise InputError(f"{name}= is called {_RENAMED[name]}=, as in gensim 4")
        if name in _FIXED and value != _FIXED[name][0]:
            raise InputError(f"{name}={value!r} is not supported: {_FIXED[name][1]}")
        if name not in _FIXED and name not in _NEEDLESS:
            raise InputError(f"the parameter {name}= is not supported here")


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as plain values."""
    limit, workers = given["max_final_vocab"], given["workers"]
    values: dict[str, Any] = {
        "vector_size": check.whole("vector_size", given["vector_size"], 1, 10_000),
        "window": check.whole("window", given["window"], 1, 10_000),
        "min_count": check.whole("min_count", given["min_count"], 0),
        "max_final_vocab": None if limit is None else check.whole("max_final_vocab", limit, 1),
        "sample": "auto" if given["sample"] == "auto" else check.number("sample", given["sample"] or 0, 0),
        "negative": check.whole("negative", given["negative"], 0, 1_000),
        "ns_exponent": check.number("ns_exponent", given["ns_exponent"], -10, 10),
        "alpha": check.number("alpha", given["alpha"], 1e-9),
        "min_alpha": check.number("min_alpha", given["min_alpha"], 0),
        "epochs": check.whole("epochs", given["epochs"], 1, MAX_EPOCHS),
        "seed": check.whole("seed", given["seed"], 0),
        "workers": None if workers in (None, -1) else check.whole("workers", workers, 1, _core.MAX_THREADS),
    }
    for name in ("sg", "hs", "softmax", "cbow_mean", "shrink_windows", "deterministic"):
        values[name] = check.flag(name, given[name])
    if "max_n" in given:
        values["min_n"] = check.whole("min_n", given["min_n"], 1, LONGEST_NGRAM)
        values["max_n"] = check.whole("max_n", given["max_n"], 0, LONGEST_NGRAM)
        values["bucket"] = check.whole("bucket", given["bucket"], int(values["max_n"] > 0), MOST_BUCKETS)
        if 0 < values["max_n"] < values["min_n"]:
            raise InputError(
                "max_n is below min_n, which leaves no n-grams; raise it, or for none pass max_n=0"
            )
    if values["softmax"] and values["hs"]:
        raise InputError("softmax=True conflicts with hs=1; choose one")
    if not (values["softmax"] or values["hs"] or values["negative"]):
        raise InputError(
            "with hs=0 and negative=0 nothing would be trained; set one of them, or softmax=True"
        )
    return values
