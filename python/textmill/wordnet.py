"""Synonyms and hypernyms from WordNet, through nltk."""

import threading
from collections.abc import Iterable
from typing import Any

from textmill._base import check, extras
from textmill.errors import InputError

# nltk's reader seeks in files that it keeps open.
_READING = threading.Lock()


class WordNet:
    """Give it to `SearchIndex.search` as `expand=`. It needs the `wordnet` extra, and nltk's WordNet data.

    Args:
        senses: Of each part of speech, take this many of a word's commonest senses.
        hypernyms: Whether expanding also gives the more general words: `motor hotel` for `motel`.
    """

    def __init__(self, senses: int = 1, hypernyms: bool = True) -> None:
        self._senses, self._with_hypernyms = (
            check.whole("senses", senses, 1),
            check.flag("hypernyms", hypernyms),
        )
        wordnet = extras.require("nltk.corpus", "wordnet", "WordNet").wordnet
        try:
            wordnet.ensure_loaded()
        except LookupError:
            raise InputError("nltk finds no WordNet data; run python -m nltk.downloader wordnet") from None
        self._reader = wordnet

    def synonyms(self, word: str) -> list[str]:
        """The other words of its senses. An inflected word is looked up by its base form, which is among them."""
        with _READING:
            return _names(self._synsets(word), word)

    def hypernyms(self, word: str) -> list[str]:
        """The words of the senses that are one step more general."""
        with _READING:
            return _names(
                (above for synset in self._synsets(word) for above in sorted(synset.hypernyms())), word
            )

    def __call__(self, word: str) -> list[str]:
        return self.synonyms(word) + (self.hypernyms(word) if self._with_hypernyms else [])

    def _synsets(self, word: str) -> list[Any]:
        return [
            synset
            for part in "nvar"
            for synset in self._reader.synsets(word.replace(" ", "_"), part)[: self._senses]
        ]


def _names(synsets: Iterable[Any], word: str) -> list[str]:
    names = (name.replace("_", " ") for synset in synsets for name in synset.lemma_names())
    return [name for name in dict.fromkeys(names) if name.lower() != word.lower()]
