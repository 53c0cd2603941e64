"""Every option of every command changes the output, and is refused by name where it cannot apply."""

import contextlib
import fnmatch
import functools
import json
import re
import shlex
from pathlib import Path

import click
import pytest
import scipy.sparse
import textmill as tm
from click.testing import CliRunner
from test_every_parameter import END_ID, TEXTS, VECTORS, behaviour, new_files, write_inputs
from textmill.cli import textmill
from threadpoolctl import threadpool_limits

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def commands_under(group, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands_under(command, f"{prefix}{name} ")
        else:
            yield f"{prefix}{name}", command


# Each command's options, by their long names.
OPTIONS = {
    name: {max(each.opts, key=len): each for each in command.params if isinstance(each, click.Option)}
    for name, command in commands_under(textmill)
}

# How each command that reads a corpus is run, less the corpus.
READERS = {
    "build": "--output out --vocab-size 300 --vector-size 8",
    "classify train": "--output out.tm --label-field label",
    "classify predict": "classifier.tm",
    "classify evaluate": "classifier.tm --label-field label",
    "clean": "--output out.jsonl --min-length 20",
    "ngram count": "--top 0",
    "ngram train": "--output out.tm",
    "match": "",
    "ngram score": "lm.arpa",
    "search index": "--output out.tm",
    "sentences": "",
    "tfidf": "",
    "tokenizer train": "--output out.json --vocab-size 320",
    "tokenizer encode": "tokenizer.json",
    "tokenizer compare": "--tokenizer tokenizer.json",
    "vectors train": "--output out.tm --vector-size 8",
}
USE_LABELS = {"classify train", "classify evaluate"}
USE_IDS = {"build", "classify predict", "match", "ngram score", "search index", "sentences", "tfidf"}

# A plain run of each command.
USUAL = {name: f"{arguments} mail.tsv --field text" for name, arguments in READERS.items()} | {
    "explore": "models --output out.html --method pca",
    "info": "vectors.tm",
    "ngram generate": "lm.tm --seed 1",
    "ngram mix": "lm.tm other-lm.tm --output out.tm",
    "search query": "index.tm cat",
    "tokenizer decode": f"tokenizer.json 70 {END_ID}",
    "vectors analogy": "vectors.tm cat cats run",
    "vectors convert": "vectors.tm --output out.vec",
    "vectors evaluate": "vectors.tm --pairs pairs.tsv",
    "vectors similar": "vectors.tm cat",
}
WORD_OPTIONS = ["--stemmer english", "--stop-words english", "--strip-accents", "--language tr"]
OTHER_WORDS = ["--tokenized", "--tokenizer tokenizer.json"]

EXEMPT = {
    "* --scheduler": "results are the same on a cluster, where test_cluster.py tries it",
    "clean --resume": "it changes no result; test_shards.py tries it",
    "clean --shard-format": "it needs a folder, as in test_shards.py",
    "vectors convert --pretrained": "it needs a server, which test_published_vectors.py has",
    "vectors train --deterministic": "it matters only when threads share a large corpus",
}


def cases(command, base, *options):
    """One case for each of `options`, which joins `base` or takes the place of its namesake there."""
    return [pytest.param(command, base, option, id=f"{command} {option.split()[0]}") for option in options]


def usual(command, *options, also=""):
    return cases(command, f"{USUAL[command]} {also}", *options)


def reading_changes(command, arguments):
    yield from usual(command, "--field title")
    yield from cases(command, f"{arguments} mail.log --field text --format jsonl", "--format tsv")
    yield from cases(
        command, f"{arguments} cp1250-mail.tsv --field text", "--encoding cp1250", "--errors replace"
    )
    yield from cases(command, f"{arguments} gaps.jsonl --field text", "--missing skip")
    yield from cases(command, f"{arguments} headless.tsv --field text", "--columns text,title,label,id")
    yield from cases(command, f"{arguments} broken.tsv --field text", "--on-error skip")
    yield from cases(command, f"{arguments} quoted.tsv --field text --quotes false", "--quotes true")
    # Where labels or ids are not used, their fields still say which records are whole.
    whole_records = f"{arguments} some-tagged.jsonl --field text --missing skip"
    if command in USE_LABELS:
        yield from usual(command, "--label-field title")
    else:
        yield from cases(command, whole_records, "--label-field tag")
        yield from cases(
            command, f"{arguments} plain.txt", "--unit line" if command == "sentences" else "--unit paragraph"
        )
    if command in USE_IDS:
        yield from usual(command, "--id-field id")
    else:
        yield from cases(command, whole_records, "--id-field tag")
    if "--text" in OPTIONS[command]:
        yield from cases(command, f"{arguments} --text cat", "--text dog")


def word_changes(command, base):
    yield from cases(command, f"{base} --lowercase true", "--lowercase false", *WORD_OPTIONS)
    # Cosines do not show that `dog` has become `dog,` everywhere.
    yield from cases(command, base if command == "match" else f"{base} --lowercase true", "--tokenized")
    yield from cases(command, base, "--tokenizer tokenizer.json", "--char-ngrams 2 4")
    yield from cases(command, f"{base} --fold false", "--fold true")


def changes():
    for command, arguments in READERS.items():
        yield from reading_changes(command, arguments)
    for command, base in USUAL.items():
        yield from usual(command, "--json")
        if "--stemmer" in OPTIONS[command] and command != "clean":
            yield from word_changes(command, base)
        if found := re.search(r"--output (\S+)", base):
            yield from usual(command, f"--output other-{found[1]}")

    yield from usual("build", "--vocab-size 270", "--order 2", "--vector-size 4", "--min-count 9")
    yield from usual("build", "--epochs 1", "--seed 2")
    yield from usual(
        "classify train",
        "--ngram-range 1 1",
        "--alpha 2",
        "--model bayes",
        "--class-weight balanced",
        "--cost 9",
    )
    yield from usual("classify predict", "--explain", "-k 2")

    copies = "copies.txt --unit line --output out.txt"
    yield from cases(
        "clean", copies, "--dedup none", "--min-length 40", "--max-length 40", "--report out.jsonl"
    )
    yield from cases("clean", copies, "--classifier classifier.tm", "--gopher", "--exclude plain.txt")
    yield from cases(
        "clean", f"{copies} --classifier classifier.tm", "--keep-label spam", "--min-probability 0"
    )
    yield from cases("clean", f"{copies} --gopher --report out.jsonl", "--gopher-rule min_words=1")
    yield from usual("clean", "--annotate")
    excluding = f"{copies} --exclude mail.tsv --exclude-field label"
    yield from cases("clean", excluding, "--exclude-field text")
    yield from cases("clean", f"{copies} --exclude question.txt", "--exclude-words 1")
    yield from cases("clean", f"{copies} --classifier classifier.tm", "--drop-label ham")
    by_perplexity = f"{copies} --language-model lm.tm --perplexity 0 8"
    yield from cases("clean", by_perplexity, "--language-model other-lm.tm", "--perplexity 8 inf")
    yield from word_changes("clean", f"{copies} --dedup 0.5 --report out.jsonl")

    yield from usual("explore", "--tokenizer unigram.json", "--sample cat", "--words 5", "--method tsne")

    yield from usual("ngram count", "--order 2", "--top 3", "--collocations", "--output out.tm")
    yield from usual("ngram train", "--order 2", "--smoothing add-k", "--prune 0,1")
    yield from usual("ngram train", "--max-vocab 5", "--min-count 9")
    yield from usual("ngram train", "--k 0.5", also="--smoothing add-k")
    for command in ("ngram count", "ngram train", "ngram score"):
        yield from cases(command, f"{READERS[command]} plain.txt --unit paragraph", "--sentences lines")
    yield from usual("ngram mix", "--weights 1,9", "--tune plain.txt")
    yield from cases("sentences", "--text 'Am 3. Oktober'", "--language de")
    yield from usual("ngram score", "--total")
    yield from usual("ngram generate", "--count 2", "--seed 2", "--guide vectors.tm", "--max-words 1")
    yield from usual("ngram generate", "--temperature 9", "--top-k 1", "--top-p 0.1")
    yield from usual("ngram generate", "--strength 0", also="--guide vectors.tm")

    yield from usual("search index", "--no-text", "--add-to index.tm", "--scoring tfidf", "--k1 2", "--b 0")
    yield from usual(
        "search index", "--replace true", also="--id-field id --add-to named-index.tm --metadata label"
    )
    yield from usual("search index", "--ngram-range 1 2", "--weight text=2", "--metadata label")
    yield from usual("search query", "-k 1", "--expand vectors.tm")
    yield from cases("search query", "stored-index.tm cat", "--snippet 9")
    yield from cases("search query", "named-index.tm cat", "--where year=1", "--range year 3 -")
    yield from usual("match", "--others mail.tsv", "-k 2", "--min-score 0.99")
    yield from usual("match", "--others-field title", "--others-id-field id", also="--others mail.tsv")

    yield from usual(
        "tfidf", "--top 1", "--output out.tm", "--matrix out.npz", "--model tfidf.tm", "--counts"
    )
    yield from usual("tfidf", "--ngram-range 1 2", "--min-df 9", "--max-df 0.2", "--max-features 3")
    yield from usual("tfidf", "--sublinear-tf")

    roles = ["--bos-token <s>", "--eos-token </s>", "--pad-token <pad>", "--unk-token <unk>"]
    yield from usual("tokenizer train", "--vocab-size 270", "--extend tokenizer.json", "--model wordpiece")
    yield from usual("tokenizer train", "--split whitespace", "--split-digits", "--normalize lowercase")
    yield from usual("tokenizer train", "--special-token <x>", "--mask-token <mask>", *roles)
    yield from usual(
        "tokenizer train", "--cls-token <c>", "--sep-token <e>", also="--cls-token <d> --sep-token <f>"
    )
    yield from usual("tokenizer train", "--add-bos", "--add-eos", also=" ".join(roles))
    yield from usual("tokenizer train", "--byte-fallback", "--character-coverage 0.9", also="--model unigram")
    yield from usual("tokenizer encode", "--tokens", "--output out.bin", "--no-template")
    yield from usual("tokenizer encode", "--end-of-text </s>", also="--output out.bin")
    yield from cases("tokenizer encode", "tokenizer.json --text </s>", "--allow-special")
    yield from usual("tokenizer decode", "--skip-special")
    yield from usual("tokenizer compare", "--tokenizer unigram.json")

    yield from usual(
        "vectors train", "--cbow", "--vector-size 4", "--window 1", "--min-count 9", "--epochs 1"
    )
    yield from usual("vectors train", "--negative 2", "--hs", "--alpha 0.01", "--sample 0.01", "--seed 2")
    yield from usual("vectors train", "--checkpoint checkpoint.tm", "--subwords")
    yield from usual("vectors train", "--min-n 3", "--max-n 3", "--bucket 9", also="--subwords")
    yield from cases("vectors train", f"{READERS['vectors train']} phrases.txt", "--phrases")
    yield from usual("vectors similar", "-k 1")
    yield from usual("vectors analogy", "-k 1")
    yield from usual("vectors evaluate", "--analogies analogies.txt", "--pairs other-pairs.tsv")
    yield from usual("vectors evaluate", "--restrict-vocab 11")
    yield from usual("vectors convert", "--to glove", "--limit 3")


def reading_refusals(command, arguments):
    yield from usual(command, "--unit line")
    yield from cases(command, f"{arguments} mail.jsonl --field text", "--quotes false")
    parquet = f"{arguments} mail.parquet --field text"
    yield from cases(command, parquet, "--quotes false", "--encoding cp1250", "--errors replace")
    if command not in USE_LABELS:
        yield from cases(command, f"{arguments} plain.txt --unit line", "--missing skip", "--quotes false")
    if "--text" in OPTIONS[command]:
        text = f"{arguments} --text cat"
        yield from cases(command, text, "--field text", "--label-field label", "--id-field id", "--unit line")
        yield from cases(command, text, "--format csv", "--encoding cp1250", "--errors replace")
        yield from cases(command, text, "--missing skip", "--quotes false")


def refusals():
    for command, arguments in READERS.items():
        yield from reading_refusals(command, arguments)
    for command in USUAL:
        if "--stemmer" in OPTIONS[command]:
            near_duplicates = "--dedup 0.5" if command == "clean" else ""
            yield from usual(command, *OTHER_WORDS, also=f"--stemmer english {near_duplicates}")

    yield from usual("clean", "--lowercase false", *WORD_OPTIONS, *OTHER_WORDS)
    yield from usual(
        "clean", "--perplexity 0 8", "--drop-label ham", "--keep-label ham", "--min-probability 1"
    )
    yield from usual("clean", "--resume", "--shard-format jsonl", "--gopher-rule min_words=1")
    yield from usual("clean", "--exclude-field text", "--exclude-words 3")
    yield from usual(
        "clean", "--stemmer english", also="--dedup none --language-model lm.tm --perplexity 0 8"
    )
    yield from cases("explore", "only-vectors --output out.html --method pca", "--sample cat")

    yield from usual("ngram train", "--k 0.5")
    yield from usual("ngram train", "--prune 0,1", also="--smoothing mle")
    yield from cases("ngram score", "lm.tm --text cat", "--lowercase true", *WORD_OPTIONS, *OTHER_WORDS)
    yield from usual("ngram generate", "--strength 9")
    greedy = "lm.tm --temperature 0"
    yield from cases("ngram generate", greedy, "--top-k 3", "--top-p 0.5", "--guide vectors.tm")

    yield from usual("search index", "--replace true", also="--id-field id")
    yield from usual("search index", "--weight title=2")
    yield from cases("search query", "named-index.tm cat", "--snippet 9")
    yield from cases("match", "mail.tsv --field text", "--others-field title", "--others-id-field id")
    yield from usual("search index", "--k1 2", "--b 0", also="--scoring tfidf")
    yield from usual("search index", "--add-to index.tm", also="--no-text")

    for output in ("--output out.tm", "--matrix out.npz"):
        yield from usual("tfidf", "--top 3", also=output)
    yield from usual("tfidf", "--sublinear-tf", also="--counts")
    yield from usual("tfidf", "--model tfidf.tm", also="--min-df 2")

    yield from usual(
        "tokenizer train", "--character-coverage 0.9", "--byte-fallback", "--add-bos", "--add-eos"
    )
    yield from usual("tokenizer train", "--extend tokenizer.json", also="--split-digits")
    yield from usual("tokenizer encode", "--end-of-text </s>")
    yield from usual("vectors train", "--min-n 2", "--max-n 3", "--bucket 9")
    yield from usual("tokenizer encode", "--tokens", also="--output out.bin")
    for command in ("ngram count", "tfidf", "tokenizer encode"):
        yield from usual(command, "--force")


CHANGES, REFUSALS = list(changes()), list(refusals())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    with contextlib.chdir(folder):
        write_inputs()
        records = [json.loads(line) for line in Path("mail.jsonl").read_text(encoding="utf-8").splitlines()]
        tagged = [record | {"tag": at} if at % 3 else record for at, record in enumerate(records)]
        Path("some-tagged.jsonl").write_text("\n".join(map(json.dumps, tagged)))
        Path("other-pairs.tsv").write_text("cat\tcats\t9\nrun\truns\t8\nthe\tcat\t1\n")
        Path("phrases.txt").write_text("".join(f"w{at} x{at}\n" for at in range(200)) + "new york cat\n" * 9)
        tm.TfidfVectorizer(max_features=3).fit(TEXTS).save("tfidf.tm")
        tm.LanguageModel.train(TEXTS[:20]).save("other-lm.tm")
        Path("question.txt").write_text("cat or zebra")
        tm.SearchIndex(["a cat and a dog"], store_text=True).save("stored-index.tm")
        tm.SearchIndex(["cat"], ["d0"], metadata={"year": [2]}).save("named-index.tm")
        for name in ("models", "only-vectors"):
            Path(name).mkdir()
            VECTORS.save(f"{name}/vectors.tm")
        tm.Tokenizer.load("tokenizer.json").save("models/tokenizer.json")
    # t-SNE's OpenMP threads wait for each other for seconds when the cores are busy.
    with threadpool_limits(1):
        yield folder


@pytest.fixture(autouse=True)
def _among_the_inputs(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


def run(command, arguments):
    return CliRunner().invoke(textmill, f"{command} {arguments}", catch_exceptions=False)


def joined(command, base, option):
    """`base` with `option`, which replaces its namesake."""
    name, words = option.split()[0], shlex.split(base)
    if name in words:
        start = words.index(name)
        del words[start : start + 1 + OPTIONS[command][name].nargs]
    return f"{shlex.join(words)} {option}"


def contents(path):
    """Of a model, what it does, since its file would also differ by an option that is merely stored."""
    if path.suffix in (".tm", ".json"):
        return behaviour(tm.load(path))
    return behaviour(scipy.sparse.load_npz(path)) if path.suffix == ".npz" else path.read_bytes()


def outcome(command, arguments):
    with new_files(contents) as written:
        result = run(command, arguments)
    # Timings vary, and a model's repr shows options whether or not they did anything.
    shown = re.sub(r' +[\d.]+ s +[\d,.]+ MB/s +|"seconds": [\d.e-]+|\b[A-Z]\w+\(.*\)', "", result.stdout)
    return result.exit_code, shown + result.stderr, repr(written)


@functools.cache
def repeatable_outcome(command, arguments):
    first = outcome(command, arguments)
    assert outcome(command, arguments) == first, "the command must repeat itself for a difference to count"
    return first


def assert_refused(command, arguments, name):
    with new_files() as written:
        result = run(command, arguments)
    assert result.exit_code != 0
    # The usage lines before the message may name any option.
    message = result.stderr.partition("Error:")[2]
    spellings = OPTIONS[command][name].opts if name in OPTIONS[command] else [name]
    assert set(spellings) & set(re.findall(r"-[\w-]+", message)), message
    assert not written


@pytest.mark.parametrize(("command", "base", "option"), CHANGES)
def test_an_option_changes_the_output(command, base, option):
    """Or it makes a command work that fails without it."""
    changed = outcome(command, joined(command, base, option))
    assert changed[0] == 0, changed[1]
    assert changed != repeatable_outcome(command, base)


@pytest.mark.parametrize(("command", "base", "option"), REFUSALS)
def test_an_option_that_cannot_apply_is_refused_by_name(command, base, option):
    exit_code, shown, _ = repeatable_outcome(command, base)
    assert exit_code == 0, shown
    assert_refused(command, joined(command, base, option), option.split()[0])


def single_valued():
    everywhere = [case for command in USUAL for case in usual(command, "--threads 1", "--memory 1GB")]
    for case in {case.id: case for case in CHANGES + everywhere}.values():
        command, _, option = case.values
        declared = OPTIONS[command][option.split()[0]]
        if not declared.multiple and not declared.is_flag:
            yield case


@pytest.mark.parametrize(("command", "base", "option"), list(single_valued()))
def test_an_option_with_one_value_is_refused_the_second_time(command, base, option):
    assert_refused(command, f"{joined(command, base, option)} {option}", option.split()[0])


@pytest.mark.parametrize("command", OPTIONS)
def test_threads_and_memory_take_effect(command):
    with new_files():
        assert run(command, f"{USUAL[command]} --threads 1 --memory 123MB").exit_code == 0
    assert (tm.get_threads(), tm.get_memory()) == (1, 123_000_000)


@pytest.mark.parametrize("command", [command for command in OPTIONS if "--force" in OPTIONS[command]])
def test_only_force_replaces_an_output(command):
    arguments = USUAL[command] if "--output" in USUAL[command] else f"{USUAL[command]} --output out"
    with new_files():
        assert run(command, arguments).exit_code == 0
        assert "--force" in run(command, arguments).stderr
        assert run(command, f"{arguments} --force").exit_code == 0


def test_every_option_has_a_case_or_a_reason():
    tested_apart = {"--threads", "--memory", "--force"}
    declared = {
        f"{command} {name}" for command, names in OPTIONS.items() for name in names.keys() - tested_apart
    }
    # An option of the corpus that never applies to a command needs only its refusal.
    never_apply = {case.id for case in REFUSALS if case.id.endswith("--unit")}
    untested = declared - {case.id for case in CHANGES}
    excused = {pattern: fnmatch.filter(untested, pattern) for pattern in EXEMPT}
    assert sorted(untested.difference(never_apply, *excused.values())) == []
    assert [pattern for pattern, names in excused.items() if not names] == [], "these exemptions are stale"
