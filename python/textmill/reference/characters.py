"""What the analyzer knows about single characters: their kinds, and which marks are accents."""

import re
import unicodedata
from enum import Enum, auto


class Kind(Enum):
    WORD = auto()  # A letter, a digit or an underscore.
    UNSPACED = auto()  # A letter of a script that has no spaces between its words, such as Chinese or Thai.
    MARK = auto()  # A combining accent, or another character that belongs to the one before it.
    JOINER = auto()  # The zero-width joiner, which makes one emoji out of several.
    APOSTROPHE = auto()
    FLAG_HALF = auto()  # A regional indicator. Two of them show as a country's flag.
    SKIN_TONE = auto()  # It colours the emoji before it.
    SYMBOL = auto()  # Any other symbol or punctuation.
    SPACE = auto()  # White space or a control character.


# These kinds extend whatever comes before them.
EXTENDERS = (Kind.MARK, Kind.JOINER)

ZERO_WIDTH_SPACE = "\u200b"
ZERO_WIDTH_JOINER = "\u200d"
# Layout hints that spell nothing: they do not end a word, and are taken out of it.
INVISIBLE = re.compile(
    "["
    "\u00ad"  # The soft hyphen.
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # Controls of the writing direction.
    "\u2060\ufeff"  # The word joiner and the byte order mark.
    "]"
)
# These are invisible too, but they change the spelling, so they stay in the token.
SPELLING_CONTROLS = re.compile(
    "["
    "\u180e"  # The Mongolian vowel separator.
    "\u200c"  # The zero-width non-joiner.
    "\U000e0020-\U000e007f"  # Tags, which spell the flags of regions.
    "]"
)
# Python does not tell a character's script, but its Unicode name starts with it.
UNSPACED_SCRIPTS = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH KATAKANA",
    "THAI",
    "KHMER",
    "LAO",
    "MYANMAR",
)


def kind(character: str) -> Kind:
    # Unicode's general category starts with L for a letter, N for a number, M for a mark and Z for a separator.
    category = unicodedata.category(character)
    is_caseless_letter = category in ("Lo", "Lm", "Nl")
    if is_caseless_letter and unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS):
        return Kind.UNSPACED
    if category[0] in "LN" or character == "_":
        return Kind.WORD
    if character == ZERO_WIDTH_JOINER:
        return Kind.JOINER
    if category[0] == "M" or INVISIBLE.match(character) or SPELLING_CONTROLS.match(character):
        return Kind.MARK
    is_control = category == "Cc"
    if category[0] == "Z" or is_control or character == ZERO_WIDTH_SPACE:
        return Kind.SPACE
    if character in "'’":
        return Kind.APOSTROPHE
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return Kind.FLAG_HALF
    if "\U0001f3fb" <= character <= "\U0001f3ff":
        return Kind.SKIN_TONE
    return Kind.SYMBOL


LATIN_OR_GREEK = re.compile("[\0-\u03ff\u1d00-\u1fff\u2c60-\u2c7f\ua720-\ua7ff]")
CYRILLIC = re.compile("[\u0400-\u052f]")
DIACRITIC = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]")
GRAVE = "\u0300"
ACUTE = "\u0301"
DIAERESIS = "\u0308"

# Unicode does not decompose these letters into a base and a mark, so their plain forms are listed.
PLAIN_FORMS = dict(
    zip("łŁøØđĐðÐħĦŧŦıȷŀĿƀɃƶƵǥǤɨƗʉɄɓƁɗƊɖƉƙƘƴƳ", "lLoOdDdDhHtTijlLbBzZgGiIuUbBdDdDkKyY", strict=True)
)
PLAIN_FORMS |= {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "TH"}


def is_accent(mark: str, base: str) -> bool:
    """Whether the mark can be taken off this base character. In most scripts, marks are vowels and must stay."""
    if not base.isalpha():
        return False
    if LATIN_OR_GREEK.match(base):
        return bool(DIACRITIC.match(mark))
    if CYRILLIC.match(base):
        # Stress marks go, and so do the dots of ё. Other marks make a different letter, as in й.
        return mark in (GRAVE, ACUTE) or (base in "еЕ" and mark == DIAERESIS)
    return False


def without_accents(word: str) -> str:
    """Decomposes each letter into its base and marks (NFD), drops the accents, and composes the rest (NFC)."""
    kept = ""
    base = ""
    for character in unicodedata.normalize("NFD", word):
        if kind(character) not in EXTENDERS:
            base = character
        elif is_accent(character, base):
            continue
        kept += PLAIN_FORMS.get(character, character)
    return unicodedata.normalize("NFC", kept)
