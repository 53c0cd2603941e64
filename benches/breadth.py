"""The breadth benchmark: every public call that has a counterpart, beside the fastest peer. See docs/breadth.md."""

import argparse
import multiprocessing
import platform
import statistics
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from calls import AREAS
from calls.row import Disagreement, measure
from inputs import Inputs, Unavailable, data_folder
from machine import cpu, use_threads


def picks_for(area, only):
    """The sets of words in `--only` that can match in this area. One that names an area matches only there."""
    picks = [set(pick.split()) for pick in only.lower().split(",")]
    return [pick for pick in picks if area in pick or pick.isdisjoint(AREAS)]


def shown(seconds):
    for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def run_area(area, picks, inputs):
    """Each picked row's result beside its fastest peer, and the rows whose sides disagree."""
    warnings.simplefilter("ignore")
    results, failures = [], []
    for row in import_module(f"calls.{area}").rows(inputs):
        name = f"{area}: {row.name}"
        if not any(all(word in row.name.lower() for word in pick - {area}) for pick in picks):
            continue
        try:
            by_peer = measure(replace(row, name=name), inputs)
        except Unavailable as reason:
            print(f"skipped  {name}: {reason}", file=sys.stderr)
        except Disagreement as reason:
            failures.append(f"{name}: {reason}")
        else:
            results.append(by_peer[0])
            peers = ", ".join(f"{result.peer} {shown(result.peer_seconds)}" for result in by_peer)
            print(f"{by_peer[0].ratio:6.2f}x  {name}: {shown(by_peer[0].seconds)}; {peers}", file=sys.stderr)
    return results, failures


def table(results):
    yield "| call | fastest peer | ratio | textmill | peer |"
    yield "|---|---|--:|--:|--:|"
    for result in sorted(results, key=lambda result: result.ratio):
        times = f"{shown(result.seconds)} | {shown(result.peer_seconds)}"
        yield f"| {result.name} | {result.peer} | {result.ratio:.2f}x | {times} |"
    ratios = [result.ratio for result in results]
    losses = sum(ratio < 1 for ratio in ratios)
    yield f"\n{len(ratios)} rows, {losses} below 1.0x; geometric mean {statistics.geometric_mean(ratios):.2f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="words that a row's name must have; a comma means or")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scratch", type=Path, help="a folder in which to keep derived inputs between runs")
    options = parser.parse_args()
    use_threads(options.threads)
    results, failures = [], []
    with tempfile.TemporaryDirectory() as folder:
        scratch, output = options.scratch or Path(folder, "inputs"), Path(folder, "output")
        scratch.mkdir(parents=True, exist_ok=True)
        output.mkdir()
        inputs = Inputs(data_folder(), None, scratch, output, options.threads)
        for area in AREAS:
            if picks := picks_for(area, options.only):
                # A process an area, since two of them need different versions of one peer.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    found, failed = process.submit(run_area, area, picks, inputs).result()
                results += found
                failures += failed
    if results:
        print(f"{cpu()}, {options.threads} threads, Python {platform.python_version()}\n")
        print("\n".join(table(results)))
    if failures or not results:
        sys.exit("\n".join(failures) or "no row ran")


if __name__ == "__main__":
    main()
