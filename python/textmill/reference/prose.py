"""Where sentences end: after a terminator and its closing marks, unless what is around it says otherwise.

This twin knows Latin and Chinese punctuation, and a few of the fast splitter's abbreviations.
"""

import re

# What an abbreviation says about the full stop after it.
MAY_END, SELDOM_ENDS, NEVER_ENDS = "may end", "seldom ends", "never ends"
ABBREVIATIONS = {
    "etc": MAY_END,
    "r": MAY_END,
    "St": SELDOM_ENDS,
    "Mr": NEVER_ENDS,
    "np": NEVER_ENDS,
    "e.g": NEVER_ENDS,
}
# Words that are seldom names, so that their capital shows the start of a sentence.
STARTERS = {"A", "The", "He", "It", "To", "Nie"}

CANDIDATE = re.compile(r"(?P<terminators>[.!?…。！？]+)(?P<closers>[)”]*)(?P<space>\s*)")


def sentences(text: str) -> list[str]:
    found = []
    for paragraph in re.split(r"\n\s*\n", re.sub(r"\r\n?", "\n", text)):
        paragraph = paragraph.strip()
        start = 0
        for candidate in CANDIDATE.finditer(paragraph):
            before, after = paragraph[start : candidate.start()], paragraph[candidate.end() :]
            if (
                before
                and after
                and is_end(before, candidate["terminators"], candidate["closers"], candidate["space"], after)
            ):
                found.append(paragraph[start : candidate.end("closers")])
                start = candidate.end()
        found.append(paragraph[start:])
    return [unwrapped(sentence) for sentence in found if sentence]


def unwrapped(sentence: str) -> str:
    """A line end is a space, but nothing between Chinese characters."""
    chinese = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]"
    return re.sub(r"\s*\n\s*", " ", re.sub(rf"(?<={chinese})\s*\n\s*(?={chinese})", "", sentence))


def is_end(before: str, terminators: str, closers: str, space: str, after: str) -> bool:
    if after[0] in ",;:，.!?…。！？":
        return False
    is_exclamation = terminators[-1] in "!?！？"
    is_chinese = bool(re.search("[。！？]", terminators))
    if is_chinese or not space:
        # A quoted exclamation is mostly followed by who said it.
        if is_exclamation and closers and not space and after[0].isalpha():
            return False
        return is_chinese or (is_exclamation and "\u4e00" <= after[0] <= "\u9fff")

    next_word = re.sub(r"^\W+", "", after[:12])
    kind = abbreviation_ending(before) if terminators == "." else None
    if next_word[:1].islower():
        # In text that is typed without capitals, a small letter says nothing.
        has_no_capitals = all(letter.islower() for letter in before.split()[0][:12])
        is_plain = not closers and after[0].islower() and (terminators == "." or is_exclamation)
        return has_no_capitals and is_plain and kind is None
    if kind == MAY_END:
        return not next_word[:1].isdigit() and after[0] != "("
    if kind == SELDOM_ENDS:
        word = re.match(r"[^\W\d_]*\.?", next_word)
        return bool(closers or (word and word[0] in STARTERS))
    return kind is None or bool(closers)


def abbreviation_ending(before: str) -> str | None:
    word = re.split(r"[^\w.]", before[-12:])[-1]
    is_all_so_far = word == before
    if word and re.fullmatch(r"[\d.]+", word):
        # The number of an item in a list.
        return NEVER_ENDS if is_all_so_far and not re.search(r"\d{4}", word) else None
    are_initials = all(len(part) == 1 and part.isalpha() for part in word.split("."))
    if word in ABBREVIATIONS or not are_initials:
        return ABBREVIATIONS.get(word)
    if word[0].isupper():
        return NEVER_ENDS if is_all_so_far else SELDOM_ENDS
    return MAY_END if word[0].islower() else None
