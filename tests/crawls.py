"""A small crawl in shards of several formats, with copies across them."""

import gzip
import json
import random

import pyarrow
import pyarrow.parquet
import textmill as tm
from samples import prose


def write_crawl(folder, shards=9):
    lottery, lines = random.Random(0), prose(1500)
    pages = [" ".join(lottery.sample(lines, 4)) for _ in range(500)]
    # Each copy has a word more than its original, so long chains of them drift apart.
    for number in range(400):
        pages.append(lottery.choice(pages) + lottery.choice(["", f" w{number}", f" w{number} x y z"]))
    lottery.shuffle(pages)
    folder.mkdir()
    for shard in range(shards):
        records = [{"id": f"{shard}-{row}", "text": text} for row, text in enumerate(pages[shard::shards])]
        data = "".join(f"{json.dumps(record)}\n" for record in records).encode()
        if shard % 3 == 0:
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), folder / f"part-{shard}.parquet")
        elif shard % 3 == 1:
            (folder / f"part-{shard}.jsonl.gz").write_bytes(gzip.compress(data))
        else:
            (folder / f"part-{shard}.jsonl").write_bytes(data)
    return tm.Corpus(folder, "text", id_field="id")


def options():
    gopher = tm.filters.Gopher(min_words=40, min_stop_words=None, min_alphabetic_words=None)
    return {"dedup": 0.9, "filters": [gopher], "exclude": prose(1500)[:5]}


def contents(folder):
    """Without the manifest, which names the report's own path."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".textmill.json"}
