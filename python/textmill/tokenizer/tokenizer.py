"""Subword tokenizers."""

import base64
import json
import os
import tempfile
import warnings
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from textmill import _core
from textmill._base import check, extras, outputs
from textmill._base.model import write_bytes
from textmill._base.pickling import PickledByName
from textmill._base.read_only import FixedOptions
from textmill.analyzer import languages
from textmill.corpus import inputs
from textmill.errors import InputError
from textmill.tokenizer import (
    batches,
    convert,
    editing,
    flat_file,
    loading,
    padding,
    published,
    roles,
    settings,
    spec,
    training,
)
from textmill.tokenizer.batches import Side, Truncation
from textmill.tokenizer.results import EncodedBatch, Tokens, pieces

AllowedSpecial = Collection[str] | Literal["all"]
FilePath = str | os.PathLike[str]


class Tokenizer(FixedOptions, PickledByName, _core.TokenizerMixin):
    """A BPE, WordPiece or Unigram tokenizer. Get one from `train`, `load` or `from_pretrained`.

    The methods that encode share these arguments:

    - `pair`, `pairs`: a second text, joined to the first by the tokenizer's template.
    - `add_special_tokens`: whether the template's tokens, such as BERT's `[CLS]`, are added.
    - `allowed_special`: the special tokens that are recognised in the text, or "all". By default text never turns
      into one.
    - `max_length`: truncate to this many tokens, the template's included.
    - `truncation`: True truncates, by default to the length that the tokenizer's files give. So do "only_first" and
      "only_second", which spare the other text of a pair.
    - `truncation_side`: "left" keeps the end of a text.

    Those that encode batches also take:

    - `stride`: what is truncated goes on in further rows, each of which repeats this many tokens.
    - `alignment`: also give each id's span, word and text.
    - `is_split_into_words`: each text is a list of words.
    """

    def __init__(self, core: _core.Tokenizer, config: Mapping[str, Any] | None = None) -> None:
        if not isinstance(core, _core.Tokenizer):
            raise InputError("make a Tokenizer with Tokenizer.train(texts) or Tokenizer.load(path)")
        self._core = core
        self._config = dict(config or {})

    @classmethod
    def train(
        cls,
        texts: inputs.Texts,
        vocab_size: int = 32_000,
        *,
        model: Literal["bpe", "wordpiece", "unigram"] = "bpe",
        split: str | None = None,
        special_tokens: Iterable[str] = (),
        unk_token: str | None = None,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
        mask_token: str | None = None,
        cls_token: str | None = None,
        sep_token: str | None = None,
        add_bos: bool = False,
        add_eos: bool = False,
        split_digits: bool = False,
        normalize: str | Iterable[str] = (),
        byte_fallback: bool = False,
        character_coverage: float | None = None,
        score: Literal["frequency", "likelihood"] = "frequency",
    ) -> Self:
        """Learn a vocabulary. Plain files are read whole, line ends and all.

        Args:
            texts: What to learn from.
            vocab_size: Counts every token. If the texts cannot fill it, a warning gives the size reached.
            model: The algorithm.
            split: What splits text into pieces, which no token crosses. Over bytes: "o200k" (BPE's default),
                "gpt2", "cl100k" or a regex. Over characters: "whitespace" (WordPiece's default), which gives words
                and punctuation, or "metaspace" (Unigram's), which keeps spaces as `▁`.
            special_tokens: They get the first ids, followed by those of the next seven that are not among them.
            unk_token: For what the vocabulary lacks; by default "[UNK]" for WordPiece and "<unk>" for Unigram.
            bos_token: Marks the beginning of a text.
            eos_token: Marks its end.
            pad_token: Fills padded batches.
            mask_token: Stands for a hidden token, for a masked language model.
            cls_token: With `sep_token`, it makes BERT's template: `[CLS] A [SEP]`, or `[CLS] A [SEP] B [SEP]`.
            sep_token: Ends each text in that template.
            add_bos: The template puts `bos_token` before each text.
            add_eos: The template puts `eos_token` after it.
            split_digits: Each digit is a token.
            normalize: One or several of "nfc", "nfd", "nfkc", "nfkd", "lowercase" and "strip_accents".
            byte_fallback: Over characters, one without a token is encoded as its bytes.
            character_coverage: The share of the text whose characters get tokens: all, or with `byte_fallback` 0.9995.
            score: What WordPiece merges by: `count(ab)`, or for "likelihood" `count(ab) / (count(a) count(b))`.
        """
        model = check.choice("model", model, "bpe", "wordpiece", "unigram")
        unk_token = training.DEFAULT_UNKNOWN[model] if unk_token is None else unk_token
        given = {
            "unk_token": unk_token,
            "bos_token": bos_token,
            "eos_token": eos_token,
            "pad_token": pad_token,
            "mask_token": mask_token,
            "cls_token": cls_token,
            "sep_token": sep_token,
        }
        recipe = training.Recipe(
            model=model,
            split=training.DEFAULT_SPLITS[model] if split is None else split,
            specials=check.strings("special_tokens", special_tokens),
            roles={
                role: check.strings(role, [token])[0] for role, token in given.items() if token is not None
            },
            split_digits=check.flag("split_digits", split_digits),
            normalize=[normalize]
            if isinstance(normalize, str)
            else check.strings("normalize", normalize or ()),
            byte_fallback=check.flag("byte_fallback", byte_fallback),
            add_bos=check.flag("add_bos", add_bos),
            add_eos=check.flag("add_eos", add_eos),
        )
        coverage = (
            None
            if character_coverage is None
            else check.number("character_coverage", character_coverage, 0.5, 1)
        )
        size, score = (
            check.whole("vocab_size", vocab_size, 1),
            check.choice("score", score, "frequency", "likelihood"),
        )
        return cls(_of_size(training.train(texts, recipe, size, score, coverage), size))

    def extend(self, texts: inputs.Texts, new_tokens: int) -> Self:
        """A larger BPE tokenizer, with more merges learned from `texts`. Every old id keeps its meaning."""
        wanted = check.whole("new_tokens", new_tokens, 1)
        self._warn_of_conversion()
        inputs.refuse_file_names(texts)
        core = training.extend(self._core, self._roles, inputs.source(texts, for_tokenizer=True), wanted)
        return type(self)(_of_size(core, self.vocab_size + wanted), self._config)

    def add_tokens(self, tokens: Iterable[str], *, special: bool = False) -> Self:
        """A new tokenizer that finds these tokens whole in a text; special ones, only where they are allowed.

        They get the next ids, and every old id keeps its meaning. A special token with a usual name, such as `<pad>`,
        takes that role if it is vacant.
        """
        if isinstance(tokens, Mapping):
            raise InputError("tokens must be a list of strings, not a mapping; pass its values")
        contents, special = check.strings("tokens", tokens), check.flag("special", special)
        if "" in contents:
            raise InputError("a token cannot be empty")
        self._warn_of_conversion()
        present = {token for token, _, is_special in self._core.added_tokens() if is_special or not special}
        new = [token for token in contents if token not in present]
        if special and (needed := [token for token in new if editing.is_text(self._core, token)]):
            raise InputError(
                f"{needed[0]!r} is a token of ordinary text, which could not be encoded if it were special"
            )
        added = [spec.added_token(token, 0, special=special, normalized=not special) for token in new]
        # A folder's settings name its roles; another file's might not survive its conversion to tokenizer.json.
        config = self._config if settings.is_from_folder(self._config) else self._config | self._roles
        if special:
            config = settings.with_special_tokens(config | roles.vacant_ones(self._roles, contents), contents)
        return type(self)(editing.with_tokens(self._core, added, "the tokenizer"), config)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        pattern: str | None = None,
        special_tokens: Mapping[str, int] | None = None,
        recipe: Literal["bert", "gpt2", "roberta", "herbert"] | None = None,
        add_prefix_space: bool | None = None,
    ) -> Self:
        """Open a tokenizer.json, a SentencePiece .model, a tiktoken rank file, a tekken.json, or a model's folder.

        Args:
            path: The file or folder.
            pattern: For a rank file that OpenAI did not publish: "cl100k", "o200k", "gpt2" or a regex.
            special_tokens: For such a file, each special token's id.
            recipe: For a folder with only a vocabulary, whose configuration does not say how to use it.
            add_prefix_space: For GPT-2, RoBERTa and their like: whether a text's first word gets a space before it,
                as words that are already split need.
        """
        return cls(
            *loading.open_any(Path(check.path(path)), pattern, special_tokens, recipe, add_prefix_space)
        )

    @classmethod
    def from_pretrained(
        cls,
        name: FilePath,
        *,
        revision: str | None = None,
        subfolder: str = "",
        token: str | bool | None = None,
        cache_dir: FilePath | None = None,
        local_files_only: bool = False,
        **options: Any,
    ) -> Self:
        """Open a local folder, one of OpenAI's encodings, or a model's tokenizer from the Hugging Face Hub.

        Args:
            name: The folder, an encoding such as "cl100k_base", or a model such as "google-bert/bert-base-uncased".
            revision: The model's branch, tag or commit.
            subfolder: Where the tokenizer's files are, within the folder or the model.
            token: For a private or gated model; by default the one that you are logged in with.
            cache_dir: Where downloads are kept.
            local_files_only: Use what has been downloaded, and never the network.
            options: `load`'s.
        """
        subfolder = subfolder or ""
        if os.path.isdir(name) or (os.path.isfile(name) and name not in published.ENCODINGS):
            check.unused(f"{name} is local", revision=revision)
            return cls.load(Path(name, subfolder), **options)
        if encoding := published.ENCODINGS.get(os.fspath(name)):
            check.unused(f"{name} is not on the hub", revision=revision, subfolder=subfolder)
            path = published.fetched(encoding, cache_dir, local_files_only)
            options.setdefault("special_tokens", encoding.special_tokens)
            return cls.load(path, **options)
        hub = {
            "revision": revision,
            "token": token,
            "cache_dir": cache_dir,
            "local_files_only": local_files_only,
        }
        return cls.load(loading.download(os.fspath(name), subfolder, **hub), **options)

    def save(self, path: FilePath) -> None:
        """Write a Hugging Face tokenizer.json. If that fails, an earlier file stays as it was."""
        self._warn_of_conversion()
        write_bytes(
            outputs.named(path, "a tokenizer.json", ".json", ".txt", ".tm"),
            convert.to_json(self._core, self._roles),
        )

    def save_pretrained(self, folder: FilePath) -> None:
        """Write a folder that transformers' AutoTokenizer opens. An earlier tokenizer's settings there are removed."""
        self._warn_of_conversion()
        written = settings.for_transformers(self._config, self._facts, self._roles)
        settings.write(
            Path(check.path(folder)), convert.to_json(self._core, self._roles), written, self._config
        )

    def to_transformers(self) -> Any:
        """This tokenizer as one of transformers', for its collators, trainers and chat templates."""
        transformers = extras.require("transformers", "transformers", "to_transformers")
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return transformers.AutoTokenizer.from_pretrained(folder, **self._roles)

    def to_tiktoken(self) -> dict[str, Any]:
        """The arguments for `tiktoken.Encoding(name, **arguments)`."""
        return convert.to_tiktoken(self._core)

    def save_tiktoken(self, path: FilePath) -> None:
        """Write a tiktoken rank file. It holds neither the pattern nor the special tokens; `to_tiktoken` gives them."""
        ranks = self.to_tiktoken()["mergeable_ranks"]
        write_bytes(
            outputs.named(path, "tiktoken's ranks", ".tiktoken", ".txt"),
            b"".join(b"%s %d\n" % (base64.b64encode(token), id) for token, id in ranks.items()),
        )

    def tokenize(
        self, text: str, *, add_special_tokens: bool = False, allowed_special: AllowedSpecial = ()
    ) -> list[str]:
        """The tokens of `text`, as the vocabulary spells them."""
        ids = self.encode(text, add_special_tokens=add_special_tokens, allowed_special=allowed_special)
        return Tokens(self._core.spell(ids), partial(pieces, self, text, allowed_special=allowed_special))

    def offsets(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        allowed_special: AllowedSpecial = (),
        max_length: int | None = None,
        truncation: Truncation = False,
        truncation_side: Side | None = None,
    ) -> list[tuple[int, int]]:
        """For each id that `encode` gives, its start and end in its text's characters; (0, 0) for the template's."""
        layout = self._layout(add_special_tokens, max_length, truncation, truncation_side)
        return self._core.offsets(text, pair, _allowed(allowed_special), layout)

    def sample(
        self, text: str, *, seed: int, alpha: float = 0.1, add_special_tokens: bool = True
    ) -> list[int]:
        """A Unigram tokenizer's random segmentation of `text`, drawn by its probability to the power `alpha`."""
        return self._core.sample(
            text,
            check.number("alpha", alpha, 0, 1e6),
            check.whole("seed", seed, 0),
            bool(add_special_tokens),
        )

    def encode_batch(
        self,
        texts: inputs.TextsOrTokens,
        pairs: inputs.TextsOrTokens | None = None,
        *,
        add_special_tokens: bool = True,
        allowed_special: AllowedSpecial = (),
        max_length: int | None = None,
        truncation: Truncation = False,
        truncation_side: Side | None = None,
        stride: int | None = None,
        alignment: bool = False,
        is_split_into_words: bool = False,
    ) -> EncodedBatch:
        """`encode` for many texts, on all threads. A plain file is one text, line ends and all."""
        layout = self._layout(add_special_tokens, max_length, truncation, truncation_side, stride)
        options = batches.options(layout, alignment, is_split_into_words)
        firsts, seconds = batches.sources(texts, pairs, options)
        return EncodedBatch(**self._core.encode_batch(firsts, seconds, _allowed(allowed_special), options))

    def encode_padded(
        self,
        texts: inputs.TextsOrTokens,
        pairs: inputs.TextsOrTokens | None = None,
        *,
        add_special_tokens: bool = True,
        allowed_special: AllowedSpecial = (),
        max_length: int | None = None,
        truncation: Truncation = False,
        truncation_side: Side | None = None,
        stride: int | None = None,
        alignment: bool = False,
        is_split_into_words: bool = False,
        length: int | None = None,
        pad_id: int | None = None,
        side: Side | None = None,
    ) -> dict[str, NDArray[np.int64]]:
        """`input_ids`, `attention_mask` and `token_type_ids`, with a row for each text, or each of its windows.

        The rows are `length` long, or as a lone tokenizer.json says, or else as the longest. `pad_id` and `side`
        also come from the tokenizer's files unless given. `alignment` adds `spans`, `word_ids` and `sequence_ids`,
        in which padding is like a template's token. It and `stride` add `sources`.
        """
        is_usual = length is None and pad_id is None and side is None
        how = self._usual_padding if is_usual else self._padding(length, pad_id, side)
        layout = self._layout(add_special_tokens, max_length, truncation, truncation_side, stride)
        options = batches.options(layout, alignment, is_split_into_words)
        firsts, seconds = batches.sources(texts, pairs, options)
        arrays = self._core.encode_padded(firsts, seconds, _allowed(allowed_special), options, how)
        if length is not None:
            padding.checked_length(length, longest=arrays["input_ids"].shape[1])
        if alignment:
            padding.pad_alignment(arrays)
        return arrays

    def chunks(
        self,
        text: str,
        max_tokens: int = 256,
        overlap: int = 0,
        *,
        add_special_tokens: bool = True,
        language: str | None = None,
    ) -> list[str]:
        """`text` in pieces that end at sentences where they can, and else at spaces.

        Args:
            text: Without `overlap`, the pieces join to it.
            max_tokens: `encode` gives at most this many ids for each piece.
            overlap: A piece starts with up to this many tokens of the one before.
            add_special_tokens: Whether the template's tokens count.
            language: As for `tm.sentences`.
        """
        limits = check.whole("max_tokens", max_tokens, 1), check.whole("overlap", overlap, 0)
        code = None if language is None else languages.code(language)
        return self._core.chunks(text, *limits, bool(add_special_tokens), code)

    def encode_to_file(
        self,
        texts: inputs.Texts,
        path: FilePath,
        *,
        end_of_text: str | int | None = None,
        dtype: DTypeLike | None = None,
        add_special_tokens: bool = True,
        allowed_special: AllowedSpecial = (),
    ) -> Any:
        """Write a corpus's ids to a flat file in constant memory, and return it, opened.

        Each string or record is a document, and so is each plain file, unless its Corpus has a `unit`. Where each
        document starts goes to `path + ".offsets"`, as int64.

        Args:
            texts: The documents.
            path: For the ids, which `np.memmap(path, dtype)` opens. A folder, such as "ids/", gets a pair of
                files for each file of the Corpus; the result is then an EncodedShards, not an EncodedBatch.
            end_of_text: A token, or its id, that ends each document unless the template already does.
            dtype: uint16 or uint32; by default the smaller that holds every id.
            add_special_tokens: As for `encode`.
            allowed_special: As for `encode`.
        """
        template = self._facts["around"] if add_special_tokens else [[], []]
        ids_path = outputs.named(path, "ids in a flat array with no header, usually named .bin")
        return flat_file.write(
            self._core, texts, ids_path, dtype, _allowed(allowed_special), template, end_of_text
        )

    def decode_batch(self, rows: Iterable[Iterable[int]], *, skip_special_tokens: bool = False) -> list[str]:
        """`decode` for each row of an EncodedBatch, a matrix or a list, on all threads."""
        skip_special = bool(skip_special_tokens)
        if isinstance(rows, EncodedBatch):
            flat = np.require(rows.ids, np.uint32, ["C", "A"]), np.require(rows.offsets, np.int64, ["C", "A"])
            return self._core.decode_batch(flat, skip_special)
        return self._core.decode_batch(list(check.items("rows", rows)), skip_special)

    def decode_stream(
        self, *, skip_special_tokens: bool = False, prompt_ids: Iterable[int] = ()
    ) -> _core.StreamDecoder:
        """A decoder that takes one id at a time. After `prompt_ids`, its text goes on from theirs, space and all."""
        return self._core.decode_stream(bool(skip_special_tokens), prompt_ids)

    @property
    def core(self) -> _core.Tokenizer:
        """The compiled tokenizer, for textmill's own models."""
        return self._core

    @property
    def vocab_size(self) -> int:
        """One more than the highest id, special tokens included."""
        return self._core.vocab_size

    @property
    def merges(self) -> list[tuple[str, str]]:
        """BPE's pairs of tokens that merge, the first learned first."""
        return self._core.merges()

    @property
    def scores(self) -> list[float]:
        """Unigram's log-probabilities, by id."""
        return self._core.scores()

    @property
    def special_tokens(self) -> dict[str, int]:
        """Each special token's id."""
        return {token: id for token, id, special in self._core.added_tokens() if special}

    @property
    def bos_id(self) -> int | None:
        """The id of the token that begins a text, if there is one."""
        return self._core.id(self._roles.get("bos_token", ""))

    @property
    def eos_id(self) -> int | None:
        """The id of the token that ends a text, if there is one."""
        return self._core.id(self._roles.get("eos_token", ""))

    @property
    def pad_id(self) -> int | None:
        """The id of the padding token, if there is one."""
        return self._core.id(self._roles.get("pad_token", ""))

    @property
    def mask_id(self) -> int | None:
        """The id of a masked language model's mask token, if there is one."""
        return self._core.id(self._roles.get("mask_token", ""))

    @property
    def unk_id(self) -> int | None:
        """The id of the unknown token, if there is one."""
        return self._core.id(self._roles.get("unk_token", ""))

    def get_vocab(self) -> dict[str, int]:
        """Each token's id."""
        return {token: id for id, token in enumerate(self._core.tokens()) if token is not None}

    def __repr__(self) -> str:
        return f"Tokenizer(model={self._facts['model']!r}, vocab_size={self.vocab_size})"

    def __getstate__(self) -> tuple[str, bytes, dict[str, Any]]:
        format, contents = self._core.file()
        return json.dumps(format), contents, self._config

    def __setstate__(self, state: tuple[str, bytes, dict[str, Any]]) -> None:
        format_json, contents, self._config = state
        self._core = _core.Tokenizer(json.loads(format_json), contents, "the pickled tokenizer")

    @cached_property
    def _facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = self._core.facts()
        padding.check_stored(facts)
        return facts

    @cached_property
    def _roles(self) -> dict[str, str]:
        return roles.find(self._core, self._facts, self._config)

    @cached_property
    def _usual_padding(self) -> padding.Padding:
        return self._padding(None, None, None)

    def _padding(self, length: int | None, pad_id: int | None, side: str | None) -> padding.Padding:
        pad_id = self.pad_id if pad_id is None else check.whole("pad_id", pad_id, -(2**63))
        return padding.chosen(self._facts, self._config, length, pad_id, side)

    def _warn_of_conversion(self) -> None:
        if "charsmap" in self._facts:
            message = "as tokenizer.json, which this makes of it, a SentencePiece model splits a few texts differently"
            warnings.warn(message, stacklevel=3)

    def _layout(
        self,
        add_special_tokens: bool,
        max_length: int | None,
        truncation: Truncation,
        side: Side | None,
        stride: int | None = None,
    ) -> "_core._Layout":
        layout: _core._Layout = {"add_special_tokens": bool(add_special_tokens)}
        if max_length is None and truncation is False and side is None and stride is None:
            return layout
        return layout | batches.truncating(self._facts, self._config, max_length, truncation, side, stride)

    def _encode_with(
        self,
        text: str,
        pair: str | None,
        add_special_tokens: bool,
        allowed: AllowedSpecial | None,
        max_length: int | None,
        truncation: Truncation | None,
        side: Side | None,
    ) -> list[int]:
        """The compiled `encode` calls this when it is given options."""
        layout = self._layout(
            add_special_tokens, max_length, False if truncation is None else truncation, side
        )
        return self._core.encode_with(text, pair, _allowed(allowed), layout)

    def _count_each(
        self, texts: inputs.Texts, add_special_tokens: bool, allowed: AllowedSpecial | None
    ) -> int | NDArray[np.int64]:
        """The compiled `count_tokens` calls this for all but one plain string."""
        source = batches.source([texts] if isinstance(texts, str) else texts)
        counts = np.diff(self._core.count_tokens(source, _allowed(allowed), add_special_tokens))
        return int(counts[0]) if isinstance(texts, str) else counts

    def _token_of_any_id(self, id: object) -> str | None:
        """The compiled `id_to_token` calls this for what is no plain int, or is out of range."""
        number = check.whole("id", id, -check.LARGEST)
        return self._core.token(number) if 0 <= number < self.vocab_size else None


def _of_size(core: _core.Tokenizer, size: int) -> _core.Tokenizer:
    if core.vocab_size < size:
        message = f"the texts fill a vocabulary of only {core.vocab_size} tokens, not the {size} asked for"
        warnings.warn(message, stacklevel=3)
    return core


def _allowed(allowed_special: AllowedSpecial | None) -> list[str] | None:
    if not allowed_special:
        return []
    return None if allowed_special == "all" else check.strings("allowed_special", allowed_special)
