"""Translates a `token_pattern` for the core, where the core is sure to find what `re.findall` does.

Python's own parser reads the pattern, and `re` itself says which characters each class holds. Characters that no
class tells apart share one symbol, an ASCII byte. So `[a-z]\\w+` has three: a to z, the other word characters, and the
rest. The core gets each character's symbol, and the pattern written in symbols.

Only classes, sequences, alternatives, repeats and `\\b` are translated. For those, an automaton that prefers the
earlier alternative finds the same match as backtracking does, as long as nothing that is repeated can be empty.
"""

import re
import string
import sys
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from textmill import _core

WHITESPACE_SPLIT = r"\S+"
"""It matches the words of `str.split`."""

# The core looks for `\b` between the symbols, so only word characters get ASCII's word bytes.
_WORD_SYMBOLS = (string.ascii_letters + string.digits + "_").encode()
_OTHER_SYMBOLS = bytes(symbol for symbol in range(1, 127) if symbol not in _WORD_SYMBOLS)
_OUTSIDE = 0
_WORD = 0
"""The number of the class `\\w`."""
_KNOWN_FLAGS = re.ASCII | re.UNICODE | re.IGNORECASE | re.DOTALL | re.MULTILINE | re.VERBOSE
_CATEGORIES = {
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
}
_SURROGATES = range(0xD800, 0xE000)
_REPLACEMENT = 0xFFFD

Node = tuple[Any, Any]
"""An operator of Python's parser, and its argument."""


class _NotTranslatableError(Exception):
    pass


@lru_cache(maxsize=64)
def translated(pattern: str) -> "_core._Pattern | None":
    """None for a pattern that must stay in Python."""
    try:
        tree = import_module("re._parser").parse(pattern)
        return _translate(tree, tree.state.flags, tree.state.groups - 1)
    # The parser is private to Python, so whatever is unexpected in it leaves the pattern to `re`.
    except (
        _NotTranslatableError,
        re.error,
        ImportError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
    ):
        return None


def _translate(tree: Any, flags: int, groups: int) -> "_core._Pattern":
    inner = [node for node in tree if not _is_boundary(node)]
    # `findall` gives a group's text, which is the match's only if the group is all of it.
    is_one_group = len(inner) == 1 and inner[0][0].name == "SUBPATTERN" and inner[0][1][0] == 1
    if flags & ~_KNOWN_FLAGS or groups > is_one_group or tree.getwidth()[0] == 0:
        raise _NotTranslatableError
    writer = _Writer()
    template = writer.sequence(tree)
    alphabet = _Alphabet([_edges(source, flags & ~re.VERBOSE) for source in writer.classes])
    members = [alphabet.symbols_in(number) for number in range(len(writer.classes))]
    if not all(members):
        raise _NotTranslatableError
    written = ["[" + "".join(f"\\x{symbol:02X}" for symbol in sorted(some)) + "]" for some in members]
    run_symbols = _run_symbols(_flattened(tree), writer, members)
    return {
        "expression": template.format(*written),
        "starts": alphabet.starts,
        "symbols": alphabet.symbols,
        "run_symbols": None if run_symbols is None else sorted(run_symbols),
    }


def _is_boundary(node: Node) -> bool:
    return bool(node[0].name == "AT" and node[1].name == "AT_BOUNDARY")


@dataclass
class _Writer:
    """Writes a parsed pattern for the core, with `{0}`, `{1}` and so on in the places of its classes."""

    classes: list[str] = field(default_factory=lambda: [r"[\w]"])
    """Each as Python would write it."""
    used: set[int] = field(default_factory=set)

    def sequence(self, nodes: Any) -> str:
        return "".join(map(self._node, nodes))

    def class_of(self, node: Node) -> int | None:
        """None if the node is not one character."""
        if (source := _class_source(node)) is None:
            return None
        if source not in self.classes:
            self.classes.append(source)
        self.used.add(self.classes.index(source))
        return self.classes.index(source)

    def _node(self, node: Node) -> str:
        if (number := self.class_of(node)) is not None:
            return f"{{{number}}}"
        match node[0].name, node[1]:
            case "AT", place if place.name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
                return r"\b" if _is_boundary(node) else r"\B"
            case "SUBPATTERN", (_, 0, 0, body):
                return f"(?:{self.sequence(body)})"
            case "BRANCH", (_, alternatives):
                # Each is a group, or the core's parser would factor out a shared start, which changes who wins.
                return "(?:" + "|".join(f"({self.sequence(each)})" for each in alternatives) + ")"
            case ("MAX_REPEAT" | "MIN_REPEAT") as kind, (fewest, most, body) if body.getwidth()[0] > 0:
                counts = f"{fewest},{'' if _is_unbounded(most) else most}"
                return (
                    f"(?:{self.sequence(body)})"
                    + "{{"
                    + counts
                    + "}}"
                    + ("?" if kind == "MIN_REPEAT" else "")
                )
        raise _NotTranslatableError


def _is_unbounded(count: int) -> bool:
    return getattr(count, "name", None) == "MAXREPEAT"


def _class_source(node: Node) -> str | None:
    match node[0].name, node[1]:
        case "ANY", _:
            return "."
        case "LITERAL", code:
            return f"\\U{code:08X}"
        case "NOT_LITERAL", code:
            return f"[^\\U{code:08X}]"
        case "IN", items:
            return "[" + "".join(map(_item_source, items)) + "]"
    return None


def _item_source(item: Node) -> str:
    match item[0].name, item[1]:
        case "NEGATE", _:
            return "^"
        case "LITERAL", code:
            return f"\\U{code:08X}"
        case "RANGE", (first, last):
            return f"\\U{first:08X}-\\U{last:08X}"
        case "CATEGORY", category:
            return _CATEGORIES[category.name]
    raise _NotTranslatableError


@lru_cache(maxsize=256)
def _edges(source: str, flags: int) -> list[int]:
    """The code points at which a class starts and stops, in turn."""
    characters = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    # With the class itself in front, and not its repeat, `re` skips ahead much faster.
    edges = [edge for run in re.finditer(f"{source}{source}*", characters, flags) for edge in run.span()]
    # The core reads a lone surrogate as U+FFFD.
    treats_surrogates_alike = not any(edge in _SURROGATES[1:] for edge in edges)
    if not treats_surrogates_alike or _holds(edges, _SURROGATES[0]) != _holds(edges, _REPLACEMENT):
        raise _NotTranslatableError
    return edges


def _holds(edges: list[int], code: int) -> bool:
    return bisect_right(edges, code) % 2 == 1


class _Alphabet:
    """Divides the code points into ranges, and gives a symbol to each set of classes that a range is in."""

    def __init__(self, classes: list[list[int]]) -> None:
        self.starts = sorted({0, *(edge for edges in classes for edge in edges)} - {sys.maxunicode + 1})
        self.symbols: list[int] = []
        self._by_classes: dict[tuple[bool, ...], int] = {(False,) * len(classes): _OUTSIDE}
        unused = {True: list(_WORD_SYMBOLS), False: list(_OTHER_SYMBOLS)}
        for start in self.starts:
            held = tuple(_holds(edges, start) for edges in classes)
            if held not in self._by_classes:
                if not unused[held[_WORD]]:
                    raise _NotTranslatableError
                self._by_classes[held] = unused[held[_WORD]].pop()
            self.symbols.append(self._by_classes[held])

    def symbols_in(self, number: int) -> set[int]:
        return {symbol for held, symbol in self._by_classes.items() if held[number]}


def _flattened(nodes: Any) -> list[Node]:
    return [
        each
        for node in nodes
        for each in (_flattened(node[1][3]) if node[0].name == "SUBPATTERN" else [node])
    ]


def _run_symbols(nodes: list[Node], writer: _Writer, members: list[set[int]]) -> set[int] | None:
    """The symbols of which every match is a whole run, if there are such. The core finds runs much faster."""
    inner = [node for node in nodes if not _is_boundary(node)]
    used = [members[number] for number in writer.used]
    # As `\b[a-z]{3,8}\b`: word characters from one boundary to the next.
    if _is_boundary(nodes[0]) and _is_boundary(nodes[-1]) and set().union(*used) <= members[_WORD]:
        return members[_WORD]
    # As `[a-z][a-z]+`: one class, which the end repeats without a limit.
    *first, (operator, argument) = inner
    if operator.name != "MAX_REPEAT" or not _is_unbounded(argument[1]) or len(argument[2]) != 1:
        return None
    is_one_class = all(writer.class_of(node) is not None for node in [*first, argument[2][0]])
    if not is_one_class or any(symbols != used[0] for symbols in used):
        return None
    # Before a run of word characters, `\b` always holds.
    has_no_boundary = len(inner) == len(nodes) or (
        len(inner) + 1 == len(nodes) and _is_boundary(nodes[0]) and used[0] == members[_WORD]
    )
    return used[0] if has_no_boundary else None
