"""Mistral's tekken.json: tiktoken's ranks in JSON, numbered after a block of special tokens."""

from pathlib import Path

from textmill import _core
from textmill.errors import FormatError
from textmill.tokenizer import settings

# Files up to version 7 do not list their special tokens.
_IMPLIED_TOKENS = [
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]"),
    *("[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
]


def open_file(path: Path) -> _core.Tokenizer:
    file = settings.read_json(path)
    try:
        config = file["config"]
        specials, size = config["default_num_special_tokens"], config["default_vocab_size"]
        if not 0 <= specials < size <= specials + len(file["vocab"]) or specials > 1 << 20:
            raise ValueError(f"{size} tokens, {specials} of them special, do not fit its vocabulary")
        listed = {token["rank"]: token["token_str"] for token in file.get("special_tokens") or []}
        names = listed or dict(enumerate(_IMPLIED_TOKENS))
        lines = [
            f"{token['token_bytes']} {specials + token['rank']}\n"
            for token in file["vocab"][: size - specials]
        ]
        format: _core._TokenizerFormat = {
            "format": "tiktoken",
            "pattern": config["pattern"],
            "special_tokens": {names.get(id, f"<SPECIAL_{id}>"): id for id in range(specials)},
        }
    except (KeyError, TypeError, ValueError) as error:
        raise FormatError(f"{path} is not a tekken.json as Mistral writes it ({error!r})") from None
    return _core.Tokenizer(format, "".join(lines).encode(errors="replace"), str(path))
