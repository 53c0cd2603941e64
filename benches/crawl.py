"""Cleans a crawl of 300 shards with planted copies: on one thread, on a cluster, and killed and resumed.

    python benches/crawl.py SCRATCH en.txt pl.txt lid.176.ftz

It needs the test environment. The crawl stays in SCRATCH, where crawl_datatrove.py finds it.
"""

import hashlib
import json
import multiprocessing
import os
import random
import resource
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.parquet
import textmill as tm
from distributed import Client, LocalCluster, get_task_stream

SHARDS, PAGES_PER_SHARD = 300, 900
KILLS = 5


def write_crawl(scratch, english, polish):
    """A page is some paragraphs. A near-copy has one word in 150 changed; its id names its original."""
    lottery = random.Random(0)
    paragraphs = [[line for line in tm.Corpus(path) if len(line) > 100] for path in (english, polish)]
    questions = [
        " ".join(lottery.sample(lottery.choice(paragraphs[0]).split() * 9, n)) for n in [8, 30] * 500
    ]
    (scratch / "benchmark.txt").write_text("\n".join(questions), encoding="utf-8")
    (scratch / "crawl").mkdir()
    earlier = []
    for shard in range(SHARDS):
        records = []
        for row in range(PAGES_PER_SHARD):
            id, chance = f"page {shard}-{row}", lottery.random()
            text = "\n".join(lottery.sample(paragraphs[lottery.random() < 0.1], lottery.randint(3, 10)))
            if chance < 0.1 and earlier:
                original, text = lottery.choice(earlier)
                words = text.split(" ")
                for at in lottery.sample(range(len(words)), len(words) // 150):
                    words[at] = "changed"
                id, text = f"copy {shard}-{row} of {original}", " ".join(words)
            elif chance < 0.105:
                id, text = f"leak {shard}-{row}", f"{text}\n{lottery.choice(questions)}"
            elif chance < 0.2:
                earlier.append((id, text))
            records.append({"id": id, "text": text})
        write_shard(scratch / "crawl", shard, records)


def write_shard(folder, number, records):
    if number % 3 == 0:
        return pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist(records), folder / f"{number:03}.parquet"
        )
    with pyarrow.output_stream(folder / f"{number:03}.jsonl.{'gz' if number % 3 == 1 else 'zst'}") as file:
        file.write("".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records).encode())


def clean(scratch, languages, output, shards=SHARDS, **options):
    corpus = tm.Corpus(sorted((scratch / "crawl").iterdir())[:shards], "text", id_field="id")
    english = tm.filters.Label(tm.FastTextClassifier.load(languages), "en", min_probability=0.65)
    start = time.perf_counter()
    cleaned = tm.clean(
        corpus,
        f"{scratch / output}/",
        dedup=0.8,
        filters=[english, tm.filters.Gopher()],
        exclude=tm.Corpus(scratch / "benchmark.txt"),
        **options,
    )
    return cleaned, time.perf_counter() - start


def digest(folder):
    hasher = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        hasher.update(path.name.encode() + path.read_bytes())
    return hasher.hexdigest()[:12]


def on_one_thread(scratch, languages):
    tm.set_threads(1)
    cleaned, seconds = clean(scratch, languages, "one-thread")
    given, kept = tm.Corpus(scratch / "crawl", "text", id_field="id").ids(), set(cleaned.ids())
    copies = [id for id in given if id.startswith("copy") and id.partition(" of ")[2] in kept]
    leaks = [id for id in given if id.startswith("leak")]
    print(f"one thread: {seconds:.1f} s, {digest(scratch / 'one-thread')}, {cleaned.report}")
    print(f"{len(set(copies) - kept)} of {len(copies)} near-copies of kept pages went")
    print(f"{len(set(leaks) - kept)} of {len(leaks)} pages with benchmark texts went", flush=True)


def within_a_budget(scratch, languages, shards):
    tm.set_memory("300MB")
    _, seconds = clean(scratch, languages, "budget", shards)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{shards} shards on all threads: {seconds:.1f} s, {peak:.0f} MB at the peak", flush=True)


def on_a_cluster(scratch, languages):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=4, threads_per_worker=1, memory_limit="500MB", **local) as workers,
        Client(workers) as client,
    ):
        processes = client.run(os.getpid)
        with tm.on_cluster(client), get_task_stream(client) as stream:
            _, seconds = clean(scratch, languages, "cluster")
        tasks = Counter(task["worker"] for task in stream.data)
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000)
        print(
            f"cluster: {seconds:.1f} s, {digest(scratch / 'cluster')}, peaks of {sorted(peaks.values())} MB"
        )
        print(
            f"the busiest worker had {max(tasks.values()) * 4 / tasks.total():.2f} times its share of the tasks"
        )
        print(f"the same workers at the end: {client.run(os.getpid) == processes}", flush=True)


def in_a_process(work, *arguments, seconds=None, **options):
    """Returns whether it had to be killed."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments, kwargs=options)
    process.start()
    process.join(seconds)
    was_running = process.is_alive()
    process.kill()
    process.join()
    assert was_running or process.exitcode == 0
    return was_running


def killed(scratch, languages, seconds):
    moments = [random.uniform(0.1, 0.3) * seconds for _ in range(KILLS)]
    kills = [in_a_process(clean, scratch, languages, "killed", resume=True, seconds=each) for each in moments]
    clean(scratch, languages, "killed", resume=True)
    print(
        f"killed {sum(kills)} times, after {[round(each, 1) for each in moments]} s: {digest(scratch / 'killed')}"
    )


def main(scratch, english, polish, languages):
    if not (scratch / "crawl").exists():
        scratch.mkdir(exist_ok=True)
        in_a_process(write_crawl, scratch, english, polish)
    print(
        f"{sum(path.stat().st_size for path in (scratch / 'crawl').iterdir()) / 1e6:.0f} MB on disk",
        flush=True,
    )
    in_a_process(on_one_thread, scratch, languages)
    for shards in (SHARDS // 10, SHARDS):
        start = time.perf_counter()
        in_a_process(within_a_budget, scratch, languages, shards)
    seconds = time.perf_counter() - start
    on_a_cluster(scratch, languages)
    shutil.rmtree(scratch / "killed", ignore_errors=True)
    killed(scratch, languages, seconds)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
