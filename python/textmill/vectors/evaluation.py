"""Scores on analogies and on pairs of words, by gensim's rules."""

import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from textmill import segmenters
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus, Path
from textmill.errors import InputError
from textmill.vectors.pair_files import read_pairs
from textmill.vectors.snapshot import Snapshot, unit

Section = dict[str, Any]
Vector = NDArray[np.float32]


class AnalogyScore(tuple[float, list[Section]]):
    """gensim's pair: the accuracy, and the sections, of which the last is the total.

    A section has its name as "section", and its questions as "correct", "incorrect" and "unknown".
    """

    coverage: float
    """The share of the questions whose words are all known."""

    def __new__(cls, accuracy: float, sections: list[Section], coverage: float) -> Self:
        score = super().__new__(cls, (accuracy, sections))
        score.coverage = coverage
        return score

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (*self, self.coverage)

    @property
    def accuracy(self) -> float:
        """The share of right answers."""
        return self[0]

    @property
    def sections(self) -> list[Section]:
        """Each section's questions."""
        return self[1]

    def __repr__(self) -> str:
        return f"AnalogyScore(accuracy={self.accuracy:.4f}, coverage={self.coverage:.4f})"


class PairScore(NamedTuple):
    """gensim's triple. Each correlation is SciPy's result, with a `statistic` and a `pvalue`."""

    pearson: Any
    spearman: Any
    oov_ratio: float
    """The percentage of the pairs that have an unknown word."""

    @property
    def coverage(self) -> float:
        """The share of the pairs whose words are both known."""
        return 1 - self.oov_ratio / 100


class Lexicon:
    """The words that an evaluation knows."""

    def __init__(
        self,
        snapshot: Snapshot,
        look_up: Callable[[str], Vector],
        restrict_vocab: int | None,
        case_insensitive: bool,
    ) -> None:
        self.snapshot, self.size = snapshot, snapshot.among(restrict_vocab)
        # A word that was never seen is rarer than any that `restrict_vocab` leaves out.
        subwords, is_whole = snapshot.core.subwords, self.size == len(snapshot.vectors)
        self._look_up = look_up if is_whole and subwords and subwords.ngrams[1] else None
        self._is_case_insensitive = case_insensitive
        self.rows = {self.fold(snapshot.words[row]): row for row in reversed(range(self.size))}
        analyzer = segmenters.wrap(snapshot.core.segmenter)
        respells = isinstance(analyzer, Analyzer) and any(
            map(analyzer.options.get, ("stemmer", "strip_accents"))
        )
        self._segmenter = analyzer if respells and isinstance(analyzer, Analyzer) else None

    def fold(self, word: str) -> str:
        """The same for all the spellings that count as one word."""
        return unicodedata.normalize("NFC", word.upper() if self._is_case_insensitive else word)

    def spelled(self, word: str) -> str:
        """A word of the file as the vocabulary has it, which may be as a stem."""
        return self.fold(self._segmenter.core.other_spellings(word)[-1] if self._segmenter else word)

    def vector(self, word: str) -> Vector | None:
        """Of a word of the file."""
        if (row := self.rows.get(self.spelled(word))) is not None:
            return cast(Vector, self.snapshot.vectors[row])
        return self._look_up(word) if self._look_up else None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for record in Corpus(path, format="text").records():
        if not record.text.startswith("#"):
            yield record.line, record.text


def analogies(lexicon: Lexicon, path: Path, unknown_is_wrong: bool) -> AnalogyScore:
    def new_section(name: str) -> Section:
        return {"section": name, "correct": [], "incorrect": [], "unknown": []}

    sections: list[Section] = []
    questions, vectors = [], []
    for number, line in _lines(path):
        if line.startswith(":"):
            sections.append(new_section(line.lstrip(": ").strip()))
            continue
        sections = sections or [new_section("")]
        if len(words := tuple(map(lexicon.spelled, line.split()))) != 4:
            raise InputError(f"{path}, line {number}: an analogy has four words, not {len(words)}")
        given = [vector for word in line.split()[:3] if (vector := lexicon.vector(word)) is not None]
        # Only a word with a row can be an answer.
        if len(given) == 3 and words[3] in lexicon.rows:
            questions.append((sections[-1], words))
            vectors.append(given)
        else:
            sections[-1]["unknown"].append(words)
            if unknown_is_wrong:
                sections[-1]["incorrect"].append(words)
    if not questions:
        raise InputError(f"no analogy in {path} has all four words in the vocabulary")

    snapshot = lexicon.snapshot
    a, b, c = unit(np.array(vectors)).swapaxes(0, 1)
    left_out = [
        [snapshot.keys[lexicon.rows[word]] for word in words[:3] if word in lexicon.rows]
        for _, words in questions
    ]
    # Five neighbours are fetched, since the nearest may be the given words in another case.
    for (section, words), nearest in zip(
        questions, snapshot.nearest(b + c - a, left_out, 5, lexicon.size), strict=True
    ):
        answers = [lexicon.fold(str(word)) for word, _ in nearest]
        answer = next((word for word in answers if word not in words[:3]), None)
        section["correct" if answer == words[3] else "incorrect"].append(words)

    total = new_section("Total accuracy")
    for kind in ("correct", "incorrect", "unknown"):
        total[kind] = [words for section in sections for words in section[kind]]
    accuracy = len(total["correct"]) / (len(total["correct"]) + len(total["incorrect"]))
    return AnalogyScore(
        accuracy, [*sections, total], len(questions) / (len(questions) + len(total["unknown"]))
    )


def word_pairs(
    lexicon: Lexicon, path: Path, delimiter: str, encoding: str | None, unknown_is_zero: bool
) -> PairScore:
    from scipy import stats

    ratings = []
    cosines = []
    unknown = total = 0
    for first, second, similarity in read_pairs(path, delimiter, encoding):
        rows = [vector for vector in map(lexicon.vector, (first, second)) if vector is not None]
        total += 1
        if len(rows) < 2:
            unknown += 1
        if len(rows) == 2 or unknown_is_zero:
            ratings.append(similarity)
            cosines.append(float(np.dot(*unit(np.array(rows)))) if len(rows) == 2 else 0.0)
    if total - unknown < 2:
        raise InputError(f"fewer than two pairs in {path} have both words in the vocabulary")
    return PairScore(
        stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines), 100 * unknown / total
    )
