"""Runs each round in a fresh process: no cache is warm, and the peak memory is the workload's own."""

import multiprocessing
import re
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from inputs import Unavailable

WARM_BYTES = 1 << 30


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():
        own = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
        # For a peer that is a program. A child starts at its parent's size.
        return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6
    # In bytes on macOS.
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def warm_memory():
    """A virtual machine's host takes back pages that have been free for a moment, and a first touch of those is up
    to 50 times slower. Touching some just before each side's work keeps that chance out of the times."""
    np.ones(WARM_BYTES, np.uint8)


def serve(side, inputs, parent):
    steps = side(inputs)
    try:
        parent.send(next(steps))
    except Unavailable as reason:
        parent.send(str(reason))
        return
    parent.recv()
    parent.send(next(steps))
    parent.recv()
    parent.send((peak_megabytes(), next(steps, None)))


class Rounds:
    """The three steps that `benchmark.pedantic` takes."""

    def __init__(self, side, inputs):
        self.side, self.inputs = side, inputs
        self.peaks, self.summaries = [], []

    def prepare(self):
        files = set(self.inputs.scratch.iterdir())
        self.start()
        # A process that had to make input files is warm, and its peak is not the workload's.
        if set(self.inputs.scratch.iterdir()) != files:
            self.process.kill()
            self.process.join()
            self.start()

        warm_memory()

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.child, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(self.side, self.inputs, other_end))
        self.process.start()
        other_end.close()
        if reason := self.child.recv():
            pytest.skip(reason)

    def work(self):
        self.child.send(None)
        return self.child.recv()

    def finish(self):
        peak, summary = self.work()
        self.peaks.append(peak)
        self.summaries.append(summary)
        self.process.join()
        shutil.rmtree(self.inputs.output)
        self.inputs.output.mkdir()
