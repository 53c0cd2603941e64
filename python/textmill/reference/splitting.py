"""Pre-tokenization: splits text into the pieces that a tokenizer works on. No token spans two pieces."""

import re
import sys
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import groupby

from textmill.reference.analyzer import without_surrogates

# These pre-tokenizers give pieces of characters. The others give pieces of bytes.
OVER_CHARACTERS = ("whitespace", "metaspace")

# Python's re has no \p{..}, so names in braces stand for the members of a Unicode category:
# L for letters (Lu upper case, Ll lower case, Lt title case, Lm and Lo caseless), M for marks, N for numbers,
# and Pc for connectors such as _. At each position, the first alternative that matches is taken.
CONTRACTION = "'s|'t|'re|'ve|'m|'ll|'d"
PREFIX = r"[^\r\n{L}{N}]?"
NOT_LOWER = "[{Lu}{Lt}{Lm}{Lo}{M}]"
NOT_UPPER = "[{Ll}{Lm}{Lo}{M}]"
UP_TO_THREE_DIGITS = "[{N}]{{1,3}}"
SYMBOLS = " ?[^{space}{L}{N}]+"
LINE_BREAKS = r"[{space}]*[\r\n]+"
# It leaves the last space before a word, which becomes part of that word's piece.
SPACES_BUT_THE_LAST = "[{space}]+(?![^{space}])"
SPACES = "[{space}]+"
WORD_CHARACTERS = "{L}{M}{Nd}{Nl}{Pc}\u200c\u200d"
PATTERNS = {
    "gpt2": [CONTRACTION, " ?[{L}]+", " ?[{N}]+", SYMBOLS, SPACES_BUT_THE_LAST, SPACES],
    "cl100k": [
        f"(?i:{CONTRACTION})",
        PREFIX + "[{L}]+",
        UP_TO_THREE_DIGITS,
        SYMBOLS + r"[\r\n]*",
        LINE_BREAKS,
        SPACES_BUT_THE_LAST,
        SPACES,
    ],
    "whitespace": ["[" + WORD_CHARACTERS + "]+", "[^" + WORD_CHARACTERS + "{space}]+"],
    "metaspace": ["▁[^▁]*"],
    "o200k": [
        # A word ends where lower case turns to upper case, so "camelCase" is two pieces.
        f"{PREFIX}{NOT_LOWER}*{NOT_UPPER}+(?i:{CONTRACTION})?",
        f"{PREFIX}{NOT_LOWER}+{NOT_UPPER}*(?i:{CONTRACTION})?",
        UP_TO_THREE_DIGITS,
        SYMBOLS + r"[\r\n/]*",
        LINE_BREAKS,
        SPACES_BUT_THE_LAST,
        SPACES,
    ],
}

# A token is spelled with one visible character for each byte, so a space shows as Ġ.
VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]
CHARACTER_OF = {byte: chr(byte) for byte in VISIBLE} | {byte: chr(256 + n) for n, byte in enumerate(HIDDEN)}
BYTE_OF = {character: byte for byte, character in CHARACTER_OF.items()}


@cache
def pattern(split: str) -> re.Pattern[str]:
    """Compiles a pre-tokenizer's alternatives, with each category written out as ranges of characters."""
    members: dict[str, str] = defaultdict(str)
    for category, run in groupby(map(chr, range(sys.maxunicode + 1)), unicodedata.category):
        characters = list(run)
        for name in (category, category[0]):
            members[name] += f"{re.escape(characters[0])}-{re.escape(characters[-1])}"
    return re.compile("|".join(PATTERNS[split]).format(space=members["Z"] + r"\t-\r\x85", **members))


def pieces(text: str, split: str) -> list[str]:
    text = without_surrogates(text)
    if split == "metaspace" and text:
        # Spaces stay, as part of the word after them, and the first word gets one too.
        text = "▁" + text.replace(" ", "▁").removeprefix("▁")
    found: list[str] = pattern(split).findall(text)
    if split in OVER_CHARACTERS:
        return found
    return ["".join(CHARACTER_OF[byte] for byte in piece.encode()) for piece in found]
