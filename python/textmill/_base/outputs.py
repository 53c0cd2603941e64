"""Writing files: under names that are true, and several at once."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from textmill._base import check
from textmill.errors import InputError

COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2")
COPIED_AT_A_TIME = 1 << 22
TEMPORARY_PREFIX = ".textmill-"
# The endings by which other programs choose how to read a file.
_FORMATS = {
    *COMPRESSED,
    *(".zip", ".tar", ".tgz", ".7z", ".lz4", ".br"),
    *(".npy", ".npz", ".mtx", ".pt", ".pth", ".h5", ".hdf5", ".pkl", ".pickle", ".safetensors", ".tm"),
    *(".parquet", ".pq", ".arrow", ".feather", ".xlsx", ".xls", ".ods", ".pdf", ".png", ".html"),
    *(".txt", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".arpa", ".vec", ".ftz", ".tiktoken"),
}


def named(path: object, contents: str, *endings: str) -> str:
    """A path to write `contents` to. Of the endings that promise a format, it may have only these."""
    checked = check.path(path)
    stem, ending = os.path.splitext(checked.lower())
    inner = os.path.splitext(stem)[1] if ending in COMPRESSED else ""
    for promise in (ending, inner):
        if promise in _FORMATS and promise not in endings:
            raise InputError(
                f"{checked} would hold {contents}, which is no {promise} file; give it another name"
            )
    return checked


@dataclass(frozen=True)
class _Replacement:
    given: str
    target: str
    """Saving through a link replaces the file that it points to."""
    new: str
    old: str


@contextmanager
def together(paths: Sequence[str], stale: Sequence[str] = ()) -> Iterator[list[str]]:
    """Gives a temporary path to write for each of `paths`. They are moved into place once all are written.

    After an error, the old files are as they were. Old and new never stand side by side, even after a kill:
    all the old ones leave first. The first path leaves first and arrives last, so give the one first without
    which the others do not open. The `stale` files leave too, and nothing replaces them.
    """
    if len(paths) == 1 and not stale:
        # One file is replaced in one step.
        yield list(paths)
        return
    with ExitStack() as folders:
        files = [_prepared(path, folders) for path in paths]
        leaving = [_prepared(path, folders, is_stale=True) for path in stale if os.path.lexists(path)]
        try:
            yield [file.new for file in files]
            _swap(files, leaving)
        except OSError as error:
            given = {name: file.given for file in files for name in (file.new, file.old, file.target)}
            if error.filename in given:
                raise OSError(error.errno, error.strerror, given[error.filename]) from None
            raise


def blocks_of(path: str, start: int = 0) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(start)
        while block := file.read(COPIED_AT_A_TIME):
            yield block


@contextmanager
def scratch_beside(path: str) -> Iterator[str]:
    """A temporary folder where `path` is to be, which has room, and which a cluster's workers can reach too."""
    try:
        outer = tempfile.mkdtemp(".tmp", TEMPORARY_PREFIX, os.path.dirname(os.path.abspath(path)))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    folder = os.path.join(outer, "open")
    try:
        os.mkdir(folder)
        yield folder
    finally:
        # After an error, a cluster's other tasks may still be writing. Under a new name they cannot add files.
        with suppress(OSError):
            os.rename(folder, os.path.join(outer, "closed"))
        shutil.rmtree(outer, ignore_errors=True)


def _prepared(path: str, folders: ExitStack, is_stale: bool = False) -> _Replacement:
    # A stale symbolic link is removed, but not its target.
    target = path if is_stale else os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"cannot save to {path}: it is a folder or a device; give the path of a file")
    try:
        folder = tempfile.mkdtemp(".tmp", TEMPORARY_PREFIX, os.path.dirname(target) or os.curdir)
        folders.callback(_remove, folder, target, is_stale)
        for age in ("new", "old"):
            os.mkdir(os.path.join(folder, age))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    # The staged file keeps its own name, which says how it is compressed.
    name = os.path.basename(path)
    return _Replacement(path, target, os.path.join(folder, "new", name), os.path.join(folder, "old", name))


def _remove(folder: str, target: str, is_stale: bool) -> None:
    # An old file that could not be put back is the only copy.
    old = os.path.join(folder, "old")
    if is_stale or os.path.lexists(target) or not (os.path.isdir(old) and os.listdir(old)):
        shutil.rmtree(folder, ignore_errors=True)


def _swap(files: list[_Replacement], leaving: list[_Replacement]) -> None:
    with _locked(os.path.dirname(files[0].target)):
        moves = [(file.target, file.old) for file in files + leaving if os.path.lexists(file.target)]
        moves += [(file.new, file.target) for file in reversed(files)]
        for file in files:
            if os.path.exists(file.target):
                shutil.copymode(file.target, file.new)
        begun = []
        try:
            for source, destination in moves:
                begun.append((source, destination))
                os.replace(source, destination)
        except BaseException:
            _undo(begun)
            raise


def _undo(moves: list[tuple[str, str]]) -> None:
    for source, destination in reversed(moves):
        # The last move may not have happened.
        if not os.path.lexists(source):
            os.replace(destination, source)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Keeps two writers from swapping at once, and then syncs the folder. Not every system can do either."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(_release, descriptor)
        yield


def _release(descriptor: int) -> None:
    import fcntl

    with suppress(OSError):
        # Closing the descriptor would not release the lock, if a child has been forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.fsync(descriptor)
