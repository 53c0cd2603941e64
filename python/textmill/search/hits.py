"""What a search finds."""

from typing import Any, NamedTuple

from textmill import _core
from textmill._base import notebook

SHOWN_CHARACTERS = 300


class Hit(NamedTuple):
    """A document that matches a query."""

    id: int | str
    score: float


class Hits(list[Hit]):
    """A list of hits, which a notebook shows as a table."""

    __slots__ = ("searched",)
    searched: _core.SearchIndex

    def _repr_html_(self) -> str:
        if not self.searched.options["store_text"]:
            return notebook.ranking(f"{len(self)} hits", ["id", "score"], [(*hit,) for hit in self])
        rows = [(*hit, "\n".join(self.searched.texts(hit.id) or [])[:SHOWN_CHARACTERS]) for hit in self]
        return notebook.ranking(f"{len(self)} hits", ["id", "score", "text"], rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def shown(hits: list[Hit], core: _core.SearchIndex) -> Hits:
    table = Hits(hits)
    table.searched = core
    return table
