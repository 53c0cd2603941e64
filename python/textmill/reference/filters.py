"""What `clean`'s filters measure: Gopher's rules (Rae et al., 2021), and overlap with a benchmark."""

import re
from collections import Counter
from collections.abc import Collection, Sequence


def gopher_measures(text: str, tokens: Sequence[str], stop_words: Collection[str]) -> dict[str, float]:
    """`tokens` are the text's words and punctuation marks."""
    words = [token for token in tokens if any(map(str.isalnum, token))]
    lines = [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []
    paragraphs = [paragraph for paragraph in re.split("\n\n+", text.strip("\n")) if paragraph]
    measures = {
        "words": len(words),
        "mean_word_length": share(sum(map(len, words)), len(words)),
        "hashes": share(text.count("#"), len(tokens)),
        "ellipses": share(text.count("...") + text.count("…"), len(tokens)),
        "alphabetic_words": share(sum(any(map(str.isalpha, token)) for token in tokens), len(tokens)),
        "stop_words": len(set(tokens).intersection(stop_words)),
        "bullet_lines": share(sum(line.startswith(("•", "-")) for line in lines), len(lines)),
        "ellipsis_lines": share(sum(line.endswith(("...", "…")) for line in lines), len(lines)),
    }
    for name, parts in [("paragraph", paragraphs), ("line", [line for line in text.split("\n") if line])]:
        repeats = [part for at, part in enumerate(parts) if part in parts[:at]]
        measures[f"duplicate_{name}s"] = share(len(repeats), len(parts))
        measures[f"duplicate_{name}_characters"] = share(sum(map(len, repeats)), len(text))
    for n in range(2, 5):
        measures[f"top_{n}_gram"] = share(characters_in_commonest(tokens, n), len(text))
    for n in range(5, 11):
        measures[f"duplicate_{n}_grams"] = share(characters_in_repeats(tokens, n), len(text))
    return measures


def share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def runs(tokens: Sequence[str], n: int) -> list[tuple[str, ...]]:
    return [tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1)]


def characters_in_commonest(tokens: Sequence[str], n: int) -> int:
    """In all the occurrences of the commonest n-gram, if it has several."""
    for ngram, count in Counter(runs(tokens, n)).most_common(1):
        if count > 1:
            return count * len(" ".join(ngram))
    return 0


def characters_in_repeats(tokens: Sequence[str], n: int) -> int:
    """In the n-grams that repeat an earlier one. Reading skips past each, so that no token counts twice."""
    ngrams = runs(tokens, n)
    seen: set[tuple[str, ...]] = set()
    characters = start = 0
    while start < len(ngrams):
        if ngrams[start] in seen:
            characters += sum(map(len, ngrams[start]))
            start += n
        else:
            seen.add(ngrams[start])
            start += 1
    return characters


def first_overlap(words: Sequence[str], benchmark: Sequence[Sequence[str]], length: int) -> int:
    """The first benchmark text that shares a run of words with a document, or -1. A shorter text is one run."""
    for number, text in enumerate(benchmark):
        n = min(length, len(text))
        if n and not set(runs(text, n)).isdisjoint(runs(words, n)):
            return number
    return -1
