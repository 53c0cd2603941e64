import csv
import gzip
import importlib
import json
import os
import pickle
import re
import signal
import sys
from contextlib import contextmanager
from functools import partial

import cloudpickle
import distributed
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import textmill as tm
from click.testing import CliRunner
from crawls import contents, options, write_crawl
from dask.sizeof import sizeof
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream
from samples import prose
from textmill import _core
from textmill.cli import textmill
from textmill.cluster import parcels, resident
from textmill.cluster.tasks import RESIDENT_SHARE, Outcome
from textmill.corpus.shards import shards_of

TEXTS = prose(3000)
RECORDS = [{"label": text[-1], "text": text.replace(" ka", '\n"ka,')} for text in TEXTS]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    (folder / "a.txt").write_bytes(("\ufeff" + "\r\n".join(TEXTS) + "\n" * 50_000).encode())
    (folder / "b.txt").write_text(
        "".join(text + "\n" * (1 + len(text) % 2) for text in TEXTS), encoding="utf-8"
    )
    (folder / "a.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in RECORDS))
    (folder / "wide.txt").write_text("\n".join(TEXTS), encoding="utf-16")
    (folder / "old.txt").write_text("\n".join(TEXTS), encoding="cp1250", errors="ignore")
    (folder / "a.txt.gz").write_bytes(gzip.compress("\n".join(TEXTS).encode()))
    with open(folder / "a.csv", "w", encoding="utf-8", newline="") as file:
        file.write("A title\r\n")
        csv.writer(file, delimiter=";").writerows([RECORDS[0], *(each.values() for each in RECORDS * 3)])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), folder / "a.parquet", row_group_size=400)
    (folder / "many").mkdir()
    for number in range(30):
        (folder / f"many/{number}.txt").write_text("\n".join(TEXTS[number::30]), encoding="utf-8")
    fields = {"field": "text", "label_field": "label"}
    return {
        "lines": tm.Corpus(folder / "a.txt"),
        "paragraphs": tm.Corpus(folder / "b.txt", unit="paragraph"),
        "jsonl": tm.Corpus(folder / "a.jsonl", **fields),
        "csv": tm.Corpus(folder / "a.csv", **fields),
        "parquet": tm.Corpus(folder / "a.parquet", **fields),
        "cp1250": tm.Corpus(folder / "old.txt", encoding="cp1250", unit="line"),
        "undividable": tm.Corpus([folder / "wide.txt", folder / "a.txt.gz", folder / "many/0.txt"]),
        "files": tm.Corpus(folder / "many", unit="file"),
    }


@contextmanager
def only_on_workers(client, monkeypatch):
    with monkeypatch.context() as patch, tm.on_cluster(client, shard_size="40kB"):
        patch.setattr(
            "textmill.corpus.entry.Entry.parts", lambda *_, **__: pytest.fail("the client read text")
        )
        yield


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def matrix_bytes(matrix):
    return matrix.shape, *(part.tobytes() for part in (matrix.data, matrix.indices, matrix.indptr))


def encoded(corpus, path):
    tokenizer = tm.Tokenizer.train(TEXTS[:300], 500, bos_token="<s>", eos_token="</s>", add_bos=True)
    batch = tokenizer.encode_to_file(corpus, path, end_of_text="</s>")
    assert sorted(os.listdir(path.parent)) == [path.name, f"{path.name}.offsets"]
    return batch.ids.tobytes(), batch.offsets.tolist()


def fitted(vectorizer, corpus, path):
    matrix = vectorizer.fit_transform(corpus)
    return matrix_bytes(matrix), matrix_bytes(vectorizer.transform(corpus)), saved(vectorizer, path)


CALLS = {
    "bpe": lambda corpus, path: saved(tm.Tokenizer.train(corpus, 900), path),
    "wordpiece": lambda corpus, path: saved(tm.Tokenizer.train(corpus, 600, model="wordpiece"), path),
    "unigram": lambda corpus, path: saved(tm.Tokenizer.train(corpus, 500, model="unigram"), path),
    "encode": encoded,
    "tfidf": lambda corpus, path: fitted(tm.TfidfVectorizer(ngram_range=(1, 2), min_df=2), corpus, path),
    "counts": lambda corpus, path: fitted(
        tm.CountVectorizer(token_pattern=r"\w+", dtype=np.int32), corpus, path
    ),
    "fixed": lambda corpus, path: fitted(tm.TfidfVectorizer(vocabulary=["ka", "to"]), corpus, path),
    "hashing": lambda corpus, path: fitted(tm.HashingVectorizer(n_features=99), corpus, path),
    "stream": lambda corpus, path: saved(tm.TfidfVectorizer().partial_fit(corpus).partial_fit(corpus), path),
    "ngrams": lambda corpus, path: saved(tm.NgramCounts.count(corpus, 3), path),
    "lm": lambda corpus, path: saved(tm.LanguageModel.train(corpus, 4, prune=[0, 0, 1], min_count=2), path),
    "classifier": lambda corpus, path: saved(tm.TextClassifier(model="bayes").fit(corpus), path),
}
CASES = [
    *((call, "jsonl") for call in CALLS),
    *((call, "lines") for call in ["bpe", "wordpiece", "unigram", "encode", "lm"]),
    *(
        (call, kind)
        for call in ["encode", "tfidf"]
        for kind in ["paragraphs", "cp1250", "undividable", "files"]
    ),
    *((call, kind) for call in ["classifier", "tfidf"] for kind in ["csv", "parquet"]),
]


@pytest.mark.filterwarnings("ignore:the whole file is one document")
@pytest.mark.parametrize(("call", "kind"), CASES)
def test_workers_make_the_same_bytes(client, corpora, call, kind, tmp_path, monkeypatch):
    expected = CALLS[call](corpora[kind], tmp_path / "result")
    with only_on_workers(client, monkeypatch):
        assert len(shards_of(corpora[kind])) > 2
        assert CALLS[call](corpora[kind], tmp_path / "result") == expected


def test_every_worker_reads_and_counts_merge_in_a_tree(client, corpora):
    with get_task_stream(client) as stream, tm.on_cluster(client, shard_size="40kB"):
        tm.NgramCounts.count(corpora["jsonl"])
        shards = shards_of(corpora["jsonl"])
        depth = shards.reduce(lambda shard: 0, lambda first, second: max(first, second) + 1)
    assert len({task["worker"] for task in stream.data if "textmill-read" in task["key"]}) == 2
    assert depth == np.ceil(np.log2(len(shards)))


def test_labels_and_weights_may_come_from_the_client(client, corpora, monkeypatch):
    given = [text[-1] for text in TEXTS], np.arange(len(TEXTS)) % 7
    expected = pickle.dumps(tm.TextClassifier(model="bayes").fit(corpora["lines"], *given))
    with only_on_workers(client, monkeypatch):
        model = tm.TextClassifier(model="bayes").fit(corpora["lines"], *given)
    assert pickle.dumps(model) == expected


def test_the_linear_classifier_says_that_it_stays_here(client, corpora):
    expected = pickle.dumps(tm.TextClassifier().fit(corpora["jsonl"]))
    with tm.on_cluster(client), pytest.warns(UserWarning, match='this machine alone.*model="bayes"'):
        assert pickle.dumps(tm.TextClassifier().fit(corpora["jsonl"])) == expected


class Killer(WorkerPlugin):
    """Kills the first worker that starts a merge, with all that it holds."""

    def __init__(self, marker, stage="merge", after=0):
        self.marker, self.stage, self.tasks_left = marker, stage, after

    def transition(self, key, start, finish, **_):
        if finish == "executing" and f"textmill-{self.stage}" in key:
            self.tasks_left -= 1
            if self.tasks_left >= 0:
                return
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("call", ["bpe", "encode", "tfidf", "lm", "classifier"])
def test_a_worker_may_be_killed_part_way(client, corpora, call, tmp_path, tmp_path_factory, monkeypatch):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    expected, marker = (
        CALLS[call](corpora["jsonl"], tmp_path / "result"),
        tmp_path_factory.mktemp("x") / "killed",
    )
    client.wait_for_workers(2)
    client.register_plugin(Killer(marker), name="killer")
    with only_on_workers(client, monkeypatch):
        assert CALLS[call](corpora["jsonl"], tmp_path / "result") == expected
    client.wait_for_workers(2)
    client.unregister_worker_plugin("killer")
    assert marker.exists()


TOPICS = [["kot", "pies", "mysz", "koń"], ["łódź", "kraków", "gdańsk", "opole"]]


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    """Each half of the file has one topic, so no worker sees both."""
    path, lottery = tmp_path_factory.mktemp("topics") / "topics.txt", np.random.default_rng(0)
    lines = [" ".join(lottery.choice(topic, 8)) for topic in TOPICS for _ in range(1000)]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def assert_knows_the_topics(wv):
    assert sum(wv.counts) == 16_000
    for topic in TOPICS:
        assert {word for word, _ in wv.most_similar(topic[0], topn=3)} == set(topic[1:])


@pytest.mark.parametrize("kind", [tm.Word2Vec, tm.FastText])
def test_word_vectors_train_on_the_workers(client, topics, kind, monkeypatch, tmp_path):
    train = partial(kind, topics, vector_size=8, sample=0, epochs=3, checkpoint=tmp_path / "run.tm")

    def stop(model):
        raise KeyboardInterrupt

    with only_on_workers(client, monkeypatch):
        monkeypatch.setattr(_core, "Network", None)
        with pytest.raises(KeyboardInterrupt):
            train(callbacks=stop)
        assert len(tm.load(tmp_path / "run.tm").losses) == 1
        model = train()
    assert_knows_the_topics(model.wv)
    assert len(model.losses) == 3
    assert not any(client.run(lambda: len(resident._residents)).values())


@pytest.mark.parametrize("after", [0, 5, 14])
def test_a_worker_may_be_killed_while_vectors_train(client, topics, after, tmp_path):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    client.wait_for_workers(2)
    client.register_plugin(Killer(tmp_path / "killed", "train", after), name="killer")
    with tm.on_cluster(client, shard_size=10_000):
        model = tm.Word2Vec(topics, vector_size=8, sample=0, epochs=3)
    client.wait_for_workers(2)
    client.unregister_worker_plugin("killer")
    assert (tmp_path / "killed").exists()
    assert_knows_the_topics(model.wv)


def test_deterministic_vectors_stay_on_the_client(client, topics):
    train = partial(tm.Word2Vec, topics, vector_size=8, deterministic=True)
    with tm.on_cluster(client), pytest.warns(UserWarning, match="deterministic"):
        model = train()
    assert model.wv.vectors.tobytes() == train().wv.vectors.tobytes()


def test_the_command_line_takes_a_scheduler(client, topics, tmp_path, monkeypatch):
    monkeypatch.setattr(_core, "Network", None)
    command = f"vectors train {topics} -o {tmp_path}/v.tm --sample 0 --scheduler {client.scheduler.address}"
    assert CliRunner().invoke(textmill, command, catch_exceptions=False).exit_code == 0
    assert_knows_the_topics(tm.KeyedVectors.load(tmp_path / "v.tm"))


def test_a_workers_error_names_its_place_and_leaves_no_file(client, tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"fine\n" * 300_000 + b"\xff\n")
    tokenizer = tm.Tokenizer.train(TEXTS[:300], 300)
    with tm.on_cluster(client, shard_size=1_000_000), pytest.raises(tm.InputError) as raised:
        tokenizer.encode_to_file(tm.Corpus(tmp_path / "bad.txt", unit="line"), tmp_path / "ids.bin")
    line, start = map(
        int, re.search(r"line (\d+) counting from byte (\d+): invalid UTF-8", str(raised.value)).groups()
    )
    assert start + len("fine\n") * (line - 1) == 1_500_000
    assert os.listdir(tmp_path) == ["bad.txt"]


def test_what_a_cluster_cannot_take(client, tmp_path):
    (tmp_path / "empty.txt").write_text("\n" * 1000)
    with tm.on_cluster(client, shard_size=100):
        with pytest.raises(tm.InputError, match="pipe"):
            tm.NgramCounts.count(tm.Corpus("-"))
        with pytest.raises(tm.InputError, match="empty"):
            tm.NgramCounts.count(tmp_path / "empty.txt")
        assert tm.NgramCounts.count(["texts in memory stay here"]).total(1) == 5
    with pytest.raises(tm.InputError, match="Client"), tm.on_cluster("tcp://127.0.0.1:1"):
        pass


def test_a_field_may_first_appear_in_a_later_shard_but_not_be_misspelt(client, tmp_path):
    (tmp_path / "late.jsonl").write_text('{"other": 1}\n' * 900 + '{"text": "a b"}\n')
    with tm.on_cluster(client, shard_size=3000):
        assert tm.NgramCounts.count(tm.Corpus(tmp_path / "late.jsonl", "text", missing="skip")).total(1) == 2
        with pytest.raises(tm.InputError, match="not among the fields"):
            tm.HashingVectorizer().transform(tm.Corpus(tmp_path / "late.jsonl", "txet", missing="empty"))


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    return write_crawl(tmp_path_factory.mktemp("crawls") / "crawl")


@pytest.mark.parametrize("output", ["out/", "out.jsonl.gz", "out.parquet"])
def test_cleaning_gives_the_same_bytes(client, crawl, output, tmp_path, monkeypatch):
    def cleaned(name):
        folder = tmp_path / name
        folder.mkdir()
        monkeypatch.chdir(folder)
        report = tm.clean(
            crawl, output, report="report.jsonl", keep=lambda text: "zz" not in text, **options()
        ).report
        return (
            report,
            (folder / "report.jsonl").read_bytes(),
            contents(folder / "out" if output == "out/" else folder),
        )

    expected = cleaned("here")
    with only_on_workers(client, monkeypatch):
        assert cleaned("there") == expected


def test_each_worker_encodes_its_own_files(client, crawl, tmp_path, monkeypatch):
    tokenizer = tm.Tokenizer.train(TEXTS[:300], 500)
    tokenizer.encode_to_file(crawl, f"{tmp_path}/here/")
    with only_on_workers(client, monkeypatch):
        tokenizer.encode_to_file(crawl, f"{tmp_path}/there/")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_shards_are_spread_over_the_workers(client, corpora):
    for _ in range(5):
        with tm.on_cluster(client, shard_size="40kB"):
            assert len(set(shards_of(corpora["lines"]).map(lambda _: os.getpid()))) == 2


def test_a_workers_budget_is_within_its_limit(client, corpora):
    def share(_):
        return tm.get_memory() / distributed.get_worker().memory_manager.memory_limit

    with tm.on_cluster(client):
        assert max(shards_of(corpora["lines"]).map(share)) <= 0.25


def test_dask_knows_the_size_of_counts():
    counts = tm.NgramCounts.count(TEXTS, order=3)
    for value in (counts, Outcome((counts, None), tm.Skipped())):
        assert sizeof(value) == pytest.approx(len(pickle.dumps(counts)), rel=0.05)
    assert sys.getsizeof(tm.TextClassifier()) < 5000


@pytest.mark.parametrize(
    "command",
    [
        "clean {crawl} --field text --gopher -o out/",
        "tokenizer train {crawl} --field text --vocab-size 300 -o out",
        "tfidf {crawl} --field text -o out",
        "classify train {crawl} --field text --label-field id --model bayes -o out",
    ],
)
def test_commands_work_on_a_scheduler(client, crawl, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = command.format(crawl=os.path.dirname(crawl.files[0])).split()
    with get_task_stream(client) as tasks:
        result = CliRunner().invoke(textmill, [*arguments, "--scheduler", client.scheduler.address])
    assert result.exit_code == 0, result.output
    assert any("textmill-read" in task["key"] for task in tasks.data)


def test_models_that_are_past_the_budget_travel_whole(client, corpora, tmp_path, monkeypatch):
    expected = saved(tm.LanguageModel.train(corpora["lines"], order=4), tmp_path / "here.tm")

    def setting_share(share):
        return lambda: setattr(importlib.import_module("textmill.cluster.tasks"), "RESIDENT_SHARE", share)

    monkeypatch.setattr(parcels, "PIECE_BYTES", 100_000)
    # Every array then goes to a file, whose pages are let go at each chance.
    client.run(lambda: tm.set_memory(1000))
    client.run(setting_share(1e-6))
    try:
        with tm.on_cluster(client, shard_size="100kB"):
            assert saved(tm.LanguageModel.train(corpora["lines"], order=4), tmp_path / "there.tm") == expected
    finally:
        client.run(lambda: tm.set_memory(None))
        client.run(setting_share(RESIDENT_SHARE))
