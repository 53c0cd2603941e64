"""Byte-pair encoding (Sennrich et al., 2016) and WordPiece (Schuster and Nakajima, 2012).

Both build a vocabulary by merging pairs of tokens. BPE then encodes by replaying the merges; WordPiece forgets
them, and takes the longest token that fits.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import pairwise

Pair = tuple[str, str]
Word = tuple[str, ...]

# WordPiece writes it before each token that does not start a word.
CONTINUING = "##"
# WordPiece treats a longer word as unknown.
LONGEST_WORD = 100


def join(pair: Pair, prefix: str) -> str:
    return pair[0] + pair[1].removeprefix(prefix)


def merge(word: Word, pair: Pair, prefix: str = "") -> Word:
    """Merges each occurrence of the pair, from left to right."""
    merged: list[str] = []
    for token in word:
        if merged and (merged[-1], token) == pair:
            merged[-1] = join(pair, prefix)
        else:
            merged.append(token)
    return tuple(merged)


def learn_merges(
    words: Counter[Word], vocab: dict[str, int], size: int, prefix: str = "", score: str = "frequency"
) -> list[Pair]:
    """Merges the best pair of adjacent tokens into a new token of `vocab`, until that has `size` tokens."""
    merges = []
    while len(vocab) < size:
        tokens: Counter[str] = Counter()
        pairs: Counter[Pair] = Counter()
        for word, count in words.items():
            for token in word:
                tokens[token] += count
            for pair in pairwise(word):
                pairs[pair] += count
        # By likelihood, a pair is good if its halves seldom occur apart.
        scores = {
            pair: count if score == "frequency" else count / (tokens[pair[0]] * tokens[pair[1]])
            for pair, count in pairs.items()
            if join(pair, prefix) not in vocab
        }
        if not scores:
            break
        # Ties go to the smaller ids.
        best = min(scores, key=lambda pair: (-scores[pair], vocab[pair[0]], vocab[pair[1]]))
        merges.append(best)
        vocab[join(best, prefix)] = len(vocab)
        words = Counter({merge(word, best, prefix): count for word, count in words.items()})
    return merges


def apply_merges(word: Word, ranks: Mapping[Pair, int]) -> Word:
    """Replays the merges that apply, in the order that they were learned."""
    while known := [pair for pair in pairwise(word) if pair in ranks]:
        word = merge(word, min(known, key=ranks.__getitem__))
    return word


def longest_first(word: str, vocab: Collection[str]) -> list[str] | None:
    """WordPiece's greedy longest match. It gives None if some part of the word has no token."""
    if len(word) > LONGEST_WORD:
        return None
    tokens: list[str] = []
    rest = word
    while rest:
        prefix = CONTINUING if tokens else ""
        length = len(rest)
        while length > 0 and prefix + rest[:length] not in vocab:
            length -= 1
        if length == 0:
            return None
        tokens.append(prefix + rest[:length])
        rest = rest[length:]
    return tokens
