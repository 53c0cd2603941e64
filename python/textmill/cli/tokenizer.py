"""`textmill tokenizer`"""

import json
import os
from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill._base import check
from textmill.cli.command import COUNT, MODEL_FILE, command, gathered, output, saved, scheduler_option, unused
from textmill.cli.corpus import Input, corpus_options
from textmill.cli.show import Row

_TRAINING: dict[str, dict[str, Any]] = {
    "model": {"type": click.Choice(["bpe", "wordpiece", "unigram"]), "help": "By default bpe."},
    "split": {"metavar": "NAME", "help": "o200k, gpt2, cl100k, whitespace, metaspace or a regex."},
    "special_tokens": {
        "metavar": "TOKEN",
        "multiple": True,
        "help": "Gets one of the first ids; may be repeated.",
    },
    "unk_token": {"metavar": "TOKEN", "help": "For what the vocabulary lacks."},
    "bos_token": {"metavar": "TOKEN", "help": "Marks the beginning of a text."},
    "eos_token": {"metavar": "TOKEN", "help": "Marks its end."},
    "pad_token": {"metavar": "TOKEN", "help": "Fills padded batches."},
    "mask_token": {"metavar": "TOKEN", "help": "Stands for a hidden token, for a masked language model."},
    "cls_token": {"metavar": "TOKEN", "help": "Starts BERT's template, with --sep-token."},
    "sep_token": {"metavar": "TOKEN", "help": "Ends each text in BERT's template."},
    "add_bos": {"is_flag": True, "help": "Put --bos-token before each text."},
    "add_eos": {"is_flag": True, "help": "Put --eos-token after each text."},
    "normalize": {"metavar": "NAME", "multiple": True, "help": "nfc, nfkc, lowercase, strip_accents ..."},
    "split_digits": {"is_flag": True, "help": "Each digit is a token."},
    "byte_fallback": {"is_flag": True, "help": "Encode a character without a token as its bytes."},
    "character_coverage": {"type": float, "help": "The share of the text whose characters get tokens."},
}


@click.group(epilog="Example: textmill tokenizer train wiki.txt -o tokenizer.json")
def tokenizer() -> None:
    """Train, use and compare subword tokenizers."""


@command("tokenizer train wiki.txt -o tokenizer.json --vocab-size 16000", tokenizer)
@output("The tokenizer.json to write.")
@click.option("--vocab-size", type=COUNT, default=32_000, metavar="N", help="Counts every token.")
@click.option(
    "--extend",
    type=MODEL_FILE,
    metavar="TOKENIZER",
    help="Go on training this BPE tokenizer, up to --vocab-size.",
)
@gathered("recipe", _TRAINING)
@scheduler_option
@corpus_options()
def train(
    given: Input, output: str, force: bool, vocab_size: int, extend: str | None, recipe: dict[str, Any]
) -> Iterator[Row]:
    """Learn a vocabulary from CORPUS."""
    given.require_room([output], force)
    if extend is None:
        yield saved(tm.Tokenizer.train(given.corpus(), vocab_size, **recipe), output)
        return
    base = tm.Tokenizer.load(extend)
    if recipe or vocab_size <= base.vocab_size:
        raise click.UsageError(
            f"--extend takes a --vocab-size above {base.vocab_size}, and no other training option"
        )
    yield saved(base.extend(given.corpus(), vocab_size - base.vocab_size), output)


@command('tokenizer encode tokenizer.json --text "Ala ma kota" --tokens', tokenizer)
@click.argument("path", type=MODEL_FILE, metavar="TOKENIZER")
@click.option("--tokens", is_flag=True, help="Show the tokens beside their ids.")
@output("Write the ids to this flat file. A plain file is then one document, unless --unit.", required=False)
@click.option("--end-of-text", metavar="TOKEN", help="In that file, ends each document.")
@click.option(
    "--no-template", is_flag=True, help="Leave out the tokens that the tokenizer adds, such as [CLS]."
)
@click.option("--allow-special", is_flag=True, help="Recognise special tokens in the text.")
@scheduler_option
@corpus_options(or_text=True)
def encode(
    path: str,
    given: Input,
    tokens: bool,
    output: str | None,
    force: bool,
    end_of_text: str | None,
    **flags: bool,
) -> Iterator[Row]:
    """Give each document's ids.

    TOKENIZER is a tokenizer.json, a SentencePiece .model, a .tiktoken file or a model's folder.
    """
    from textmill.tokenizer.results import offsets_path

    model = tm.Tokenizer.load(path)
    how: dict[str, Any] = {
        "add_special_tokens": not flags["no_template"],
        "allowed_special": "all" if flags["allow_special"] else (),
    }
    if output is not None:
        unused("--output writes only ids", "tokens")
        is_folder = check.is_folder(output)
        given.require_room([output, None if is_folder else offsets_path(output)], force, takes_folder=True)
        saved = model.encode_to_file(given.texts or given.corpus(), output, end_of_text=end_of_text, **how)
        for name, batch in zip(saved.paths, saved, strict=True) if is_folder else [(output, saved)]:
            yield {
                "saved": name,
                "documents": len(batch),
                "tokens": len(batch.ids),
                "dtype": batch.ids.dtype.name,
            }
    elif end_of_text is not None:
        raise click.UsageError("--end-of-text needs --output")
    else:
        unused("there is no --output", "force", "scheduler")
        for _, texts in given.batches():
            for ids in model.encode_batch(texts, **how).tolist():
                yield {"ids": ids} | ({"tokens": list(map(model.id_to_token, ids))} if tokens else {})


@command("tokenizer encode tokenizer.json wiki.txt | textmill tokenizer decode tokenizer.json", tokenizer)
@click.argument("path", type=MODEL_FILE, metavar="TOKENIZER")
@click.argument("ids", metavar="[FILE | ID...]", nargs=-1)
@click.option("--skip-special", is_flag=True, help="Leave special tokens out.")
def decode(path: str, ids: tuple[str, ...], skip_special: bool) -> Iterator[Row]:
    """Give the text that ids spell.

    FILE, by default standard input, is what encode gives: a line of numbers or of JSON for each document, or the
    flat file.
    """
    model = tm.Tokenizer.load(path)
    for document in (
        [list(map(int, ids))] if ids and all(map(str.isdecimal, ids)) else _documents(ids or ["-"])
    ):
        yield {"text": model.decode(document, skip_special_tokens=skip_special)}


def _documents(paths: Any) -> Iterator[Any]:
    from textmill.tokenizer.results import offsets_path

    for path in paths:
        if os.path.exists(offsets_path(path)):
            yield from tm.EncodedBatch.load(path)
            continue
        for record in tm.Corpus(path, format="text").records():
            line = record.text.strip()
            try:
                if line.startswith("{"):
                    yield json.loads(line)["ids"]
                elif (record.line, line) != (1, "ids\ttokens"):
                    yield list(map(int, line.partition("\t")[0].strip("[]").replace(",", " ").split()))
            except (ValueError, KeyError, RecursionError):
                raise tm.InputError(f"{record.path}, line {record.line}: expected token ids") from None


@command("tokenizer compare polish.txt -t gpt2.json -t tokenizer.json", tokenizer)
@click.option(
    "-t", "--tokenizer", "names", metavar="FILE", multiple=True, required=True, help="May be repeated."
)
@corpus_options()
def compare(given: Input, names: tuple[str, ...]) -> Iterator[Row]:
    """Show how many tokens each tokenizer needs for CORPUS."""
    figures = tm.compare_tokenizers({name: tm.Tokenizer.load(name) for name in names}, given.corpus())
    return ({"tokenizer": name} | each._asdict() for name, each in figures.items())
