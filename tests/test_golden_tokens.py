"""Saved models rely on version 1 of the Analyzer. If an upgrade of a dependency or of Rust changes a digest
here, the old tokenization must stay available as version 1."""

import hashlib
import random

import pytest
import textmill as tm
from textmill.analyzer.languages import STEMMED


def digest(words):
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]


def made_up_words(alphabet, count, length):
    # Only `random()` is promised to stay the same in every Python.
    lottery = random.Random(0)
    return [
        "".join(alphabet[int(lottery.random() * len(alphabet))] for _ in range(length)) for _ in range(count)
    ]


def span(first, last):
    return "".join(map(chr, range(first, last + 1)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"punctuation": True}, "22e709228ac7f135"),
        ({"normalize": "nfkc", "strip_accents": True, "min_length": 2}, "3619ff22b393216f"),
    ],
)
def test_every_character(options, expected):
    text = " ".join(f"{character} a{character}b" for character in span(0, 0xD7FF) + span(0xE000, 0x1FFFF))
    assert digest(tm.Analyzer(**options)(text)) == expected


@pytest.mark.parametrize(
    ("alphabet", "expected"),
    [
        (span(0x4E00, 0x9FA5), "f8c97e097d46ea0c"),
        (span(0x3041, 0x3096) + span(0x4E00, 0x4FFF), "2455c718bd6ddcec"),
        (span(0xE01, 0xE39) + span(0xE81, 0xEB9), "a310d053fb1a90f9"),
        (span(0x1000, 0x103E) + span(0x1780, 0x17C6), "87ca1377f974ef91"),
    ],
    ids=["Chinese", "Japanese", "Thai and Lao", "Burmese and Khmer"],
)
def test_dictionaries(alphabet, expected):
    assert digest(tm.Analyzer(compounds=True)(" ".join(made_up_words(alphabet, 5000, 12)))) == expected


def test_stemmers():
    alphabets = [
        "aeiouyslnrtdgmkcząęó",
        span(0x430, 0x44F),
        span(0x3B1, 0x3C9),
        span(0x627, 0x64A),
        span(0xB95, 0xBCD),
    ]
    text = " ".join(word for alphabet in alphabets for word in made_up_words(alphabet, 5000, 7))
    assert (
        digest(word for language in STEMMED for word in tm.Analyzer(stemmer=language)(text))
        == "4c43721ba17cf811"
    )
