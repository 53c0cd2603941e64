"""The rank files that OpenAI has published, with the pattern and the special tokens that go with each."""

import hashlib
from typing import NamedTuple

from textmill._base import downloads

ADDRESS = "https://openaipublic.blob.core.windows.net/encodings"


class Encoding(NamedTuple):
    file: str
    sha256: str
    pattern: str
    special_tokens: dict[str, int]


def _numbered(first_id: int, *names: str) -> dict[str, int]:
    return {f"<|{name}|>": id for id, name in enumerate(names, first_id)}


_FILL_IN = ("fim_prefix", "fim_middle", "fim_suffix")
_R50K = Encoding(
    "r50k_base",
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "gpt2",
    _numbered(50256, "endoftext"),
)
_P50K = _R50K._replace(
    file="p50k_base", sha256="94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
)
_CL100K = Encoding(
    "cl100k_base",
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "cl100k-tiktoken",
    _numbered(100257, "endoftext", *_FILL_IN) | _numbered(100276, "endofprompt"),
)
_O200K = Encoding(
    "o200k_base",
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "o200k",
    _numbered(199999, "endoftext") | _numbered(200018, "endofprompt"),
)
_WHISPER = Encoding(
    "multilingual",
    "b34b360dbb493e781e479794586d661700670d65564001f23024971d1f2fa126",
    "gpt2",
    _numbered(50257, "endoftext", "startoftranscript"),
)
_HARMONY = (
    _numbered(199998, "startoftext")
    | _numbered(200002, "return", "constrain")
    | _numbered(200005, "channel", "start", "end", "message")
    | _numbered(200012, "call")
)
_RESERVED = {f"<|reserved_{id}|>": id for id in range(200000, 201088) if id not in _HARMONY.values()}

ENCODINGS = {
    "r50k_base": _R50K,
    "p50k_base": _P50K,
    "p50k_edit": _P50K._replace(special_tokens=_P50K.special_tokens | _numbered(50281, *_FILL_IN)),
    "cl100k_base": _CL100K,
    "o200k_base": _O200K,
    "o200k_harmony": _O200K._replace(special_tokens=_O200K.special_tokens | _HARMONY | _RESERVED),
}


def recognise(contents: bytes) -> Encoding | None:
    digest = hashlib.sha256(contents).hexdigest()
    return next(
        (known for known in (_R50K, _P50K, _CL100K, _O200K, _WHISPER) if known.sha256 == digest), None
    )


def fetched(encoding: Encoding, cache_dir: object, local_files_only: bool) -> str:
    url = f"{ADDRESS}/{encoding.file}.tiktoken"
    return downloads.fetched(url, f"sha256:{encoding.sha256}", cache_dir, local_files_only)
