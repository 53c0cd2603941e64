"""Duplicates, beside rensa and a dict."""

from functools import partial

import numpy as np
import textmill as tm
from rensa import RMinHash, RMinHashLSH
from scale_workloads import shingles
from workload import overlap

from calls import texts
from calls.row import Row, Work


def with_their_originals(originals):
    """rensa's flags do not tell a copy from its original."""
    copies = np.flatnonzero(originals >= 0)
    return {*copies.tolist(), *originals[copies].tolist()}


def with_rensa(lines):
    sketches = RMinHash.digest_matrix_from_token_sets(map(shingles, lines), num_perm=128, seed=1)
    return RMinHashLSH(threshold=0.8, num_perm=128, num_bands=8).query_duplicate_flags_matrix_one_shot(
        sketches
    )


def with_a_dict(lines):
    firsts = {}
    return [-1 if (first := firsts.setdefault(line, row)) == row else first for row, line in enumerate(lines)]


def mostly_the_same_texts(ours, theirs):
    """rensa estimates the similarity, where we work it out."""
    return overlap(ours, theirs) > 0.85


def rows(inputs):
    def with_copies(megabytes, ending):
        """Every tenth line comes again. The strings are new for each round, so none has its hash yet."""
        lines = [line for line in texts.lines(inputs, megabytes) if len(line) > 200]
        return "\n".join(lines + [line + ending for line in lines[::10]]).split("\n")

    def near(find, comparable, megabytes):
        return Work(partial(find, with_copies(megabytes, " again")), comparable)

    def exact(find, megabytes):
        return Work(partial(find, with_copies(megabytes, "")), list)

    for name, megabytes in [("50 KB", 0.05), ("4 MB", 4)]:
        yield Row(
            f"near ones in {name}",
            partial(near, lambda lines: tm.find_duplicates(lines, 0.8), with_their_originals, megabytes),
            {
                "rensa": partial(
                    near, with_rensa, lambda flags: set(np.flatnonzero(flags).tolist()), megabytes
                )
            },
            mostly_the_same_texts,
        )
        yield Row(
            f"exact ones in {name}",
            partial(exact, lambda lines: tm.find_duplicates(lines, "exact"), megabytes),
            {"dict": partial(exact, with_a_dict, megabytes)},
        )
