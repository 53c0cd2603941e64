"""Ranked search."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from textmill import _core, segmenters
from textmill._base import check, default_analyzers
from textmill._base.model import Contents, Model
from textmill._base.read_only import FixedOptions
from textmill._base.turns import turn_of
from textmill.analyzer import Analyzer
from textmill.corpus import inputs
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.search import documents, snippets
from textmill.search.documents import Id
from textmill.search.expansion import EXPAND_WEIGHT, Expander, Query, Terms, expanded
from textmill.search.hits import Hit, shown
from textmill.search.metadata import Value, Where, conditions

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.sparse import csr_matrix

LONGEST_NGRAM = 8


class SearchIndex(Model, FixedOptions):
    """Finds the documents that best match a query, exactly. Documents can be added and removed at any time.

    >>> index = SearchIndex(["Ten film jest świetny", "Polecam książkę"])
    >>> [hit.id for hit in index.search("świetny film")]
    [0]

    Args:
        texts: The first documents. With fields: a mapping of columns, a data frame, a list of records or a Corpus.
        ids: An int or a str for each, or the name of their column. By default they are a Corpus's `id_field`, or
            else the documents' positions.
        fields: The columns to search, each with its weight in BM25F, such as `{"title": 3, "body": 1}`. By default
            a table's columns all weigh 1.
        metadata: Values to filter by in `where=`: columns such as `{"year": years}`, or the names of the
            documents' own.
        language: Such as "english". Adds its stems and stop words to the analyzer.
        ngram_range: The least and the most words in a term. With `(1, 2)` word order counts.
        scoring: "bm25" is Lucene's formula; "tfidf" is the cosine of scikit-learn's default TF-IDF vectors.
        analyzer: By default `Analyzer(fold=True)`.
        k1: In BM25, how slowly repeats of a word stop adding to the score.
        b: In BM25, how much a long document is held back, from 0 to 1.
        store_text: Keep the texts, for `text` and `snippet`.
    """

    _kind = "search-index"

    def __init__(
        self,
        texts: inputs.TextsOrTokens | documents.Table = (),
        ids: Iterable[Id] | None = None,
        *,
        fields: documents.Fields | None = None,
        metadata: documents.Metadata | None = None,
        language: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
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
            "fields": documents.weights(fields, texts, ids, metadata),
            "ngram_range": _ngram_range(ngram_range),
        }
        if scoring != "bm25" and (k1, b) != (1.2, 0.75):
            raise InputError("k1= and b= are for scoring='bm25'")
        if scoring != "bm25" and options["fields"]:
            raise InputError("fields= is for scoring='bm25'; pass one column of texts")
        self._core = _core.SearchIndex(segmenters.unwrap(_analyzer(analyzer, language)), options)
        self._id_column = ids if isinstance(ids, str) else None
        inputs.refuse_file_names(texts)
        self.add(texts, ids, metadata=metadata)

    def add(
        self,
        texts: inputs.TextsOrTokens | documents.Table,
        ids: Iterable[Id] | None = None,
        *,
        metadata: documents.Metadata | None = None,
        replace: bool = False,
    ) -> None:
        """Add documents, all or none.

        Without ids, they come from the column that was named when the index was made, or else go on counting from
        all that were ever added.

        An id that is in use is refused, unless `replace`, which puts the new document last. Without
        `metadata`, documents that come as a table or a Corpus of records bring their columns for the index's keys.
        """
        if ids is None and not documents.has_id_field(texts):
            ids = self._id_column
        new = documents.read(self._core, texts, ids, metadata)
        check.unused("without ids=, every document is new", replace=replace and new.ids is None)
        with turn_of(self):
            self._core = self._core.with_added(*new, bool(replace))

    def remove(self, ids: Id | Iterable[Id]) -> None:
        """Remove documents, all or none. An unknown id is a KeyError."""
        listed = documents.listed(
            "ids", [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        )
        with turn_of(self):
            self._core = self._core.without(listed)

    def search(
        self,
        query: Query,
        k: int = 10,
        *,
        where: Where | None = None,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = EXPAND_WEIGHT,
    ) -> list[Hit]:
        """The `k` best documents that have a word of the query. Ties go to the earlier document.

        Args:
            query: Plain text, never syntax; or a token list.
            k: At most this many.
            where: Only documents whose metadata has, for each key, this value, one of this set, or one in this
                `range` or `slice`. It does not change their scores.
            allowed: Only documents with these ids.
            expand: Where to find other words for each of the query's: KeyedVectors, a mapping from a word to
                its synonyms, or a function such as `textmill.wordnet.WordNet()`.
            expand_weight: The most that such a word counts, beside 1 for the word that it stands for.
        """
        core, wanted, count = self._core, _filter(allowed, where), check.whole("k", k, 0)
        if not isinstance(query, str):
            return shown(
                core.search_batch(_questions(core, [query], expand, expand_weight), count, wanted, Hit)[0],
                core,
            )
        is_plain = expand is None and expand_weight == EXPAND_WEIGHT
        question = query if is_plain else expanded(core, query, expand, expand_weight)
        return shown(core.search(question, count, wanted, Hit), core)

    def search_batch(
        self,
        queries: inputs.TextsOrTokens,
        k: int = 10,
        *,
        where: Where | None = None,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = EXPAND_WEIGHT,
    ) -> list[list[Hit]]:
        """`search` for each query, on all threads."""
        core, wanted = self._core, _filter(allowed, where)
        return core.search_batch(
            _questions(core, queries, expand, expand_weight), check.whole("k", k, 0), wanted, Hit
        )

    def search_arrays(
        self,
        queries: inputs.TextsOrTokens,
        k: int = 10,
        *,
        where: Where | None = None,
        allowed: Iterable[Id] | None = None,
        expand: Expander | None = None,
        expand_weight: float = EXPAND_WEIGHT,
    ) -> "tuple[NDArray[np.int64], NDArray[np.float32]]":
        """`search_batch` as two arrays with `k` columns, which is much quicker for long rankings.

        The first has each hit's place in `ids`, and the second its score. A query with fewer hits ends in -1 and 0.
        """
        core, wanted, count = self._core, _filter(allowed, where), check.whole("k", k, 0)
        rows, scores, length = core.search_arrays(
            _questions(core, queries, expand, expand_weight), count, wanted
        )
        return rows.reshape(length, count), scores.reshape(length, count)

    def similar(
        self, id: Id, k: int = 10, *, where: Where | None = None, allowed: Iterable[Id] | None = None
    ) -> list[Hit]:
        """The documents most like this one: the hits for its whole text, less itself."""
        core, wanted = self._core, _filter(allowed, where)
        hits = core.search(core.terms_of(id), check.whole("k", k, 0) + 1, wanted, Hit)
        return shown([hit for hit in hits if hit.id != id][:k], core)

    def explain(
        self, query: Query, id: Id, *, expand: Expander | None = None, expand_weight: float = EXPAND_WEIGHT
    ) -> dict[str, float]:
        """What each term adds to a document's score, the largest first."""
        core = self._core
        shares = core.shares(expanded(core, query, expand, expand_weight), id)
        return dict(sorted(shares, key=lambda share: -share[1]))

    def text(self, id: Id, field: str | None = None) -> str:
        """A document's text, from an index with `store_text=True`: one `field`, or all joined by newlines."""
        return _text(self._core, id, field)

    def snippet(
        self, id: Id, query: Query, *, length: int = 200, field: str | None = None
    ) -> snippets.Snippet:
        """The passage of a stored text that has the most of the query, with the spans that matched.

        >>> index = SearchIndex(["It rains a lot. The mill stands by the river."], store_text=True)
        >>> index.snippet(0, "MILL", length=17)
        Snippet(text='The mill stands', spans=[(4, 8)], start=16)

        Args:
            id: The document's.
            query: As for `search`. If nothing matches, the passage is the text's beginning.
            length: The most characters.
            field: By default all of them, as `text` joins them.
        """
        core, analyzer = self._core, self.analyzer

        def weight_of(word: str) -> float:
            return sum(share for _, share in core.shares(word, id))

        return snippets.best_passage(
            _text(core, id, field),
            query if isinstance(query, str) else " ".join(check.strings("query", query)),
            analyzer if isinstance(analyzer, Analyzer) else snippets.folding_analyzer(),
            weight_of,
            check.whole("length", length, 1),
        )

    def metadata(self, id: Id) -> dict[str, Value]:
        """A document's value for each key of the index's metadata. None is a missing one; dates are ISO strings."""
        return dict(self._core.metadata(id))

    @property
    def fields(self) -> dict[str, float]:
        """Each field's weight. It is empty for an index of plain texts."""
        return dict(self._core.options["fields"])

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
        self,
        queries: inputs.TextsOrTokens,
        *,
        expand: Expander | None = None,
        expand_weight: float = EXPAND_WEIGHT,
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

    def _contents(self) -> Contents:
        parameters = {} if self._id_column is None else {"id_column": self._id_column}
        return Contents([self._core.compacted()], parameters)

    def _restore(self, container: _core.Container) -> None:
        self._core = container.search_index()
        self._id_column = json.loads(container.parameters_json).get("id_column")


def _text(core: _core.SearchIndex, id: Id, field: str | None) -> str:
    if (texts := core.texts(id)) is None:
        raise InputError("this index keeps no texts; make it with store_text=True")
    if field is None:
        return "\n".join(texts)
    names = [name for name, _ in core.options["fields"]]
    check.unused("this index has no fields", field=not names)
    return texts[names.index(check.choice("field", field, *names))]


def _filter(allowed: Iterable[Id] | None, where: Where | None) -> "_core._Filter":
    if allowed is None and where is None:
        return None
    ids = None if allowed is None else documents.listed("allowed", allowed)
    return ids, [] if where is None else conditions(where)


def _ngram_range(given: object) -> list[int]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(f"ngram_range must be a pair such as (1, 2), not {given!r}")
    shortest = check.whole("ngram_range's first", given[0], 1, LONGEST_NGRAM)
    return [shortest, check.whole("ngram_range's second", given[1], shortest, LONGEST_NGRAM)]


def _analyzer(given: segmenters.Segmenter | None, language: str | None) -> segmenters.Segmenter:
    analyzer = Analyzer(**default_analyzers.FOR_SEARCH) if given is None else given
    if language is not None and isinstance(analyzer, Analyzer):
        return analyzer.for_language(language)
    check.unused("only an Analyzer has stems and stop words", language=language is not None)
    return analyzer


def _questions(
    core: _core.SearchIndex, queries: inputs.TextsOrTokens, expand: Expander | None, weight: float
) -> Source | list[Terms]:
    if expand is None and weight == EXPAND_WEIGHT:
        return inputs.source(queries)
    return [expanded(core, query, expand, weight) for query in inputs.items(queries)]
