"""Files that belong together change together: whatever stops a write, old and new never open as one set."""

import errno
import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
import textmill as tm
from click.testing import CliRunner
from samples import prose
from test_faults import killed_during
from textmill import cli

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

OLD, NEW = 0, 1
FOLDER = Path("out")


@cache
def tokenizer(version):
    return tm.Tokenizer.train(prose(100, version), 300, eos_token=f"<end{version}>")


def encode(version):
    # The same ids in all, so that each version's offsets would fit the other's.
    texts = ["ka to mi " * 3000, "lo"]
    tokenizer(OLD).encode_to_file(texts[::-1] if version == NEW else texts, FOLDER / "ids.bin")


def build(version):
    Path("corpus.txt").write_text("\n".join(prose(30, version)), encoding="utf-8")
    arguments = f"build corpus.txt -o {FOLDER} --force --vocab-size 260 --vector-size 4 --epochs 1 --json"
    if CliRunner().invoke(cli.textmill, arguments, catch_exceptions=False).exit_code:
        raise OSError("the command failed")


def clean(version):
    texts = prose(40, version) * (2 + version)
    tm.clean(texts, FOLDER / "kept.jsonl", report=FOLDER / "dropped.jsonl")


class FileSet(NamedTuple):
    write: Callable[[int], None]
    open: Callable[[], object] | None = None
    """How the files are opened as one, where they can be."""


SETS = {
    "encode_to_file": FileSet(encode, lambda: tm.EncodedBatch.load(FOLDER / "ids.bin")),
    "save_pretrained": FileSet(
        lambda version: tokenizer(version).save_pretrained(FOLDER), lambda: tm.Tokenizer.load(FOLDER)
    ),
    "build": FileSet(build),
    "clean": FileSet(clean),
}


def files():
    return {path.name: path.read_bytes() for path in FOLDER.iterdir() if not path.name.startswith(".")}


@pytest.fixture(params=SETS)
def file_set(request):
    return SETS[request.param]


@pytest.fixture
def versions(file_set, tmp_path, monkeypatch):
    """Each version's files. The old ones are left in the folder."""
    monkeypatch.chdir(tmp_path)
    FOLDER.mkdir()
    file_set.write(NEW)
    new = files()
    file_set.write(OLD)
    assert all(contents != new[name] for name, contents in files().items())
    return [files(), new]


def restore(version):
    shutil.rmtree(FOLDER)
    FOLDER.mkdir()
    for name, contents in version.items():
        (FOLDER / name).write_bytes(contents)


def assert_not_mixed(file_set, versions):
    found = files()
    assert any(found.items() <= version.items() for version in versions)
    if found not in versions and file_set.open:
        with pytest.raises((tm.Error, OSError)):
            file_set.open()


def before_step(monkeypatch, step, action):
    """Runs `action` before one of the calls that rename a file or make a folder."""
    calls = itertools.count()

    def wrap(function):
        def wrapped(*arguments, **options):
            if next(calls) == step:
                action()
            return function(*arguments, **options)

        return wrapped

    for name in ("replace", "mkdir", "chmod"):
        monkeypatch.setattr(os, name, wrap(getattr(os, name)))


def test_200_kills_leave_no_mixed_set(file_set, versions):
    lottery = random.Random(0)

    def write_forever():
        for version in itertools.cycle([NEW, OLD]):
            file_set.write(version)

    for _ in range(200):
        assert killed_during(write_forever, lottery.uniform(0, 0.08 if file_set.write is build else 0.03))
        assert_not_mixed(file_set, versions)


def test_nor_does_a_kill_at_each_step(file_set, versions, monkeypatch):
    def write_until(step):
        before_step(monkeypatch, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
        file_set.write(NEW)

    for step in itertools.count():
        restore(versions[OLD])
        child = multiprocessing.get_context("fork").Process(target=write_until, args=[step])
        child.start()
        child.join()
        assert_not_mixed(file_set, versions)
        if child.exitcode != -signal.SIGKILL:
            break
    assert files() == versions[NEW]
    assert step >= 2 * len(files())


def test_an_error_at_each_step_leaves_the_old_set(file_set, versions, monkeypatch):
    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    failures = 0
    for step in range(50):
        with monkeypatch.context() as patch:
            before_step(patch, step, fail)
            try:
                file_set.write(NEW)
                expected = versions[NEW]
            except OSError:
                expected, failures = versions[OLD], failures + 1
        assert files() == expected
        assert len(os.listdir(FOLDER)) == len(expected)
        restore(versions[OLD])
    assert failures >= 2 * len(files())


def test_a_file_that_does_not_fit_leaves_the_old_set(file_set, versions):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in map(len, versions[NEW].values()):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                file_set.write(NEW)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert files() == versions[OLD]


def test_another_tokenizers_settings_do_not_outlive_it(tmp_path):
    (tmp_path / "special_tokens_map.json").write_text('{"pad_token": "a"}')
    tokenizer(OLD).save_pretrained(tmp_path)
    assert tm.Tokenizer.load(tmp_path).pad_id is None
