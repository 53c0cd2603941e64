"""The record stream: files that many threads read in parts give what one thread reads in order."""

import csv
import gzip
import io
import json
import os
import pickle
import random
import threading
from functools import cache

import pytest
import textmill as tm
from models import TRAINERS
from samples import prose

THREADS = [1, 2, 16, 64]


@cache
def rows():
    """Several megabytes, in which some cells hold many lines that look like rows."""
    lottery, lines = random.Random(0), prose(30_000)
    lookalike = "\n".join(f'{n},"x",{line}' for n, line in enumerate(lines[:4000]))
    texts = [lottery.choice([line, f'"{line}",\n7,"8",', f"{line}\n"]) for line in lines]
    texts[9000] = texts[20_000] = lookalike
    return [{"id": str(n), "label": "ab"[n % 3 == 0], "text": text} for n, text in enumerate(texts)]


def written(format):
    if format == "jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows()).encode()
    text = io.StringIO()
    writer = csv.DictWriter(text, rows()[0])
    writer.writeheader()
    writer.writerows(rows())
    return text.getvalue().encode()


@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.gz"])
def test_texts_labels_and_ids_stay_together(tmp_path, name, threads):
    contents = written(name.split(".")[1])
    (tmp_path / name).write_bytes(gzip.compress(contents, 1) if name.endswith("gz") else contents)
    corpus = tm.Corpus(tmp_path / name, "text", label_field="label", id_field="id")
    tm.set_threads(threads)
    ids, labels, texts = ([row[key] for row in rows()] for key in rows()[0])
    assert (corpus.ids(), corpus.labels(), list(corpus)) == (ids, labels, texts)
    vectorizer = tm.HashingVectorizer()
    assert (vectorizer.transform(corpus) != vectorizer.transform(texts)).nnz == 0


@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize(
    ("name", "bad_line"), [("a.csv", b"1,a,b,c\n"), ("a.jsonl", b"{\n"), ("a.jsonl", b'{"text": "\xff"}\n')]
)
def test_the_first_error_is_reported_with_its_line(tmp_path, name, bad_line, threads):
    good = written(name[2:])
    (tmp_path / name).write_bytes(good + bad_line + good + bad_line)
    tm.set_threads(threads)
    line = good.count(b"\n") + 1
    with pytest.raises(tm.InputError, match=f"line {line}:"):
        tm.CountVectorizer().fit(tm.Corpus(tmp_path / name, "text"))


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """A plain file in several ranges, and compressed files that are read side by side."""
    folder, lines = tmp_path_factory.mktemp("shards"), prose(30_000)
    (folder / "0.txt").write_text("\n".join(lines[:15_000]), encoding="utf-8")
    for number, start in enumerate(range(15_000, 30_000, 3000), 1):
        (folder / f"{number}.txt.gz").write_bytes(
            gzip.compress("\n".join(lines[start : start + 3000]).encode())
        )
    return tm.Corpus(folder, unit="line")


# Lock-free SGD is the one exception.
REPEATABLE = TRAINERS | {
    "word2vec": lambda texts: tm.Word2Vec(texts, vector_size=12, epochs=1, deterministic=True),
    "subwords": lambda texts: tm.FastText(texts, vector_size=12, epochs=1, deterministic=True),
}


@pytest.mark.parametrize("name", REPEATABLE)
def test_a_model_has_the_same_bytes_on_any_number_of_threads(shards, name):
    def trained(threads):
        tm.set_threads(threads)
        return pickle.dumps(REPEATABLE[name](shards))

    assert len(set(map(trained, THREADS))) == 1


def test_written_files_have_the_same_bytes_on_any_number_of_threads(shards, tmp_path):
    tokenizer = tm.Tokenizer.train(prose(), vocab_size=500)

    def files(threads):
        tm.set_threads(threads)
        tokenizer.encode_to_file(shards, tmp_path / "ids.bin")
        tm.clean(
            tm.Corpus([shards, shards]),
            tmp_path / "clean.txt.gz",
            dedup=0.7,
            report=tmp_path / "report.jsonl",
        )
        return tuple(path.read_bytes() for path in sorted(tmp_path.iterdir()))

    assert len(set(map(files, THREADS))) == 1


@pytest.mark.parametrize(
    "fit",
    [tm.TextClassifier().fit, lambda corpus: tm.SearchIndex(corpus)],
    ids=["classifier", "index"],
)
def test_labels_and_ids_come_in_the_same_pass_as_the_texts(tmp_path, fit):
    # A pipe can be read only once.
    pipe, file = tmp_path / "pipe.jsonl", tmp_path / "file.jsonl"
    os.mkfifo(pipe)
    file.write_bytes(written("jsonl"))
    threading.Thread(target=pipe.write_bytes, args=[file.read_bytes()], daemon=True).start()
    models = {
        pickle.dumps(fit(tm.Corpus(path, "text", label_field="label", id_field="id")))
        for path in (pipe, file)
    }
    assert len(models) == 1
