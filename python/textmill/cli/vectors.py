"""`textmill vectors`"""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

import textmill as tm
from textmill.cli.command import (
    COUNT,
    command,
    extension,
    gathered,
    output,
    require_room,
    saved,
    scheduler_option,
    unused,
)
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row

_TRAINING: dict[str, dict[str, Any]] = {
    "vector_size": {"type": COUNT, "metavar": "N", "help": "By default 100."},
    "window": {"type": COUNT, "metavar": "N", "help": "How far neighbours reach; by default 5."},
    "min_count": {"type": COUNT, "metavar": "N", "help": "Rarer words get no vector; by default 5."},
    "epochs": {"type": COUNT, "metavar": "N", "help": "By default 5, or with --subwords 7."},
    "negative": {"type": int, "metavar": "N", "help": "Negatives for each word; by default 5."},
    "hs": {"is_flag": True, "help": "Hierarchical softmax; alone with --negative 0."},
    "alpha": {"type": float, "help": "The first learning rate; by default 0.05, or with --subwords 0.03."},
    "sample": {"type": float, "help": "Words more frequent than this share are skipped now and then."},
    "seed": {"type": int, "metavar": "N", "help": "By default 1."},
    "deterministic": {"is_flag": True, "help": "The same bytes on any number of threads."},
    "checkpoint": {"metavar": "FILE", "help": "Save here after each epoch, and go on from here."},
}
_NGRAMS: dict[str, dict[str, Any]] = {
    "min_n": {"type": COUNT, "metavar": "N", "help": "With --subwords, the shortest n-gram; by default 2."},
    "max_n": {"type": COUNT, "metavar": "N", "help": "The longest; by default 6."},
    "bucket": {"type": COUNT, "metavar": "N", "help": "What n-grams are hashed to; by default 2,000,000."},
}
_FORMATS_BY_NAME = {".tm": "textmill", ".txt": "text", ".vec": "text", ".bin": "binary"}

_vectors = click.argument("path", metavar="VECTORS")
_k = click.option("-k", type=COUNT, default=10, metavar="N", help="How many words to show.")


@click.group(epilog="Example: textmill vectors train wiki.txt -o vectors.tm")
def vectors() -> None:
    """Train, query, evaluate and convert word vectors.

    VECTORS is textmill's own file, or one of word2vec, GloVe or fastText (.vec or .bin).
    """


@command("vectors train wiki.txt -o vectors.tm --vector-size 300", vectors)
@output(
    "The model to write. A name in .txt, .vec or .bin gives word2vec's format; with --subwords, .bin is fastText's."
)
@click.option("--subwords", is_flag=True, help="Train FastText, which has a vector for any word.")
@gathered("ngrams", _NGRAMS)
@click.option("--cbow", is_flag=True, help="CBOW in place of skip-gram.")
@click.option("--phrases", is_flag=True, help="Join pairs such as new_york first.")
@gathered("training", _TRAINING)
@scheduler_option
@analyzer_options()
@corpus_options()
def train(
    given: Input,
    output: str,
    force: bool,
    subwords: bool,
    ngrams: dict[str, Any],
    cbow: bool,
    phrases: bool,
    training: dict[str, Any],
    analyzer: Any,
) -> Iterator[Row]:
    """Train word2vec or FastText on CORPUS."""
    if not subwords:
        unused("only --subwords has character n-grams", *_NGRAMS)
    given.require_room([output], force)
    form = _format_of(output) or "textmill"
    with given.rereadable() as corpus:
        if phrases:
            analyzer = tm.NgramCounts.count(corpus, 2, analyzer=analyzer or tm.Analyzer()).phrases()
        kind = tm.FastText if subwords else tm.Word2Vec
        model = kind(corpus, sg=int(not cbow), analyzer=analyzer, **training, **ngrams)
    if isinstance(model, tm.FastText) and form == "binary":
        model.save_fasttext(output)
        yield {"saved": output, "model": repr(model)}
    else:
        yield saved(model, output) if form == "textmill" else _written(model.wv, output, form)


def _format_of(path: str) -> str | None:
    form, suffix = _FORMATS_BY_NAME.get(f".{extension(path)}"), os.path.splitext(path.lower())[1]
    if form == "textmill" and suffix != ".tm":
        raise click.UsageError(f"textmill's own format is never compressed; leave {suffix} out")
    return form


def _written(table: "tm.KeyedVectors", path: str, form: str) -> Row:
    writers: dict[str, Callable[[str], None]] = {
        "textmill": table.save,
        "projector": table.save_projector,
        "fasttext": table.save_fasttext,
    }
    if form in writers:
        writers[form](path)
    else:
        table.save_word2vec_format(path, binary=form == "binary", write_header=form != "glove")
    return {"saved": path, "model": repr(table)}


def _knowing(path: str, words: Iterable[str]) -> "tm.KeyedVectors":
    opened = tm.KeyedVectors.load(path)
    try:
        opened[words]
    except KeyError as error:
        raise click.ClickException(str(error)) from None
    return opened


@command("vectors similar vectors.tm kot pies", vectors)
@_vectors
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@_k
def similar(path: str, words: tuple[str, ...], k: int) -> Iterator[Row]:
    """Show each WORD's nearest neighbours; - reads a word a line from standard input."""
    asked = [line.strip() for line in tm.Corpus("-", format="text")] if words == ("-",) else words
    for word, nearest in zip(asked, _knowing(path, asked).most_similar_batch(asked, k), strict=True):
        yield from ({"query": word, "word": other, "cosine": cosine} for other, cosine in nearest)


@command("vectors analogy vectors.tm man king woman", vectors)
@_vectors
@click.argument("words", metavar="A B C", nargs=3)
@_k
def analogy(path: str, words: tuple[str, str, str], k: int) -> Iterator[Row]:
    """A is to B as C is to what?"""
    nearest = _knowing(path, words).most_similar(list(words[1:]), [words[0]], k)
    return ({"word": word, "cosine": cosine} for word, cosine in nearest)


@command("vectors evaluate vectors.tm --analogies questions-words.txt --pairs wordsim353.tsv", vectors)
@_vectors
@click.option("--analogies", metavar="FILE", multiple=True, help="Lines of four words; may be repeated.")
@click.option(
    "--pairs", metavar="FILE", multiple=True, help="Lines of two words and a score, with tabs between."
)
@click.option("--restrict-vocab", type=COUNT, default=300_000, metavar="N", help="Know only the first words.")
def evaluate(
    path: str, analogies: tuple[str, ...], pairs: tuple[str, ...], restrict_vocab: int
) -> Iterator[Row]:
    """Score vectors on analogies and on pairs of words."""
    if not analogies and not pairs:
        raise click.UsageError("give --analogies or --pairs")
    opened = tm.KeyedVectors.load(path)
    for file in analogies:
        solved = opened.evaluate_word_analogies(file, restrict_vocab)
        yield {"file": file, "measure": "accuracy", "score": solved.accuracy, "coverage": solved.coverage}
    for file in pairs:
        rated = opened.evaluate_word_pairs(file, restrict_vocab=restrict_vocab)
        yield {
            "file": file,
            "measure": "Spearman",
            "score": float(rated.spearman[0]),
            "coverage": rated.coverage,
        }


@command("vectors convert cc.pl.300.vec.gz -o polish.tm --limit 200000", vectors)
@_vectors
@output("The file to write, or for the projector a folder.")
@click.option(
    "--to",
    type=click.Choice(["textmill", "text", "binary", "glove", "fasttext", "projector"]),
    help="By default the name says: .tm, .txt or .vec, or .bin, which with n-grams is fastText's.",
)
@click.option("--limit", type=COUNT, metavar="N", help="Keep only the first words.")
@click.option(
    "--pretrained", is_flag=True, help="VECTORS is a name, such as glove-wiki-gigaword-50, to download."
)
def convert(
    path: str, output: str, force: bool, to: str | None, limit: int | None, pretrained: bool
) -> Iterator[Row]:
    """Write vectors in another format. text and binary are word2vec's; projector is TensorFlow's."""
    from textmill.vectors import projector

    if not (form := to or _format_of(output)):
        raise click.UsageError(f"the name {output} does not say which format; pass --to")
    if form != "projector":
        require_room([output], force, [path])
    elif os.path.isdir(output):
        require_room((os.path.join(output, file) for file in projector.FILES), force, [path])
    load = tm.KeyedVectors.from_pretrained if pretrained else tm.KeyedVectors.load
    table = load(path, limit=limit)
    # As in training, a .bin keeps the n-grams.
    has_ngrams = table.snapshot.core.subwords is not None
    yield _written(table, output, "fasttext" if not to and form == "binary" and has_ngrams else form)
