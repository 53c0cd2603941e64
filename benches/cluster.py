"""What a cluster sends, and how long its stages take: python benches/cluster.py CORPUS [SHARDS]"""

import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import textmill as tm
from distributed import Client, LocalCluster, get_task_stream


def calls(corpus, scratch):
    tokenizer, labels = tm.Tokenizer.train(corpus), list(islice(cycle("abcd"), sum(1 for _ in corpus)))
    return {
        "BPE": lambda: tm.Tokenizer.train(corpus),
        "encode to a file": lambda: tokenizer.encode_to_file(corpus, Path(scratch, "ids.bin")),
        "fit TF-IDF": lambda: tm.TfidfVectorizer().fit(corpus),
        "classifier": lambda: tm.TextClassifier(model="bayes").fit(corpus, labels),
        "trigram model": lambda: tm.LanguageModel.train(corpus, 3),
    }


def sent():
    """Bytes on Linux's loopback so far. What goes to the client counts twice, as the scheduler relays it."""
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def main(path, shards=8):
    corpus, size = tm.Corpus(path), Path(path).stat().st_size // int(shards) + 1
    loopback = {"dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=loopback,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(lambda: bool(tm.TextClassifier))
        print("| work | in all | reading | merging | last step | sent |")
        for name, call in calls(corpus, scratch).items():
            before, seconds = sent(), Counter()
            with get_task_stream(client) as stream, tm.on_cluster(client, shard_size=size):
                start = time.perf_counter()
                call()
                took = time.perf_counter() - start
            for task in stream.data:
                spans = [each for each in task["startstops"] if each["action"] == "compute"]
                seconds[task["key"].split("-")[1]] += sum(each["stop"] - each["start"] for each in spans)
            times = [f"{each:.1f} s" for each in (took, seconds["read"], seconds["merge"], seconds["finish"])]
            print("|", " | ".join([name, *times, f"{(sent() - before) / 1e6:.0f} MB"]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
