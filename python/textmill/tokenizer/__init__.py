"""Subword tokenizers."""

from textmill.tokenizer.results import EncodedBatch as EncodedBatch
from textmill.tokenizer.stream import StreamDecoder as StreamDecoder
from textmill.tokenizer.tokenizer import Tokenizer as Tokenizer
