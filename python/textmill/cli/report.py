"""What `textmill build` shows of each model."""

from __future__ import annotations

import random
from dataclasses import dataclass

import textmill as tm
from textmill.cli.show import section

SAMPLES = 3
# Shorter documents are mostly headings.
SAMPLE_LENGTH = 200
SHOWN = 6


@dataclass(frozen=True)
class Survey:
    documents: int
    megabytes: float
    samples: list[str]


def survey(corpus: tm.Corpus) -> Survey:
    """Reads the corpus through, so that bad input shows before any training."""
    documents = size = 0
    best: list[tuple[int, float, str]] = []
    lottery = random.Random(0)
    for document in corpus:
        documents += 1
        size += len(document.encode()) + 1
        entry = (min(len(document), SAMPLE_LENGTH), lottery.random(), document)
        if len(best) < SAMPLES or entry > best[0]:
            best = sorted([*best, entry])[-SAMPLES:]
    if not documents:
        raise tm.InputError("the corpus is empty: it has no text")
    return Survey(documents, size / 1e6, [document[: 10 * SAMPLE_LENGTH] for *_, document in reversed(best)])


def tokens(tokenizer: tm.Tokenizer, survey: Survey) -> None:
    rows = []
    for sample in survey.samples:
        pieces = (tokenizer.decode_bytes([id]) for id in tokenizer.encode(sample)[:20])
        rows.append(("|".join(piece.decode(errors="backslashreplace") for piece in pieces),))
    section(f"Tokenizer: {tokenizer.vocab_size:,} tokens", rows)


def terms(vectorizer: tm.TfidfVectorizer, survey: Survey) -> None:
    names = vectorizer.get_feature_names_out()
    rows = []
    for sample, row in zip(survey.samples, vectorizer.transform(survey.samples), strict=True):
        weighty = ", ".join(
            _short(names[column]) for column in row.indices[(-row.data).argsort(kind="stable")[:SHOWN]]
        )
        rows.append((_short(sample), weighty))
    section(f"TF-IDF: {len(names):,} terms; the top ones in each sample", rows)


def hits(index: tm.SearchIndex, survey: Survey) -> None:
    rows = []
    for sample in survey.samples:
        query = " ".join(dict.fromkeys(tm.Analyzer()(sample)[1:4]))
        rows += [
            (_short(query), f"{hit.score:.2f}", _short(index.text(hit.id))) for hit in index.search(query, 1)
        ]
    section(f"Search: {len(index):,} documents; the best hit for a few words", rows)


def sentences(model: tm.LanguageModel, survey: Survey) -> None:
    made = [(model.generate(max_words=14, seed=seed)[:SAMPLE_LENGTH],) for seed in range(SAMPLES)]
    section(f"Language model: {sum(model.sizes):,} n-grams; some sentences that it makes", made)


def ngrams(counts: tm.NgramCounts, survey: Survey) -> None:
    rows = []
    for n in range(1, counts.order + 1):
        common = counts.most_common(1000, n)
        wordy = [(words, count) for words, count in common if all(word[0].isalnum() for word in words)]
        listed = ", ".join(f"{_short(' '.join(words))} ({count:,})" for words, count in (wordy or common)[:4])
        rows.append((f"{counts.distinct(n):,} {n}-grams", listed))
    section(f"N-grams: {counts.total(1):,} tokens; the most frequent that are all words", rows)


def neighbours(model: tm.Word2Vec, survey: Survey) -> None:
    vectors = model.wv
    # The very first ranks are function words, whose neighbours say little.
    candidates = [
        word for word in vectors.index_to_key[len(vectors) // 200 :] if word.isalpha()
    ] or vectors.index_to_key
    words = candidates[:: max(1, min(len(candidates) // SHOWN, 50))][:SHOWN]
    rows = [
        (_short(word), ", ".join(_short(near) for near, _ in vectors.most_similar(word, topn=SHOWN)))
        for word in words
    ]
    section(f"Word vectors: {len(vectors):,} words; some nearest neighbours", rows)


def _short(text: str) -> str:
    return text if len(text) <= 36 else f"{text[:33]}..."
