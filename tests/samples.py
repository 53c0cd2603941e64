"""Text for tests."""

import random
from functools import cache

from hypothesis import strategies as st

ALA = "ala ma kota ala ma psa kot lubi mleko ala lubi kota"
REVIEWS = ["Ten film jest świetny", "Ten film jest beznadziejny", "Świetny film polecam"]

# Each kind of character that some rule treats apart, in each UTF-8 width that it has.
FRAGMENTS = [
    *[
        "a",
        "b",
        "the",
        "s",
        "ll",
        "T",
        "VE",
        "_",
        "1",
        "2024",
        "ż",
        "Ż",
        "Σ",
        "ς",
        "İ",
        "ẞ",
        "J",
        "ǅ",
        "ſ",
        "Å",
    ],
    *[
        "𐐀",
        "ʰ",
        "한",
        "ᄒ",
        "ᅡ",
        "ह",
        "ि",
        "्",
        "़",
        "\u0301",
        "\u030c",
        "\u0323",
        "\u0338",
        "\ufe0f",
        "٣",
        "²",
        "５",
    ],
    *[" ", " ", "  ", "\t", "\n", "\r\n", "\r", "\x00", "\x1c", "\x85", "\xa0", "\u2028", "\u3000", "\u200b"],
    *["'", "'", "’", ".", "/", "=", "≠", "«", "。", "\xad", "\u200c", "\u200d", "\u200e", "\ufeff", "\u0600"],
    *["🤗", "👩", "🏽", "🇵", "🇱", "\U000e0067", "\ud800", "\udc00"],
]

# Old enough for Python's tables and ours to agree on them.
SETTLED = st.characters(max_codepoint=0x7FF, exclude_categories=["Cn"], exclude_characters="\u0295")


def texts(fragments=FRAGMENTS, max_size=90, with_any=True):
    """Strings that often cross a 64-byte block. Few fragments at a time give runs and repeats."""
    some = st.lists(st.sampled_from(fragments), min_size=1, max_size=9)
    joined = some.flatmap(lambda few: st.lists(st.sampled_from(few), max_size=max_size)).map("".join)
    return joined | st.text(SETTLED) if with_any else joined


def mixed_texts(count, fragments=FRAGMENTS, seed=0):
    """Like `texts`, but many more for the time than Hypothesis can make."""
    lottery = random.Random(seed)
    for _ in range(count):
        few = lottery.choices(fragments, k=lottery.randint(2, 9))
        yield "".join(lottery.choices(few, k=lottery.randrange(90)))


WORDS = st.sampled_from(
    [
        "a",
        "ab",
        "Ab",
        "b",
        "kot",
        "żółć",
        "x_1",
        "sixteen_bytes_xx",
        "sixteen_bytes_xxx",
        "sixteen_bytes_xxy",
        ",",
        "\n",
    ]
)
DOCUMENTS = st.lists(st.lists(WORDS, max_size=12).map(" ".join), min_size=1, max_size=8)
TOKEN_LISTS = st.lists(
    st.lists(WORDS | st.sampled_from(["", "a b", "a\0", "<s>"]), max_size=8), min_size=1, max_size=6
)


@cache
def prose(lines=6000, seed=0):
    """Made-up sentences with a long tail of words. The default fills several batches."""
    lottery = random.Random(seed)
    syllables = ["ka", "to", "mi", "rze", "ść", "lo", "na", "Wy", "źd", "pro", "e", "ów", "ник", "th", "7"]
    words = ["".join(lottery.choices(syllables, k=lottery.randint(1, 7))) for _ in range(20_000)]
    return [
        " ".join(words[int(len(words) ** lottery.random()) - 1] for _ in range(lottery.randint(1, 40)))
        + lottery.choice(".?!")
        for _ in range(lines)
    ]
