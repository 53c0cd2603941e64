"""Finds the tokens in a text, from left to right. The kind of a token's first character decides where it ends."""

from collections.abc import Callable, Collection

from textmill.reference.characters import EXTENDERS, Kind, kind


def find_tokens(text: str, punctuation: bool, extend: Callable[[str, int], int] | None = None) -> list[str]:
    """The words of the text, and its symbols too if `punctuation` is set.

    "It's 5%" gives It, s and 5; with punctuation it gives It, 's, 5 and %. `extend` may move a word's end.
    """
    tokens = []
    start = 0
    previous_word_end = None
    while start < len(text):
        first = kind_at(text, start)
        # A clitic is an apostrophe and a word that directly follow another word, like the 's of "it's".
        is_clitic = start == previous_word_end and starts_with_clitic(text, start)
        if first is Kind.WORD or (punctuation and is_clitic):
            end = run_end(text, start + 1, (Kind.WORD, *EXTENDERS))
            if extend is not None:
                end = extend(text, end)
            previous_word_end = end
        elif first is Kind.UNSPACED:
            # The whole run is one token here. The fast Analyzer goes on to segment it with a dictionary.
            end = run_end(text, start + 1, (Kind.UNSPACED, *EXTENDERS))
        elif punctuation and first is not Kind.SPACE:
            end = symbol_end(text, start)
        else:
            start += 1
            continue
        tokens.append(text[start:end])
        start = end
    return tokens


def kind_at(text: str, position: int) -> Kind:
    """Beyond either end of the text there is only space."""
    return kind(text[position]) if 0 <= position < len(text) else Kind.SPACE


def starts_with_clitic(text: str, start: int) -> bool:
    return kind_at(text, start) is Kind.APOSTROPHE and kind_at(text, start + 1) is Kind.WORD


def run_end(text: str, start: int, kinds: Collection[Kind]) -> int:
    """The first position from `start` on whose character is of none of these kinds."""
    end = start
    while kind_at(text, end) in kinds:
        end += 1
    return end


def symbol_end(text: str, start: int) -> int:
    """A symbol is what shows as one picture, which for an emoji can take many characters."""
    is_flag = kind_at(text, start) is Kind.FLAG_HALF and kind_at(text, start + 1) is Kind.FLAG_HALF
    end = start + 2 if is_flag else start + 1
    while True:
        # Marks, joiners and skin tones belong to the symbol before them.
        end = run_end(text, end, (*EXTENDERS, Kind.SKIN_TONE))
        # A joiner also attaches the next symbol: woman + joiner + rocket shows as an astronaut.
        follows_joiner = kind_at(text, end - 1) is Kind.JOINER
        is_symbol = kind_at(text, end) in (Kind.SYMBOL, Kind.APOSTROPHE, Kind.FLAG_HALF)
        if not (follows_joiner and is_symbol):
            return end
        end += 1


def is_boundary(text: str, position: int) -> bool:
    """Whether a token may start or end here: not before a mark, and not inside a word."""
    if kind_at(text, position) in EXTENDERS:
        return False
    previous = position - 1
    while kind_at(text, previous) in EXTENDERS:
        previous -= 1
    return not (kind_at(text, previous) is Kind.WORD and kind_at(text, position) is Kind.WORD)


def is_word(token: str) -> bool:
    """Whether a token is a word or a clitic, and not a symbol."""
    return kind_at(token, 0) in (Kind.WORD, Kind.UNSPACED) or starts_with_clitic(token, 0)
