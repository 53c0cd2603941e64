"""Checks of parameters. Each returns a plain Python value, or raises an InputError that names the parameter."""

import math
import os
import re
from collections.abc import Iterable
from itertools import repeat
from numbers import Integral, Real
from typing import Any, TypeVar, cast

from textmill.errors import InputError

T = TypeVar("T")

LARGEST = 2**63 - 1


def whole(name: str, value: object, low: int, high: int = LARGEST) -> int:
    if type(value) is int and low <= value <= high:
        # Plain ints skip the `Integral` test, which takes as long as a short query does.
        return value
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    limits = f"of at least {low}" if high == LARGEST else f"from {low} to {high}"
    raise InputError(f"{name} must be a whole number {limits}, not {value!r}")


def limit(name: str, value: object, low: int = 0) -> int:
    """None is no limit."""
    return LARGEST if value is None else whole(name, value, low)


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    # A whole number may be too large for a float.
    is_real = isinstance(value, (float, Real)) and not (isinstance(value, int) and value.bit_length() > 1000)
    if is_real and math.isfinite(real := float(cast(float, value))) and low <= real <= high:
        return real
    limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    raise InputError(f"{name} must be a number {limits}, not {value!r}")


def size(name: str, value: object, low: int) -> int:
    """Bytes, from a number or from a text such as "2GB" or "1.5 GiB"."""
    if not isinstance(value, str):
        return whole(f"{name}, in bytes,", int(number(name, value, 0)), low)
    found = re.fullmatch(r"\s*(\d{1,15}(?:\.\d*)?)\s*(?:([kmgt])(i?))?b?\s*", value.lower())
    if not found:
        raise InputError(f"{name} must be a size such as '500MB' or '2GiB', not {value!r}")
    unit = (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    return size(name, float(found[1]) * unit, low)


def choice(name: str, value: object, *choices: T) -> T:
    for option in choices:
        if value is option or (getattr(value, "ndim", 0) == 0 and value == option):
            return option
    listed = " or ".join(map(repr, choices))
    raise InputError(f"{name} must be {listed}, not {value!r}")


def flag(name: str, value: object) -> bool:
    return choice(name, value, True, False)


def unused(reason: str, **given: object) -> None:
    """Refuses the first of these options that is true, which here means that it was given."""
    for name, is_given in given.items():
        if is_given:
            raise InputError(f"{name}= cannot apply: {reason}")


def items(name: str, value: Any) -> Iterable[Any]:
    if not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, not {value!r}")
    return value


def strings(name: str, value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        # A set has no order of its own, and results must not depend on hash order.
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
        if all(map(isinstance, items, repeat(str))):
            return items
    raise InputError(f"{name} must be a list of strings, not {value!r}")


def path(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.path.expanduser(os.fsdecode(value))
    raise InputError(f"expected a path, not {type(value).__name__}")


def is_folder(value: object) -> bool:
    checked = path(value)
    return checked.endswith(("/", os.sep)) or os.path.isdir(checked)


def outputs(paths: list[str], inputs: list[str]) -> None:
    """Refuses to write to what is no file, over a file that is being read, or twice to one."""
    for output in paths:
        if output == "-" or os.path.isdir(output):
            raise InputError(f"{output} cannot be the output here; give the path of a file")
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError(f"{paths[0]} is given for two outputs; name another file")
    read = [
        os.fstat(0) if path == "-" else os.stat(path)
        for path in inputs
        if path == "-" or os.path.exists(path)
    ]
    for output in filter(os.path.exists, paths):
        if any(os.path.samestat(each, os.stat(output)) for each in read):
            raise InputError(
                f"{output} is part of the corpus, or a model that is being read; write somewhere else"
            )
