"""The machine that the benchmarks run on."""

import os
import platform
import re
from pathlib import Path


def use_threads(threads):
    """Sets every library's thread count, for the processes that start after this."""
    for name in (
        "TEXTMILL_THREADS",
        "RAYON_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
    ):
        os.environ[name] = str(threads)
    # These pin an old, slow BLAS kernel on some machines, which would be unfair to the peers.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def cpu():
    """Virtual machines give vague names, so the model number and the widest vector instructions go with it."""
    info = Path("/proc/cpuinfo")
    facts = dict(re.findall(r"^(.+?)\s*: (.*)", info.read_text(), re.MULTILINE)) if info.exists() else {}
    if "model name" not in facts:
        return platform.processor() or platform.machine()
    vectors = next((flag for flag in ("avx512f", "avx2") if flag in facts.get("flags", "")), "no avx2")
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')}, {vectors})"
