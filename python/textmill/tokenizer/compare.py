"""How well tokenizers fit a corpus."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from textmill import _core, _texts
from textmill.analyzer import Analyzer
from textmill.errors import InputError
from textmill.tokenizer import Tokenizer

BATCHES_AT_A_TIME = 32


class TokenizerStats(NamedTuple):
    """One tokenizer's figures on a corpus. The template's tokens are not counted."""

    tokens: int
    bytes_per_token: float
    tokens_per_word: float
    """Words are those of the default Analyzer."""
    unknown_rate: float
    """The share of tokens that are the unknown token."""


def compare_tokenizers(tokenizers: Mapping[str, Tokenizer], texts: _texts.Texts) -> dict[str, TokenizerStats]:
    """Each named tokenizer's figures on `texts`, which are read once. A plain file is read line by line."""
    if not isinstance(tokenizers, Mapping) or not all(
        isinstance(each, Tokenizer) for each in tokenizers.values()
    ):
        raise InputError("tokenizers must be a dict of names and Tokenizers")
    size = words = 0
    tokens, unknown = dict.fromkeys(tokenizers, 0), dict.fromkeys(tokenizers, 0)
    batches = iter(_core.Documents(_texts.source(texts)).next_batch, None)
    while heap := list(islice(batches, BATCHES_AT_A_TIME)):
        some = [text for batch, _ in heap for text in batch]
        size += sum(len(text.encode()) for text in some)
        words += int(_core.IdCorpus(_texts.source(some), Analyzer()._core, False, None).counts().sum())
        for name, tokenizer in tokenizers.items():
            ids = tokenizer.encode_batch(some, add_special_tokens=False).ids
            tokens[name] += len(ids)
            unknown[name] += (
                int(np.count_nonzero(ids == tokenizer._facts["unknown"]))
                if tokenizer._facts["unknown"] is not None
                else 0
            )
    if not words or not all(tokens.values()):
        raise InputError("the corpus is empty: it has no words to compare tokenizers on")
    return {
        name: TokenizerStats(count, size / count, count / words, unknown[name] / count)
        for name, count in tokens.items()
    }
