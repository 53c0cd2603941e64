"""Short strings that tell whether two runs were given the same model or function."""

import dis
import hashlib
import io
import pickle
import re
from collections.abc import Iterator, Mapping
from functools import partial
from inspect import isfunction, ismodule
from types import CodeType
from typing import Any


def of_value(value: object) -> str:
    """For what pickles to the same bytes in every process, as models and lists of strings do."""
    pickled = io.BytesIO()
    pickler = pickle.Pickler(pickled, 5)
    # Otherwise the bytes would depend on which equal strings are one object.
    pickler.fast = True
    pickler.dump(value)
    return hashlib.sha256(pickled.getbuffer()).hexdigest()[:32]


def of_settings(settings: Mapping[str, Any]) -> str:
    return of_value(_plain(dict(settings)))


def of_function(function: Any) -> str:
    """Covers its code; the plain values in its defaults, closure, globals and object; and so for its helpers."""
    return of_value(_described(function, set()))


def _described(function: Any, seen: set[int]) -> object:
    if isinstance(function, partial):
        return _described(function.func, seen), _plain((function.args, function.keywords))
    owner = getattr(function, "__self__", None)
    if not hasattr(function, "__qualname__"):
        owner, function = function, type(function).__call__
    # A method is told by its object too, such as the pattern of `pattern.search`.
    state = _plain((owner, None if ismodule(owner) else getattr(owner, "__dict__", None)))
    if not hasattr(function, "__code__"):
        return function.__qualname__, state
    if id(function) in seen:
        return None
    seen.add(id(function))
    code, module = function.__code__, function.__globals__
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    used = [module.get(name) for name in dict.fromkeys(_global_names(code))]
    # Other modules' functions are not followed, since a library's caches differ from run to run.
    helpers = [
        *filter(isfunction, cells),
        *(each for each in used if isfunction(each) and each.__globals__ is module),
    ]
    values = _plain((code, function.__defaults__, function.__kwdefaults__, cells, used))
    return values, state, [_described(helper, seen) for helper in helpers]


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)


def _plain(value: object) -> object:
    """In an order that no process changes. Other objects than these give None."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _plain(value.co_consts)
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset | dict):
        return sorted(repr(_plain(item)) for item in (value.items() if isinstance(value, dict) else value))
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    return value if isinstance(value, str | bytes | int | float) else None
