"""Opening a model of any kind. It stands above all the models, and loads only the one that a file holds."""

import os
from typing import Any

import textmill
from textmill import _core
from textmill._base import check
from textmill._base.model import (
    class_name,
    is_fasttext,
    is_kenlm_binary,
    is_tokenizer,
    is_unsupervised_fasttext,
)


def load(path: str | os.PathLike[str]) -> Any:
    """Open what any model's `save` wrote, a fastText model or a KenLM binary. Loading runs no code from the file."""
    path = check.path(path)
    if is_unsupervised_fasttext(path):
        return textmill.KeyedVectors.load(path)
    if is_fasttext(path):
        return textmill.FastTextClassifier.load(path)
    if is_kenlm_binary(path):
        return textmill.LanguageModel.load(path)
    if is_tokenizer(path):
        return textmill.Tokenizer.load(path)
    container = _core.Container.open(path)
    return getattr(textmill, class_name(container)).from_container(container)
