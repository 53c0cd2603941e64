"""Under a limit on its memory, a process gets a budget that fits, and a MemoryError where that is not enough."""

import random
import subprocess
import sys

import pytest

LIMITED = """
import re, resource, sys, textmill as tm
tm.Tokenizer, tm.TfidfVectorizer, tm.SearchIndex, tm.LanguageModel, tm.Word2Vec, tm.clean
tm.set_threads(2)
path, megabytes, call = sys.argv[1:]
corpus = tm.Corpus(path, unit="line")
tokenizer = tm.Tokenizer.train(["a few words"], 257)
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + int(megabytes) * 10**6, resource.RLIM_INFINITY))
try:
    print(eval(call) is not None and "finished")
except MemoryError:
    print("MemoryError")
# The interpreter lives, and so does textmill.
resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
assert tm.NgramCounts.count(["a b a"])["a"] == 2
"""

CALLS = [
    "tm.Tokenizer.train(corpus, 2000, split='whitespace')",
    "tokenizer.encode_batch(corpus)",
    "tm.TfidfVectorizer(ngram_range=(1, 2)).fit_transform(corpus)",
    "tm.SearchIndex(corpus)",
    "tm.LanguageModel.train(corpus, 4)",
    "tm.Word2Vec(corpus, min_count=1, epochs=1, vector_size=50, window=1, negative=1)",
    "tm.clean(corpus, path + '.out', dedup=0.8)",
]


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """12 MB with a million distinct words."""
    lottery, path = random.Random(0), tmp_path_factory.mktemp("limits") / "lines.txt"
    path.write_text("".join(lottery.randbytes(60).hex(" ", 5) + "\n" for _ in range(90_000)))
    return path


def limited(path, megabytes, call):
    command = [sys.executable, "-W", "ignore", "-c", LIMITED, path, str(megabytes), call]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.mark.parametrize("call", CALLS)
def test_a_call_that_does_not_fit_raises(lines, call):
    assert limited(lines, 45, call) == "MemoryError"
    assert limited(lines, 90, call) in ("MemoryError", "finished")


def test_the_budget_is_within_the_limit(lines):
    assert limited(lines, 500, "tm.set_memory(None) or tm.get_memory() < 500e6 or None") == "finished"


def test_the_command_line_tells_of_it_in_one_line(lines):
    arguments = ["textmill", "ngram", "train", str(lines), "-o", f"{lines}.tm"]
    call = f"setattr(sys, 'argv', {arguments}) or textmill.cli.main()"
    command = [sys.executable, "-c", f"import textmill.cli\n{LIMITED}", lines, "45", call]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "memory" in result.stderr
