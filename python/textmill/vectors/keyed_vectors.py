"""Words with their vectors."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from textmill import _core, segmenters
from textmill._base import check, outputs
from textmill._base.model import Contents, Model, is_container, is_kenlm_binary
from textmill._base.read_only import FixedOptions
from textmill.corpus import Path, inputs, model_file
from textmill.errors import FormatError, InputError
from textmill.vectors import evaluation, fasttext_file, projector, published
from textmill.vectors.snapshot import Key, Keys, Neighbours, Snapshot, Word, unit

Vectors = NDArray[np.float32]
# A key that is not itself a vector is a word or a row number.
WordOrRow = str | int | np.integer
Errors = Literal["strict", "replace", "ignore"]


class UnknownWord(KeyError):
    """Looks for close spellings only when it is shown, so that catching it stays cheap."""

    def __init__(self, word: str, vectors: "KeyedVectors") -> None:
        super().__init__(word)
        self._vectors = vectors

    def __str__(self) -> str:
        close = difflib.get_close_matches(
            self.args[0][:100], self._vectors.snapshot.words[:200_000], cutoff=0.7
        )
        hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
        return f"the word {self.args[0]!r} is not in the vocabulary{hint}"

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyError, (str(self),)


class KeyedVectors(Model, FixedOptions, _core.KeyedVectorsMixin):
    """Word vectors, with gensim's interface. Get them from a Word2Vec's `wv` or from `KeyedVectors.load`, or
    start with none and call `add_vectors`.

    A word is looked up as given, then as the analyzer would write it, so `Warszawa` finds `warszawa`. No
    character of it is dropped, so `C++` never finds `c`. `wv[word]` is a word's vector, and `wv[words]` a row for
    each of several. Vectors from a FastText model, or from fastText's .bin file, give any word a vector.

    Args:
        vector_size: The length of each vector.
        analyzer: By default `Analyzer.whitespace()`.
    """

    _kind = "keyed-vectors"
    _last_snapshot: Snapshot | None = None

    def __init__(self, vector_size: int, *, analyzer: segmenters.Segmenter | None = None) -> None:
        size = check.whole("vector_size", vector_size, 1, 2**20)
        nothing = _core.Words([]), np.empty(0, np.uint64), np.empty(0, np.float32)
        self._core = _core.VectorTable(_core.KeyedVectors(segmenters.or_whitespace(analyzer), *nothing, size))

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
        fastText's .vec or .bin, compressed or not.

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
        whole = cls._open(path, "word2vec", "fasttext")
        if limit is None and analyzer is None:
            return whole
        rows = np.arange(min(len(whole), check.limit("limit", limit, 1)), dtype=np.uint32)
        core = whole.snapshot.core
        segmenter = core.segmenter if analyzer is None else segmenters.unwrap(analyzer)
        table = core.words().select(rows), whole.counts[rows], whole.vectors[: len(rows)].ravel(), core.size
        return cls.from_core(_core.KeyedVectors(segmenter, *table, core.subwords, core.has_integer_keys))

    @classmethod
    def from_pretrained(
        cls,
        name: str,
        *,
        limit: int | None = None,
        analyzer: segmenters.Segmenter | None = None,
        cache_dir: Path | None = None,
        local_files_only: bool = False,
        mirror: str | None = None,
    ) -> Self:
        """Download published vectors, once, and check them against a pinned checksum.

        Args:
            name: As for gensim's downloader, such as "glove-wiki-gigaword-50" or "word2vec-google-news-300".
            limit: Keep only the first words, which are the most frequent.
            analyzer: By default `Analyzer()`, which keeps case where the vectors do.
            cache_dir: By default `textmill` in the user's cache folder.
            local_files_only: Fail rather than download.
            mirror: The address of a server that has each file as `name/name.gz`.
        """
        check.limit("limit", limit, 1)
        path = published.fetched(name, mirror, cache_dir, local_files_only)
        return cls.load(
            path, limit=limit, analyzer=published.analyzer_for(name) if analyzer is None else analyzer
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
        if is_kenlm_binary(check.path(fname)):
            raise FormatError(f"{fname} is a KenLM language model, not word vectors; textmill.load opens it")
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
        self.snapshot.core.write(path, check.flag("binary", binary), check.flag("write_header", write_header))

    def save_fasttext(self, path: Path) -> None:
        """Write a .bin file that fastText and gensim read. Only vectors with character n-grams can be written so."""
        fasttext_file.write(self.snapshot.core, path)

    def save_projector(self, folder: Path, *, limit: int | None = None) -> None:
        """Write vectors.tsv and metadata.tsv for the TensorFlow Embedding Projector, and TensorBoard's configuration.

        `limit` keeps only the first words.
        """
        projector.write(self.snapshot, check.path(folder), check.limit("limit", limit, 1))

    @property
    def vectors(self) -> Vectors:
        """A read-only row for each word."""
        return self.snapshot.vectors

    @property
    def counts(self) -> NDArray[np.uint64]:
        """How often each word occurred in training; 0 where that is not known."""
        return self.snapshot.core.counts()

    @property
    def index_to_key(self) -> list[Word]:
        """Each row's word."""
        return self.snapshot.index_to_key

    @property
    def key_to_index(self) -> dict[Word, int]:
        """Each word's row."""
        return self.snapshot.key_to_index

    @property
    def vector_size(self) -> int:
        """The length of each vector."""
        return self._core.size

    @property
    def analyzer(self) -> segmenters.Segmenter:
        """The Analyzer or Tokenizer that splits texts for these vectors."""
        return segmenters.wrap(self.snapshot.core.segmenter)

    def get_normed_vectors(self) -> Vectors:
        """A copy of `vectors` whose rows have length 1."""
        return self.snapshot.core.unit_vectors().reshape(-1, self.vector_size)

    def get_vecattr(self, key: str | int, attr: Literal["count"]) -> int:
        """gensim's way to `counts`."""
        check.choice("attr", attr, "count")
        return int(self.counts[self.get_index(key)])

    def has_index_for(self, key: object) -> bool:
        """Whether the word has a row. With character n-grams, `in` is true of other words too."""
        return isinstance(key, WordOrRow) and self.get_index(key, -1) >= 0

    def __setitem__(self, key: Word | Iterable[Word], weights: ArrayLike) -> None:
        self.add_vectors(key, weights, replace=True)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.snapshot.keys)

    def add_vectors(self, keys: Word | Iterable[Word], weights: ArrayLike, *, replace: bool = False) -> None:
        """Add words with their vectors. A word that is there keeps its vector, unless `replace`.

        Arrays that were read before do not change. Lookups see the change at once; the next call that reads the whole
        table, such as `most_similar` or `vectors`, copies it.
        """
        words = self.listed("keys", [keys] if isinstance(keys, WordOrRow) else keys)
        self._core.add(
            _core.Words(map(str, words) if self._core.has_integer_keys else words), weights, bool(replace)
        )

    def distance(self, w1: Word, w2: Word) -> float:
        """One less their similarity."""
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Key, other_words: Iterable[Word] = ()) -> Vectors:
        """The distance to each of `other_words`; by default, to every word."""
        cosines = self._cosines(
            word_or_vector, [other_words] if isinstance(other_words, str) else other_words
        )
        if not len(cosines):
            snapshot = self.snapshot
            cosines = snapshot.cosines([self._direction(word_or_vector)], len(snapshot.vectors))[0]
        return 1 - cosines

    def closer_than(self, key1: Word, key2: Word) -> list[Word]:
        """The words that are nearer to `key1` than `key2` is."""
        distances, own, other = self.distances(key1), self.get_index(key1, -1), self.get_index(key2, -1)
        limit, words = distances[other] if other >= 0 else self.distance(key1, key2), self.snapshot.keys
        return [words[at] for at in np.flatnonzero(distances < limit) if at != own]

    def rank(self, key1: Word, key2: Word) -> int:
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
        listed = None if weights is None else list(weights)
        return self._mean(keys, listed, bool(pre_normalize), bool(post_normalize), bool(ignore_missing))

    def n_similarity(self, ws1: Iterable[str], ws2: Iterable[str]) -> float:
        """The cosine between the means of two lists of words. Unknown words are left out."""
        first, second = (self.get_mean_vector(words, None, False, True) for words in (ws1, ws2))
        return float(first @ second)

    def doesnt_match(self, words: Iterable[Word]) -> Word:
        """The word that is farthest from their mean. Unknown words are left out, with a warning."""
        words = self.listed("words", words)
        known = [word for word in words if word in self]
        if not known:
            raise InputError(f"none of {words} is in the vocabulary")
        if len(known) < len(words):
            warnings.warn(
                f"left out the unknown words {[word for word in words if word not in self]}", stacklevel=2
            )
        return min(zip(self._cosines(self.get_mean_vector(known), known).tolist(), known, strict=True))[1]

    def most_similar_to_given(self, key1: str, keys_list: Iterable[str]) -> str:
        """The one of `keys_list` that is nearest to `key1`."""
        if not (keys_list := list(keys_list)):
            raise InputError("keys_list is empty")
        return keys_list[int(self._cosines(key1, keys_list).argmax())]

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
        terms = self._terms(positive, negative)
        if not terms:
            raise InputError("most_similar needs at least one positive or negative word")
        keys, weights = zip(*terms, strict=True)
        query = self._mean(keys, weights, True, False, False)
        return self.snapshot.nearest(query, [self._words_in(keys)], topn, restrict_vocab)[0]

    def most_similar_batch(
        self, queries: Iterable[Key], topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[Neighbours]:
        """`most_similar` for each of many words or vectors, many times sooner than in a loop."""
        if isinstance(queries, str):
            raise InputError("got one str for queries; pass [word], or call most_similar")
        keys = list(queries)
        directions = np.array([self._direction(key) for key in keys], np.float32)
        return self.snapshot.nearest(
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
        return self.most_similar([self._core.checked(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self, positive: Keys = None, negative: Keys = None, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        """3CosMul (Levy and Goldberg, 2014): similarities multiply and divide, so that no one word dominates."""
        terms = self._terms(positive, negative)
        if all(weight < 0 for _, weight in terms):
            raise InputError("most_similar_cosmul needs at least one positive word")
        directions, snapshot = [self._direction(key) for key, _ in terms], self.snapshot
        above, below = np.ones((2, snapshot.among(restrict_vocab)), np.float32)
        for cosines, (_, weight) in zip(snapshot.cosines(directions, len(above)), terms, strict=True):
            product = above if weight > 0 else below
            product *= ((1 + cosines) / 2).clip(0) ** abs(weight)
        return snapshot.highest(above / (below + 1e-6), self._words_in(key for key, _ in terms), topn)

    def embed(self, texts: inputs.TextsOrTokens, weighting: Literal["mean", "rarity"] = "mean") -> Vectors:
        """A row for each text: the mean of its known words' vectors, or zeros if it has none.

        With "rarity", a word that is the share `p` of the training text weighs `0.001 / (0.001 + p)`. Where
        counts are not known, Zipf's law gives them from the words' order.
        """
        snapshot = self.snapshot
        is_by_rarity = check.choice("weighting", weighting, "mean", "rarity") == "rarity"
        if snapshot.core.has_integer_keys:
            texts = replace(inputs.source(texts), on_integer_tokens=lambda: None)
        means = snapshot.core.means(texts, snapshot.rarities if is_by_rarity else None)
        return means.reshape(-1, snapshot.core.size)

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
        lexicon = evaluation.Lexicon(self.snapshot, self.get_vector, restrict_vocab, case_insensitive)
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
        lexicon = evaluation.Lexicon(self.snapshot, self.get_vector, restrict_vocab, case_insensitive)
        return evaluation.word_pairs(lexicon, pairs, delimiter, encoding, dummy4unknown)

    def __repr__(self) -> str:
        return f"KeyedVectors(words={len(self)}, vector_size={self.vector_size})"

    @property
    def snapshot(self) -> Snapshot:
        """The table as it is now, which no later change reaches. For textmill's own models."""
        core, snapshot = self._core.whole(), self._last_snapshot
        if snapshot is None or snapshot.core is not core:
            snapshot = self._last_snapshot = Snapshot(core)
        return snapshot

    def __deepcopy__(self, memo: object) -> Self:
        # scikit-learn copies parameters for every fit, and a snapshot never changes.
        return self.from_core(self.snapshot.core)

    def _direction(self, key: Key) -> Vectors:
        """A word's vector at length 1, or a vector as it is."""
        return self._mean([key], None, True, False, False)

    def _terms(self, positive: Keys, negative: Keys) -> list[tuple[Key, float]]:
        has_integer_keys = self._core.has_integer_keys
        return [*_weighted(positive, 1.0, has_integer_keys), *_weighted(negative, -1.0, has_integer_keys)]

    def _words_in(self, keys: Iterable[Key]) -> set[Word]:
        rows = [self.get_index(key, -1) for key in keys if isinstance(key, WordOrRow)]
        words = self.snapshot.keys if rows else ()
        return {words[row] for row in rows if row >= 0}

    def listed(self, name: str, words: Any) -> list[Word]:
        """The parameter `name` as a list of this table's kind of words. For textmill's own models."""
        if self._core.has_integer_keys and isinstance(words, Iterable) and not isinstance(words, str):
            words = list(words)
            if all(isinstance(word, WordOrRow) for word in words):
                return list(words)
        return check.strings(name, words)

    @classmethod
    def from_core(cls, core: _core.KeyedVectors) -> Self:
        """The KeyedVectors whose snapshot has this `core`."""
        vectors: Self = cls.__new__(cls)
        vectors._core = _core.VectorTable(core)
        return vectors

    def _contents(self) -> Contents:
        return Contents([self.snapshot.core])

    def _restore(self, container: _core.Container) -> None:
        self._core = _core.VectorTable(container.keyed_vectors())


def _weighted(keys: Keys, sign: float, has_integer_keys: bool) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if isinstance(keys, str):
        return [(keys, sign)]
    if (
        isinstance(keys, np.ndarray)
        and keys.ndim == 1
        and keys.dtype.kind in ("f" if has_integer_keys else "iuf")
    ):
        return [(keys, sign)]
    listed: list[Any] = list(keys) if isinstance(keys, Iterable) else [keys]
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
