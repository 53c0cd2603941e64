"""The options of `make bench`, and its table."""

import os
from pathlib import Path

import pytest
from inputs import Inputs
from workload import means

RESULTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="your own text, a document a line")
    parser.addoption("--scratch", type=Path, help="a folder in which to keep derived inputs between runs")
    parser.addoption("--threads", type=int, default=2)
    parser.addoption("--rounds", type=int, default=3)
    parser.addoption("--peer-rounds", type=int, help="fewer, for peers that take minutes")


@pytest.fixture(scope="session")
def inputs(request, tmp_path_factory):
    threads = request.config.getoption("--threads")
    os.environ.update(TEXTMILL_THREADS=str(threads), RAYON_NUM_THREADS=str(threads))
    # These pin an old, slow BLAS kernel on some machines, which would be unfair to gensim.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    data = request.config.rootpath / os.environ.get("TEXTMILL_DATA", "../shared/data")
    return Inputs(
        data,
        request.config.getoption("--corpus"),
        request.config.getoption("--scratch") or tmp_path_factory.mktemp("inputs"),
        threads,
    )


@pytest.fixture(scope="session")
def results(request):
    """For each workload and side: the median seconds, the peak memory and the summaries."""
    return request.config.stash.setdefault(RESULTS, {})


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    write = terminalreporter.write_line
    write("| work | peer | ratio | textmill | peer's time | textmill's peak | peer's peak |")
    write("|---|---|--:|--:|--:|--:|--:|")
    notes = []
    for name, sides in config.stash.get(RESULTS, {}).items():
        for side, (seconds, peak, summaries) in sides.items():
            if isinstance(summaries[0], dict):
                if "MB" in summaries[0]:
                    summaries = [{"MB/s": summaries[0]["MB"] / seconds, "peak MB": peak}]
                notes.append(
                    f"{name}, {side}: "
                    + ", ".join(f"{key} {value:.5g}" for key, value in means(summaries).items())
                )
            if side != "textmill":
                ours, our_peak, _ = sides["textmill"]
                times = f"{seconds / ours:.1f}x | {ours:.2f} s | {seconds:.2f} s"
                write(f"| {name} | {side} | {times} | {our_peak:,.0f} MB | {peak:,.0f} MB |")
    for note in notes:
        write(note)
