"""Opening a model of any kind. It stands above all the models, and loads only the one that a file holds."""

import os
from typing import Any

import textmill
from textmill import _core
from textmill._base import check
from textmill._base.model import class_name, is_fasttext, is_tokenizer


def load(path: str | os.PathLike[str]) -> Any:
    """Open whatever a textmill model's `save` wrote, or a fastText classifier. Loading runs no code from the file."""
    path = check.path(path)
    if is_fasttext(path):
        return textmill.FastTextClassifier.load(path)
    if is_tokenizer(path):
        return textmill.Tokenizer.load(path)
    container = _core.Container.open(path)
    return getattr(textmill, class_name(container)).from_container(container)
