"""The unigram model (Kudo, 2018).

Each token has a probability, and a way to cut a word has the product of its tokens'. Training starts from far too
many tokens, and drops those that are missed least.
"""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

LONGEST_TOKEN = 16
LONGEST_WORD = 24
CANDIDATES_PER_TOKEN = 20
LEAST_COUNT = 0.25
UNKNOWN_PENALTY = 10


def best_cut(word: str, scores: Mapping[str, float], unknown_score: float) -> list[str]:
    """Viterbi's algorithm: the best cut of each prefix is the best cut of a shorter one, and one more token."""
    best: list[tuple[float, list[str]]] = [(0, [])]
    for end in range(1, len(word) + 1):
        lasts = [word[start:end] for start in range(end) if word[start:end] in scores or start == end - 1]
        options = [
            (best[end - len(last)][0] + scores.get(last, unknown_score), [*best[end - len(last)][1], last])
            for last in lasts
        ]
        best.append(max(options, key=lambda option: option[0]))
    return best[-1][1]


def words_of(piece: str) -> list[str]:
    """No token mixes letters with digits or punctuation."""

    def is_letter(character: str) -> bool:
        return unicodedata.category(character)[0] in "LM"

    words = [piece[0]]
    for character in piece[1:]:
        before = words[-1][-1]
        if len(words[-1]) == LONGEST_WORD or (before != "▁" and is_letter(before) != is_letter(character)):
            words.append("")
        words[-1] += character
    return words


def candidates(words: Counter[str], most: int) -> dict[str, float]:
    """Every character, and the repeated substrings that cover the most text, each with how much it covers."""
    counts: Counter[str] = Counter()
    followers = defaultdict(set)
    for word, count in words.items():
        for start in range(len(word)):
            longest = word[start : start + LONGEST_TOKEN]
            for length in range(1, len(longest) + 1):
                counts[longest[:length]] += count
                followers[longest[:length]].add(longest[length : length + 1])
    # One that always goes on with the same character is only ever a part of a better one.
    repeats = [
        text
        for text in counts
        if len(text) > 1 and counts[text] > 1 and (len(followers[text]) > 1 or "" in followers[text])
    ]
    repeats.sort(key=lambda text: (-counts[text] * len(text), text))
    return {
        text: counts[text] * len(text)
        for text in sorted(text for text in counts if len(text) == 1) + repeats[:most]
    }


def digamma(x: float) -> float:
    """The slope of the log of the gamma function."""
    step = x * 1e-5
    return (math.lgamma(x + step) - math.lgamma(x - step)) / (2 * step)


def log_probabilities(counts: Mapping[str, float]) -> dict[str, float]:
    """digamma(x) is about log(x - 0.5), so rare tokens get less than their share and fade."""
    total = digamma(max(sum(counts.values()), 1))
    return {token: digamma(max(count, LEAST_COUNT)) - total for token, count in counts.items()}


def expected_counts(words: Counter[str], scores: Mapping[str, float]) -> dict[str, float]:
    """How often each token is used, averaged over all ways to cut each word."""
    counts = dict.fromkeys(scores, 0.0)
    for word, count in words.items():
        spans = [
            (start, end)
            for start in range(len(word))
            for end in range(start + 1, len(word) + 1)
            if word[start:end] in scores
        ]
        # The total probability of all cuts of the text before, and after, each position.
        before, after = [1.0] + [0.0] * len(word), [0.0] * len(word) + [1.0]
        for start, end in spans:
            before[end] += before[start] * math.exp(scores[word[start:end]])
        for start, end in reversed(spans):
            after[start] += math.exp(scores[word[start:end]]) * after[end]
        for start, end in spans:
            counts[word[start:end]] += (
                count * before[start] * math.exp(scores[word[start:end]]) * after[end] / after[0]
            )
    return counts


def prune(counts: dict[str, float], wanted: int) -> dict[str, float]:
    scores, total = log_probabilities(counts), sum(counts.values())

    def loss(token: str) -> float:
        """Without the token, its uses go to the best other way to spell it."""
        count = max(counts[token], 2**-20)
        others = best_cut(token, scores | {token: -math.inf}, -math.inf)
        new_total = total + count * (len(others) - 1)
        return count * (
            math.log(count / total) - sum(math.log((counts[other] + count) / new_total) for other in others)
        )

    longer = sorted((token for token in counts if len(token) > 1), key=loss, reverse=True)
    kept = set(longer[: max(wanted, sum(counts[token] >= 0.5 for token in longer) * 3 // 4)])
    return {token: count for token, count in counts.items() if len(token) == 1 or token in kept}


def learn_scores(pieces: Counter[str], size: int) -> dict[str, float]:
    """`size` tokens with their log-probabilities, the likeliest first."""
    words: Counter[str] = Counter()
    for piece, count in pieces.items():
        for word in words_of(piece):
            words[word] += count
    wanted = size - len(set("".join(words)))
    counts = candidates(words, wanted * CANDIDATES_PER_TOKEN)
    while True:
        for _ in range(2):
            counts = expected_counts(words, log_probabilities(counts))
        if len(counts) <= size:
            return dict(sorted(log_probabilities(counts).items(), key=lambda entry: (-entry[1], entry[0])))
        counts = prune(counts, wanted)
