"""Short strings that tell whether two runs were given the same model or function."""

import hashlib
import io
import pickle
import re
from functools import partial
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


def of_function(function: Any) -> str:
    """Covers its code, and the constants among its defaults and in its closure. Global variables are not covered."""
    return of_value(_described(function))


def _described(function: Any) -> object:
    if isinstance(function, partial):
        return _described(function.func), _constant((*function.args, *sorted(function.keywords.items())))
    # A method such as `pattern.search` is told by its owner, and an object that is called by its class.
    owner = getattr(function, "__self__", None)
    if not hasattr(function, "__qualname__"):
        owner, function = tuple(sorted(getattr(function, "__dict__", {}).items())), type(function).__call__
    if not hasattr(function, "__code__"):
        return function.__qualname__, _constant(owner)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    defaults = function.__defaults__, tuple(sorted((function.__kwdefaults__ or {}).items()))
    return _constant((function.__code__, defaults, cells, owner))


def _constant(value: object) -> object:
    """None for what may change as the function runs."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _constant(value.co_consts)
    if isinstance(value, tuple):
        return [_constant(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(repr(_constant(item)) for item in value)
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    return value if isinstance(value, str | bytes | int | float) else None
