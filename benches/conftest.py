"""The options of `make bench`, and its table."""

import json
import platform
from pathlib import Path

import pytest
from inputs import Inputs, data_folder
from machine import cpu, use_threads
from workload import figures

RESULTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="your own text, a document a line")
    parser.addoption("--scratch", type=Path, help="a folder in which to keep derived inputs between runs")
    parser.addoption("--threads", type=int, default=2)
    parser.addoption("--rounds", type=int, default=3)
    parser.addoption("--peer-rounds", type=int, help="fewer, for peers that take minutes")
    parser.addoption("--no-peers", action="store_true", help="run only textmill's side of each row")
    parser.addoption("--times", type=Path, help="a JSON file for textmill's times, to compare two builds")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--no-peers"):
        items[:] = [item for item in items if item.name.endswith(": textmill]")]


@pytest.fixture(scope="session")
def inputs(request, tmp_path_factory):
    threads = request.config.getoption("--threads")
    use_threads(threads)
    scratch = request.config.getoption("--scratch") or tmp_path_factory.mktemp("inputs")
    scratch.mkdir(parents=True, exist_ok=True)
    return Inputs(
        data_folder(),
        request.config.getoption("--corpus"),
        scratch,
        tmp_path_factory.mktemp("output"),
        threads,
    )


@pytest.fixture(scope="session")
def results(request):
    """For each workload and side: the median seconds, the peak memory and the summaries."""
    return request.config.stash.setdefault(RESULTS, {})


def table(results):
    yield "| work | peer | ratio | textmill | peer's time | textmill's peak | peer's peak |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    for name, sides in results.items():
        ours, our_peak, _ = sides["textmill"]
        if len(sides) == 1:
            yield f"| {name} | | | {ours:.3f} s | | {our_peak:,.0f} MB | |"
        for side, (seconds, peak, _) in sides.items():
            if side != "textmill":
                times = f"{seconds / ours:.2f}x | {ours:.3f} s | {seconds:.3f} s"
                yield f"| {name} | {side} | {times} | {our_peak:,.0f} MB | {peak:,.0f} MB |"


def notes(results):
    for name, sides in results.items():
        for side, (seconds, _, summaries) in sides.items():
            found = figures(summaries)
            if "MB" in found:
                found["MB/s"] = found.pop("MB") / seconds
            if found:
                yield f"{name}, {side}: " + ", ".join(f"{key} {value:.5g}" for key, value in found.items())


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    results = config.stash.get(RESULTS, {})
    machine = f"{cpu()}, {config.getoption('--threads')} threads, Python {platform.python_version()}"
    for line in (machine, *table(results), *notes(results)):
        terminalreporter.write_line(line)
    if path := config.getoption("--times"):
        seconds = {name: sides["textmill"][0] for name, sides in results.items()}
        path.write_text(json.dumps({"machine": machine, "seconds": seconds}, indent=2) + "\n")
