"""What transformers' tokenizer classes settle in code, so that a folder's files do not say it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Family:
    class_name: str
    tokens: Mapping[str, str] = field(default_factory=dict)
    """The token in each role, unless the configuration names another."""
    padding_side: Literal["left", "right"] = "right"
    recipe: Literal["bert", "gpt2", "roberta", "herbert"] | None = None
    """How to build it from a bare vocabulary, if we can."""


def _tokens(**by_role: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in by_role.items()}


_BERT = _tokens(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_GPT2 = _tokens(unk="<|endoftext|>", bos="<|endoftext|>", eos="<|endoftext|>")
_HERBERT = _tokens(cls="<s>", sep="</s>", unk="<unk>", pad="<pad>", mask="<mask>")
_ROBERTA = _HERBERT | _tokens(bos="<s>", eos="</s>")
_LLAMA = _tokens(unk="<unk>", bos="<s>", eos="</s>")

BY_MODEL_TYPE = {
    "bert": Family("BertTokenizer", _BERT, recipe="bert"),
    "distilbert": Family("DistilBertTokenizer", _BERT, recipe="bert"),
    "electra": Family("ElectraTokenizer", _BERT, recipe="bert"),
    "mobilebert": Family("MobileBertTokenizer", _BERT, recipe="bert"),
    **dict.fromkeys(["gpt2", "gpt_neo", "gptj"], Family("GPT2Tokenizer", _GPT2, recipe="gpt2")),
    "roberta": Family("RobertaTokenizer", _ROBERTA, recipe="roberta"),
    "bart": Family("BartTokenizer", _ROBERTA, recipe="roberta"),
    "longformer": Family("LongformerTokenizer", _ROBERTA, recipe="roberta"),
    "herbert": Family("HerbertTokenizer", _HERBERT, recipe="herbert"),
    "xlm-roberta": Family("XLMRobertaTokenizer", _ROBERTA),
    "camembert": Family("CamembertTokenizer", _ROBERTA),
    "t5": Family("T5Tokenizer", _tokens(eos="</s>", unk="<unk>", pad="<pad>")),
    "whisper": Family("WhisperTokenizer", _GPT2),
    "clip": Family("CLIPTokenizer", _GPT2 | _tokens(bos="<|startoftext|>", pad="<|endoftext|>")),
    "llama": Family("LlamaTokenizer", _LLAMA, "left"),
    "code_llama": Family("CodeLlamaTokenizer", _LLAMA, "left"),
    "gemma": Family("GemmaTokenizer", _tokens(unk="<unk>", bos="<bos>", eos="<eos>", pad="<pad>"), "left"),
    "cohere": Family("CohereTokenizer", _tokens(bos="<BOS_TOKEN>", pad="<PAD>"), "left"),
    "xlnet": Family("XLNetTokenizer", _ROBERTA | _tokens(cls="<cls>", sep="<sep>"), "left"),
}
_BY_CLASS = {family.class_name: family for family in BY_MODEL_TYPE.values()}


def named_in(config: Mapping[str, Any]) -> Any:
    return config.get("tokenizer_class") or config.get("model_type")


def of(config: Mapping[str, Any]) -> Family | None:
    name = str(named_in(config)).removesuffix("Fast")
    return _BY_CLASS.get(name) or BY_MODEL_TYPE.get(name)


def is_one_of(config: Mapping[str, Any], *model_types: str) -> bool:
    return of(config) in [BY_MODEL_TYPE[name] for name in model_types]
