"""What a row is, and how it is timed.

A side is a function that prepares, untimed, and returns its `Work`. It is called again for every round, so it shares
what a round leaves unchanged through `functools.cache`, and makes the rest anew.
"""

import gc
import operator
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from inputs import Unavailable

# The sides take turns, so that a change in the machine's speed meets them all.
TURNS = 2
SECONDS_A_TURN = 0.08
FEWEST_ROUNDS, MOST_ROUNDS = 2, 12
# A round this long is steady enough to stand alone.
LONG_ROUND_SECONDS = 0.7
# BLAS and OpenMP threads spin for a while after a call, and would take a core from the next side.
SETTLING_SECONDS = 0.04


def itself(value):
    return value


class Work(NamedTuple):
    run: Callable[[], Any]
    """The timed part."""
    comparable: Callable[[Any], Any] = itself
    """Puts what `run` returned into the form that the row compares. It is not timed."""
    calls: int = 1


Side = Callable[[], Work]


@dataclass(frozen=True)
class Row:
    name: str
    ours: Side
    peers: dict[str, Side]
    agree: Callable[[Any, Any], bool] = operator.eq


class Result(NamedTuple):
    name: str
    peer: str
    seconds: float
    peer_seconds: float
    """Both are for one call."""

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


def each(call, items, comparable=itself):
    """One call for each item."""
    return Work(lambda: list(map(call, items)), lambda results: list(map(comparable, results)), len(items))


def looped(run, items, comparable=itself):
    """`run` makes one call for each item. It suits operators and keywords, which `map` could not pass on."""
    return Work(partial(run, items), comparable, len(items))


def alike(name, work, ours, peers, agree=operator.eq):
    """A row whose sides run the same code. `work` takes what `ours`, or one of the `peers`, returns."""

    def side(make):
        return lambda: work(make())

    return Row(name, side(ours), {peer: side(make) for peer, make in peers.items()}, agree)


def program(*arguments, comparable=itself, stdin=None):
    """Runs a command, whose result is its standard output."""
    if not shutil.which(arguments[0]):
        raise Unavailable(f"needs {arguments[0]} on the PATH")
    command, given = list(map(str, arguments)), stdin.read_bytes() if stdin else b""
    run = partial(subprocess.run, command, input=given, check=True, capture_output=True)
    return Work(run, lambda done: comparable(done.stdout.decode()))


def textmill_program(*arguments, comparable=itself):
    return program(sys.executable, "-m", "textmill", *arguments, comparable=comparable)


def batches(items, size):
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]


def close(ours, theirs, tolerance=1e-5):
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def timed(side, inputs):
    """One turn: each round's seconds, the last round's work, and what that returned."""
    time.sleep(SETTLING_SECONDS)
    times, deadline = [], None
    while True:
        shutil.rmtree(inputs.output)
        inputs.output.mkdir()
        work = side()
        deadline = deadline or time.perf_counter() + SECONDS_A_TURN
        # As in timeit: a collection would charge this side for every other side's objects.
        gc.disable()
        start = time.perf_counter()
        result = work.run()
        end = time.perf_counter()
        gc.enable()
        times.append(end - start)
        is_enough = len(times) >= FEWEST_ROUNDS and end > deadline
        if is_enough or len(times) == MOST_ROUNDS or min(times) > LONG_ROUND_SECONDS:
            return times, work, result
        del result


def measure(row, inputs):
    """Our time beside each peer's, the fastest peer first."""
    sides = {"textmill": row.ours, **row.peers}
    times, calls, outputs = {name: [] for name in sides}, {}, {}
    for _ in range(TURNS):
        for name, side in sides.items():
            if min(times[name], default=0) > LONG_ROUND_SECONDS:
                continue
            rounds, work, result = timed(side, inputs)
            times[name] += rounds
            if name not in outputs:
                calls[name], outputs[name] = work.calls, work.comparable(result)
            del result
    seconds = {name: statistics.median(times[name]) / calls[name] for name in sides}
    for peer in row.peers:
        if not row.agree(outputs["textmill"], outputs[peer]):
            raise Disagreement(f"the result differs from {peer}'s")
    results = [Result(row.name, peer, seconds["textmill"], seconds[peer]) for peer in row.peers]
    return sorted(results, key=lambda result: result.peer_seconds)


class Disagreement(Exception):
    """The sides gave different results, so their times say nothing."""
