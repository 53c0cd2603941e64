"""How well tokenizers fit a corpus."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from textmill import _core
from textmill.analyzer import Analyzer
from textmill.corpus import Corpus, inputs
from textmill.errors import InputError
from textmill.tokenizer.tokenizer import Tokenizer

BATCHES_AT_A_TIME = 32


class TokenizerStats(NamedTuple):
    """One tokenizer's figures on a corpus. The template's tokens are not counted."""

    tokens: int
    bytes_per_token: float
    tokens_per_word: float
    """Words are those of the default Analyzer."""
    unknown_rate: float
    """The share of tokens that are the unknown token."""


def compare_tokenizers(tokenizers: Mapping[str, Tokenizer], texts: inputs.Texts) -> dict[str, TokenizerStats]:
    """Each named tokenizer's figures on `texts`. As for `count_tokens`, a plain file is one text, line ends and all."""
    if not isinstance(tokenizers, Mapping) or not all(
        isinstance(each, Tokenizer) for each in tokenizers.values()
    ):
        raise InputError("tokenizers must be a dict of names and Tokenizers")
    inputs.refuse_file_names(texts)
    words, totals = 0, {name: np.zeros(3, np.int64) for name in tokenizers}
    for some in _rereadable_parts(texts):
        words += int(_core.IdCorpus(inputs.source(some), Analyzer().core, False, None).counts().sum())
        for name, tokenizer in tokenizers.items():
            totals[name] += tokenizer.core.measure(inputs.source(some, for_tokenizer=True))
    figures = {name: total.tolist() for name, total in totals.items()}
    if not words or not all(tokens for _, tokens, _ in figures.values()):
        raise InputError("the corpus is empty: it has no words to compare tokenizers on")
    return {
        name: TokenizerStats(tokens, size / tokens, tokens / words, unknown / tokens)
        for name, (size, tokens, unknown) in figures.items()
    }


def _rereadable_parts(texts: inputs.Texts) -> Iterator[inputs.Texts]:
    """Files are streamed for each tokenizer. What can be read only once is kept, a part at a time."""
    corpus = Corpus(texts) if isinstance(texts, os.PathLike) else texts
    if isinstance(corpus, Corpus) and not any(split.is_piped for split in corpus.splits):
        yield corpus
        return
    batches = iter(_core.Documents(inputs.source(corpus, for_tokenizer=True)).next_batch, None)
    while some := list(islice(batches, BATCHES_AT_A_TIME)):
        yield [text for batch in some for text in batch]
