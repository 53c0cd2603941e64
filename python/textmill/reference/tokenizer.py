"""Byte-pair encoding (Sennrich et al., 2016) over bytes, as in GPT-2."""

import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from itertools import groupby, pairwise
from typing import Self

from textmill.reference.analyzer import Cut, without_surrogates

Pair = tuple[str, str]

# Python's re has no \p{..}, so names in braces stand for the members of a Unicode category.
CONTRACTION = "'s|'t|'re|'ve|'m|'ll|'d"
PREFIX = r"[^\r\n{L}{N}]?"
NOT_LOWER = "[{Lu}{Lt}{Lm}{Lo}{M}]"
NOT_UPPER = "[{Ll}{Lm}{Lo}{M}]"
PATTERNS = {
    "gpt2": [
        CONTRACTION,
        " ?[{L}]+",
        " ?[{N}]+",
        " ?[^{space}{L}{N}]+",
        "[{space}]+(?![^{space}])",
        "[{space}]+",
    ],
    "o200k": [
        f"{PREFIX}{NOT_LOWER}*{NOT_UPPER}+(?i:{CONTRACTION})?",
        f"{PREFIX}{NOT_LOWER}+{NOT_UPPER}*(?i:{CONTRACTION})?",
        "[{N}]{{1,3}}",
        r" ?[^{space}{L}{N}]+[\r\n/]*",
        r"[{space}]*[\r\n]+",
        "[{space}]+(?![^{space}])",
        "[{space}]+",
    ],
}

# A token is spelled with one visible character for each byte, so a space shows as Ġ.
VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]
CHARACTER_OF = {byte: chr(byte) for byte in VISIBLE} | {byte: chr(256 + n) for n, byte in enumerate(HIDDEN)}
BYTE_OF = {character: byte for byte, character in CHARACTER_OF.items()}


@cache
def pattern(split: str) -> re.Pattern[str]:
    members: dict[str, str] = defaultdict(str)
    for category, run in groupby(map(chr, range(sys.maxunicode + 1)), unicodedata.category):
        characters = list(run)
        for name in (category, category[0]):
            members[name] += f"{re.escape(characters[0])}-{re.escape(characters[-1])}"
    return re.compile("|".join(PATTERNS[split]).format(space=members["Z"] + r"\t-\r\x85", **members))


def pieces(text: str, split: str) -> list[tuple[str, ...]]:
    """No token crosses from one piece to the next. Each starts out as its bytes."""
    found = pattern(split).findall(without_surrogates(text))
    return [tuple(CHARACTER_OF[byte] for byte in piece.encode()) for piece in found]


def merge(tokens: tuple[str, ...], pair: Pair) -> tuple[str, ...]:
    """Joins each occurrence of the pair, from left to right."""
    merged: list[str] = []
    for token in tokens:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return tuple(merged)


class Tokenizer:
    def __init__(
        self, vocab: dict[str, int], merges: list[Pair], split: str, special_tokens: Iterable[str] = ()
    ) -> None:
        self.merges = merges
        self.special_tokens = {token: vocab[token] for token in special_tokens}
        self.vocab_size = max(vocab.values()) + 1
        self._split = split
        self._ids = vocab
        self._tokens = {id: token for token, id in vocab.items()}
        self._ranks = {pair: rank for rank, pair in enumerate(merges)}

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        vocab_size: int = 32_000,
        *,
        model: str = "bpe",
        split: str = "o200k",
        special_tokens: Iterable[str] = (),
    ) -> Self:
        """Joins the most frequent pair of neighbours into a new token, again and again."""
        specials = list(special_tokens)
        vocab = {token: id for id, token in enumerate([*specials, *sorted(BYTE_OF)])}
        words = Counter(piece for text in texts for piece in pieces(text, split))
        merges = []
        while len(vocab) < vocab_size:
            pairs: Counter[Pair] = Counter()
            for word, count in words.items():
                for pair in pairwise(word):
                    if "".join(pair) not in specials:
                        pairs[pair] += count
            if not pairs:
                break
            # Ties go to the smaller ids.
            best = min(pairs, key=lambda pair: (-pairs[pair], vocab[pair[0]], vocab[pair[1]]))
            merges.append(best)
            vocab["".join(best)] = len(vocab)
            words = Counter({merge(word, best): count for word, count in words.items()})
        return cls(vocab, merges, split, specials)

    def tokenize(self, text: str, *, allowed_special: Collection[str] = ()) -> list[str]:
        allowed = sorted(
            self.special_tokens if allowed_special == "all" else allowed_special, key=len, reverse=True
        )
        tokens = []
        for section in re.split(f"({'|'.join(map(re.escape, allowed))})", text) if allowed else [text]:
            if section in allowed:
                tokens.append(section)
            else:
                tokens += [
                    token for piece in pieces(section, self._split) for token in self._apply_merges(piece)
                ]
        return tokens

    def _apply_merges(self, tokens: tuple[str, ...]) -> tuple[str, ...]:
        """Replays the merges that apply, in the order that they were learned."""
        while known := [pair for pair in pairwise(tokens) if pair in self._ranks]:
            tokens = merge(tokens, min(known, key=self._ranks.__getitem__))
        return tokens

    def encode(
        self, text: str, *, add_special_tokens: bool = True, allowed_special: Collection[str] = ()
    ) -> list[int]:
        return [self._ids[token] for token in self.tokenize(text, allowed_special=allowed_special)]

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        text = b""
        for token in (self._tokens[id] for id in ids):
            if token not in self.special_tokens:
                text += bytes(BYTE_OF[character] for character in token)
            elif not skip_special_tokens:
                text += token.encode()
        return text.decode(errors="replace")

    def get_vocab(self) -> dict[str, int]:
        return dict(self._ids)


def as_analyzer(analyzer: "Tokenizer | Cut") -> Cut:
    """A tokenizer's words are its tokens."""
    return analyzer.tokenize if isinstance(analyzer, Tokenizer) else analyzer
