"""The files around a tokenizer in a transformers folder, read into one dict and written again from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textmill._base import outputs
from textmill._base.model import write_bytes
from textmill.errors import FormatError
from textmill.tokenizer import families, spec

Config = dict[str, Any]

# Under this key, a folder's settings keep the files that only transformers reads. Other settings lack the key.
CARRIED = "carried_files"
_CARRIED_FILES = ["normalizer.json"]
_TEMPLATES = "additional_chat_templates"
# If another tokenizer left these files, they would overrule, or add to, what `write` writes.
_OVERRULING_FILES = [
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    f"{_TEMPLATES}/*.jinja",
]
FILES = ["config.json", "tokenizer_config.json", *_OVERRULING_FILES, *_CARRIED_FILES]
# transformers gives ids in this order to those that the vocabulary lacks.
_ROLES_IN_ORDER = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_GENERIC_CLASS = "PreTrainedTokenizerFast"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(f"{path} is not UTF-8 ({error.reason} at byte {error.start})") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is not JSON, or is cut off ({error})") from None
    if not isinstance(contents, dict):
        raise FormatError(f"{path} does not hold a JSON object")
    return contents


def content_of(token: Any) -> Any:
    """A configuration gives a token as a string, or as an object with its flags."""
    return token.get("content") if isinstance(token, dict) else token


def named_tokens(config: Config) -> list[Any]:
    """The special tokens that the settings name, with or without a role."""
    keys = dict.fromkeys([*_ROLES_IN_ORDER, *(key for key in config if key.endswith("_token"))])
    named = [config[key] for key in keys if isinstance(config.get(key), str | dict)]
    for key in ("additional_special_tokens", "extra_special_tokens"):
        others = config.get(key) or []
        named += others.values() if isinstance(others, dict) else others
    return named


def is_from_folder(config: Config) -> bool:
    return CARRIED in config


def with_special_tokens(config: Config, tokens: list[str]) -> Config:
    """transformers' collators spare only the special tokens that the settings name."""
    is_newer = isinstance(config.get("extra_special_tokens"), list) and config["extra_special_tokens"]
    key = "extra_special_tokens" if is_newer else "additional_special_tokens"
    named = list(map(content_of, named_tokens(config)))
    new = [token for token in dict.fromkeys(tokens) if token not in named]
    return config | {key: [*(config.get(key) or []), *new]} if new else config


def listed_tokens(config: Config) -> list[spec.Json]:
    """The added tokens that the settings list, in order of id."""
    listed = config.get("added_tokens_decoder") or {}
    return [
        spec.added_token(listed[id]["content"], int(id)) | spec.flags_of(listed[id])
        for id in sorted(listed, key=int)
    ]


def read(folder: Path) -> Config:
    def optional(name: str) -> Config:
        return read_json(folder / name) if (folder / name).exists() else {}

    model, config = optional("config.json"), optional("tokenizer_config.json")
    config = {key: model[key] for key in ("model_type", "tokenizer_class") if model.get(key)} | {
        key: value for key, value in config.items() if value is not None or key != "tokenizer_class"
    }
    # As in transformers, the older files count only if the newer list is missing.
    if "added_tokens_decoder" not in config:
        config |= optional("special_tokens_map.json")
        specials = set(map(content_of, named_tokens(config)))
        config["older_added_tokens"] = [
            spec.added_token(token, id, special=token in specials, normalized=token not in specials)
            for token, id in sorted(optional("added_tokens.json").items(), key=lambda item: item[1])
        ]
    if templates := _chat_templates(folder):
        config["chat_template"] = templates
    config[CARRIED] = {name: read_text(folder / name) for name in _CARRIED_FILES if (folder / name).exists()}
    return config


def _chat_templates(folder: Path) -> str | list[dict[str, str]]:
    """As tokenizer_config.json would hold those that have files of their own."""
    paths = {"default": folder / "chat_template.jinja"} | {
        path.stem: path for path in sorted(folder.glob(f"{_TEMPLATES}/*.jinja"))
    }
    found = [{"name": name, "template": read_text(path)} for name, path in paths.items() if path.exists()]
    return found[0]["template"] if [each["name"] for each in found] == ["default"] else found


def for_transformers(config: Config, facts: Mapping[str, Any], roles: Mapping[str, str]) -> Config:
    """What tokenizer_config.json is to hold."""
    if not is_from_folder(config):
        inputs = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
        is_like_bert = {"cls_token", "sep_token"} <= roles.keys()
        usual = {"tokenizer_class": _GENERIC_CLASS, "clean_up_tokenization_spaces": False}
        return usual | (inputs if is_like_bert else {}) | config | dict(roles)
    written = {
        key: _without_flags(key, value) for key, value in config.items() if key not in (CARRIED, "model_type")
    }
    # The code of a class that came with the folder is not saved.
    if written.pop("auto_map", None):
        written["tokenizer_class"] = _GENERIC_CLASS
    if family := families.of(config):
        written.setdefault("tokenizer_class", family.class_name)
    elif "model_type" not in config:
        written.setdefault("tokenizer_class", _GENERIC_CLASS)
    # In reverse, so that of two names for one id the first stays, as it does in decoding.
    written["added_tokens_decoder"] = {
        str(token["id"]): {"content": token["content"]} | spec.flags_of(token)
        for token in reversed(facts["added_tokens"])
    }
    return written


def _without_flags(key: str, value: Any) -> Any:
    """`added_tokens_decoder` has each token's flags."""
    if key.endswith("special_tokens") and isinstance(value, list):
        return list(map(content_of, value))
    return content_of(value) if key.endswith("_token") else value


def write(folder: Path, tokenizer_json: bytes, written: Config, config: Config) -> None:
    """`written` is what `for_transformers` has made of `config`."""
    files = {
        "tokenizer.json": tokenizer_json,
        "tokenizer_config.json": json.dumps(written, indent=2).encode(),
    }
    files |= {name: text.encode() for name, text in config.get(CARRIED, {}).items()}
    # Only transformers knows the class of this type of model, and it looks for the type here.
    if "tokenizer_class" not in written and not (folder / "config.json").exists():
        files["config.json"] = json.dumps({"model_type": config["model_type"]}).encode()
    folder.mkdir(parents=True, exist_ok=True)
    stale = [path for pattern in _OVERRULING_FILES + _CARRIED_FILES for path in folder.glob(pattern)]
    paths = [str(folder / name) for name in files]
    with outputs.together(paths, [str(path) for path in stale if path.name not in files]) as new_paths:
        for path, contents in zip(new_paths, files.values(), strict=True):
            write_bytes(path, contents)
