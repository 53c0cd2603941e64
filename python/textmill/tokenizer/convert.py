"""Any tokenizer as a tokenizer.json, and a byte-level one in tiktoken's terms."""

from typing import Any

from textmill import _core
from textmill.errors import InputError
from textmill.tokenizer import spec


def to_json(core: _core.Tokenizer, roles: dict[str, str]) -> bytes:
    format, contents = core.file()
    kind = format["format"]
    if kind == "json":
        return contents
    facts = core.facts()
    vocab = {token: id for id, token in enumerate(core.tokens()) if token is not None}
    added = [
        spec.added_token(token, id, special=special, normalized=False)
        for token, id, special in core.added_tokens()
        # A tokenizer.json has no place for an id's second name.
        if token in vocab
    ]
    post_processor = spec.template(vocab, [], [], roles) if roles else None
    if kind == "tiktoken":
        model = spec.bpe(vocab, core.merges(), ignore_merges=True)
        split = spec.sequence("pretokenizers", spec.split_into_bytes(facts["pattern"], keep_unmatched=False))
        return spec.serialize(
            spec.file(
                model, added, pre_tokenizer=split, post_processor=post_processor, decoder=spec.byte_level()
            )
        )
    return spec.serialize(_from_sentencepiece(core, facts, vocab, added) | {"post_processor": post_processor})


def _from_sentencepiece(
    core: _core.Tokenizer, facts: spec.Json, vocab: dict[str, int], added: list[spec.Json]
) -> spec.Json:
    normalizers: list[spec.Json] = []
    if facts["charsmap"]:
        normalizers.append({"type": "Precompiled", "precompiled_charsmap": facts["charsmap"]})
    if facts["remove_extra_whitespaces"]:
        normalizers += [
            {"type": "Strip", "strip_left": True, "strip_right": True},
            spec.replace(" {2,}", " ", "Regex"),
        ]
    if facts["add_dummy_prefix"]:
        normalizers.append({"type": "Prepend", "prepend": "▁"})
    normalizers.append(spec.replace(" ", "▁"))
    fallback = facts["byte_fallback"]
    split = None
    if facts["model"] == "bpe":
        model = spec.bpe(
            vocab,
            core.merges(),
            unk_token=core.token(facts["unknown"]),
            fuse_unk=True,
            byte_fallback=fallback,
        )
    else:
        model = spec.unigram(zip(vocab, core.scores(), strict=True), facts["unknown"], byte_fallback=fallback)
        if not any("▁" in token[1:] for token in vocab):
            split = spec.METASPACE | {"prepend_scheme": "never"}
    decoder = spec.metaspace_decoder(byte_fallback=fallback, strip_space=facts["add_dummy_prefix"])
    return spec.file(
        model,
        added,
        normalizer=spec.sequence("normalizers", normalizers),
        pre_tokenizer=split,
        decoder=decoder,
    )


def to_tiktoken(core: _core.Tokenizer) -> dict[str, Any]:
    facts = core.facts()
    added = core.added_tokens()
    if not facts["byte_level"] or "pattern" not in facts or not all(special for _, _, special in added):
        raise InputError(
            "tiktoken takes only byte-level BPE with one pattern, no normalizer, and no ordinary added tokens"
        )
    results = [core.id(left + right) or 0 for left, right in core.merges()]
    if results != sorted(results):
        raise InputError("tiktoken ranks merges by their ids, and this tokenizer's ids are in another order")
    specials = {token: id for token, id, _ in added}
    ids = [id for id, token in enumerate(core.tokens()) if token is not None and token not in specials]
    ranks = {core.decode_bytes([id]): id for id in ids}
    return {"pat_str": facts["pattern"], "mergeable_ranks": ranks, "special_tokens": specials}
