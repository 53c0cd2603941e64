"""A tokenizer: a pre-tokenizer, a vocabulary, and one of three models (BPE, WordPiece or unigram).

It leaves out normalizers, templates, pairs, truncation and rare characters' fallbacks.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

from textmill.reference import merging, unigram
from textmill.reference.analyzer import Tokenize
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
        score: str = "frequency",
    ) -> Self:
        split = split or {"bpe": "o200k", "wordpiece": "whitespace", "unigram": "metaspace"}[model]
        unk_token = unk_token or {"bpe": "", "wordpiece": "[UNK]", "unigram": "<unk>"}[model]
        named = [*special_tokens, unk_token, bos_token, eos_token, pad_token]
        # The keys of a dict drop repeats and keep the order.
        specials = list(dict.fromkeys(token for token in named if token))
        counts = Counter(piece for text in texts for piece in pieces(text, split))
        if model == "unigram":
            scores = dict.fromkeys(specials, 0.0) | unigram.learn_scores(counts, vocab_size - len(specials))
            return cls(_numbered(scores), split, model, [], list(scores.values()), specials, unk_token)

        prefix = CONTINUING if model == "wordpiece" else ""
        words = Counter(
            {(piece[0], *(prefix + later for later in piece[1:])): count for piece, count in counts.items()}
        )
        alphabet = sorted(set("".join(counts)) if split in OVER_CHARACTERS else BYTE_OF)
        if model == "wordpiece":
            alphabet += sorted({later for word in words for later in word[1:]})
        vocab = _numbered([*specials, *alphabet])
        merges = merging.learn_merges(words, vocab, vocab_size, prefix, score)
        if model == "wordpiece":
            # WordPiece encodes with its vocabulary alone.
            merges = []
        return cls(vocab, split, model, merges, [], specials, unk_token)

    def extend(self, texts: Iterable[str], new_tokens: int) -> Self:
        """Applies the old merges to the texts, and learns more merges from there."""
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

    def tokenize(self, text: str, *, allowed_special: Collection[str] = ()) -> list[str]:
        allowed = self.specials if allowed_special == "all" else list(allowed_special)
        sections = [text]
        if allowed:
            longest_first = sorted(allowed, key=len, reverse=True)
            any_special = "|".join(map(re.escape, longest_first))
            # The parentheses make `re.split` return the special tokens too.
            sections = re.split(f"({any_special})", text)
        tokens = []
        for section in sections:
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
        unknown_score = min(self.scores) - unigram.UNKNOWN_PENALTY
        segmentation = unigram.best_segmentation(piece, self._scores, unknown_score)
        tokens: list[str] = []
        for is_known, run in groupby(segmentation, lambda token: token in self._scores):
            if is_known:
                tokens += run
            else:
                # A run of unknown characters is one token.
                joined = "".join(run)
                tokens.append(joined if joined in self._scores else self.unk_token)
        return tokens

    def encode(self, text: str, *, allowed_special: Collection[str] = ()) -> list[int]:
        return [self.vocab[token] for token in self.tokenize(text, allowed_special=allowed_special)]

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = False) -> str:
        if self.split in OVER_CHARACTERS:
            raise NotImplementedError("the twin decodes only byte-level tokens")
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


def as_analyzer(analyzer: Tokenizer | Tokenize) -> Tokenize:
    """A tokenizer's words are its tokens."""
    return analyzer.tokenize if isinstance(analyzer, Tokenizer) else analyzer
