"""textmill turns text into numbers: tokens, TF-IDF, search, language models, classes and word vectors."""

import lazy_loader

from textmill._base.pickling import keep_moved_modules_importable

# The public names are listed in __init__.pyi. Each area loads on first use, so importing textmill loads neither
# SciPy nor the compiled core.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("__version__", "reference", "vectorizers", "wordnet")]

keep_moved_modules_importable()
