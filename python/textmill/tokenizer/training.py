"""From the options of `Tokenizer.train` and `extend` to a tokenizer.json."""

import json
import re
from dataclasses import dataclass
from typing import Any

from textmill import _core
from textmill._base import check
from textmill._base.tally import Counted
from textmill.corpus import inputs
from textmill.corpus.shards import shards_of
from textmill.corpus.source import Source
from textmill.errors import InputError
from textmill.tokenizer import convert, spec

DEFAULT_SPLITS = {"bpe": "o200k", "wordpiece": "whitespace", "unigram": "metaspace"}
DEFAULT_UNKNOWN = {"bpe": None, "wordpiece": "[UNK]", "unigram": "<unk>"}
OVER_CHARACTERS = {"whitespace": {"type": "Whitespace"}, "metaspace": spec.METASPACE}
NORMALIZERS = {
    "nfc": "NFC",
    "nfd": "NFD",
    "nfkc": "NFKC",
    "nfkd": "NFKD",
    "lowercase": "Lowercase",
}
# Without a token of its own, a character that is one in 2,000 of the text still comes back whole from its bytes.
COVERAGE_WITH_FALLBACK = 0.9995


@dataclass
class Recipe:
    """The arguments of `Tokenizer.train`, checked, with their defaults filled in."""

    model: str
    split: str
    specials: list[str]
    roles: dict[str, str]
    split_digits: bool
    normalize: list[str]
    byte_fallback: bool
    add_bos: bool
    add_eos: bool

    def __post_init__(self) -> None:
        if not isinstance(self.split, str) or (
            self.split not in OVER_CHARACTERS | spec.PATTERNS and re.fullmatch(r"[\w-]*", self.split)
        ):
            raise InputError(
                f"split must be 'o200k', 'gpt2', 'cl100k', 'whitespace', 'metaspace' or a regex, not {self.split!r}"
            )
        if self.model != "bpe" and self.split not in OVER_CHARACTERS:
            raise InputError(
                f"a {self.model} tokenizer takes split='whitespace' or 'metaspace', not {self.split!r}"
            )
        if self.byte_fallback and (self.model == "wordpiece" or self.split not in OVER_CHARACTERS):
            raise InputError(
                "byte_fallback= is for BPE or unigram over characters; over bytes nothing is unknown"
            )
        for wanted, role in [(self.add_bos, "bos_token"), (self.add_eos, "eos_token")]:
            if wanted and role not in self.roles:
                raise InputError(f"add_{role[:3]}=True needs {role}=")
        if ("cls_token" in self.roles) != ("sep_token" in self.roles):
            raise InputError("BERT's template needs both cls_token= and sep_token=")
        if "cls_token" in self.roles:
            check.unused(
                "cls_token= and sep_token= make the template", add_bos=self.add_bos, add_eos=self.add_eos
            )
        if len(set(self.specials)) < len(self.specials):
            raise InputError("special_tokens has a token twice")
        self.specials = list(dict.fromkeys([*self.specials, *self.roles.values()]))
        if "" in self.specials:
            raise InputError("a special token cannot be empty")

    def normalizers(self) -> list[spec.Json]:
        steps: list[spec.Json] = []
        is_decomposed = False
        for given in self.normalize:
            name = check.choice("normalize", given, *NORMALIZERS, "strip_accents")
            if name == "strip_accents":
                # Accents can only be stripped once they stand apart. What is left is put together again.
                steps += [{"type": "NFD"}, spec.replace(_core.ACCENTS, "", "Regex")]
                if not is_decomposed:
                    steps.append({"type": "NFC"})
            else:
                steps.append({"type": NORMALIZERS[name]})
                is_decomposed = is_decomposed if name == "lowercase" else name in ("nfd", "nfkd")
        return steps

    def preprocessing(self) -> dict[str, spec.Json | None]:
        digits = [{"type": "Digits", "individual_digits": True}] if self.split_digits else []
        if self.split in OVER_CHARACTERS:
            steps = [OVER_CHARACTERS[self.split], *digits]
        else:
            steps = digits + spec.split_into_bytes(spec.PATTERNS.get(self.split) or _with_braces(self.split))
        return {
            "normalizer": spec.sequence("normalizers", self.normalizers()),
            "pre_tokenizer": spec.sequence("pretokenizers", steps),
        }

    def required_characters(self) -> str:
        """Spaces decode only from `▁`'s own token, and Unigram must be able to spell a byte token's name."""
        required = "▁" if self.split == "metaspace" else ""
        if self.byte_fallback and self.model == "unigram":
            required += "<>x0123456789ABCDEF"
        return required

    def template(self, vocab: dict[str, int]) -> spec.Json | None:
        roles = self.roles
        if "cls_token" in roles:
            return spec.template(vocab, [roles["cls_token"]], [roles["sep_token"]], roles, as_bert=True)
        before = [roles["bos_token"]] if self.add_bos else []
        after = [roles["eos_token"]] if self.add_eos else []
        return spec.template(vocab, before, after, roles) if roles.keys() - {"unk_token"} else None

    def decoder(self) -> spec.Json | None:
        if self.split not in OVER_CHARACTERS:
            return spec.byte_level()
        if self.split == "whitespace":
            if self.model == "wordpiece":
                return spec.WORDPIECE_DECODER
            # Nothing marks where a word ends, so there are spaces between all tokens or none.
            return {"type": "ByteFallback"} if self.byte_fallback else None
        if self.model == "wordpiece":
            spaces = [spec.WORDPIECE_DECODER | {"cleanup": False}, spec.replace(" ", "")]
            return spec.sequence(
                "decoders", [*spaces, *(spec.metaspace_decoder(byte_fallback=False) or {})["decoders"]]
            )
        return spec.metaspace_decoder(byte_fallback=self.byte_fallback)


def _with_braces(pattern: str) -> str:
    r"""tokenizers would read `\pL` as two letters, so it is saved as `\p{L}`."""
    return re.sub(
        r"(\\[pP])([A-Za-z])|\\.",
        lambda found: f"{found[1]}{{{found[2]}}}" if found[1] else found[0],
        pattern,
    )


class _Trainer:
    """The core's trainer, in a form that can be sent to a cluster."""

    def __init__(self, options: spec.Json) -> None:
        self._options, self._core = options, _core.Trainer(options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Trainer, (self._options,)

    def train(self, texts: inputs.Texts) -> "_core._Vocabulary":
        if shards := shards_of(texts, self._is_safe_boundary):
            learned: _core._Vocabulary = shards.reduce(self._count, Counted.merged, self._learn)
            return learned
        return self._core.train(inputs.source(texts, for_tokenizer=True))

    def _is_safe_boundary(self, before: str, after: str) -> bool:
        return self._core.is_safe_boundary(before, after)

    def _count(self, texts: inputs.Texts) -> Counted:
        pieces, counts = self._core.count(inputs.source(texts, for_tokenizer=True))
        return Counted(pieces, (counts,))

    def _learn(self, pieces: Counted) -> "_core._Vocabulary":
        return self._core.learn(pieces.words, pieces.columns[0])


def train(
    texts: inputs.Texts, recipe: Recipe, vocab_size: int, score: str, coverage: float | None
) -> _core.Tokenizer:
    if score != "frequency" and recipe.model != "wordpiece":
        raise InputError(f"score={score!r} is for model='wordpiece'")
    if recipe.split not in OVER_CHARACTERS:
        check.unused("over bytes, every character is covered", character_coverage=coverage not in (None, 1))
    inputs.refuse_file_names(texts)
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)] if recipe.byte_fallback else []
    reserved = recipe.specials + byte_tokens
    coverage = coverage or (COVERAGE_WITH_FALLBACK if recipe.byte_fallback else 1.0)
    options: spec.Json = {
        "model": recipe.model,
        "vocab_size": vocab_size,
        "reserved": reserved,
        "by_likelihood": score == "likelihood",
        "character_coverage": coverage,
        "required": recipe.required_characters(),
    }
    tokens, merges, scores = _Trainer(options | recipe.preprocessing()).train(texts)

    vocab = {token: id for id, token in enumerate(reserved + tokens)}
    unknown = recipe.roles.get("unk_token")
    if recipe.model == "wordpiece":
        model = spec.wordpiece(vocab, unknown)
    elif recipe.model == "unigram":
        # tokenizers lets text that spells a byte token match it, so byte tokens get a score too low to be chosen.
        reserved_scores = [0.0] * len(recipe.specials) + [min(scores) * 10] * len(byte_tokens)
        model = spec.unigram(
            zip(vocab, reserved_scores + scores, strict=True),
            vocab[unknown or ""],
            byte_fallback=recipe.byte_fallback,
        )
    else:
        # Naming an unknown token that is not there makes an unknown character an error; it would vanish otherwise.
        must_refuse = recipe.split in OVER_CHARACTERS and not recipe.byte_fallback
        model = spec.bpe(
            vocab,
            merges,
            unk_token=unknown or ("<no unk_token>" if must_refuse else None),
            byte_fallback=recipe.byte_fallback,
        )
    added = [spec.added_token(token, vocab[token]) for token in recipe.specials]
    return spec.compile(
        spec.file(
            model,
            added,
            **recipe.preprocessing(),
            post_processor=recipe.template(vocab),
            decoder=recipe.decoder(),
        ),
        "the trained tokenizer",
    )


def extend(core: _core.Tokenizer, roles: dict[str, str], source: Source, new_tokens: int) -> _core.Tokenizer:
    tokens, merges, _ = core.extend(source, new_tokens)
    file = json.loads(convert.to_json(core, roles))
    # Added tokens that are not in the model's vocabulary would be numbered after it, and so move.
    file["model"]["vocab"] = {
        token: id for id, token in enumerate([*core.tokens(), *tokens]) if token is not None
    }
    file["model"]["merges"] = core.merges() + merges
    return spec.compile(file, "the extended tokenizer")
