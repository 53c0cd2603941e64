"""Folding: one spelling for the ways to write a word that a reader takes as one."""

import re
import unicodedata

from textmill.reference.characters import EXTENDERS, Kind, kind
from textmill.reference.scanner import kind_at, run_end

LINKS = "-'’‘\u2010"
RAISED_SIGNS = "™℠🅪🅫🅬"
# Hebrew's points, Arabic's vowels, and the joiners and selectors that only choose a letter's shape.
OPTIONAL_MARK = re.compile(
    "[\u0591-\u05c7\u0610-\u061a\u064b-\u0670\u06d6-\u06ed"
    "\u034f\u17b4\u17b5\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0020-\U000e01ef]"
)
TATWEEL = "\u0640"
USUAL_FORMS = str.maketrans("أإآٱىیکة’" + "٠١٢٣٤٥٦٧٨٩" + "۰۱۲۳۴۵۶۷۸۹", "ااااييكه'" + "0123456789" * 2)
HANGUL = re.compile("[가-힣]+")
PARTICLES = "은 는 이 가 을 를 의 에 에서 에게 로 으로 와 과 도 만 부터 까지"


def normalized(text: str) -> str:
    """NFKC, except that "Zorbex™" does not become "ZorbexTM", and that more characters are apostrophes."""
    stretches = re.split(f"([{RAISED_SIGNS}'])", re.sub("[ʼʻ´]", "'", text))
    return "".join(
        each if each in RAISED_SIGNS else unicodedata.normalize("NFKC", each) for each in stretches
    )


def folded(token: str) -> str:
    """The fast Analyzer also simplifies Chinese characters, which takes a table."""

    def is_dropped(character: str) -> bool:
        is_optional = kind(character) in EXTENDERS and OPTIONAL_MARK.match(character) is not None
        return is_optional or character == TATWEEL or character in LINKS

    if Kind.WORD in map(kind, token):
        token = "".join(character for character in token if not is_dropped(character))
    # Folding "İ" leaves its dot as a mark.
    return token.translate(USUAL_FORMS).casefold().replace("i\u0307", "i")


def linked_end(text: str, end: int) -> int:
    """For a word that ends at `end`: where it ends with what is linked to it, as in "e-mail", "don't" and "C++"."""
    while end < len(text):
        last, following = text[end - 1], text[end + 1 : end + 2]
        is_before_word = kind_at(text, end + 1) is Kind.WORD
        if text[end] in LINKS and is_before_word and not (_is_number(last) and _is_number(following)):
            end = run_end(text, end + 1, (Kind.WORD, *EXTENDERS))
        elif not _is_number(last) and text.startswith("++", end):
            return end + 2
        elif not _is_number(last) and text[end] in "#+" and not is_before_word:
            return end + 1
        else:
            break
    return end


def _is_number(character: str) -> bool:
    return unicodedata.category(character).startswith("N")


def with_hangul_apart(word: str) -> str:
    """With a space wherever Korean meets another script, as in "iPhone을"."""
    spaced, was_hangul = "", False
    for character in word:
        is_hangul = was_hangul if kind(character) in EXTENDERS else bool(HANGUL.match(character))
        spaced += character if is_hangul == was_hangul else f" {character}"
        was_hangul = is_hangul
    return spaced


def syllables(word: str) -> list[str]:
    """The parts of a Korean word: one syllable before a particle, and each pair of syllables."""
    if not HANGUL.fullmatch(word):
        return []
    noun = [word[0]] if word[1:] in PARTICLES.split() else []
    pairs = [word[start : start + 2] for start in range(len(word) - 1)]
    return noun + [pair for pair in pairs if pair != word]
