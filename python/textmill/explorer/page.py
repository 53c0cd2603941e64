"""One HTML page that shows what models have learned."""

import base64
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, Literal

from textmill._base import check, notebook, outputs
from textmill._base.model import is_container, write_bytes
from textmill.errors import InputError
from textmill.explorer import panels
from textmill.loading import load
from textmill.tokenizer import Tokenizer

MAX_WORDS = 50_000
PAGE_NAME = "explore.html"
SCRIPTS = ("tools.js", "map.js", "panels.js")


class Page(type(Path())):  # type: ignore[misc]
    """The path of a page, which a notebook shows in place."""

    def _repr_html_(self) -> str | None:
        # Paths that are derived from this one have its class too.
        if self.suffix != ".html" or not self.is_file():
            return None
        return notebook.framed(self.read_text(encoding="utf-8"))

    def __repr__(self) -> str:
        return repr(Path(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Path, (str(self),)


def explore(
    models: str | os.PathLike[str] | Iterable[Any],
    output: str | os.PathLike[str] | None = None,
    *,
    tokenizers: Mapping[str, Tokenizer] | None = None,
    sample: str | None = None,
    words: int = panels.WORDS,
    method: Literal["tsne", "pca"] = "tsne",
    seed: int = 1,
) -> Path:
    """Write one self-contained page, which works offline, and return its path. A notebook shows it in place.

    It has a map of the word vectors, a tokenized sample, the frequency curve, each word's likely successors
    and the training loss, as far as the models give those.

    Args:
        models: A folder of saved models, as `textmill build` makes; or a list of models or of their files.
        output: By default `explore.html`, in that folder or else in the current one.
        tokenizers: More to show side by side, by name.
        sample: The text to tokenize. By default a sentence of textmill's own, and never one of the corpus.
        words: How many of the commonest words the page knows.
        method: How the map is laid out at first. PCA is quicker, and is always there too.
        seed: For t-SNE.
    """
    count, method = check.whole("words", words, 1, MAX_WORDS), check.choice("method", method, "tsne", "pca")
    if isinstance(models, str | os.PathLike):
        folder = Path(check.path(models))
        listed: list[Any] = list(filter(_is_model, sorted(folder.iterdir())))
    else:
        folder = Path()
        listed = list(models if isinstance(models, Iterable) and not hasattr(models, "save") else [models])
    paths = [check.path(each) for each in listed if isinstance(each, str | os.PathLike)]
    path = folder / PAGE_NAME if output is None else Path(check.path(output))
    check.outputs([str(path)], paths)
    outputs.named(path, "a web page", ".html")
    named = [(Path(each).name, load(each)) for each in paths]
    given = [each for each in listed if not isinstance(each, str | os.PathLike)]
    named += [(f"{number}. {model!r}", model) for number, model in enumerate(given, 1)]
    if not isinstance(tokenizers or {}, Mapping) or not all(
        isinstance(each, Tokenizer) for each in (tokenizers or {}).values()
    ):
        raise InputError("tokenizers must be a dict of names and Tokenizers")
    if not isinstance(models, str | os.PathLike):
        panels.require_room_for([model for _, model in named])
    shown = panels.gather(
        [*named, *(tokenizers or {}).items()], sample, count, method, check.whole("seed", seed, 0, 2**32 - 1)
    )
    if not shown:
        raise InputError(
            "there is nothing to show: explore needs a tokenizer, n-grams, a language model or word vectors"
        )
    write_bytes(path, _page(shown).encode())
    return Page(path)


def _is_model(path: Path) -> bool:
    is_tokenizer = path.name.endswith(("tokenizer.json", ".model", ".tiktoken"))
    return path.is_file() and not path.name.startswith(".") and (is_tokenizer or is_container(str(path)))


def _page(shown: dict[str, Any]) -> str:
    def read(name: str) -> str:
        return (files("textmill.explorer") / name).read_text(encoding="utf-8")

    def allowed(source: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"

    script, style = "\n".join(map(read, SCRIPTS)), read("page.css")
    return Template(read("page.html")).substitute(
        # The page can load nothing, and can use only its own script and style.
        policy=f"default-src 'none'; script-src {allowed(script)}; style-src {allowed(style)}",
        style=style,
        script=script,
        # Without a `<`, no word can end the element that holds the data.
        data=json.dumps(shown, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
