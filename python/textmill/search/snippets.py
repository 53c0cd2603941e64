"""The passage of a text that best shows why it was found."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from textmill._base import notebook
from textmill._base.plain import escaped
from textmill.analyzer import Analyzer, Span

# A repeat of a word in a passage counts this much of its first occurrence.
REPEAT_WEIGHT = 0.01
# A passage may shrink by this many characters to start or end at a space.
LONGEST_WORD = 30


class Snippet(NamedTuple):
    """A passage of a document. `str` gives it on one line, with no character that a terminal would obey."""

    text: str
    spans: list[tuple[int, int]]
    """Where the query's words are in `text`."""
    start: int
    """Where `text` starts in the document."""

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """The text in parts, each with whether it matched."""
        done = 0
        for start, end in self.spans:
            yield self.text[done:start], False
            yield self.text[start:end], True
            done = end
        yield self.text[done:], False

    def __str__(self) -> str:
        return escaped(" ".join(self.text.split()))

    def _repr_html_(self) -> str:
        return notebook.marked(self.pieces())


def best_passage(
    text: str, query: str, analyzer: Analyzer, weight_of: Callable[[str], float], length: int
) -> Snippet:
    """`weight_of` gives what a word of the query, as it was typed, adds to the document's score."""
    weights: dict[str, float] = {}
    for word, start, end in _spans(query, analyzer):
        if word not in weights:
            weights[word] = weight_of(query[start:end])
    matches = [span for span in _spans(text, analyzer) if span.word in weights]
    first, last = _richest(matches, weights, length)
    start, end = _widened(text, first, last, length)
    inside = [(max(span.start, start) - start, min(span.end, end) - start) for span in matches]
    return Snippet(text[start:end], _merged([(left, right) for left, right in inside if left < right]), start)


def _spans(text: str, analyzer: Analyzer) -> Iterator[Span]:
    """As in the index, a word with accents also has the stem that it would have without them."""
    has_second_stems = analyzer.options["fold"] and analyzer.options["stemmer"] and not text.isascii()
    for span in analyzer.offsets(text):
        yield span
        typed = text[span.start : span.end]
        if has_second_stems and not typed.isascii():
            stems = analyzer("".join(folding_analyzer()(typed)[:1]))
            yield from (span._replace(word=stem) for stem in stems[:1] if stem != span.word)


@cache
def folding_analyzer() -> Analyzer:
    return Analyzer(fold=True)


def _richest(matches: list[Span], weights: dict[str, float], length: int) -> tuple[int, int]:
    """The ends of the run of matches that fits in `length` and has the most weight. The earliest wins a tie."""
    best, best_weight = (0, 0), -1.0
    counts, oldest, reached = Counter[str](), 0, 0
    for at, span in enumerate(matches):
        counts[span.word] += 1
        reached = max(reached, span.end)
        while oldest < at and reached - matches[oldest].start > length:
            counts[matches[oldest].word] -= 1
            oldest += 1
        weight = sum(
            weights[word] * (1 + REPEAT_WEIGHT * (count - 1)) for word, count in counts.items() if count
        )
        if weight > best_weight:
            best, best_weight = (matches[oldest].start, reached), weight
    return best


def _widened(text: str, first: int, last: int, length: int) -> tuple[int, int]:
    """A passage of at most `length` around these ends, which breaks no word where it can help it."""
    spare = max(length - (last - first), 0)
    start = max(min(first - spare // 2, len(text) - length), 0)
    end = min(start + length, len(text))
    if start > 0:
        starts = range(start, min(start + LONGEST_WORD, first) + 1)
        start = next((at for at in starts if text[at - 1].isspace() and not text[at].isspace()), start)
    if end < len(text):
        ends = range(end, max(end - LONGEST_WORD, last, start + 1) - 1, -1)
        end = next((at for at in ends if text[at].isspace() and not text[at - 1].isspace()), end)
    return start, end


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A compound and its parts overlap."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
