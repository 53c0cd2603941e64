"""Ranked search."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from textmill import _core, segmenters
from textmill._base import check, default_analyzers, notebook
from textmill._base.model import Contents, Model
from textmill._base.read_only import FixedOptions
from textmill._base.turns import turn_of
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus, inputs
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.search.expansion import EXPAND_WEIGHT, Expander, Query, Terms, expanded

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.sparse import csr_matrix

Id = int | str
SHOWN_CHARACTERS = 300


class Hit(NamedTuple):
    """A document that matches a query."""

    id: Id
    score: float


class Hits(list[Hit]):
    """A list of hits, which a notebook shows as a table."""

    __slots__ = ("searched",)
    searched: _core.SearchIndex

    def _repr_html_(self) -> str:
        texts = [self.searched.text(hit.id) for hit in self]
        if None in texts:
            return notebook.ranking(f"{len(self)} hits", ["id", "score"], [(*hit,) for hit in self])
        rows = [(*hit, (text or "")[:SHOWN_CHARACTERS]) for hit, text in zip(self, texts, strict=True)]
        return notebook.ranking(f"{len(self)} hits", ["id", "score", "text"], rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _shown(hits: list[Hit], core: _core.SearchIndex) -> Hits:
    shown = Hits(hits)
    shown.searched = core
    return shown


class SearchIndex(Model, FixedOptions):
    """Finds the documents that best match a query, exactly. Documents can be added and removed at any time.

    >>> index = SearchIndex(["Ten film jest świetny", "Polecam książkę"])
    >>> [hit.id for hit in index.search("świetny film")]
    [0]

    Args:
        texts: The first documents.
        ids: An int or a str for each. By default they are a Corpus's `id_field`, or else the documents' positions.
        scoring: "bm25" is Lucene's formula; "tfidf" is the cosine of scikit-learn's default TF-IDF vectors.
        analyzer: By default `Analyzer(normalize="nfkc", compounds=True)`.
        k1: In BM25, how slowly repeats of a word stop adding to the score.
        b: In BM25, how much a long document is held back, from 0 to 1.
        store_text: Keep the texts, for `text`.
    """

    _kind = "search-index"

    def __init__(
        self,
        texts: inputs.TextsOrTokens = (),
        ids: Iterable[Id] | None = None,
        *,
        scoring: Literal["bm25", "tfidf"] = "bm25",
        analyzer: segmenters.Segmenter | None = None,
        k1: float = 1.2,
        b: float = 0.75,
        store_text: bool = False,
    ) -> None:
        options: _core._Scoring = {
            "scoring": check.choice("scoring", scoring, "bm25", "tfidf"),
            "k1": check.number("k1", k1, 0, 1000),
            "b": check.number("b", b, 0, 1),
            "store_text": check.flag("store_text", store_text),
        }
        if scoring != "bm25" and (k1, b) != (1.2, 0.75):
            raise InputError("k1= and b= are for scoring='bm25'")
        segmenter = segmenters.unwrap(
            Analyzer(**default_analyzers.FOR_SEARCH) if analyzer is None else analyzer
        )
        self._core = _core.SearchIndex(segmenter, options)
        inputs.refuse_file_names(texts)
        self.add(texts, ids)

    def add(
        self, texts: inputs.TextsOrTokens, ids: Iterable[Id] | None = None, *, replace: bool = False
    ) -> None:
        """Add documents, all or none. Without ids they go on counting from all that were ever added.

        An id that is in use is refused, unless `replace`, which puts the new document last.
        """
        if isinstance(ids, set | frozenset):
            raise InputError("ids must be in the texts' order, and a set has none")
        listed = None if ids is None else _listed("ids", ids)
        if (
            listed is None
            and isinstance(texts, Corpus)
            and any(split.options.id_field for split in texts.splits)
        ):
            source, fields = texts.source_with_fields("id_field")
            additions, listed = self._core.prepare(source), fields.ids
        else:
            check.unused("without ids=, every document is new", replace=replace and listed is None)
            additions = self._core.prepare(inputs.source(texts))
        with turn_of(self):
            self._core = self._core.with_added(additions, listed, bool(replace))

    def remove(self, ids: Id | Iterable[Id]) -> None:
        """Remove documents, all or none. An unknown id is a KeyError."""
        listed = _listed("ids", [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids)
        with turn_of(self):
            self._core = self._core.without(listed)

    def search(
        self,
        query: Query,
        k: int = 10,
        *,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = 0.3,
    ) -> list[Hit]:
        """The `k` best documents that have a word of the query. Ties go to the earlier document.

        Args:
            query: Plain text, never syntax; or a token list.
            k: At most this many.
            allowed: Only documents with these ids. It does not change their scores.
            expand: Where to find other words for each of the query's: KeyedVectors, a mapping from a word to
                its synonyms, or a function such as `textmill.wordnet.WordNet()`.
            expand_weight: The most that such a word counts, beside 1 for the word that it stands for.
        """
        core, ids, count = self._core, self._allowed(allowed), check.whole("k", k, 0)
        if not isinstance(query, str):
            return _shown(
                core.search_batch(_questions(core, [query], expand, expand_weight), count, ids, Hit)[0], core
            )
        is_plain = expand is None and expand_weight == EXPAND_WEIGHT
        question = query if is_plain else expanded(core, query, expand, expand_weight)
        return _shown(core.search(question, count, ids, Hit), core)

    def search_batch(
        self,
        queries: inputs.TextsOrTokens,
        k: int = 10,
        *,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = 0.3,
    ) -> list[list[Hit]]:
        """`search` for each query, on all threads."""
        core, ids = self._core, self._allowed(allowed)
        return core.search_batch(
            _questions(core, queries, expand, expand_weight), check.whole("k", k, 0), ids, Hit
        )

    def search_arrays(
        self,
        queries: inputs.TextsOrTokens,
        k: int = 10,
        *,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = 0.3,
    ) -> "tuple[NDArray[np.int64], NDArray[np.float32]]":
        """`search_batch` as two arrays with `k` columns, which is much quicker for long rankings.

        The first has each hit's place in `ids`, and the second its score. A query with fewer hits ends in -1 and 0.
        """
        core, ids, count = self._core, self._allowed(allowed), check.whole("k", k, 0)
        rows, scores, length = core.search_arrays(
            _questions(core, queries, expand, expand_weight), count, ids
        )
        return rows.reshape(length, count), scores.reshape(length, count)

    def similar(self, id: Id, k: int = 10, *, allowed: Iterable[Id] | None = None) -> list[Hit]:
        """The documents most like this one: the hits for its whole text, less itself."""
        core, ids = self._core, self._allowed(allowed)
        hits = core.search(core.terms_of(id), check.whole("k", k, 0) + 1, ids, Hit)
        return _shown([hit for hit in hits if hit.id != id][:k], core)

    def explain(
        self, query: Query, id: Id, *, expand: Expander | None = None, expand_weight: float = 0.3
    ) -> dict[str, float]:
        """What each term adds to a document's score, the largest first."""
        core = self._core
        shares = core.shares(expanded(core, query, expand, expand_weight), id)
        return dict(sorted(shares, key=lambda share: -share[1]))

    def text(self, id: Id) -> str:
        """A document's text, from an index with `store_text=True`."""
        if (text := self._core.text(id)) is None:
            raise InputError("this index keeps no texts; make it with store_text=True")
        return text

    @property
    def stores_text(self) -> bool:
        """Whether `text` can answer."""
        return self._core.options["store_text"]

    @property
    def ids(self) -> list[Id]:
        """The documents' ids, in their order."""
        return self._core.ids()

    @property
    def analyzer(self) -> segmenters.Segmenter:
        """The Analyzer or Tokenizer that splits documents and queries."""
        return segmenters.wrap(self._core.segmenter)

    @property
    def terms(self) -> list[str]:
        """The columns of the sparse vectors: the documents' terms, in code point order."""
        return self._core.terms().to_list()

    def document_vectors(self) -> "csr_matrix":
        """A sparse row for each of `ids`, whose dot product with a query's vector is its score.

        Rows and columns hold until the index changes.
        """
        from textmill._base.matrices import from_core

        core = self._core
        return from_core(core.document_vectors(), len(core.terms()))

    def query_vectors(
        self, queries: inputs.TextsOrTokens, *, expand: Expander | None = None, expand_weight: float = 0.3
    ) -> "csr_matrix":
        """A sparse row for each query, to go with `document_vectors`."""
        from textmill._base.matrices import from_core

        core = self._core
        return from_core(
            core.query_vectors(_questions(core, queries, expand, expand_weight)), len(core.terms())
        )

    def __len__(self) -> int:
        return len(self._core)

    def __contains__(self, id: object) -> bool:
        return id in self._core

    def __repr__(self) -> str:
        return f"SearchIndex(documents={len(self)}, scoring={self._core.options['scoring']!r})"

    def _allowed(self, allowed: Iterable[Id] | None) -> list[Id] | None:
        return None if allowed is None else _listed("allowed", allowed)

    def _contents(self) -> Contents:
        return Contents([self._core.compacted()])

    def _restore(self, container: _core.Container) -> None:
        self._core = container.search_index()


def _listed(name: str, ids: Any) -> list[Id]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError(f"{name} must be a list of ids, not {ids!r}")
    return list(getattr(ids, "to_pylist", lambda: ids)())


def _questions(
    core: _core.SearchIndex, queries: inputs.TextsOrTokens, expand: Expander | None, weight: float
) -> Source | list[Terms]:
    if expand is None and weight == EXPAND_WEIGHT:
        return inputs.source(queries)
    return [expanded(core, query, expand, weight) for query in inputs.items(queries)]
