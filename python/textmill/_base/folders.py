"""A folder with an output for each file of a corpus. They appear together, and their making can be resumed.

A finished folder has a manifest, which says what job it is of. A job works in a hidden subfolder, and leaves an
earlier output whole until its own is ready.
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


def _damaged(path: str) -> InputError:
    return InputError(f"{path} is damaged; remove its folder, and start again")


def read_json(path: str) -> Any:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError):
        raise _damaged(path) from None


def write_json(path: str, value: object) -> None:
    write_bytes(path, json.dumps(value).encode())


def _manifest(path: str) -> dict[str, Any]:
    """It is empty if there is no such file."""
    manifest = read_json(path)
    if manifest is None:
        return {}
    kinds = {"files": list, "beside": list, "replaces": list, "job": dict}
    if not isinstance(manifest, dict) or not all(isinstance(manifest.get(key), kinds[key]) for key in kinds):
        raise _damaged(path)
    return manifest | {key: list(map(str, manifest[key])) for key in ("files", "beside", "replaces")}


def data_names(folder: str) -> list[str]:
    """What is in any folder, less a job's report. A folder of which a job has made only a part is refused."""
    names = os.listdir(folder)
    if MANIFEST in names:
        return list(set(names).difference(_manifest(os.path.join(folder, MANIFEST))["beside"]))
    if UNFINISHED in names:
        raise InputError(f"{folder} is the output of a job that has not finished; resume it, or run it again")
    return names


class OutputFolder:
    """Opening it starts a job there, or resumes one.

    Args:
        path: The folder, which is made if need be.
        names: The files that the job makes.
        inputs: The files that it reads.
        job: Its "kind", and all else that the outputs depend on, as plain values by name.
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
        corpus = [[each, os.path.getsize(each), os.stat(each).st_mtime_ns] for each in inputs]
        self._job = json.loads(json.dumps({"corpus": corpus, **job}))
        self._beside = [
            os.path.basename(each) for each in beside if os.path.dirname(os.path.abspath(each)) == self.path
        ]
        os.makedirs(self.path, exist_ok=True)
        finished, begun = (_manifest(os.path.join(folder, MANIFEST)) for folder in (self.path, self.scratch))
        self._replaces = self._files_of([each for each in (finished, begun) if each])
        self.result: Any = None
        """What `finish` was given, if the job is finished."""
        if resume and finished.get("job") == self._job and all(map(os.path.exists, [*self.paths, *beside])):
            self.result = finished.get("result")
        elif resume and (begun or finished):
            self._refuse_other_job(begun or finished)
        if not (resume and begun):
            shutil.rmtree(self.scratch, ignore_errors=True)
            os.makedirs(self.scratch)
            self._write_manifest(self.scratch, replaces=self._replaces)

    @property
    def paths(self) -> list[str]:
        return [os.path.join(self.path, name) for name in self._names]

    def staged(self, name: str) -> str:
        """Where to write one of the files."""
        return os.path.join(self.scratch, name)

    def finish(self, result: object) -> None:
        """Moves the files into place. One that is not staged was moved by an earlier run."""
        unwanted = {MANIFEST, *self._replaces}.difference(self._names, self._beside)
        # The manifest's name sorts first, so the folder is refused while old and new files stand side by side.
        for name in sorted(os.listdir(self.path)):
            if name in unwanted or (name.startswith(TEMPORARY_PREFIX) and name.endswith(".tmp")):
                os.remove(os.path.join(self.path, name))
        for name, path in zip(self._names, self.paths, strict=True):
            if os.path.exists(self.staged(name)):
                os.replace(self.staged(name), path)
        self._write_manifest(self.path, replaces=[], result=result)
        shutil.rmtree(self.scratch)

    def _write_manifest(self, folder: str, **more: object) -> None:
        manifest = {"files": self._names, "beside": self._beside, "job": self._job, **more}
        write_json(os.path.join(folder, MANIFEST), manifest)

    def _refuse_own_inputs(self, inputs: list[str]) -> None:
        inside = os.path.join(os.path.realpath(self.path), "")
        for each in inputs:
            if os.path.realpath(each).startswith(inside):
                raise InputError(
                    f"{each} is part of the corpus, and in the output's folder; write somewhere else"
                )

    def _files_of(self, manifests: list[dict[str, Any]]) -> list[str]:
        """The files in the folder, which must all be of earlier jobs of this kind."""
        if taken := set(self._beside).intersection(self._names):
            raise InputError(f"{min(taken)} is the name of a shard too; name another file")
        alike = [each for each in manifests if each["job"].get("kind") == self._job["kind"]]
        own = {name for each in alike for key in ("files", "beside", "replaces") for name in each[key]}
        names = sorted(name for name in os.listdir(self.path) if name[0] != ".")
        if others := [name for name in names if name not in own and name not in self._beside]:
            raise InputError(
                f"{self.path} has other files, such as {others[0]}; give a new or an empty folder"
            )
        return names

    def _refuse_other_job(self, earlier: dict[str, Any]) -> None:
        for name, value in self._job.items():
            if earlier["job"].get(name) != value:
                raise InputError(
                    f"{self.path} cannot be resumed: it is of a run that differs in its {name}; give another "
                    "folder, or start again without resume="
                )
