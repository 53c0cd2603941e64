"""Small tokenizers of the same shapes as real models', built by tokenizers itself."""

from samples import FRAGMENTS, mixed_texts, prose
from textmill.reference.analyzer import without_surrogates
from textmill.tokenizer.spec import PATTERNS
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

REAL = [
    "gpt2",
    "smollm2",
    "falcon",
    "mistral-v1",
    "bert-base-uncased",
    "bert-base-multilingual-cased",
    "t5-small",
    "xlm-roberta-base",
]
SPECIALS = ["<unk>", "<s>", "</s>", "<pad>"]
AWKWARD = [
    *FRAGMENTS,
    "▁",
    "中",
    "文",
    "ｶ",
    "の",
    "・",
    "ﾞ",
    "\u0340",
    "ﬁ",
    "™",
    "‾",
    "\ufffd",
    "##",
    "The",
    "ing",
    "...",
    "is",
    " ",
    " a",
]
CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"


def awkward_texts(count, extra=(), seed=0):
    return [without_surrogates(text) for text in mixed_texts(count, [*AWKWARD, *extra, *extra], seed)]


def trained(model, normalizer, pre_tokenizer, post_processor, decoder, added=(), **options):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.post_processor, tokenizer.decoder = post_processor, decoder
    trainer = {
        models.BPE: trainers.BpeTrainer,
        models.Unigram: trainers.UnigramTrainer,
        models.WordPiece: trainers.WordPieceTrainer,
    }
    # Some characters stay unknown.
    texts = [text for text in awkward_texts(600, seed=9) if "文" not in text and "«" not in text] + prose(100)
    tokenizer.train_from_iterator(
        texts, trainer[type(model)](vocab_size=900, special_tokens=SPECIALS, show_progress=False, **options)
    )
    tokenizer.add_tokens(list(added))
    return tokenizer


def over_bytes(
    *steps, normalizer=None, post_processor=None, added=(), prefix_space=False, regex=False, **model
):
    split = pre_tokenizers.Sequence(
        [*steps, pre_tokenizers.ByteLevel(add_prefix_space=prefix_space, use_regex=regex)]
    )
    suffix = {"end_of_word_suffix": model["end_of_word_suffix"]} if "end_of_word_suffix" in model else {}
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return trained(
        models.BPE(**model),
        normalizer,
        split,
        post_processor,
        decoders.ByteLevel(),
        added,
        initial_alphabet=alphabet,
        **suffix,
    )


def split(pattern, behavior="isolated", invert=False):
    return pre_tokenizers.Split(Regex(pattern), behavior, invert)


def template():
    return processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A <s>:1 $B:1", special_tokens=[("<s>", 1)]
    )


def roberta(**options):
    return processors.RobertaProcessing(("</s>", 2), ("<s>", 1), **options)


def llama_2():
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer = trained(
        models.BPE(unk_token="<unk>", fuse_unk=True),
        None,
        pre_tokenizers.Metaspace(),
        template(),
        decoders.Sequence(steps),
    )
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.pre_tokenizer = None
    tokenizer.add_tokens([AddedToken("<tool>", normalized=False)])
    return tokenizer


def unigram(normalizer, pre_tokenizer, added=()):
    return trained(
        models.Unigram(), normalizer, pre_tokenizer, roberta(), decoders.Metaspace(), added, unk_token="<unk>"
    )


def squeezing(*steps):
    return unigram(
        normalizers.Sequence([*steps, normalizers.Replace(Regex(" {2,}"), " ")]), pre_tokenizers.Metaspace()
    )


def mask(**flags):
    return AddedToken("<mask>", special=True, **flags)


DEEPSEEK_PATTERNS = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|"""
    # Its file holds CR and LF themselves.
    "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
]
SHAPES = {
    "DeepSeek V3": lambda: over_bytes(*map(split, DEEPSEEK_PATTERNS)),
    "tekken": lambda: over_bytes(split(PATTERNS["tekken"]), ignore_merges=True),
    "Qwen 3.5": lambda: over_bytes(split(PATTERNS["cl100k-marks"]), normalizer=normalizers.NFC()),
    "Llama 2": llama_2,
    "a mark that leaves a space": lambda: squeezing(normalizers.NFKD(), normalizers.StripAccents()),
    "spaces around Han": lambda: squeezing(normalizers.BertNormalizer()),
    "Llama 3": lambda: over_bytes(
        split(PATTERNS["cl100k"]),
        post_processor=processors.Sequence([processors.ByteLevel(trim_offsets=False), template()]),
        ignore_merges=True,
    ),
    "Qwen": lambda: over_bytes(
        split(PATTERNS["cl100k-digits"]),
        normalizer=normalizers.NFC(),
        added=[AddedToken("<tool>", normalized=False)],
    ),
    "RoBERTa": lambda: over_bytes(
        regex=True,
        post_processor=roberta(add_prefix_space=False),
        added=[mask(lstrip=True, normalized=False)],
    ),
    "RoBERTa with a prefix space": lambda: over_bytes(
        regex=True, prefix_space=True, post_processor=roberta(), added=[mask(lstrip=True, normalized=True)]
    ),
    "ModernBERT": lambda: over_bytes(
        regex=True,
        normalizer=normalizers.NFC(),
        post_processor=template(),
        added=["  ", "   ", mask(lstrip=True)],
    ),
    "CLIP": lambda: over_bytes(
        split(CLIP_PATTERN, "removed", invert=True),
        regex=True,
        normalizer=normalizers.Sequence(
            [normalizers.NFC(), normalizers.Replace(Regex(r"\s+"), " "), normalizers.Lowercase()]
        ),
        post_processor=roberta(trim_offsets=False),
        end_of_word_suffix="</w>",
        unk_token="<unk>",
    ),
    "HerBERT": lambda: trained(
        models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"),
        normalizers.BertNormalizer(lowercase=False, strip_accents=False),
        pre_tokenizers.BertPreTokenizer(),
        processors.BertProcessing(("</s>", 2), ("<s>", 1)),
        decoders.BPEDecoder(),
        end_of_word_suffix="</w>",
    ),
    "Polish RoBERTa": lambda: unigram(normalizers.NFKC(), pre_tokenizers.Metaspace(), [mask(lstrip=True)]),
    "newer T5": lambda: unigram(
        normalizers.Sequence(
            [
                normalizers.Nmt(),
                normalizers.NFKC(),
                normalizers.Strip(False, True),
                normalizers.Replace(Regex(" {2,}"), "▁"),
            ]
        ),
        pre_tokenizers.Metaspace(prepend_scheme="first"),
        ["ing"],
    ),
    "ALBERT": lambda: unigram(
        normalizers.Sequence(
            [
                normalizers.Strip(),
                normalizers.Replace("..", '"'),
                normalizers.NFKD(),
                normalizers.StripAccents(),
                normalizers.Lowercase(),
            ]
        ),
        pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
    ),
    "BPE with a prefix": lambda: trained(
        models.BPE(continuing_subword_prefix="##"),
        None,
        pre_tokenizers.Whitespace(),
        None,
        None,
        [AddedToken("The", single_word=True), AddedToken("<tool>", rstrip=True)],
        continuing_subword_prefix="##",
    ),
    "every behaviour": lambda: trained(
        models.WordPiece(unk_token="<unk>"),
        normalizers.NFD(),
        pre_tokenizers.Sequence(
            [
                split(r"\s", "merged_with_next"),
                pre_tokenizers.Punctuation("merged_with_previous"),
                pre_tokenizers.Digits(),
                split("[ab]", "contiguous", invert=True),
                pre_tokenizers.CharDelimiterSplit("T"),
            ]
        ),
        None,
        decoders.WordPiece(),
    ),
}
