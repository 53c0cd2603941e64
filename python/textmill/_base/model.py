"""Saving, loading and pickling, for every model."""

import codecs
import json
import os
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, ClassVar, Self

from textmill import _core
from textmill._base import check, outputs
from textmill._base.pickling import PickledByName
from textmill.errors import FormatError

# The public class for each kind of container. Loading never imports what a file names.
KINDS = {
    "analyzer": "Analyzer",
    "count-vectorizer": "CountVectorizer",
    "tfidf-vectorizer": "TfidfVectorizer",
    "hashing-vectorizer": "HashingVectorizer",
    "tfidf-transformer": "TfidfTransformer",
    "multinomial-nb": "MultinomialNB",
    "complement-nb": "ComplementNB",
    "bernoulli-nb": "BernoulliNB",
    "text-classifier": "TextClassifier",
    "fasttext-classifier": "FastTextClassifier",
    "ngram-counts": "NgramCounts",
    "language-model": "LanguageModel",
    "search-index": "SearchIndex",
    "keyed-vectors": "KeyedVectors",
    "word2vec": "Word2Vec",
    "fasttext": "FastText",
    "text-embedder": "TextEmbedder",
}


@dataclass(frozen=True)
class Contents:
    """What a model puts into its container: objects of the core, plain values, and flat NumPy arrays."""

    parts: list[object]
    parameters: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)

    def with_parameters(self, **more: Any) -> "Contents":
        return Contents(self.parts, more | self.parameters, self.arrays)

    @property
    def parameters_json(self) -> str:
        return json.dumps(self.parameters)


class Model(PickledByName):
    """A model that lives in textmill's container."""

    _kind: ClassVar[str]

    def _contents(self) -> Contents:
        raise NotImplementedError

    def _restore(self, container: _core.Container) -> None:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. If that fails or is interrupted, an earlier file stays as it was."""
        _core.save(self._kind, self._contents(), container_path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open what `save` wrote."""
        return cls._open(path)

    @classmethod
    def _open(cls, path: str | os.PathLike[str], *other_kinds: str) -> Self:
        if is_tokenizer(check.path(path)):
            raise FormatError(
                f"{path} is not a textmill model file of a {cls.__name__}; it seems to be a tokenizer"
            )
        container = _core.Container.open(check.path(path))
        if container.kind not in (cls._kind, *other_kinds):
            raise FormatError(f"{container.origin} holds a {class_name(container)}, not a {cls.__name__}")
        return cls.from_container(container)

    @classmethod
    def from_container(cls, container: _core.Container) -> Self:
        """The model in a file that is open already, for `textmill.load`."""
        model: Self = cls.__new__(cls)
        try:
            model._restore(container)
        except FormatError:
            raise
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise FormatError(f"{container.origin} is damaged: its parameters are wrong ({error})") from None
        return model

    def __sizeof__(self) -> int:
        """About the size of its file. Dask and `sys.getsizeof` ask for it."""
        try:
            return _core.saved_size(self._kind, self._contents())
        except (AttributeError, ValueError):
            # It is not fitted, or cannot be saved.
            return super().__sizeof__()

    def __getstate__(self) -> Any:
        return _core.dumps(self._kind, self._contents())

    def __setstate__(self, state: Any) -> None:
        self._restore(_core.Container.from_bytes(state))


def dumped(model: Model) -> Any:
    """Its file as a NumPy array that is within the memory budget, for a cluster to send without copying."""
    return _core.FileBytes.of_model(model._kind, model._contents()).array()  # noqa: SLF001


def container_path(path: object) -> str:
    # gensim's users name a model's file .pkl as readily as .model.
    return outputs.named(path, "a model in textmill's own format", ".tm", ".safetensors", ".pkl", ".pickle")


def write_bytes(path: str | os.PathLike[str], contents: bytes) -> None:
    """If this fails, an earlier file stays as it was."""
    _core.write_file(check.path(path), iter([contents]), False)


def class_name(container: _core.Container) -> str:
    if container.kind not in KINDS:
        raise FormatError(
            f"{container.origin} holds a model of the unknown kind {container.kind!r}; upgrade textmill"
        )
    return KINDS[container.kind]


def _start_of(path: str) -> bytes:
    # Looking into a pipe would use its bytes up.
    if os.path.exists(path) and not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(64)
    except NotADirectoryError:
        # The path may lead into an archive.
        return b""


def is_container(path: str) -> bool:
    return _start_of(path)[8:].startswith(b'{"__metadata__"')


def is_fasttext(path: str) -> bool:
    """By fastText's signature, or for a compressed or damaged file by a name such as `lid.176.ftz.gz`."""
    is_named_so = ".ftz" in PurePath(path.lower()).suffixes[-2:]
    return _start_of(path).startswith(b"\xba\x16\x4f\x2f") or (is_named_so and not is_container(path))


def is_unsupervised_fasttext(path: str) -> bool:
    """The header's eighth argument is the kind of model: 1 for CBOW, 2 for skip-gram and 3 for a classifier."""
    return is_fasttext(path) and _start_of(path)[36:40] in (b"\1\0\0\0", b"\2\0\0\0")


def is_kenlm_binary(path: str) -> bool:
    return _start_of(path).startswith(b"mmap lm ")


def is_tokenizer(path: str) -> bool:
    if os.path.isdir(path):
        return True
    is_json = _start_of(path).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
    return not is_container(path) and (is_json or path.lower().endswith((".json", ".model", ".tiktoken")))
