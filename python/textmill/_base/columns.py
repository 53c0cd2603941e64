"""A column of NumPy, pandas, Polars or Arrow, as a list of Python's own values."""

from typing import Any


def as_list(column: Any) -> list[Any]:
    # Arrow has a type where the others have a dtype, and its name for float32 is float.
    kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    # NumPy would give its dates as ints.
    methods = () if kind.startswith("datetime64[") else ("to_pylist", "to_list", "tolist")
    method = next((name for name in methods if hasattr(column, name)), None)
    values = list(column if method is None else getattr(column, method)())
    return as_printed(values) if kind.removesuffix("[pyarrow]") in ("float32", "float") else values


def as_printed(float32s: list[Any]) -> list[Any]:
    """Merely widened, 4.1 becomes 4.0999999, which is not the 4.1 that a user compares it with."""
    import numpy as np

    return [float(str(np.float32(value))) if isinstance(value, float) else value for value in float32s]
