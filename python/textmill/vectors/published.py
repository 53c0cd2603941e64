"""The published vectors that gensim's downloader knows, with the checksums from its list."""

import difflib

from textmill._base import downloads
from textmill.analyzer import Analyzer
from textmill.errors import InputError

RELEASES = "https://github.com/RaRe-Technologies/gensim-data/releases/download"

MD5 = {
    "glove-wiki-gigaword-50": "c289bc5d7f2f02c6dc9f2f9b67641813",
    "glove-wiki-gigaword-100": "40ec481866001177b8cd4cb0df92924f",
    "glove-wiki-gigaword-200": "59652db361b7a87ee73834a6c391dfc1",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
    "glove-twitter-25": "50db0211d7e7a2dcd362c6b774762793",
    "glove-twitter-50": "c168f18641f8c8a00fe30984c4799b2b",
    "glove-twitter-100": "b04f7bed38756d64cf55b58ce7e97b15",
    "glove-twitter-200": "e52e8392d1860b95d5308a525817d8f9",
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "word2vec-ruscorpora-300": "9bdebdc8ae6d17d20839dd9b5af10bc4",
    "fasttext-wiki-news-subwords-300": "de2bb3a20c46ce65c9c131e1ad9a77af",
    "conceptnet-numberbatch-17-06-300": "fd642d457adcd0ea94da0cd21b150847",
}


def fetched(name: str, mirror: str | None, cache_dir: object, local_files_only: bool) -> str:
    if not isinstance(name, str) or name not in MD5:
        close = difflib.get_close_matches(str(name), MD5, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise InputError(
            f"no published vectors are called {name!r}; {hint}KeyedVectors.load reads a file, and the names are "
            + ", ".join(MD5)
        )
    url = f"{(mirror or RELEASES).rstrip('/')}/{name}/{name}.gz"
    return downloads.fetched(url, f"md5:{MD5[name]}", cache_dir, local_files_only)


def analyzer_for(name: str) -> Analyzer:
    """One that writes words as these vectors' keys are written."""
    # These keys carry tags, as in `кот_NOUN` and `/c/en/cat`, so no plain text has them.
    if "ruscorpora" in name or "conceptnet" in name:
        return Analyzer.whitespace()
    return Analyzer(lowercase=name.startswith("glove"))
