"""Words with their vectors."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from textmill import _core, segmenters
from textmill._base import check, outputs
from textmill._base.model import Contents, Model, is_container
from textmill._base.read_only import FixedOptions
from textmill._base.turns import takes_turns
from textmill.corpus import Path, inputs, model_file
from textmill.errors import InputError
from textmill.vectors import evaluation, projector
from textmill.vectors.snapshot import Key, Keys, Neighbours, Snapshot, unit

Vectors = NDArray[np.float32]
# A key that is not itself a vector is a word or a row number.
WordOrRow = str | int | np.integer
Errors = Literal["strict", "replace", "ignore"]

# The share of a corpus at which a word's weight halves (Arora, Liang and Ma, 2017).
RARITY = 1e-3


class UnknownWord(KeyError):
    """Looks for close spellings only when it is shown, so that catching it stays cheap."""

    def __init__(self, word: str, vectors: "KeyedVectors") -> None:
        super().__init__(word)
        self._vectors = vectors

    def __str__(self) -> str:
        close = difflib.get_close_matches(
            self.args[0][:100], self._vectors.index_to_key[:200_000], cutoff=0.7
        )
        hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
        return f"the word {self.args[0]!r} is not in the vocabulary{hint}"

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyError, (str(self),)


class KeyedVectors(Model, FixedOptions):
    """Word vectors, with gensim's interface. Get them from a Word2Vec's `wv` or from `KeyedVectors.load`, or
    start with none and call `add_vectors`.

    A word is looked up as given, then as the analyzer would write it, so `Warszawa` finds `warszawa`. No
    character of it is dropped, so `C++` never finds `c`.

    Args:
        vector_size: The length of each vector.
        analyzer: By default `Analyzer.whitespace()`.
    """

    _kind = "keyed-vectors"

    def __init__(self, vector_size: int, *, analyzer: segmenters.Segmenter | None = None) -> None:
        size = check.whole("vector_size", vector_size, 1, 2**20)
        nothing = _core.Words([]), np.empty(0, np.uint64), np.empty(0, np.float32)
        self._snapshot = Snapshot(_core.KeyedVectors(segmenters.or_whitespace(analyzer), *nothing, size))

    @classmethod
    def load(
        cls,
        path: Path,
        *,
        limit: int | None = None,
        analyzer: segmenters.Segmenter | None = None,
        encoding: str | None = None,
        errors: Errors = "strict",
        mmap: str | None = None,
    ) -> Self:
        """Open textmill's own file; or read word2vec's text or binary format, GloVe's, or
        fastText's .vec, compressed or not.

        Args:
            path: The format is told by the contents.
            limit: Keep only the first words, which in most files are the most frequent.
            analyzer: How to split texts and spell words. Other tools' files mean `Analyzer.whitespace()`.
            encoding: Of another tool's file; by default UTF-8.
            errors: What to do about bytes that are not valid in the encoding.
            mmap: gensim's option, which is not needed.
        """
        if not is_container(check.path(path)):
            return cls.load_word2vec_format(
                path, limit=limit, analyzer=analyzer, encoding=encoding, unicode_errors=errors
            )
        check.unused(f"{path} is textmill's own file", encoding=encoding, errors=errors != "strict")
        whole = cls._open(path, "word2vec")
        if limit is None and analyzer is None:
            return whole
        rows = np.arange(min(len(whole), check.limit("limit", limit, 1)), dtype=np.uint32)
        segmenter = whole.snapshot.core.segmenter if analyzer is None else segmenters.unwrap(analyzer)
        return cls.from_arrays(
            segmenter,
            whole.snapshot.core.words().select(rows),
            whole.counts[rows],
            whole.vectors[: len(rows)],
        )

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Path,
        *,
        binary: bool | None = None,
        encoding: str | None = None,
        unicode_errors: Errors = "strict",
        limit: int | None = None,
        no_header: bool = False,
        analyzer: segmenters.Segmenter | None = None,
    ) -> Self:
        """`load`, with gensim's parameters. Without `binary` and `no_header`, the file's contents say."""
        options: _core._VectorFile = {
            "binary": check.choice("binary", binary, None, True, False),
            "no_header": check.flag("no_header", no_header),
            "limit": check.limit("limit", limit, 1),
        }
        file = model_file(fname, encoding, unicode_errors)
        core, messages = _core.KeyedVectors.read(file, options, segmenters.or_whitespace(analyzer))
        for message in messages:
            warnings.warn(message, stacklevel=2)
        return cls.from_core(core)

    def save_word2vec_format(self, fname: Path, *, binary: bool = False, write_header: bool = True) -> None:
        """Write the format that gensim and most tools read. A name in .gz, .zst, .xz or .bz2 is compressed."""
        if binary and not write_header:
            raise InputError("a binary file cannot be read without its header")
        endings = () if binary else (".txt", ".vec")
        path = outputs.named(
            fname, f"word2vec's {'binary' if binary else 'text'} format", *endings, *outputs.COMPRESSED
        )
        self._snapshot.core.write(
            path, check.flag("binary", binary), check.flag("write_header", write_header)
        )

    def save_projector(self, folder: Path, *, limit: int | None = None) -> None:
        """Write vectors.tsv and metadata.tsv for the TensorFlow Embedding Projector, and TensorBoard's configuration.

        `limit` keeps only the first words.
        """
        projector.write(self._snapshot, check.path(folder), check.limit("limit", limit, 1))

    @property
    def vectors(self) -> Vectors:
        """A read-only row for each word."""
        return self._snapshot.vectors

    @property
    def counts(self) -> NDArray[np.uint64]:
        """How often each word occurred in training; 0 where that is not known."""
        return self._snapshot.core.counts()

    @property
    def index_to_key(self) -> list[str]:
        """Each row's word."""
        return self._snapshot.index_to_key

    @property
    def key_to_index(self) -> dict[str, int]:
        """Each word's row."""
        return self._snapshot.key_to_index

    @property
    def vector_size(self) -> int:
        """The length of each vector."""
        return self._snapshot.core.size

    @property
    def analyzer(self) -> segmenters.Segmenter:
        """The Analyzer or Tokenizer that splits texts for these vectors."""
        return segmenters.wrap(self._snapshot.core.segmenter)

    def get_index(self, key: str | int | np.integer[Any], default: int | None = None) -> int:
        """The row of a word; a row's number stands for itself. Without a default, an unknown word is a KeyError."""
        if isinstance(key, int | np.integer):
            index = int(key) if 0 <= key < len(self) else None
        else:
            index = self._snapshot.core.index(key)
        index = default if index is None else index
        if index is None:
            raise UnknownWord(str(key), self)
        return index

    def get_vector(self, key: str | int, norm: bool = False) -> Vectors:
        """A word's read-only vector; with `norm`, a copy of length 1."""
        index = self.get_index(key)
        vector: Vectors = self.vectors[index]
        return unit(vector) if norm else vector

    def get_normed_vectors(self) -> Vectors:
        """A copy of `vectors` whose rows have length 1."""
        return self.vectors * self._snapshot.core.inverse_lengths()[:, None]

    def get_vecattr(self, key: str | int, attr: Literal["count"]) -> int:
        """gensim's way to `counts`."""
        check.choice("attr", attr, "count")
        return int(self.counts[self.get_index(key)])

    def has_index_for(self, key: object) -> bool:
        """Whether the word is known."""
        return isinstance(key, WordOrRow) and self.get_index(key, -1) >= 0

    __contains__ = has_index_for

    def __getitem__(self, key: str | int | Iterable[str | int]) -> Vectors:
        """The vector of a word, or the vectors of several."""
        if isinstance(key, str) or not isinstance(key, Iterable):
            return self.get_vector(key)
        rows = [self.get_index(word) for word in key]
        return self.vectors[rows]

    def __setitem__(self, key: str | Iterable[str], weights: ArrayLike) -> None:
        self.add_vectors(key, weights, replace=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot.words)

    def __len__(self) -> int:
        return len(self.vectors)

    @takes_turns
    def add_vectors(self, keys: str | Iterable[str], weights: ArrayLike, *, replace: bool = False) -> None:
        """Add words with their vectors. A word that is there keeps its vector, unless `replace`.

        Each call copies the table, so add many at once. Arrays that were read before do not change.
        """
        words = [keys] if isinstance(keys, str) else check.strings("keys", keys)
        rows = self._snapshot.checked(weights).reshape(-1, self.vector_size)
        if len(rows) != len(words):
            raise InputError(f"got {len(words)} words but {len(rows)} vectors")
        old, given = self._snapshot.core, _core.Words(words)
        if len(repeats := np.flatnonzero(given.ids_of(given) != np.arange(len(words)))):
            raise InputError(f"the word {words[repeats[0]]!r} is given twice")
        known = old.words().ids_of(given)
        new = np.flatnonzero(known == _core.Words.NO_ID).astype(np.uint32)
        vectors = np.concatenate([old.vectors().reshape(-1, old.size), rows[new]])
        if replace:
            vectors[known[known != _core.Words.NO_ID]] = rows[known != _core.Words.NO_ID]
        counts = np.pad(old.counts(), (0, len(new)))
        self._snapshot = self.from_arrays(
            old.segmenter, old.words().followed_by(given.select(new)), counts, vectors
        ).snapshot

    def add_vector(self, key: str, vector: ArrayLike) -> int:
        """Add one word, and return its row."""
        self.add_vectors(key, vector)
        return self.get_index(key)

    def similarity(self, w1: str, w2: str) -> float:
        """The cosine between two words' vectors."""
        return float(unit(self[w1]) @ unit(self[w2]))

    def distance(self, w1: str, w2: str) -> float:
        """One less their similarity."""
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Key, other_words: Iterable[str] = ()) -> Vectors:
        """The distance to each of `other_words`; by default, to every word."""
        query, others = unit(self._direction(word_or_vector)), self[other_words]
        return 1 - (unit(others) @ query if len(others) else self._snapshot.cosines(query))

    def closer_than(self, key1: str, key2: str) -> list[str]:
        """The words that are nearer to `key1` than `key2` is."""
        distances, own = self.distances(key1), self.get_index(key1)
        return [
            self._snapshot.words[at]
            for at in np.flatnonzero(distances < distances[self.get_index(key2)])
            if at != own
        ]

    def rank(self, key1: str, key2: str) -> int:
        """The rank of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> Vectors:
        """The cosine between one vector and each of several."""
        return unit(np.asarray(vectors_all)) @ unit(np.asarray(vector_1))

    def __setattr__(self, name: str, value: object) -> None:
        if name == "vectors_lockf":
            raise InputError("vectors_lockf is not supported: training moves every word that it sees")
        super().__setattr__(name, value)

    def get_mean_vector(
        self,
        keys: Iterable[Key],
        weights: Sequence[float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Vectors:
        """The weighted mean of some words' vectors, by default scaled to length 1 first. `embed` is for texts."""
        keys = [keys] if isinstance(keys, str) else list(keys)
        if not keys or (weights is not None and len(weights) != len(keys)):
            raise InputError("a mean needs some words, and with weights, one weight for each")
        mean, total = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, [1.0] * len(keys) if weights is None else weights, strict=True):
            if isinstance(key, np.ndarray) or key in self or not ignore_missing:
                mean += weight * self._direction(key, pre_normalize)
                total += abs(weight)
        return unit(mean) if post_normalize else mean / np.float32(total or 1)

    def n_similarity(self, ws1: Iterable[str], ws2: Iterable[str]) -> float:
        """The cosine between the means of two lists of words. Unknown words are left out."""
        first, second = (self.get_mean_vector(words, None, False, True) for words in (ws1, ws2))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The word that is farthest from their mean. Unknown words are left out, with a warning."""
        words = check.strings("words", words)
        known = [word for word in words if word in self]
        if not known:
            raise InputError(f"none of {words} is in the vocabulary")
        if len(known) < len(words):
            warnings.warn(
                f"left out the unknown words {[word for word in words if word not in self]}", stacklevel=2
            )
        return min(zip((unit(self[known]) @ self.get_mean_vector(known)).tolist(), known, strict=True))[1]

    def most_similar_to_given(self, key1: str, keys_list: Iterable[str]) -> str:
        """The one of `keys_list` that is nearest to `key1`."""
        if not (keys_list := list(keys_list)):
            raise InputError("keys_list is empty")
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """The words nearest by cosine to the positive words less the negative ones, which are left out.

        Args:
            positive: A word or a vector, or a list of these or of `(word, weight)` pairs.
            negative: The same, to be subtracted.
            topn: How many words to return. For every word's cosine, see `distances`.
            restrict_vocab: Look only among this many of the first words.
        """
        terms = [*_weighted(positive, 1.0), *_weighted(negative, -1.0)]
        if not terms:
            raise InputError("most_similar needs at least one positive or negative word")
        query = np.sum([weight * self._direction(key) for key, weight in terms], axis=0)
        return self._snapshot.nearest(
            query[None], [self._words_in(key for key, _ in terms)], topn, restrict_vocab
        )[0]

    def most_similar_batch(
        self, queries: Iterable[Key], topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """`most_similar` for each of many words or vectors, many times sooner than in a loop."""
        if isinstance(queries, str):
            raise InputError("got one str for queries; pass [word], or call most_similar")
        keys = list(queries)
        directions = np.array([self._direction(key, False) for key in keys], np.float32).reshape(
            -1, self.vector_size
        )
        are_words = np.array([isinstance(key, WordOrRow) for key in keys], bool)
        directions[are_words] = unit(directions[are_words])
        return self._snapshot.nearest(
            directions, [self._words_in([key]) for key in keys], topn, restrict_vocab
        )

    def similar_by_word(self, word: str, topn: int = 10, restrict_vocab: int | None = None) -> Neighbours:
        """The words nearest to one word."""
        return self.most_similar([word], topn=topn, restrict_vocab=restrict_vocab)

    similar_by_key = similar_by_word

    def similar_by_vector(
        self, vector: ArrayLike, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        """The words nearest to a vector."""
        return self.most_similar([self._snapshot.checked(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self, positive: Keys = None, negative: Keys = None, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        """3CosMul (Levy and Goldberg, 2014): similarities multiply and divide, so that no one word dominates."""
        terms = [*_weighted(positive, 1.0), *_weighted(negative, -1.0)]
        if all(weight < 0 for _, weight in terms):
            raise InputError("most_similar_cosmul needs at least one positive word")
        above, below = np.ones((2, self._snapshot.among(restrict_vocab)), np.float32)
        for key, weight in terms:
            product = above if weight > 0 else below
            product *= ((1 + self._snapshot.cosines(self._direction(key), len(product))) / 2).clip(0) ** abs(
                weight
            )
        return self._snapshot.highest(above / (below + 1e-6), self._words_in(key for key, _ in terms), topn)

    def embed(self, texts: inputs.TextsOrTokens, weighting: Literal["mean", "rarity"] = "mean") -> Vectors:
        """A row for each text: the mean of its known words' vectors, or zeros if it has none.

        With "rarity", a word that is the share `p` of the training text weighs `0.001 / (0.001 + p)`. Where
        counts are not known, Zipf's law gives them from the words' order.
        """
        core, weights = self._snapshot.core, None
        if check.choice("weighting", weighting, "mean", "rarity") == "rarity":
            counts = core.counts() if core.counts().any() else 1 / np.arange(1, len(core.counts()) + 1)
            weights = (RARITY / (RARITY + counts / counts.sum())).astype(np.float32)
        return core.means(inputs.source(texts), weights).reshape(-1, core.size)

    def evaluate_word_analogies(
        self,
        analogies: Path,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> evaluation.AnalogyScore:
        """The share of right answers to a file of analogies, and each section's answers, as in gensim.

        Args:
            analogies: Lines of four words, such as `Athens Greece Oslo Norway`, under lines like `: capitals`.
            restrict_vocab: Know only this many of the first words.
            case_insensitive: Of words that differ only in case, the first stands for all.
            dummy4unknown: Count a question with an unknown word as wrong, and do not leave it out.
        """
        lexicon = evaluation.Lexicon(self._snapshot, restrict_vocab, case_insensitive)
        return evaluation.analogies(lexicon, analogies, dummy4unknown)

    def evaluate_word_pairs(
        self,
        pairs: Path,
        delimiter: str = "\t",
        encoding: str | None = None,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> evaluation.PairScore:
        """How well cosines agree with a file of two words and their similarity on each line, as in gensim."""
        lexicon = evaluation.Lexicon(self._snapshot, restrict_vocab, case_insensitive)
        return evaluation.word_pairs(lexicon, pairs, delimiter, encoding, dummy4unknown)

    def __repr__(self) -> str:
        return f"KeyedVectors(words={len(self)}, vector_size={self.vector_size})"

    @property
    def snapshot(self) -> Snapshot:
        """The table as it is now, which no later change reaches. For textmill's own models."""
        return self._snapshot

    def __deepcopy__(self, memo: object) -> Self:
        # scikit-learn copies parameters for every fit, and a snapshot never changes.
        return self.from_core(self._snapshot.core)

    def _direction(self, key: Key, norm: bool = True) -> Vectors:
        if isinstance(key, WordOrRow):
            return self.get_vector(key, norm)
        return self._snapshot.checked(key, one=True)

    def _words_in(self, keys: Iterable[Key]) -> set[str]:
        return {self._snapshot.words[self.get_index(key)] for key in keys if isinstance(key, WordOrRow)}

    @classmethod
    def from_core(cls, core: _core.KeyedVectors) -> Self:
        """The KeyedVectors whose snapshot has this `core`."""
        vectors: Self = cls.__new__(cls)
        vectors._snapshot = Snapshot(core)
        return vectors

    @classmethod
    def from_arrays(
        cls,
        segmenter: segmenters.CoreSegmenter,
        words: _core.Words,
        counts: NDArray[np.uint64],
        vectors: Vectors,
    ) -> Self:
        """Of a vocabulary in the core, for textmill's own trainers."""
        return cls.from_core(_core.KeyedVectors(segmenter, words, counts, vectors.ravel(), vectors.shape[1]))

    def _contents(self) -> Contents:
        return Contents([self._snapshot.core])

    def _restore(self, container: _core.Container) -> None:
        self._snapshot = Snapshot(container.keyed_vectors())


def _weighted(keys: Keys, sign: float) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if isinstance(keys, np.ndarray) and keys.ndim == 1 and keys.dtype.kind in "iuf":
        return [(keys, sign)]
    listed: list[Any] = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
    if listed and all(isinstance(key, float | np.floating) for key in listed):
        return [(np.array(listed), sign)]
    # As in gensim, a weight that is given stands as it is, in either list.
    is_pair = [
        isinstance(key, tuple | list) and len(key) == 2 and not isinstance(key[0], float) for key in listed
    ]
    return [
        (key[0], check.number("a weight", key[1], -1e30, 1e30)) if has_weight else (key, sign)
        for key, has_weight in zip(listed, is_pair, strict=True)
    ]
