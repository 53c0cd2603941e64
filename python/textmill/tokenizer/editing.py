"""Changes to a compiled tokenizer: new tokens, and what a folder's settings say beyond its tokenizer's file."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from textmill import _core
from textmill.errors import FormatError
from textmill.tokenizer import convert, families, settings, spec
from textmill.tokenizer.settings import Config

# A BertNormalizer's field for each setting.
_BERT_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


def with_tokens(
    core: _core.Tokenizer, tokens: list[spec.Json], origin: str, **components: Any
) -> _core.Tokenizer:
    """A token that the vocabulary has keeps its id, and the others get the next ones, as in tokenizers."""
    new = list(dict.fromkeys(token["content"] for token in tokens if core.id(token["content"]) is None))
    ids = {token: core.vocab_size + number for number, token in enumerate(new)}
    numbered = {
        token["content"]: token | {"id": ids.get(token["content"], core.id(token["content"]))}
        for token in tokens
    }
    format, contents = core.file()
    are_plain_specials = all(token == spec.added_token(token["content"], token["id"]) for token in tokens)
    if format["format"] == "tiktoken" and are_plain_specials and not components:
        format["special_tokens"] |= {content: token["id"] for content, token in numbered.items()}
        return _core.Tokenizer(format, contents, origin)
    file = json.loads(convert.to_json(core, {})) | components
    # A user's own file may write them in any way that the core reads.
    listed = (core.facts() if format["format"] == "json" else file)["added_tokens"]
    old = {token["content"]: token for token in listed}
    file["added_tokens"] = list((old | numbered).values())
    # tokenizers numbers added tokens by the count of the model's own, which is too low if an id is unused.
    if None in (spellings := core.tokens()):
        file["model"]["vocab"] = {token: id for id, token in enumerate(spellings) if token is not None} | ids
    return spec.compile(file, origin)


def as_configured(core: _core.Tokenizer, config: Config, origin: str) -> _core.Tokenizer:
    """Gives `core` itself if the settings only repeat what its file says.

    It also completes `config`: the class's default tokens go in, and those of added_tokens.json move to the tokenizer.
    """
    facts, family = core.facts(), families.of(config)
    for role, token in family.tokens.items() if family else ():
        if core.id(token) is not None:
            config.setdefault(role, token)
    tokens = list(_missing_tokens(core, facts, config))
    config.pop("older_added_tokens", None)
    old = facts.get("components", {})
    new = _configured_components(copy.deepcopy(old), config) if old else {}
    changed = {name: component for name, component in new.items() if component != old[name]}
    if tokens or changed:
        core = with_tokens(core, tokens, origin, **changed)
    # Beside a tokenizer.json, transformers 5 leaves these to its template.
    is_json = "components" in facts
    if not is_json and (config.get("add_bos_token") or config.get("add_eos_token")):
        core = with_tokens(core, [], origin, post_processor=_template_of(core, config))
    _refuse_unimplemented(core, config, origin)
    return core


def is_text(core: _core.Tokenizer, token: str) -> bool:
    """Text never becomes a special token, so making one such as `!` special would leave text without it."""
    return core.id(token) is not None and not re.fullmatch(r"[<\[].+[>\]]", token)


def _missing_tokens(core: _core.Tokenizer, facts: spec.Json, config: Config) -> Iterator[spec.Json]:
    """The added tokens that the settings have, and the tokenizer lacks or has with other flags."""
    present = {token["content"]: spec.flags_of(token) for token in facts["added_tokens"]}
    listed = settings.listed_tokens(config)
    listed += [token for token in config.get("older_added_tokens", []) if token["content"] not in present]
    yield from (token for token in listed if present.get(token["content"]) != spec.flags_of(token))
    known = present.keys() | {token["content"] for token in listed}
    for token in settings.named_tokens(config):
        content = settings.content_of(token)
        if content and content not in known and not is_text(core, content):
            flags = spec.flags_of(token) if isinstance(token, dict) else {}
            yield spec.added_token(content, 0) | flags | {"special": True}


def _members(component: spec.Json | None) -> list[spec.Json]:
    """The component, or if it is a Sequence the components in it."""
    if component is None:
        return []
    if component["type"] != "Sequence":
        return [component]
    parts = next((value for value in component.values() if isinstance(value, list)), [])
    return [member for part in parts for member in _members(part)]


def _configured_components(parts: spec.Json, config: Config) -> spec.Json:
    for normalizer in _members(parts["normalizer"]):
        if normalizer["type"] == "BertNormalizer":
            normalizer |= {
                field: config[key] for key, field in _BERT_SETTINGS.items() if config.get(key) is not None
            }
    if isinstance(add_prefix_space := config.get("add_prefix_space"), bool):
        _set_prefix_space(parts, add_prefix_space, families.is_one_of(config, "llama", "t5"))
    for processor in _members(parts["post_processor"]):
        if processor["type"] == "RobertaProcessing" and "trim_offsets" in config:
            processor["trim_offsets"] = config["trim_offsets"]
    if families.is_one_of(config, "clip") and (parts["decoder"] or {}).get("type") == "ByteLevel":
        ends_of_words = [spec.replace(r"</w>\z", "", "Regex"), spec.replace("</w>", " ")]
        parts["decoder"] = spec.sequence("decoders", [parts["decoder"], *ends_of_words])
    return parts


def _set_prefix_space(parts: spec.Json, wanted: bool, also_metaspace: bool) -> None:
    # In a Sequence, ByteLevel would put a space before every piece, so transformers leaves it alone there.
    split = parts["pre_tokenizer"] or {}
    if split.get("type") == "ByteLevel" and split["add_prefix_space"] != wanted:
        split["add_prefix_space"] = wanted
        for processor in _members(parts["post_processor"]):
            if processor["type"] == "RobertaProcessing":
                processor["add_prefix_space"] = wanted
    if wanted or not also_metaspace:
        return
    for step in _members(parts["pre_tokenizer"]) + _members(parts["decoder"]):
        if step["type"] == "Metaspace":
            step["prepend_scheme"] = "never"
            step.pop("add_prefix_space", None)
    for name, key, unwanted in [("normalizer", "normalizers", "Prepend"), ("decoder", "decoders", "Strip")]:
        kept = [member for member in _members(parts[name]) if member["type"] != unwanted]
        if len(kept) < len(_members(parts[name])):
            parts[name] = spec.sequence(key, kept)


def _template_of(core: _core.Tokenizer, config: Config) -> spec.Json:
    before, after = (
        [settings.content_of(config[f"{role}_token"])] if config.get(f"add_{role}_token") else []
        for role in ("bos", "eos")
    )
    return spec.template({token: id for token, id, _ in core.added_tokens()}, before, after, {})


def _refuse_unimplemented(core: _core.Tokenizer, config: Config, origin: str) -> None:
    """With these settings, a class builds a split or a template of its own."""
    refused = ["fix_mistral_regex"] if config.get("fix_mistral_regex") else []
    prompt = [key for key in ("language", "task", "predict_timestamps") if config.get(key)]
    if families.is_one_of(config, "whisper") and prompt:
        # The start of the transcript, and a token for each of the language, the task and having no timestamps.
        expected = 1 + ("language" in prompt) + ("task" in prompt) + ("predict_timestamps" not in prompt)
        refused += prompt if len(core.facts()["around"][0]) != expected else []
    if language := config.get("src_lang"):
        before, after = core.facts()["around"]
        refused += [] if core.id(language) in before + after else ["src_lang"]
    if refused:
        raise FormatError(
            f"{origin}: {refused[0]}={config[refused[0]]!r} changes the ids in transformers, and is not supported; "
            "save the folder with transformers first, or load its tokenizer.json alone"
        )
