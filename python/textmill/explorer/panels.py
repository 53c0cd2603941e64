"""The data for each panel of the page."""

import base64
import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from textmill._base import check
from textmill._base.plain import escaped
from textmill.analyzer import Analyzer
from textmill.errors import InputError
from textmill.language_model import LanguageModel
from textmill.ngram import NgramCounts
from textmill.tokenizer import Tokenizer
from textmill.tokenizer.results import pieces
from textmill.vectors import KeyedVectors
from textmill.vectors.snapshot import unit
from textmill.word2vec import Word2Vec

T = TypeVar("T")

LONGEST_SAMPLE = 20_000
# The page may be passed on, so it shows no document, nor what a model has learned by heart of one.
OWN_SAMPLE = "The miller's 3 mills grind words into numbers. Młyn miele słowa na liczby. 磨坊把词语磨成数字。"
WORDS = 3000
SUCCESSORS = 8
CURVE_POINTS = 300
# With fewer words, t-SNE has no neighbourhoods to keep.
FEWEST_FOR_TSNE = 20


def require_room_for(models: list[Any]) -> None:
    """Of a list, no second model of a kind is passed over. A folder may hold whatever it likes."""
    kinds: dict[str, Any] = {
        "set of word vectors": Word2Vec | KeyedVectors,
        "NgramCounts": NgramCounts,
        "LanguageModel": LanguageModel,
    }
    for name, kind in kinds.items():
        if sum(isinstance(model, kind) for model in models) > 1:
            raise InputError(f"a page shows one {name}; make a page for each")


def gather(
    models: list[tuple[str, Any]], sample: str | None, words: int, method: str, seed: int
) -> dict[str, Any]:
    def first(kind: type[T]) -> T | None:
        return next((model for _, model in models if isinstance(model, kind)), None)

    trained, counts, model = first(Word2Vec), first(NgramCounts), first(LanguageModel)
    vectors = trained.wv if trained else first(KeyedVectors)
    tokenizers = [(name, each) for name, each in models if isinstance(each, Tokenizer)]
    if sample is not None and (not isinstance(sample, str) or len(sample) > LONGEST_SAMPLE):
        raise InputError(f"sample must be a text of at most {LONGEST_SAMPLE:,} characters")
    if not tokenizers:
        check.unused("there is no tokenizer to apply to it", sample=sample is not None)
    if not vectors:
        check.unused("there are no word vectors to lay out", method=method != "tsne", seed=seed != 1)
    if not (vectors or counts or model):
        check.unused("no model here has words to show", words=words != WORDS)
    panels = {
        "map": vectors and _map(vectors, words, method, seed),
        "tokens": tokenizers and _tokens(tokenizers, OWN_SAMPLE if sample is None else sample),
        "frequencies": _frequencies(counts, vectors),
        "successors": _successors(model, counts, words),
        "losses": trained
        and [[epoch, loss] for epoch, loss in enumerate(trained.losses, 1) if math.isfinite(loss)],
    }
    return {name: panel for name, panel in panels.items() if panel}


def _map(vectors: KeyedVectors, count: int, method: str, seed: int) -> dict[str, Any]:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = unit(vectors.vectors[:count])
    flat = np.zeros((len(rows), 2))
    if np.ptp(rows, axis=0).any():
        flat[:, : rows.shape[1]] = PCA(min(2, rows.shape[1]), random_state=seed).fit_transform(rows)
    layouts = {"PCA": flat}
    if method == "tsne" and len(rows) >= FEWEST_FOR_TSNE and flat.any():
        tsne = TSNE(perplexity=min(30, len(rows) / 4), init=flat / flat.std() * 1e-4, random_state=seed)
        layouts = {"t-SNE": tsne.fit_transform(rows)} | layouts
    return {
        "words": list(map(escaped, vectors.snapshot.words[:count])),
        "total": len(vectors),
        "size": vectors.vector_size,
        "vectors": base64.b64encode(rows.astype("<f4").tobytes()).decode(),
        "layouts": {name: _in_unit_square(points) for name, points in layouts.items()},
    }


def _in_unit_square(points: NDArray[Any]) -> Any:
    spans = np.ptp(points, axis=0)
    centred = points.astype(float) - points.min(axis=0) - spans / 2
    return (centred / np.where(spans, spans, 1) + 0.5).round(4).tolist()


def _tokens(tokenizers: list[tuple[str, Tokenizer]], sample: str) -> list[dict[str, Any]]:
    columns: list[dict[str, Any]] = []
    for name, tokenizer in tokenizers:
        try:
            shown = [[escaped(piece, keep="\n\t"), ids] for piece, ids in pieces(tokenizer, sample)]
            note = (
                f"{sum(len(ids) for _, ids in shown):,} tokens, from a vocabulary of {tokenizer.vocab_size:,}"
            )
        except InputError as error:
            shown, note = [], str(error)
        columns.append({"name": escaped(name), "note": note, "pieces": shown})
    words = Analyzer()(sample)
    return [*columns, {"name": "Analyzer()", "note": f"{len(words):,} words", "words": words}]


def _frequencies(counts: NgramCounts | None, vectors: KeyedVectors | None) -> list[Any] | None:
    if counts:
        words, (_, numbers) = counts.words, counts.to_arrays(1)
    elif vectors and vectors.counts.any():
        words, numbers = vectors.snapshot.words, vectors.counts
    else:
        return None
    order = np.argsort(~numbers, kind="stable")[: np.count_nonzero(numbers)]
    ranks = np.unique(np.geomspace(1, len(order), CURVE_POINTS).round().astype(int)).tolist()
    return [[rank, int(numbers[order[rank - 1]]), escaped(words[order[rank - 1]])] for rank in ranks]


def _successors(model: LanguageModel | None, counts: NgramCounts | None, count: int) -> list[Any] | None:
    if model and model.order > 1:
        likeliest = [word for word, _ in model.next_words(k=count) if word is not model.END]
        common = [word for (word,), _ in counts.most_common(count, 1)] if counts else likeliest
        found = {word: model.next_words([word], SUCCESSORS) for word in common if word in model}
    elif counts and counts.order > 1:
        found = {
            word: [(after, times / total) for after, times in counts.successors([word], SUCCESSORS)]
            for (word,), total in counts.most_common(count, 1)
        }
    else:
        return None
    return [
        [escaped(word), [[escaped(after), round(probability, 5)] for after, probability in successors]]
        for word, successors in found.items()
    ]
