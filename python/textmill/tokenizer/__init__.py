"""Subword tokenizers."""

from textmill._core import StreamDecoder as StreamDecoder
from textmill.tokenizer.results import EncodedBatch as EncodedBatch, EncodedShards as EncodedShards
from textmill.tokenizer.tokenizer import Tokenizer as Tokenizer
