"""Which words get a vector."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textmill import _core
from textmill.errors import InputError

# A trim rule takes a word, its count and min_count, and returns one of gensim's constants.
TrimRule = Callable[[str, int, int], int | None]
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2

# Every step of the full softmax updates every word.
MAX_SOFTMAX_WORDS = 20_000


class Vocabulary(NamedTuple):
    words: _core.Words
    counts: NDArray[np.uint64]


def _ruling(answer: object) -> int:
    # True equals RULE_DISCARD, the opposite of what it would mean.
    if isinstance(answer, bool | np.bool_) or answer not in (None, RULE_DEFAULT, RULE_DISCARD, RULE_KEEP):
        raise InputError(
            f"trim_rule must return 0 or None (by min_count), 1 (discard) or 2 (keep), not {answer!r}"
        )
    return answer or RULE_DEFAULT


def extended(
    old: Vocabulary, seen: Vocabulary, parameters: Mapping[str, Any], trim_rule: TrimRule | None
) -> Vocabulary:
    """The old words, which keep their rows, and then the new ones that a corpus has `seen`, the most frequent first."""
    words, counts = seen
    if not len(words):
        raise InputError("the corpus is empty: it has no words to train on")
    fewest, limit = parameters["min_count"], parameters["max_final_vocab"]
    rows = old.words.ids_of(words)
    is_new = rows == _core.Words.NO_ID
    if limit is not None and (room := max(0, limit - len(old.words))) < is_new.sum():
        # As in gensim, words with equal counts go or stay together.
        fewest = max(fewest, int(np.sort(counts[is_new])[-1 - room]) + 1)
    is_kept = counts >= fewest
    if trim_rule is not None:
        if not callable(trim_rule):
            raise InputError(f"trim_rule must be a function, not {trim_rule!r}")
        entries = zip(words.to_list(), counts.tolist(), strict=True)
        rulings = np.array([_ruling(trim_rule(word, count, fewest)) for word, count in entries])
        is_kept = (rulings == RULE_KEEP) | is_kept & (rulings != RULE_DISCARD)
    new = np.flatnonzero(is_new & is_kept)
    new = new[np.argsort(~counts[new], kind="stable")]
    all_counts = np.concatenate([old.counts, counts[new]])
    all_counts[rows[~is_new]] += counts[~is_new]
    if not len(all_counts):
        if counts.max() >= parameters["min_count"]:
            raise InputError(
                "max_final_vocab or trim_rule leaves no word; words with equal counts go together"
            )
        raise InputError(
            f"no word occurs min_count={fewest} times (the highest count is {counts.max()}); "
            "lower min_count or give more text"
        )
    if parameters["softmax"] and len(all_counts) > MAX_SOFTMAX_WORDS:
        raise InputError(
            f"softmax=True takes at most {MAX_SOFTMAX_WORDS:,} words, not {len(all_counts):,}; "
            "set max_final_vocab, or leave it off"
        )
    return Vocabulary(old.words.followed_by(words.select(new.astype(np.uint32))), all_counts)
