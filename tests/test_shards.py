"""Cleaning and encoding into a folder."""

import itertools
import os
import re

import pyarrow.parquet
import pytest
import textmill as tm
from click.testing import CliRunner
from crawls import contents, options, write_crawl
from textmill import _core
from textmill.cleaning import across_shards
from textmill.cli import textmill


@pytest.fixture
def crawl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_crawl(tmp_path / "crawl")


@pytest.mark.parametrize("dedup", [0.9, "exact", None])
@pytest.mark.parametrize("has_many_tasks", [False, True])
def test_the_shards_have_what_one_file_would(crawl, dedup, has_many_tasks, tmp_path, monkeypatch):
    if has_many_tasks:
        monkeypatch.setattr(across_shards, "KEY_BYTES_PER_TASK", 5000)
        monkeypatch.setattr(across_shards, "WORD_BYTES_PER_TASK", 5000)
        monkeypatch.setattr(across_shards, "DUPLICATES_AT_A_TIME", 7)
    given = options() | {"dedup": dedup}
    whole = tm.clean(crawl, "whole.jsonl", report="whole-report.jsonl", **given)
    sharded = tm.clean(crawl, "out/", report="report.jsonl", **given)
    assert set(whole.report.dropped) == {"gopher", "excluded"} | ({"duplicate"} if dedup else set())
    assert (sharded.report, sharded.ids()) == (whole.report, whole.ids())
    assert list(tm.Corpus("out", "text")) == list(whole)
    assert (tmp_path / "report.jsonl").read_bytes() == (tmp_path / "whole-report.jsonl").read_bytes()
    assert sorted(os.listdir("out"))[:4] == [
        *(".textmill.json", "00000-part-0.parquet", "00001-part-1.jsonl.gz", "00002-part-2.jsonl")
    ]


@pytest.mark.parametrize("format", [None, "jsonl.zst", "parquet"])
def test_shards_in_any_format_may_be_empty(crawl, format, tmp_path):
    (tmp_path / "crawl/table.csv").write_text("id,text\n1,gone\n")
    (tmp_path / "crawl/void.jsonl").write_text("")
    first = next(iter(crawl))
    cleaned = tm.clean(tm.Corpus("crawl", "text"), "out/", format=format, keep=lambda text: text == first)
    assert list(cleaned) == list(tm.Corpus("out", "text")) == [first]
    assert len(cleaned.files) == 11
    assert all(path.endswith(format or "") for path in cleaned.files)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", range(0, 44, 3))
def test_a_run_that_is_stopped_at_any_step_is_resumed(crawl, step, tmp_path, monkeypatch):
    tm.set_threads(1)
    expected = tm.clean(crawl, "expected/", report="expected/report.jsonl.gz", **options())
    steps, surveys = itertools.count(), []

    def or_killed(work):
        def attempt(*arguments):
            if next(steps) == step:
                raise Killed
            return work(*arguments)

        return attempt

    survey = _core.survey
    monkeypatch.setattr(_core, "survey", lambda *arguments: surveys.append(1) or survey(*arguments))
    with monkeypatch.context() as patch:
        for module, name in [(_core, "write_file"), (os, "replace")]:
            patch.setattr(module, name, or_killed(getattr(module, name)))
        with pytest.raises(Killed):
            tm.clean(crawl, "out/", report="out/report.jsonl.gz", resume=True, **options())
    with pytest.raises(tm.InputError, match="has not finished"):
        tm.Corpus("out", "text")
    for _ in range(2):
        assert (
            tm.clean(crawl, "out/", report="out/report.jsonl.gz", resume=True, **options()).report
            == expected.report
        )
        assert contents(tmp_path / "out") == contents(tmp_path / "expected")
    assert len(surveys) <= len(crawl.files) + 1


def longer_than(length):
    return lambda text: len(text) > length


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"dedup": 0.8}, "dedup"),
        ({"seed": 2}, "seed"),
        ({"min_length": 1}, "min_length"),
        ({"annotate": True}, "annotate"),
        ({"format": "jsonl"}, "format"),
        ({"exclude": ["other"]}, "filters"),
        ({"filters": [tm.filters.Gopher()]}, "filters"),
        ({"keep": longer_than(6)}, "filters"),
        ({"keep": lambda text: len(text) >= 5}, "filters"),
        ({"keep": re.compile("a").search}, "filters"),
        ({"analyzer": tm.Analyzer(fold=True)}, "analyzer"),
    ],
)
def test_a_folder_of_other_options_is_not_resumed(crawl, change, named, tmp_path):
    first = tm.clean(crawl, "out/", **options(), keep=longer_than(5))
    before = contents(tmp_path / "out")
    with pytest.raises(tm.InputError, match=f"differs in its {named}"):
        tm.clean(crawl, "out/", resume=True, **options() | {"keep": longer_than(5)} | change)
    assert tm.clean(crawl, "out/", resume=True, **options(), keep=longer_than(5)).report == first.report
    assert contents(tmp_path / "out") == before


def test_a_folder_of_other_input_is_not_resumed_but_may_be_replaced(crawl, tmp_path):
    tm.clean(crawl, "out/")
    with pytest.raises(tm.InputError, match="reading options"):
        tm.clean(tm.Corpus("crawl", "id"), "out/", resume=True)
    (tmp_path / "crawl/part-2.jsonl").write_text('{"text": "new", "id": "1"}')
    with pytest.raises(tm.InputError, match="differs in its corpus"):
        tm.clean(crawl, "out/", resume=True)
    tm.clean(tm.Corpus("crawl/part-2.jsonl", "text"), "out/")
    assert list(tm.Corpus("out", "text")) == ["new"]


def test_a_folder_with_other_files_is_left_alone(crawl, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep me")
    for folder, message in [("mine", "has other files"), ("crawl", "part of the corpus")]:
        before = contents(tmp_path / folder)
        with pytest.raises(tm.InputError, match=message):
            tm.clean(crawl, folder)
        assert contents(tmp_path / folder) == before


def test_skipped_records_are_reported_once(crawl, tmp_path):
    (tmp_path / "crawl/broken.jsonl").write_text('{"text": "a"}\n{"text": \n')
    corpus = tm.Corpus("crawl", "text", on_error="skip")
    with pytest.warns(UserWarning, match="1 bad record") as warned:
        tm.clean(corpus, "out/")
    assert (len(warned), corpus.skipped.total) == (1, 1)


def test_ids_in_a_folder_are_those_of_one_file(crawl):
    tokenizer = tm.Tokenizer.train(crawl, 400, eos_token="</s>")
    shards = tokenizer.encode_to_file(crawl, "ids/", end_of_text="</s>")
    whole = tokenizer.encode_to_file(crawl, "ids.bin", end_of_text="</s>")
    assert [ids for shard in shards for ids in shard.tolist()] == whole.tolist()
    assert sorted(os.listdir("ids"))[1:3] == ["00000-part-0.bin", "00000-part-0.bin.offsets"]
    assert len(shards) == 9


def test_the_command_line_cleans_into_a_folder(crawl):
    def run(*more):
        return CliRunner().invoke(textmill, ["clean", "crawl", "--field", "text", "-o", "out/", *more])

    first = run("--shard-format", "jsonl.zst")
    assert all(name.endswith(".jsonl.zst") for name in os.listdir("out") if name[0] != ".")
    assert "--force" in run().output
    assert "differs in its format" in run("--resume").output
    assert run("--resume", "--shard-format", "jsonl.zst").output == first.output == run("--force").output


def test_a_run_that_fails_leaves_the_earlier_output(crawl):
    expected = list(tm.clean(crawl, "out/", report="out/report.jsonl"))
    with pytest.raises(tm.InputError, match="txet"):
        tm.clean(tm.Corpus("crawl", "txet"), "out/")
    with pytest.raises(tm.InputError, match="has other files"):
        tm.Tokenizer.train(crawl, 300).encode_to_file(crawl, "out/")
    assert list(tm.Corpus("out", "text")) == expected


def test_another_blocklist_is_not_resumed(crawl):
    def without(blocked):
        return lambda text: text not in blocked

    tm.clean(crawl, "out/", keep=without({"a", "b"}))
    tm.clean(crawl, "out/", keep=without({"b", "a"}), resume=True)
    with pytest.raises(tm.InputError, match="differs in its filters"):
        tm.clean(crawl, "out/", keep=without({"a"}), resume=True)


@pytest.mark.parametrize(
    "edit", ["SHORTEST = 3", "BLOCKED = {'b'}", "def is_long(word): return len(word) >= SHORTEST"]
)
def test_a_script_whose_constants_or_helpers_were_edited_is_not_resumed(crawl, edit):
    script = (
        "SHORTEST, BLOCKED = 2, {'a', 'b'}\n"
        "def is_long(word): return len(word) > SHORTEST or (word[1:] and is_long(word[1:]))\n"
        "def keep(text): return any(is_long(word) for word in text.split() if word not in BLOCKED)\n"
    )

    def run(source):
        exec(source, names := {})
        return list(tm.clean(crawl, "out/", keep=names["keep"], resume=True))

    assert run(script) == run(script + "UNUSED = 1")
    with pytest.raises(tm.InputError, match="differs in its filters"):
        run(script + edit)


def test_an_empty_parquet_shard_has_the_others_columns(crawl, tmp_path):
    (tmp_path / "crawl/0.jsonl").write_text('{"text": "", "id": "1"}')
    table = pyarrow.parquet.read_table("crawl/part-0.parquet")
    pyarrow.parquet.write_table(table.slice(0, 0), "crawl/1.parquet")
    cleaned = tm.clean(tm.Corpus("crawl", "text"), "out/", format="parquet", min_length=1)
    assert [pyarrow.parquet.read_schema(path).names for path in cleaned.files[:2]] == [["id", "text"]] * 2


@pytest.mark.parametrize("lines", [1, 3])
def test_a_file_that_changes_between_its_two_readings_is_refused(lines, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("a\nb\n")
    with pytest.raises(tm.InputError, match="has changed"):
        tm.clean(
            tm.Corpus(path, unit="line"),
            f"{tmp_path}/out/",
            keep=lambda _: path.write_text("c\n" * lines) > 0,
        )
