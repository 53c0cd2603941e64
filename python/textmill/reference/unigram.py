"""The unigram model (Kudo, 2018).

Each token has a probability, and a segmentation of a word has the product of its tokens' probabilities. Training
starts from far too many tokens. It estimates their probabilities by expectation-maximization (EM), drops the tokens
whose removal costs the least likelihood, and repeats.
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


def best_segmentation(word: str, scores: Mapping[str, float], unknown_score: float) -> list[str]:
    """Viterbi's algorithm: a prefix's best segmentation is that of a shorter prefix, and one more token."""
    # best[n] is the score and the tokens of the best segmentation of word[:n].
    best: list[tuple[float, list[str]]] = [(0, [])]
    for end in range(1, len(word) + 1):
        options = []
        for start in range(end):
            token = word[start:end]
            if token in scores or len(token) == 1:
                prefix_score, prefix_tokens = best[start]
                options.append((prefix_score + scores.get(token, unknown_score), [*prefix_tokens, token]))
        best.append(max(options, key=lambda option: option[0]))
    return best[-1][1]


def words_of(piece: str) -> list[str]:
    """Splits a piece further, so that no token mixes letters with digits or punctuation."""

    def is_letter(character: str) -> bool:
        return unicodedata.category(character)[0] in "LM"

    words = [piece[0]]
    for character in piece[1:]:
        before = words[-1][-1]
        if len(words[-1]) == LONGEST_WORD or (before != "▁" and is_letter(before) != is_letter(character)):
            words.append("")
        words[-1] += character
    return words


def candidates(words: Counter[str], limit: int) -> dict[str, float]:
    """Every character, and the repeated substrings that cover the most text, each with how much it covers."""
    counts: Counter[str] = Counter()
    followers = defaultdict(set)
    for word, count in words.items():
        for start in range(len(word)):
            longest = word[start : start + LONGEST_TOKEN]
            for length in range(1, len(longest) + 1):
                counts[longest[:length]] += count
                followers[longest[:length]].add(longest[length : length + 1])
    # A substring that is always followed by the same character is skipped: the longer one covers more.
    repeats = [
        text
        for text in counts
        if len(text) > 1 and counts[text] > 1 and (len(followers[text]) > 1 or "" in followers[text])
    ]
    repeats.sort(key=lambda text: (-counts[text] * len(text), text))
    characters = sorted(text for text in counts if len(text) == 1)
    return {text: counts[text] * len(text) for text in characters + repeats[:limit]}


def digamma(x: float) -> float:
    """The derivative of the log of the gamma function."""
    step = x * 1e-5
    return (math.lgamma(x + step) - math.lgamma(x - step)) / (2 * step)


def log_probabilities(counts: Mapping[str, float]) -> dict[str, float]:
    """The M step, with digamma in place of log. That is about log(x - 0.5), so rare tokens fade out."""
    total = digamma(max(sum(counts.values()), 1))
    return {token: digamma(max(count, LEAST_COUNT)) - total for token, count in counts.items()}


def expected_counts(words: Counter[str], scores: Mapping[str, float]) -> dict[str, float]:
    """The E step: how often each token is used, averaged over all segmentations of each word."""
    counts = dict.fromkeys(scores, 0.0)
    for word, count in words.items():
        spans = [
            (start, end)
            for start in range(len(word))
            for end in range(start + 1, len(word) + 1)
            if word[start:end] in scores
        ]
        # forward[n] is the total probability of all segmentations of word[:n], and backward[n] that of word[n:].
        forward = [1.0] + [0.0] * len(word)
        backward = [0.0] * len(word) + [1.0]
        for start, end in spans:
            forward[end] += forward[start] * math.exp(scores[word[start:end]])
        for start, end in reversed(spans):
            backward[start] += math.exp(scores[word[start:end]]) * backward[end]
        for start, end in spans:
            counts[word[start:end]] += (
                count * forward[start] * math.exp(scores[word[start:end]]) * backward[end] / backward[0]
            )
    return counts


def prune(counts: dict[str, float], wanted: int) -> dict[str, float]:
    """Drops the tokens that matter least. It keeps every single character, and at least `wanted` others."""
    scores = log_probabilities(counts)
    total = sum(counts.values())

    def loss(token: str) -> float:
        """The log-likelihood that is lost if the token's uses go to its best segmentation into other tokens."""
        count = max(counts[token], 2**-20)
        others = best_segmentation(token, scores | {token: -math.inf}, -math.inf)
        new_total = total + count * (len(others) - 1)
        with_token = math.log(count / total)
        without_token = sum(math.log((counts[other] + count) / new_total) for other in others)
        return count * (with_token - without_token)

    longer = sorted((token for token in counts if len(token) > 1), key=loss, reverse=True)
    # One round keeps three quarters of the tokens that are still in use.
    in_use = sum(counts[token] >= 0.5 for token in longer)
    kept = set(longer[: max(wanted, in_use * 3 // 4)])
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
