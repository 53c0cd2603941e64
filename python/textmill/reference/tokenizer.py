"""A tokenizer: a way to split, a vocabulary, and one of three models.

It leaves out normalizers, templates, pairs, truncation and rare characters' fallbacks.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

from textmill.reference import merging, unigram
from textmill.reference.analyzer import Cut
from textmill.reference.merging import CONTINUING, Pair
from textmill.reference.splitting import BYTE_OF, OVER_CHARACTERS, pieces


@dataclass
class Tokenizer:
    vocab: dict[str, int]
    split: str
    model: str = "bpe"
    merges: list[Pair] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    specials: list[str] = field(default_factory=list)
    unk_token: str = ""

    def __post_init__(self) -> None:
        self._ranks = {pair: rank for rank, pair in enumerate(self.merges)}
        # Text never turns into a special token.
        self._scores = {
            token: self.scores[id] if self.scores else 0
            for token, id in self.vocab.items()
            if token not in self.specials
        }

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        vocab_size: int = 32_000,
        *,
        model: str = "bpe",
        split: str | None = None,
        special_tokens: Iterable[str] = (),
        unk_token: str | None = None,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
        add_bos: bool = False,
        add_eos: bool = False,
        split_digits: bool = False,
        normalize: str | Iterable[str] = (),
        byte_fallback: bool = False,
        character_coverage: float | None = None,
        score: str = "frequency",
    ) -> Self:
        _leave_out(add_bos, add_eos, split_digits, normalize, byte_fallback, character_coverage)
        split = split or {"bpe": "o200k", "wordpiece": "whitespace", "unigram": "metaspace"}[model]
        unk_token = unk_token or {"bpe": "", "wordpiece": "[UNK]", "unigram": "<unk>"}[model]
        specials = list(
            dict.fromkeys(filter(None, [*special_tokens, unk_token, bos_token, eos_token, pad_token]))
        )
        counts = Counter(piece for text in texts for piece in pieces(text, split))
        if model == "unigram":
            scores = dict.fromkeys(specials, 0.0) | unigram.learn_scores(counts, vocab_size - len(specials))
            return cls(_numbered(scores), split, model, [], list(scores.values()), specials, unk_token)

        prefix = CONTINUING if model == "wordpiece" else ""
        words = Counter(
            {(piece[0], *(prefix + later for later in piece[1:])): count for piece, count in counts.items()}
        )
        alphabet = sorted(set("".join(counts)) if split in OVER_CHARACTERS else BYTE_OF)
        vocab = _numbered(
            [*specials, *alphabet, *sorted({later for word in words for later in word[1:] if prefix})]
        )
        merges = merging.learn_merges(words, vocab, vocab_size, prefix, score)
        return cls(vocab, split, model, [] if prefix else merges, [], specials, unk_token)

    def extend(self, texts: Iterable[str], new_tokens: int) -> Self:
        """Training goes on from the words as the old merges leave them."""
        words = Counter(
            merging.apply_merges(tuple(piece), self._ranks)
            for text in texts
            for piece in pieces(text, self.split)
        )
        vocab = dict(self.vocab)
        return replace(
            self,
            merges=self.merges + merging.learn_merges(words, vocab, len(vocab) + new_tokens),
            vocab=vocab,
        )

    def tokenize(
        self, text: str, *, add_special_tokens: bool = False, allowed_special: Collection[str] = ()
    ) -> list[str]:
        allowed = sorted(
            self.specials if allowed_special == "all" else allowed_special, key=len, reverse=True
        )
        tokens = []
        for section in re.split(f"({'|'.join(map(re.escape, allowed))})", text) if allowed else [text]:
            if section in allowed:
                tokens.append(section)
            else:
                tokens += [token for piece in pieces(section, self.split) for token in self._tokens_of(piece)]
        return tokens

    def _tokens_of(self, piece: str) -> list[str]:
        if self.model == "wordpiece":
            return merging.longest_first(piece, self._scores) or [self.unk_token]
        if self.model == "bpe":
            return [
                token if token in self._scores else self.unk_token
                for token in merging.apply_merges(tuple(piece), self._ranks)
            ]
        cut = unigram.best_cut(piece, self._scores, min(self.scores) - unigram.UNKNOWN_PENALTY)
        # A run of unknown characters is one token.
        runs = [(known, list(run)) for known, run in groupby(cut, self._scores.__contains__)]
        whole = [run if known else ["".join(run)] for known, run in runs]
        return [token if token in self._scores else self.unk_token for run in whole for token in run]

    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        allowed_special: Collection[str] = (),
        max_length: int | None = None,
        truncation: bool = False,
    ) -> list[int]:
        _leave_out(pair, max_length, truncation)
        return [self.vocab[token] for token in self.tokenize(text, allowed_special=allowed_special)]

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        """For tokens over bytes."""
        _leave_out(self.split in OVER_CHARACTERS)
        token_of = {id: token for token, id in self.vocab.items()}
        text = b""
        for token in (token_of[id] for id in ids):
            if token not in self.specials:
                text += bytes(BYTE_OF[character] for character in token)
            elif not skip_special_tokens:
                text += token.encode()
        return text.decode(errors="replace")

    def get_vocab(self) -> dict[str, int]:
        return dict(self.vocab)


def _numbered(tokens: Iterable[str]) -> dict[str, int]:
    return {token: id for id, token in enumerate(tokens)}


def _leave_out(*options: object) -> None:
    if any(options):
        raise NotImplementedError("the twin leaves that out")


def as_analyzer(analyzer: Tokenizer | Cut) -> Cut:
    """A tokenizer's words are its tokens."""
    return analyzer.tokenize if isinstance(analyzer, Tokenizer) else analyzer
