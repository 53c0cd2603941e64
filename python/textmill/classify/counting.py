"""Reads a classifier's texts, with their labels in the same pass, and sums their rows by class."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill._base.matrices import Weighting
from textmill.classify.evidence import Roles, Sums
from textmill.classify.label_lists import labelled
from textmill.corpus import Corpus
from textmill.corpus.shards import Shards
from textmill.vectorizers.rows import TextRows, inverse_document_frequencies
from textmill.vectorizers.terms import TermExtractor
from textmill.vectorizers.vocabulary import Tally, Vocabulary


@dataclass(frozen=True)
class CountedTexts:
    tally: Tally
    labels: list[Any]
    """The labels of a Corpus, if they were asked for."""
    documents: list[int]
    """How many documents each shard has."""
    hashes: NDArray[np.uint64]
    """Of each document's terms, to tell copies."""
    bags: _core.Bags | None = None
    """The texts as their terms. A cluster's workers keep none, and read their shards again."""
    shards: Shards | None = None

    def merged(self, later: "CountedTexts") -> "CountedTexts":
        return CountedTexts(
            self.tally.merged(later.tally),
            self.labels + later.labels,
            self.documents + later.documents,
            np.concatenate([self.hashes, later.hashes]),
        )

    def sums(self, rows: TextRows, roles: Roles) -> Sums:
        if self.bags is not None:
            blocks = rows.blocks_of_bags(self.bags)
            return reduce(Sums.merged, (Sums.of(matrix, roles.of_rows(some)) for some, matrix in blocks))
        assert self.shards is not None
        own_roles = [roles.of_rows(slice(*bounds)) for bounds in pairwise([0, *accumulate(self.documents)])]
        sums: Sums = self.shards.reduce(
            lambda shard, own: Sums.of(rows.of_texts(shard), own), Sums.merged, columns=[own_roles]
        )
        return sums


def count(
    extractor: TermExtractor, texts: Any, with_labels: bool, shards: Shards | None = None
) -> CountedTexts:
    if with_labels:
        labelled(texts)
    if shards:
        counted: CountedTexts = shards.reduce(
            partial(_count_shard, extractor, with_labels), CountedTexts.merged
        )
        return replace(counted, shards=shards)
    source, fields = texts.source_with_labels() if with_labels else (texts, None)
    bags = extractor.recipe.core.read(extractor.source(source))
    labels = [] if fields is None else fields.labels
    return CountedTexts(Tally.of(bags), labels, [bags.documents], bags.row_hashes(), bags)


def _count_shard(extractor: TermExtractor, with_labels: bool, shard: Corpus) -> CountedTexts:
    return replace(count(extractor, shard, with_labels), bags=None)


def text_rows(extractor: TermExtractor, tally: Tally) -> TextRows:
    idf = inverse_document_frequencies(tally.frequencies, tally.documents)
    return weighted(extractor, Vocabulary(tally.words, has_other_terms=False, idf=idf))


def weighted(extractor: TermExtractor, vocabulary: Vocabulary) -> TextRows:
    """Rows that are weighted by sublinear TF-IDF."""
    return TextRows(extractor, vocabulary, Weighting(sublinear=True, idf=vocabulary.idf, norm="l2"))
