"""Language models, beside KenLM and markovify. KenLM's lmplz and build_binary must be on the PATH."""

import hashlib
import itertools
import json
import math
import random
import re
import shutil
import subprocess
from functools import partial

import numpy as np
from inputs import Unavailable
from workload import Workload, in_every_round

TRAINING_LINES = 285_000
SENTENCES = 20_000


def split(inputs):
    """The first 285,000 lines, or of a smaller corpus 97%, as a file; and the rest."""
    with open(inputs.tokenized_file(), encoding="utf-8") as file:
        lines = list(filter(str.strip, file))
    count = min(TRAINING_LINES, len(lines) * 97 // 100)
    return inputs.derived("training.txt", lambda: lines[:count]), [line.strip() for line in lines[count:]]


def run(program, *arguments):
    if not shutil.which(program):
        raise Unavailable(f"needs KenLM's {program} on the PATH")
    return partial(subprocess.run, [program, *map(str, arguments)], check=True, capture_output=True)


def sample(inputs):
    """The held-out lines, which back off, and some training lines, which reach the 5-grams."""
    path, held_out = split(inputs)
    with open(path, encoding="utf-8") as file:
        return held_out + [line.strip() for line in itertools.islice(file, 0, None, 100)]


def lmplz(inputs, arpa, memory="4G"):
    return run(
        "lmplz", "-o", 5, "-S", memory, "-T", inputs.output, "--text", split(inputs)[0], "--arpa", arpa
    )


def trained(path):
    from textmill import Analyzer, LanguageModel

    return LanguageModel.train(path, 5, analyzer=Analyzer.whitespace())


def arpa_file(inputs):
    """lmplz's own, if it is there."""

    def write(path):
        if shutil.which("lmplz"):
            lmplz(inputs, path)()
        else:
            trained(split(inputs)[0]).save_arpa(path)

    return inputs.made("kenlm.arpa", write)


def binary_file(inputs):
    return inputs.made("kenlm.bin", lambda path: run("build_binary", arpa_file(inputs), path)())


def own_file(inputs):
    return inputs.made("model.tm", lambda path: trained(split(inputs)[0]).save(path))


def summary_of_arpa(arpa, inputs):
    """The header's counts, and the sample's scores as KenLM reads them from the file."""

    def read():
        import kenlm

        with open(arpa, encoding="utf-8") as file:
            headers = (line for line in file if line.startswith("ngram "))
            sizes = [int(line.split("=")[1]) for line in itertools.islice(headers, 5)]
        return json.dumps({"sizes": sizes, "scores": list(map(kenlm.Model(str(arpa)).score, sample(inputs)))})

    # KenLM takes a minute to read it, so rounds that wrote the same bytes share one reading.
    with open(arpa, "rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return json.loads(inputs.derived(f"{checksum}.json", read).read_text())


def train(inputs):
    # Importing is not timed.
    from textmill import LanguageModel  # noqa: F401

    path, arpa = split(inputs)[0], inputs.output / "model.arpa"
    yield
    trained(path).save_arpa(arpa)
    yield
    yield summary_of_arpa(arpa, inputs)


def train_lmplz(memory, inputs):
    arpa = inputs.output / "model.arpa"
    estimate = lmplz(inputs, arpa, memory)
    yield
    estimate()
    yield
    yield summary_of_arpa(arpa, inputs)


def convert(inputs):
    from textmill import LanguageModel

    arpa, binary = arpa_file(inputs), inputs.output / "model.tm"
    yield
    LanguageModel.load(arpa).save(binary)
    yield
    yield {"scores": LanguageModel.load(binary).score_batch(sample(inputs))}


def convert_kenlm(inputs):
    import kenlm

    binary = inputs.output / "model.bin"
    build_binary = run("build_binary", arpa_file(inputs), binary)
    yield
    build_binary()
    yield
    yield {"scores": list(map(kenlm.Model(str(binary)).score, sample(inputs)))}


def own_model(inputs):
    """The function that opens a saved model, and that model's file."""
    from textmill import LanguageModel

    return LanguageModel.load, own_file(inputs)


def kenlm_model(inputs):
    import kenlm

    return kenlm.Model, binary_file(inputs)


def own_reading_of_binary(inputs):
    from textmill import LanguageModel

    return LanguageModel.load, binary_file(inputs)


def open_model(saved, inputs):
    load, path = saved(inputs)
    yield
    model = load(str(path))
    # With a first score, so that nothing can be put off.
    first = model.score("the")
    yield
    yield {"scores": [first, *map(model.score, sample(inputs))], "file MB": path.stat().st_size / 1e6}


def score_batch(saved, inputs):
    load, path = saved(inputs)
    model, lines = load(path), split(inputs)[1]
    yield
    scores = model.score_batch(lines)
    yield
    yield {"scores": scores}


def score_each(saved, inputs):
    load, path = saved(inputs)
    model, lines = load(str(path)), split(inputs)[1]
    yield
    scores = list(map(model.score, lines))
    yield
    yield {"scores": scores}


def split_sentences(name, inputs):
    import textmill

    lines, split = inputs.lines(name, 30), textmill.sentences
    yield
    found = [split(line, name) for line in lines]
    yield
    yield {"sentences": sum(map(len, found)), "MB": len("".join(lines).encode()) / 1e6}


def split_sentencex(name, inputs):
    from sentencex import segment

    lines = inputs.lines(name, 30)
    yield
    found = [segment(name, line) for line in lines]
    yield
    yield {"sentences": sum(map(len, found)), "MB": len("".join(lines).encode()) / 1e6}


@in_every_round
def about_as_many(ours, theirs):
    return math.isclose(ours["sentences"], theirs["sentences"], rel_tol=0.25)


def train_on_prose(sentences, inputs):
    from textmill import LanguageModel

    path = inputs.file()
    yield
    model = LanguageModel.train(path, sentences=sentences)
    yield
    yield model.sizes[0]


def mix(inputs):
    from textmill import LanguageModel

    lines = inputs.lines()
    models = [LanguageModel.train(part) for part in (lines[: len(lines) // 2], lines[len(lines) // 2 :])]
    yield
    model = LanguageModel.mix(models)
    yield
    assert math.isclose(
        sum(probability for _, probability in model.next_words("of the", None)), 1, rel_tol=1e-3
    )
    yield {"trigrams": model.sizes[2]}


def sentences(inputs):
    """Only Latin words, because textmill joins punctuation and Chinese without the spaces that the check splits at."""
    texts = (sentence for line in inputs.lines(megabytes=30) for sentence in line.split(". "))
    if found := [words for text in texts if (words := re.findall(r"[0-9A-Za-zÀ-ÖØ-öø-ž]+", text))]:
        return found
    raise Unavailable("needs words in Latin letters")


def trigrams(sentences):
    return (tuple(words[at : at + 3]) for words in sentences for at in range(len(words) - 2))


def summary_of_text(made, inputs):
    seen, made = sentences(inputs), [text.split() for text in made]
    words = list(itertools.chain(*made))
    assert words
    assert not set(words).difference(itertools.chain(*seen))
    return {
        "words": len(words),
        "distinct words": len(set(words)),
        "unseen trigrams": len(set(trigrams(made)).difference(trigrams(seen))),
    }


def generate(smoothing, inputs):
    from textmill import LanguageModel

    model = LanguageModel.train(sentences(inputs), 3, smoothing=smoothing)
    yield
    made = [model.generate(max_words=1000, seed=seed) for seed in range(SENTENCES)]
    yield
    yield summary_of_text(made, inputs)


def generate_markovify(inputs):
    import markovify

    chain = markovify.Chain(sentences(inputs), 2).compile(inplace=True)
    random.seed(0)
    yield
    made = [" ".join(chain.walk()) for _ in range(SENTENCES)]
    yield
    yield summary_of_text(made, inputs)


@in_every_round
def same_model(ours, theirs):
    same_scores = np.allclose(ours["scores"], theirs["scores"], rtol=1e-5, atol=1e-3)
    return same_scores and ours.get("sizes") == theirs.get("sizes")


@in_every_round
def alike_text(ours, theirs):
    """The draws differ, but an unsmoothed model can only repeat the corpus's trigrams."""
    alike = all(math.isclose(ours[name], theirs[name], rel_tol=0.1) for name in ("words", "distinct words"))
    return alike and ours["unseen trigrams"] == theirs["unseen trigrams"] == 0


WORKLOADS = [
    Workload("5-grams: train, from text to ARPA", train, {"lmplz": partial(train_lmplz, "4G")}, same_model),
    Workload("5-grams: convert ARPA to binary", convert, {"build_binary": convert_kenlm}, same_model),
    Workload(
        "5-grams: open",
        partial(open_model, own_model),
        {"kenlm": partial(open_model, kenlm_model)},
        same_model,
    ),
    # KenLM's Python module has no batch call, so a loop is its fastest way in both rows.
    *(
        Workload(
            f"{kind}: {name}", partial(score, saved), {"kenlm": partial(score_each, kenlm_model)}, same_model
        )
        for kind, saved in [("5-grams", own_model), ("KenLM's binary", own_reading_of_binary)]
        for name, score in [("score a batch", score_batch), ("score a line a call", score_each)]
    ),
    *(
        Workload(
            f"sentences, {name}",
            partial(split_sentences, name),
            {"sentencex": partial(split_sentencex, name)},
            about_as_many,
        )
        for name in ("en", "pl", "zh")
    ),
    Workload(
        "trigrams of prose", partial(train_on_prose, "split"), {"by lines": partial(train_on_prose, "lines")}
    ),
    Workload("mix two trigram models", mix),
    Workload("generate, mle", partial(generate, "mle"), {"markovify": generate_markovify}, alike_text),
    # markovify has no smoothing, so this row has no peer.
    Workload("generate, kneser-ney", partial(generate, "kneser-ney")),
]
