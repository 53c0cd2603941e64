"""Adds words of like meaning to a query."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from textmill import _core, segmenters
from textmill._base import check
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.vectors import KeyedVectors

Query = str | Sequence[str]
Terms = list[tuple[str, float]]
Expander = KeyedVectors | Mapping[str, Iterable[str]] | Callable[[str], Iterable[str]]

EXPAND_WEIGHT = 0.3
NEIGHBOURS = 3
# In a query of more tokens, trying every run of them costs more than reading a mapping's keys.
FEW_TOKENS = 12
LOWEST_COSINE = 0.5

_TOKENS = Analyzer(punctuation=True)


def expanded(index: _core.SearchIndex, query: Query, expander: Expander | None, weight: float) -> Terms:
    """The query's terms and the added ones, each with how much it counts."""
    weight, analyzer = check.number("expand_weight", weight, 0, 1), segmenters.wrap(index.segmenter)
    if expander is None:
        check.unused("there is no expand=", expand_weight=weight != EXPAND_WEIGHT)
    tokenize = analyzer if isinstance(analyzer, Analyzer) else analyzer.tokenize
    [terms] = index.query_terms(inputs.source([query]))
    added: dict[str, float] = {}
    typed = [] if expander is None else _as_typed(query, analyzer)
    if isinstance(expander, Mapping):
        typed += [phrase for phrase in _phrases(query, expander) if _synonyms(phrase, expander)]
    for word in dict.fromkeys(typed):
        own_idf = max(map(index.idf, tokenize(word)), default=0.0)
        for other, likeness in _alternatives(word, expander):
            parts = tokenize(other.replace("_", " "))
            for term in parts:
                # The idf is capped, or a rare synonym would outweigh the word that was asked for.
                amount = weight * likeness * min(1.0, own_idf / index.idf(term)) / len(parts)
                added[term] = max(amount, added.get(term, 0.0))
    own = {term for term, _ in terms} | {term for word in typed for term in tokenize(word)}
    return terms + [entry for entry in added.items() if entry[0] not in own]


def _as_typed(query: Query, analyzer: segmenters.Segmenter) -> list[str]:
    """Synonyms are listed for words, not for their stems or subwords."""
    if not isinstance(query, str):
        return list(query)
    spans = (analyzer if isinstance(analyzer, Analyzer) else Analyzer()).offsets(query)
    # A compound's parts follow it and lie within its span, so they are skipped.
    words, reached = [], 0
    for _, start, end in spans:
        if end > reached:
            words.append(query[start:end])
            reached = end
    return words


def _phrases(query: Query, synonyms: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Each run of a query's words and symbols that could be a key, such as `cell phone` or `C++`."""
    text = " ".join(query.split() if isinstance(query, str) else query)
    spans = _TOKENS.offsets(text)
    longest_key = len(text)
    if len(spans) > FEW_TOKENS:
        longest_key = max((len(key) for key in synonyms if isinstance(key, str)), default=0)
    for first, (_, start, _) in enumerate(spans):
        for _, _, end in spans[first : first + longest_key]:
            if end - start > longest_key:
                break
            yield text[start:end]


def _synonyms(word: str, synonyms: Mapping[str, Iterable[str]]) -> Iterable[str]:
    return synonyms.get(word) or synonyms.get(word.lower(), ())


def _alternatives(word: str, expander: object) -> list[tuple[str, float]]:
    if isinstance(expander, KeyedVectors):
        known = [each for each in (word, word.lower()) if each in expander]
        return [
            entry
            for each in known[:1]
            for entry in expander.most_similar(each, topn=NEIGHBOURS)
            if entry[1] >= LOWEST_COSINE
        ]
    if isinstance(expander, Mapping):
        found = _synonyms(word, expander)
    elif callable(expander):
        found = expander(word) or ()
    else:
        raise InputError(f"expand must be KeyedVectors, a mapping or a function, not {expander!r}")
    return [(other, 1.0) for other in check.strings("synonyms", [found] if isinstance(found, str) else found)]
