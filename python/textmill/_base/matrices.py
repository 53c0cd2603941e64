"""Sparse matrices between SciPy and the core."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config

from textmill import _core
from textmill.errors import InputError

Arrays = tuple[NDArray[Any], NDArray[np.int32], NDArray[np.int64]]
CoreMatrix = tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64], int]
"""A matrix as the core takes it: its arrays, and its number of columns."""

# Up to this many, SciPy's checks of a new matrix take about as long as making its rows.
FEW_ROWS = 256


class Weighting(NamedTuple):
    """What happens to a row's counts, in this order."""

    binary: bool = False
    sublinear: bool = False
    relative: bool = False
    idf: NDArray[np.float64] | None = None
    norm: str | None = None


def numeric_type(dtype: Any) -> np.dtype[Any]:
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except TypeError:
        found = np.dtype(object)
    if found.kind not in "biuf":
        raise InputError(f"dtype must be a type of real numbers, or bool, not {dtype!r}")
    return found


def sparse_class() -> Any:
    return csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix


@lru_cache(64)
def _empty_matrix(kind: Any, rows: int, width: int) -> dict[str, Any]:
    matrix = kind((rows, width))
    matrix.has_canonical_format = True
    return dict(vars(matrix))


def from_core(arrays: Arrays, width: int, dtype: np.dtype[Any] | None = None) -> csr_matrix:
    values, columns, starts = arrays
    if dtype is not None and values.dtype != dtype:
        values = _narrowed(values, dtype)
    kind = sparse_class()
    if len(starts) <= FEW_ROWS + 1 and len(values) < 2**31:
        matrix = object.__new__(kind)
        vars(matrix).update(
            _empty_matrix(kind, len(starts) - 1, width),
            data=values,
            indices=columns,
            indptr=starts.astype(np.int32),
        )
    else:
        matrix = kind((values, columns, starts), shape=(len(starts) - 1, width))
        matrix.has_canonical_format = True
    return matrix


def stacked(parts: list[Arrays]) -> Arrays:
    values, columns, starts = zip(*parts, strict=True)
    ends = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]), dtype=np.int64)
    return np.concatenate(values), np.concatenate(columns), ends


def _narrowed(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind != "b":
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        for count in (values.max(initial=0).item(), values.min(initial=0).item()):
            if not float(limits.min) <= count <= float(limits.max):
                raise InputError(
                    f"a term counts {count} times in one text, which {dtype} cannot hold; use a wider dtype"
                )
    return values.astype(dtype)


def flat(array: Any, dtype: type[np.generic]) -> NDArray[Any]:
    """The numbers in one aligned block, a row after a row. It is a copy only if it has to be."""
    numbers = np.ascontiguousarray(array, dtype).ravel()
    return numbers if numbers.flags.aligned else numbers.copy()


def to_core(matrix: csr_matrix) -> CoreMatrix:
    if matrix.shape[1] >= 2**31:
        raise InputError(f"a matrix can have at most {2**31 - 1} columns")
    data, indices, indptr = matrix.data, matrix.indices, matrix.indptr
    return (
        flat(data, np.float64),
        flat(indices, np.int32),
        flat(indptr, np.int64),
        matrix.shape[1],
    )


def plain(X: Any) -> CoreMatrix | None:
    """The core's form of an ordinary CSR matrix, which scikit-learn's slower checks would pass. Otherwise None."""
    if type(X) not in (csr_matrix, csr_array) or len(X.shape) != 2 or not 0 < X.shape[1] < 2**31:
        return None
    data, indices, indptr = X.data, X.indices, X.indptr
    if not type(data) is type(indices) is type(indptr) is np.ndarray:
        return None
    has_types = data.dtype.char in "dfilq" and indices.dtype == indptr.dtype == np.int32
    if not (
        has_types
        and X.shape[0]
        and indptr.shape == (X.shape[0] + 1,)
        and data.shape == indices.shape == (indptr[-1],)
    ):
        return None
    matrix = to_core(X)
    # As SciPy turns whole numbers into floats, it adds up repeated entries.
    return matrix if _core.is_sound(matrix) and (data.dtype.kind == "f" or X.has_canonical_format) else None


def sound(X: Any) -> Any:
    """A sparse matrix as CSR, once its indices are known to fit; SciPy's own loops trust them."""
    if not issparse(X):
        # SciPy takes numbers only in this machine's byte order.
        if isinstance(X, np.ndarray) and not X.dtype.isnative:
            return X.astype(X.dtype.newbyteorder("="))
        return X
    try:
        if X.format == "lil":
            has_all_rows = len(X.rows) == len(X.data) == X.shape[0]
            if not has_all_rows or list(map(len, X.rows)) != list(map(len, X.data)):
                raise ValueError("its rows and its data differ in length")
        elif X.format in ("coo", "dia"):
            # The matrix is rebuilt, since the constructor checks what an assignment does not.
            positions = X.offsets if X.format == "dia" else getattr(X, "coords", None) or (X.row, X.col)
            X = type(X)((X.data, positions), X.shape)
        elif X.format != "dok":
            _check_compressed(X)
        return X if X.format == "csr" else _check_compressed(X.tocsr())
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"the sparse matrix is malformed: {error}") from None


def _check_compressed(X: Any) -> Any:
    X.check_format(full_check=True)
    # SciPy skips this check for a matrix that seems empty.
    if (X.indptr[1:] < X.indptr[:-1]).any():
        raise ValueError("indptr falls")
    return X
