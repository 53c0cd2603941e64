"""Word2vec on a Dask cluster on loopback: python benches/cluster_vectors.py TOKENIZED ANALOGIES

It trains with the defaults on one thread, on 2 and on 8 one-thread workers, and on 8 of which one is killed.
"""

import os
import signal
import sys
import threading
import time

import psutil
import textmill as tm
from distributed import Client, LocalCluster


def run(name, corpus, analogies, **options):
    sent, start = psutil.net_io_counters(pernic=True)["lo"].bytes_sent, time.perf_counter()
    vectors = tm.Word2Vec(corpus_file=corpus, workers=1, **options).wv
    seconds, sent = time.perf_counter() - start, psutil.net_io_counters(pernic=True)["lo"].bytes_sent - sent
    accuracy = vectors.evaluate_word_analogies(analogies, 30_000).accuracy
    print(f"| {name} | {seconds:.1f} s | {accuracy:.1%} | {sent / 1e6:,.0f} MB |", flush=True)
    return seconds


def main(corpus, analogies):
    print("| where | time | analogies | sent |")
    run("one thread", corpus, analogies)
    on_loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    for workers in (2, 8):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=50, **on_loopback)
        with cluster, Client(cluster) as client, tm.on_cluster(client):
            # Importing is not timed, here or on one thread.
            client.run(lambda: tm.Word2Vec and tm.on_cluster and None)
            seconds = run(f"{workers} workers", corpus, analogies)
            if workers == 8:
                victim = next(iter(client.run(os.getpid).values()))
                threading.Timer(seconds / 3, os.kill, [victim, signal.SIGKILL]).start()
                run("8 workers, one killed", corpus, analogies)


if __name__ == "__main__":
    main(*sys.argv[1:])
