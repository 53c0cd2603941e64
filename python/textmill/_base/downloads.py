"""Published files, fetched once and checked against a pinned hash."""

import os

from textmill._base import check, extras, progress
from textmill.errors import FormatError


class _Bar:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self) -> None:
        self.total, self._done, self._display = 0, 0, progress.Display()

    def update(self, amount: int) -> None:
        self._done += amount
        self._display.update("downloading", self._done, self.total)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        self._display.close()


def fetched(url: str, known_hash: str, cache_dir: object, local_files_only: bool) -> str:
    """The path of the file in the cache. `known_hash` is such as "sha256:..."."""
    pooch = extras.require("pooch", "hub", "downloading")
    folder = str(pooch.os_cache("textmill")) if cache_dir is None else check.path(cache_dir)
    name = url.rpartition("/")[2]

    def download(*arguments: object) -> None:
        if check.flag("local_files_only", local_files_only):
            path = os.path.join(folder, name)
            raise FileNotFoundError(
                f"{path} is missing or damaged, and local_files_only=True forbids fetching it"
            )
        pooch.HTTPDownloader(progressbar=_Bar(), chunk_size=1 << 20)(*arguments)

    try:
        return str(pooch.retrieve(url, known_hash, name, folder, downloader=download))
    except ValueError as error:
        if "does not match the known hash" not in str(error):
            raise
        raise FormatError(
            f"{url} is not the published file: its checksum differs, so it was not kept"
        ) from None
