"""Comparisons with the established tools: on slices in `make test`, on whole corpora in `make verify`."""

import lzma
from functools import cache

import pytest
import textmill as tm
import tokenizers
from shapes import SHAPES


@pytest.fixture(scope="session")
def whole(request):
    return request.config.getoption("--whole")


@pytest.fixture(scope="session")
def lines_of(shared, whole):
    """A corpus's lines with their ends; for a slice, about `megabytes` of them from all over it."""

    @cache
    def read(name):
        with lzma.open(shared / f"corpora/{name}.txt.xz", "rt", encoding="utf-8", newline="\n") as file:
            return file.readlines(-1 if whole else 12_000_000)

    def lines(name, megabytes=1):
        everything = read(name)
        return (
            everything if whole else everything[:: max(1, round(sum(map(len, everything)) / 1e6 / megabytes))]
        )

    return lines


@pytest.fixture(scope="session")
def documents_of(lines_of):
    """The same in strings of 16 lines."""

    def documents(name, megabytes=1):
        lines = lines_of(name, megabytes)
        return ["".join(lines[start : start + 16]) for start in range(0, len(lines), 16)]

    return documents


@pytest.fixture(scope="session")
def pair_of(request, tmp_path_factory):
    """Our tokenizer and tokenizers' own, for a real file or one of `SHAPES`."""

    @cache
    def load(name):
        if name in SHAPES:
            path = tmp_path_factory.mktemp("shape") / "tokenizer.json"
            SHAPES[name]().save(str(path))
        else:
            path = request.getfixturevalue("shared") / f"tokenizers/{name}/tokenizer.json"
        return tm.Tokenizer.load(path), tokenizers.Tokenizer.from_file(str(path))

    return load
