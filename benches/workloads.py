"""Each workload, as textmill does it and as its peers do.

A side is a generator that runs in a fresh process. It prepares, yields, does the timed work, yields, and then
yields a small summary of its result, by which the sides are compared.
"""

import hashlib
import json
import multiprocessing
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

GPT2 = "tokenizers/gpt2/tokenizer.json"
SKIP_GRAM = {
    "sg": 1,
    "vector_size": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-4,
    "min_count": 5,
    "epochs": 2,
    "alpha": 0.025,
}


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    agrees: Callable = operator.eq
    """Takes the summaries of our rounds and of a peer's."""


def digest(*parts):
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            part.astype(np.int64).tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        )
    return hasher.hexdigest()


def train_bpe(inputs):
    from textmill import Tokenizer

    documents = inputs.documents()
    yield
    tokenizer = Tokenizer.train(documents, 32_000, split="gpt2")
    yield
    yield digest(tokenizer.merges)


def train_bpe_tokenizers(inputs):
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    documents = inputs.documents()
    yield
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(
        documents, trainers.BpeTrainer(vocab_size=32_000, initial_alphabet=alphabet, show_progress=False)
    )
    yield
    yield digest(list(map(tuple, json.loads(tokenizer.to_str())["model"]["merges"])))


def encode(inputs):
    from textmill import Tokenizer

    tokenizer, documents = Tokenizer.load(inputs.needs(GPT2)), inputs.documents()
    yield
    batch = tokenizer.encode_batch(documents)
    yield
    yield digest(batch.ids, np.diff(batch.offsets))


def encode_tiktoken(inputs):
    from concurrent.futures import ThreadPoolExecutor

    import tiktoken
    from textmill.reference.tokenizer import BYTE_OF
    from tiktoken_ext.openai_public import r50k_pat_str

    vocab = json.loads(inputs.needs(GPT2).read_bytes())["model"]["vocab"]
    ranks = {bytes(map(BYTE_OF.get, token)): id for token, id in vocab.items()}
    encoding = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    documents = inputs.documents()
    yield
    # Faster than its encode_ordinary_batch, which makes a Python int for every token.
    with ThreadPoolExecutor(inputs.threads) as pool:
        rows = list(pool.map(partial(encoding.encode_to_numpy, disallowed_special=()), documents))
    yield
    yield digest(np.concatenate(rows), np.array(list(map(len, rows))))


def tfidf(module, inputs):
    vectorizer, lines = __import__(module, fromlist=["TfidfVectorizer"]).TfidfVectorizer(), inputs.lines()
    yield
    vectorizer.fit_transform(lines)
    yield
    # Outside ASCII, scikit-learn breaks words at combining marks and we do not.
    matrix = vectorizer.fit_transform(
        [line for line in lines if line.isascii()] + ["some ascii"]
    ).sorted_indices()
    checksum = matrix.data @ np.random.default_rng(0).normal(size=matrix.nnz)
    yield digest(list(vectorizer.get_feature_names_out()), matrix.indptr, matrix.indices, f"{checksum:.6f}")


def summary_of_counts(counts):
    return sum(int.from_bytes(hashlib.md5(repr(entry).encode()).digest()) for entry in counts)


def count_ngrams(inputs):
    from textmill import Analyzer, NgramCounts

    lines = inputs.lines(megabytes=30)
    yield
    counts = NgramCounts.count(lines, 3, analyzer=Analyzer.whitespace())
    yield
    yield sum(summary_of_counts(counts.most_common(n=n)) for n in (1, 2, 3))


def count_ngrams_counter(inputs):
    lines = inputs.lines(megabytes=30)
    yield
    unigrams, longer = Counter(), Counter()
    for words in map(str.split, lines):
        unigrams.update(words)
        longer.update(zip(words, words[1:], strict=False))  # noqa: RUF007
        longer.update(zip(words, words[1:], words[2:], strict=False))
    yield
    yield summary_of_counts(longer.items()) + summary_of_counts(
        ((word,), count) for word, count in unigrams.items()
    )


def skip_gram(module, inputs):
    trainer, path = __import__(module, fromlist=["Word2Vec"]).Word2Vec, inputs.tokenized_file()
    yield
    vectors = trainer(corpus_file=str(path), workers=inputs.threads, **SKIP_GRAM).wv
    yield
    # The evaluation sets say nothing about an unknown corpus.
    yield {"words": len(vectors)} | ({} if inputs.corpus else quality(vectors, inputs))


def quality(vectors, inputs):
    from gensim.models import KeyedVectors

    copy = KeyedVectors(vectors.vector_size)
    copy.add_vectors(vectors.index_to_key, vectors.vectors)
    return {
        "analogies": 100
        * copy.evaluate_word_analogies(inputs.needs("eval/questions-words.txt"), restrict_vocab=30_000)[0],
        "WordSim": copy.evaluate_word_pairs(inputs.needs("eval/wordsim353.tsv"))[1].statistic,
    }


def means(summaries):
    return {name: float(np.mean([summary[name] for summary in summaries])) for name in summaries[0]}


def as_good(ours, theirs):
    slack = {"words": 0, "analogies": 1.5, "WordSim": 0.02}
    return all(score >= means(theirs)[name] - slack[name] for name, score in means(ours).items())


def count_words(name, inputs, *, format="text", **options):
    from textmill import Analyzer, Corpus, NgramCounts

    corpus = Corpus(inputs.file(name)) if format == "text" else Corpus(inputs.records(name, format), "text")
    analyzer = Analyzer(**options)
    # Loads the dictionaries, as the peer does beforehand.
    analyzer("北京 東京の")
    yield
    counts = NgramCounts.count(corpus, 1, analyzer=analyzer)
    yield
    yield {"words": counts.total(), "MB": inputs.file(name).stat().st_size / 1e6}


def count_words_jieba(inputs):
    import jieba

    path = inputs.file("zh")
    jieba.initialize()
    yield
    # Its own parallel mode is a pool of processes too.
    with multiprocessing.get_context("fork").Pool(inputs.threads) as pool:
        lines = path.read_text(encoding="utf-8").split("\n")
        counts = sum(
            pool.map(count_with_jieba, [lines[part :: inputs.threads] for part in range(inputs.threads)]),
            Counter(),
        )
    yield
    yield {
        "words": sum(count for word, count in counts.items() if word.isalnum()),
        "MB": path.stat().st_size / 1e6,
    }


def count_with_jieba(lines):
    import jieba

    return Counter(word for line in lines for word in jieba.cut(line))


def about_as_many_words(ours, theirs):
    """We also know traditional characters, and part Latin from Han in our own way."""
    return abs(ours[0]["words"] / theirs[0]["words"] - 1) < 0.05


WORKLOADS = [
    Workload("train BPE, 32k", train_bpe, {"tokenizers": train_bpe_tokenizers}),
    Workload("encode with GPT-2", encode, {"tiktoken": encode_tiktoken}),
    Workload(
        "TF-IDF fit_transform",
        partial(tfidf, "textmill"),
        {"scikit-learn": partial(tfidf, "sklearn.feature_extraction.text")},
    ),
    Workload("count 1-3-grams, 30 MB", count_ngrams, {"Counter": count_ngrams_counter}),
    Workload(
        "skip-gram", partial(skip_gram, "textmill"), {"gensim": partial(skip_gram, "gensim.models")}, as_good
    ),
    Workload(
        "count words, zh", partial(count_words, "zh"), {"jieba": count_words_jieba}, about_as_many_words
    ),
    Workload("count words, en", partial(count_words, "en")),
    Workload("count words, pl", partial(count_words, "pl")),
    Workload("count words, en with stems", partial(count_words, "en", stemmer="english")),
    Workload("count words, en as JSON Lines", partial(count_words, "en", format="jsonl")),
    Workload("count words, en as CSV", partial(count_words, "en", format="csv")),
]
