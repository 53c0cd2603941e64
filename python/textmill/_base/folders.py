"""A folder with an output for each file of a corpus. They appear together, and their making can be resumed.

The folder's manifest says what job it is of. While that job is unfinished, all that it has made is in a hidden
subfolder, and a Corpus refuses the folder.
"""

import json
import os
import re
import shutil
from typing import Any

from textmill._base.model import write_bytes
from textmill._base.outputs import TEMPORARY_PREFIX
from textmill.errors import InputError

MANIFEST = ".textmill.json"
UNFINISHED = ".textmill-unfinished"
LONGEST_STEM = 50


def shard_names(paths: list[str], endings: list[str]) -> list[str]:
    """A number in front keeps them distinct, and in the corpus's order."""
    width = max(5, len(str(len(paths))))
    stems = (re.sub(r"(\.[A-Za-z][A-Za-z0-9]*){1,2}$", "", os.path.basename(path)) for path in paths)
    return [
        f"{number:0{width}}-{stem[:LONGEST_STEM]}{ending}"
        for number, (stem, ending) in enumerate(zip(stems, endings, strict=True))
    ]


def read_json(path: str) -> Any:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged; remove its folder, and start again") from None


def write_json(path: str, value: object) -> None:
    write_bytes(path, json.dumps(value).encode())


class OutputFolder:
    """Opening it removes the files of an earlier job, unless that is resumed.

    Args:
        path: The folder, which is made if need be.
        names: The files that the job makes.
        inputs: The files that it reads.
        job: All else that the outputs depend on, as plain values by name.
        resume: Go on with the job that is there, if it is the same.
        beside: Other outputs, which may be in the folder too.
    """

    def __init__(
        self,
        path: str,
        names: list[str],
        inputs: list[str],
        job: dict[str, Any],
        resume: bool,
        beside: list[str],
    ) -> None:
        self.path, self._names = os.path.abspath(path), names
        self.scratch = os.path.join(self.path, UNFINISHED)
        """Where the job keeps its files until it is finished."""
        self._refuse_own_inputs(inputs)
        states = [(each, os.stat(each)) for each in inputs]
        corpus = [[each, state.st_size, state.st_mtime_ns] for each, state in states]
        self._manifest = {"files": names, "job": json.loads(json.dumps({"corpus": corpus, **job}))}
        os.makedirs(self.path, exist_ok=True)
        earlier = self._earlier_manifest()
        self._refuse_other_files(
            {*earlier.get("files", ()), *self._own_names(beside), *earlier.get("beside", ())}
        )
        self._manifest["beside"] = self._own_names(beside)
        self.result: Any = None
        """What `finish` was given, if the job is finished."""
        if resume and earlier:
            self._refuse_other_job(earlier)
            self.result = earlier.get("result") if all(map(os.path.exists, self.paths)) else None
            os.makedirs(self.scratch, exist_ok=True)
        else:
            self._start(earlier)

    @property
    def paths(self) -> list[str]:
        return [os.path.join(self.path, name) for name in self._names]

    def staged(self, name: str) -> str:
        """Where to write one of the files."""
        return os.path.join(self.scratch, name)

    def finish(self, result: object) -> None:
        """Moves the files into place. One that is not staged was moved by a run that was then killed."""
        for name, path in zip(self._names, self.paths, strict=True):
            if os.path.exists(self.staged(name)):
                os.replace(self.staged(name), path)
        write_json(os.path.join(self.path, MANIFEST), self._manifest | {"result": result})
        for name in os.listdir(self.path):
            if name.startswith(TEMPORARY_PREFIX) and name.endswith(".tmp"):
                os.remove(os.path.join(self.path, name))
        shutil.rmtree(self.scratch)

    def _earlier_manifest(self) -> dict[str, Any]:
        path = os.path.join(self.path, MANIFEST)
        manifest = read_json(path)
        if manifest is None:
            return {}
        kinds = {"files": list, "beside": list, "job": dict}
        if not isinstance(manifest, dict) or not all(
            isinstance(manifest.get(key), kinds[key]) for key in kinds
        ):
            raise InputError(f"{path} is damaged; remove its folder, and start again")
        return manifest | {key: list(map(str, manifest[key])) for key in ("files", "beside")}

    def _start(self, earlier: dict[str, Any]) -> None:
        os.makedirs(self.scratch, exist_ok=True)
        for name in set(os.listdir(self.path)) & {*earlier.get("files", ()), *earlier.get("beside", ())}:
            os.remove(os.path.join(self.path, name))
        shutil.rmtree(self.scratch)
        os.mkdir(self.scratch)
        write_json(os.path.join(self.path, MANIFEST), self._manifest)

    def _own_names(self, paths: list[str]) -> list[str]:
        return [
            os.path.basename(each) for each in paths if os.path.dirname(os.path.abspath(each)) == self.path
        ]

    def _refuse_own_inputs(self, inputs: list[str]) -> None:
        inside = os.path.join(os.path.realpath(self.path), "")
        for each in inputs:
            if os.path.realpath(each).startswith(inside):
                raise InputError(
                    f"{each} is part of the corpus, and in the output's folder; write somewhere else"
                )

    def _refuse_other_files(self, own: set[str]) -> None:
        if others := sorted(name for name in os.listdir(self.path) if name not in own and name[0] != "."):
            raise InputError(
                f"{self.path} has other files, such as {others[0]}; give a new or an empty folder"
            )

    def _refuse_other_job(self, earlier: dict[str, Any]) -> None:
        job: Any = self._manifest["job"]
        for name, value in job.items():
            if earlier["job"].get(name) != value:
                raise InputError(
                    f"{self.path} cannot be resumed: it is of a run that differs in its {name}; give another "
                    "folder, or start again without resume="
                )
