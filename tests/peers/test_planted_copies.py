import random
from collections import Counter, defaultdict

import pytest
import textmill as tm
from textmill.reference.duplicates import jaccard, shingles


@pytest.mark.parametrize("name", ["en", "zh"])
def test_near_copies_go_and_distinct_documents_stay(name, lines_of):
    lottery, words, lines = random.Random(0), tm.Analyzer(), lines_of(name, 2)
    sources = lottery.sample([line for line in lines if len(line) > 200], len(lines) // 15)

    def edited(text):
        for _ in range(lottery.choice([1, 1, 2, 3, 8, 20])):
            at = lottery.randrange(len(text))
            text = text[:at] + lottery.choice(lines)[:4].strip() + text[at + 4 :]
        return text

    texts = lines + list(map(edited, sources))
    originals = tm.find_duplicates(texts, 0.8)

    def similarity(first, second):
        return 1.0 if first == second else jaccard(shingles(words(first)), shingles(words(second)))

    gone = defaultdict(Counter)
    for source, copy, original in zip(sources, texts[len(lines) :], originals[len(lines) :], strict=True):
        gone[int(similarity(source, copy) * 10) / 10][bool(original >= 0)] += 1
    close = gone[0.9] + gone[1.0]
    lowest = min(similarity(texts[row], texts[of]) for row, of in enumerate(originals.tolist()) if of >= 0)
    print(f"{name}: {close[True]} of {close.total()} copies at 0.9 or more went; at 0.8, {dict(gone[0.8])}")
    print(f"{(originals >= 0).sum()} of {len(texts)} went, the least similar at {lowest:.3f}")
    assert close.total() >= 10
    assert close[True] >= 0.98 * close.total()
    assert lowest >= 0.8
