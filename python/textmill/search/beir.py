"""Measures a search index on a set of judged queries."""

import math
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from textmill._base import check
from textmill._base.outputs import COMPRESSED
from textmill.corpus import Corpus, Path
from textmill.errors import InputError
from textmill.search.index import SearchIndex


class SearchScores(NamedTuple):
    """Means over the judged queries, each of the top k, as trec_eval defines them."""

    ndcg: float
    mrr: float
    recall: float


def scores_of(ranking: Sequence[str], grades: Mapping[str, float], k: int) -> SearchScores:
    def discounted(gains: Sequence[float]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:k], 1))

    relevant = {id: grade for id, grade in grades.items() if grade > 0}
    gains = [relevant.get(id, 0.0) for id in ranking[:k]]
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain]
    if not ranks:
        return SearchScores(0.0, 0.0, 0.0)
    return SearchScores(
        discounted(gains) / discounted(sorted(relevant.values(), reverse=True)),
        1 / ranks[0],
        len(ranks) / len(relevant),
    )


class BeirSet:
    """A folder in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/test.tsv, compressed or not.

    Args:
        folder: The judgements may also be in qrels.test.tsv, or for "test" in qrels.tsv.
        split: Which judgements to read.

    Attributes:
        ids: The documents' ids.
        texts: Each document's title, a space and its text.
        queries: The judged queries, by id.
        judgements: For each of those, the grades of documents, by id.
    """

    def __init__(self, folder: Path, split: str = "test") -> None:
        root = pathlib.Path(check.path(folder))

        def file(*names: str) -> pathlib.Path:
            paths = [root / f"{name}{ending}" for name in names for ending in ["", *sorted(COMPRESSED)]]
            if found := [path for path in paths if path.is_file()]:
                return found[0]
            raise InputError(f"{root} is not in BEIR's layout: it has no {names[0]}")

        # Many sets have no titles.
        documents = list(Corpus(file("corpus.jsonl"), "text", id_field="_id").records())
        try:
            titles = Corpus(file("corpus.jsonl"), "text", label_field="title", missing="empty").labels()
        except InputError:
            # The file was sound a moment ago, so the error means that no record has a title.
            titles = [None] * len(documents)
        self.ids = [str(record.id) for record in documents]
        self.texts = [
            f"{title} {record.text}" if title else record.text
            for title, record in zip(titles, documents, strict=True)
        ]
        self.judgements: dict[str, dict[str, float]] = {}
        qrels_names = [f"qrels/{split}.tsv", f"qrels.{split}.tsv"]
        if split == "test":
            qrels_names.append("qrels.tsv")
        qrels = file(*qrels_names)
        for query, grade, document, path, line in Corpus(
            qrels, "query-id", label_field="score", id_field="corpus-id"
        ).records():
            try:
                self.judgements.setdefault(query, {})[document] = float(grade)
            except ValueError:
                raise InputError(f"{path}, line {line}: the score {grade!r} is not a number") from None
        queries = {
            str(record.id): record.text
            for record in Corpus(file("queries.jsonl"), "text", id_field="_id").records()
        }
        if missing := [id for id in self.judgements if id not in queries]:
            raise InputError(f"{qrels} judges the query {missing[0]!r}, which queries.jsonl does not have")
        if not self.judgements:
            raise InputError(f"{qrels} judges no query")
        self.queries = {id: queries[id] for id in self.judgements}

    def evaluate(self, index: SearchIndex, k: int = 10, **options: Any) -> SearchScores:
        """Search an index of `texts` with their `ids` for every query. The options are `search`'s.

        As in BEIR, a document with the query's own id is left out.
        """
        if self.ids and self.ids[0] not in index:
            raise InputError("the index lacks this set's ids; make it with SearchIndex(beir.texts, beir.ids)")
        found = index.search_batch(list(self.queries.values()), check.whole("k", k, 1) + 1, **options)
        each = [
            scores_of([str(hit.id) for hit in hits if hit.id != id], self.judgements[id], k)
            for id, hits in zip(self.queries, found, strict=True)
        ]
        return SearchScores(*(sum(column) / len(each) for column in zip(*each, strict=True)))

    def __repr__(self) -> str:
        return f"BeirSet(documents={len(self.ids)}, queries={len(self.queries)})"
