import gzip
import json
import os
import pty
import signal
import subprocess
import sys

import click
import pytest
import textmill as tm
from click.testing import CliRunner
from samples import prose
from textmill import cli

COMMAND = [sys.executable, "-m", "textmill"]
SMALL = ["--vocab-size", "400", "--vector-size", "8", "--epochs", "1"]
TEXT = "\n".join(prose(500))


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXT, encoding="utf-8")


def textmill(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *arguments], capture_output=True, encoding="utf-8", timeout=120, **options
    )


def test_build_saves_six_models_and_shows_them(tmp_path):
    (tmp_path / "more.gz").write_bytes(gzip.compress(b"one more line"))
    result = textmill("build", "text.txt", "more.gz", "-o", "out/models", *SMALL)
    assert (result.returncode, result.stderr) == (0, "")
    models = {path.name: tm.load(path) for path in (tmp_path / "out/models").iterdir()}
    assert {name: type(model).__name__ for name, model in models.items()} == {
        "tokenizer.json": "Tokenizer",
        "tfidf.tm": "TfidfVectorizer",
        "ngrams.tm": "NgramCounts",
        "search.tm": "SearchIndex",
        "lm.tm": "LanguageModel",
        "vectors.tm": "Word2Vec",
    }
    assert models["ngrams.tm"]["one", "more", "line"] == 1
    for shown in [
        "501 documents",
        "400 tokens",
        f"{len(models['tfidf.tm'].vocabulary_):,} terms",
        "neighbours",
    ]:
        assert shown in result.stdout
    assert result.stdout.count("MB/s") == 6


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_build_reads_a_pipe(name):
    assert (
        textmill("build", name, "--field", "text", "-o", "out", *SMALL, input=f"Text\n{TEXT}").returncode == 0
    )
    assert tm.load("out/ngrams.tm")[tm.NgramCounts.START] == 500


def test_earlier_models_are_replaced_only_by_force_and_only_on_success(tmp_path):
    (tmp_path / "out").mkdir()
    earlier = tmp_path / "out/tokenizer.json"
    earlier.write_text("earlier")
    assert "--force" in textmill("build", "text.txt", "-o", "out", *SMALL).stderr
    assert (
        "--min-count 99999"
        in textmill("build", "text.txt", "-o", "out", "--force", "--min-count", "99999", *SMALL).stderr
    )
    assert earlier.read_text() == "earlier"
    assert textmill("build", "text.txt", "-o", "out", "--force", *SMALL).returncode == 0
    assert tm.load(earlier).vocab_size == 400


@pytest.mark.parametrize(
    ("contents", "arguments", "cause"),
    [
        (b"", ["absent.txt"], "absent.txt: No such file"),
        (b" \n\n", ["bad.txt"], "the corpus is empty"),
        (b"fine\nnot \xff fine\n", ["bad.txt"], "bad.txt, line 2: invalid UTF-8"),
        (gzip.compress(TEXT.encode())[:999], ["bad.txt"], "cut off"),
        (b"", ["text.txt", "--vocab-size", "5"], "--vocab-size"),
        (b"", ["text.txt", "--threads", "0"], "threads must be"),
        (b'{"body": "text"}', ["bad.txt"], 'the fields "body"; name the one with the text in --field,'),
        (b"", ["text.txt", "--colour"], "--colour"),
        (b"", ["text.txt", "-o", "bad.txt/models"], "Not a directory"),
    ],
    ids=range(9),
)
def test_errors_are_one_line(tmp_path, contents, arguments, cause):
    (tmp_path / "bad.txt").write_bytes(contents)
    output = [] if "-o" in arguments else ["-o", "out"]
    result = textmill("build", *output, *arguments)
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_text_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "text.txt").write_text(
        "\x1b]0;title\x07 \x1b[31m [bold]word[/bold] \u202e words\n" * 9, encoding="utf-8"
    )
    result = textmill("build", "text.txt", "-o", "out", "--vocab-size", "256", "--epochs", "1")
    assert r"\x1b]0;title\x07 \x1b[31m [bold]word" in result.stdout
    assert set(result.stdout).isdisjoint("\x1b\x07\u202e")


def test_ctrl_c_ends_without_a_traceback(tmp_path):
    arguments = ["build", "text.txt", "-o", "out", "--vocab-size", "300", "--epochs", "1000000"]

    def obey_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=obey_ctrl_c
    ) as process:
        next(line for line in process.stdout if line.startswith(b"N-grams"))
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (130, b"textmill: error: interrupted")
    assert not list((tmp_path / "out").iterdir())


def commands(command=cli.textmill, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_each_help_has_an_example(path):
    shown = " ".join(CliRunner().invoke(cli.textmill, [*path, "--help"]).stdout.split())
    assert " ".join(["textmill", *path]) in shown.partition("Example:")[2]


def test_help_loads_nothing_heavy():
    code = "import sys, textmill.cli as c; c.textmill(['tfidf', '-h'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "textmill.cli.tfidf" in loaded
    assert {"numpy", "sklearn", "textmill._core"}.isdisjoint(loaded)


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(form):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(
        [*COMMAND, "ngram", "count", "text.txt", *form], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_terminal_gets_a_table_of_harmless_text():
    text = "北京 北京 \x1b[31m[bold]\x9b".encode()
    screen, terminal = pty.openpty()
    subprocess.run(
        [*COMMAND, "ngram", "count", "-", "-n1", "--tokenized"], input=text, stdout=terminal, check=True
    )
    header, *lines = os.read(screen, 10_000).decode().splitlines()
    assert click.unstyle(header) == "ngram               count"
    assert lines == ["北京                2", r"\x1b[31m[bold]\x9b  1"]


def test_queries_come_from_standard_input():
    tm.SearchIndex(["a b\x9b", "b c"], store_text=True).save("index.tm")
    output = textmill("search", "query", "index.tm", "-", "--json", input="a\nc\n").stdout
    assert [json.loads(line)["text"] for line in output.splitlines()] == ["a b\x9b", "b c"]
    assert "\x9b" not in output


def test_a_redirected_input_is_never_replaced(tmp_path):
    with open("text.txt") as text:
        assert textmill("ngram", "train", "-", "-o", "text.txt", "--force", stdin=text).returncode == 1
    assert (tmp_path / "text.txt").read_text(encoding="utf-8") == TEXT


def test_build_saves_its_models_though_nobody_reads_on():
    reading, writing = os.pipe()
    os.close(reading)
    subprocess.run([*COMMAND, "build", "text.txt", "-o", "out", *SMALL], stdout=writing, check=True)
    os.close(writing)
    assert len(os.listdir("out")) == 6


def test_redirected_output_is_utf_8_in_any_locale(tmp_path):
    settings = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    (tmp_path / "a.txt").write_text("北京。", encoding="utf-8")
    command = [sys.executable, "-m", "textmill", "sentences", tmp_path / "a.txt"]
    assert "北京。".encode() in subprocess.run(command, env=settings, capture_output=True, check=True).stdout
