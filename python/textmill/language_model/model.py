"""The LanguageModel."""

import json
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textmill import _core, segmenters
from textmill._base import check, outputs
from textmill._base.model import Contents, Model, is_container, is_fasttext, is_kenlm_binary
from textmill._base.read_only import FixedOptions
from textmill.analyzer import Analyzer
from textmill.corpus import Path, inputs, model_file
from textmill.corpus.source import File
from textmill.errors import FormatError, InputError
from textmill.language_model import mixing
from textmill.ngram import Boundary, NgramCounts, Sentences, counted
from textmill.tokenizer import Tokenizer
from textmill.vectors import KeyedVectors

Smoothing = Literal["kneser-ney", "mle", "add-k", "stupid-backoff"]
Text = str | Sequence[str]
State = tuple[int, ...]

MAX_WORDS = 10**8
# Good models of running text miss a few words in a hundred.
SUSPICIOUS_SHARE = 0.3


class WordScore(NamedTuple):
    """One word's entry in `full_scores`, as in KenLM."""

    log10: float
    order: int
    """The length of the n-gram that was found."""
    is_unknown: bool


class LanguageModel(Model, FixedOptions, _core.LanguageModelMixin):
    """Predicts each word from those before it. Get one from `LanguageModel.train`, `mix` or `load`.

    A text is divided into sentences as the training text was. Scores are log10 probabilities, as KenLM's are.

    >>> lm = LanguageModel.train(["ala ma kota", "ala ma psa"], order=2, smoothing="mle")
    >>> round(lm.prob("kota", ["ma"]), 4)
    0.5
    """

    START: ClassVar = Boundary.START
    END: ClassVar = Boundary.END

    _kind = "language-model"
    _guide: _core.Guide | None = None
    _weights: tuple[float, ...] | None = None
    _binary: str | None = None
    """The path of the KenLM binary that it scores with."""

    def __init__(self, core: _core.LanguageModel) -> None:
        if not isinstance(core, _core.LanguageModel):
            raise InputError(
                "make a LanguageModel with LanguageModel.train(texts) or LanguageModel.load(path)"
            )
        self._core = core

    @classmethod
    def train(
        cls,
        texts: inputs.TextsOrTokens | NgramCounts,
        order: int | None = None,
        *,
        smoothing: Smoothing = "kneser-ney",
        k: float = 1.0,
        backoff: float = 0.4,
        prune: Sequence[int] = (),
        max_vocab: int | None = None,
        min_count: int = 1,
        analyzer: segmenters.Segmenter | None = None,
        sentences: Sentences | None = None,
    ) -> Self:
        """Estimate a model from texts, or from their counts.

        Args:
            texts: Strings, token lists or NgramCounts. The token `<unk>` counts as the unknown word.
            order: The length of the longest n-grams; by default 3, or that of the counts.
            smoothing: "kneser-ney" is interpolated modified Kneser-Ney, as in KenLM; "mle" is unsmoothed.
            k: What "add-k" adds to every count.
            backoff: What "stupid-backoff" multiplies by at each step back.
            prune: For each length from 1, the count up to which n-grams are dropped, as in lmplz; the last
                holds for the longer ones too. `[0, 0, 1]` drops those of 3 or more words that occur once.
            max_vocab: All but this many of the commonest words count as `<unk>`.
            min_count: So do the words that are rarer than this.
            analyzer: By default `Analyzer(lowercase=False, punctuation=True, fold_apostrophes=True)`.
            sentences: "split" finds them as `tm.sentences` does, and is the default where an Analyzer of strings
                keeps punctuation. Otherwise it is "lines": each line is one, as is each token list.
        """
        usual = texts.order if isinstance(texts, NgramCounts) else 3
        order = check.whole("order", usual if order is None else order, 1, _core.NgramCounts.MAX_ORDER)
        options: _core._Estimation = {
            "order": order,
            "smoothing": check.choice("smoothing", smoothing, "kneser-ney", "mle", "add-k", "stupid-backoff"),
            "k": check.number("k", k, 1e-12, 1e12),
            "backoff": check.number("backoff", backoff, 1e-12, 1),
            "prune": _thresholds(prune, order, smoothing),
            "max_vocab": check.limit("max_vocab", max_vocab, 1),
            "min_count": check.whole("min_count", min_count, 0),
        }
        for name, is_given, owner in [("k", k != 1, "add-k"), ("backoff", backoff != 0.4, "stupid-backoff")]:
            if is_given and smoothing != owner:
                raise InputError(f"{name}= is for smoothing={owner!r}")
        if not isinstance(texts, NgramCounts):
            return counted(texts, order, analyzer, sentences, partial(cls._estimated, options))
        if analyzer is not None and not segmenters.are_same(analyzer, texts.analyzer):
            raise InputError("the counts were made with another analyzer; leave analyzer= out")
        check.unused(
            f"the counts have {texts.sentences!r}", sentences=sentences not in (None, texts.sentences)
        )
        return cls._estimated(options, texts)

    @classmethod
    def _estimated(cls, options: "_core._Estimation", counts: NgramCounts) -> Self:
        return cls(_core.LanguageModel.estimate(counts.core, options))

    @classmethod
    def mix(
        cls,
        models: Iterable["LanguageModel"],
        weights: Sequence[float] | None = None,
        tune: inputs.TextsOrTokens | None = None,
    ) -> Self:
        """One ordinary model, whose probabilities are a weighted sum of these models'. It knows all their words.

        Args:
            models: They may differ in order and smoothing, but must split text in the same way.
            weights: One for each model; only the ratios count. By default they are equal.
            tune: Held-out texts. The weights are then those under which these are likeliest.
        """
        parts = list(check.items("models", models))
        if not parts or not all(isinstance(model, LanguageModel) for model in parts):
            raise InputError("models must be a list of LanguageModels")
        for model in parts[1:]:
            if (
                not segmenters.are_same(model.analyzer, parts[0].analyzer)
                or model.sentences != parts[0].sentences
            ):
                ways = [f"{each.analyzer!r} and sentences={each.sentences!r}" for each in (parts[0], model)]
                raise InputError(
                    f"only models that split text alike can be mixed, but one has {' and another '.join(ways)}"
                )
        cores = [model.core for model in parts]
        if tune is None:
            shares = mixing.checked_weights(weights, len(parts))
        else:
            check.unused("tune= chooses them", weights=weights is not None)
            shares = mixing.tuned_weights(cores, tune)
        mix = cls(_core.LanguageModel.mix([part for part in zip(cores, shares, strict=True) if part[1] > 0]))
        mix._weights = tuple(shares)
        return mix

    @classmethod
    def load(
        cls,
        path: Path,
        *,
        analyzer: segmenters.Segmenter | None = None,
        sentences: Sentences | None = None,
        encoding: str | None = None,
        errors: Literal["strict", "replace", "ignore"] = "strict",
    ) -> Self:
        """Open textmill's own file, or KenLM's probing binary; or read an ARPA file, compressed or not.

        The options are for other formats than our own. Texts are split as `save_arpa` noted in the file. For another
        tool's file they are split as KenLM does: into lines, and by `Analyzer.whitespace(ascii=True)`. A model of a
        Tokenizer's tokens needs that Tokenizer as `analyzer`. ARPA is by default UTF-8.
        """
        name, sentences = check.path(path), check.choice("sentences", sentences, None, "lines", "split")
        segmenter = segmenters.unwrap(Analyzer.whitespace(ascii=True) if analyzer is None else analyzer)
        if not is_container(name) and not is_kenlm_binary(name):
            file = _arpa_file(name, encoding, errors)
            return cls(_core.LanguageModel.read_arpa(file, segmenter, analyzer is not None, sentences))
        check.unused(f"{path} is not ARPA's text", encoding=encoding, errors=errors != "strict")
        if is_kenlm_binary(name):
            model = cls(_core.LanguageModel.open_kenlm(name, segmenter, sentences or "lines"))
            model._binary = os.path.abspath(name)
            return model
        model = cls._open(path)
        if analyzer is not None and not segmenters.are_same(analyzer, model.analyzer):
            raise InputError(
                f"{path} has its own analyzer, so it takes no other, nor options for splitting words"
            )
        check.unused(f"{path} has {model.sentences!r}", sentences=sentences not in (None, model.sentences))
        return model

    def save_arpa(self, path: Path) -> None:
        """Write the format that KenLM and other toolkits read. A name in .gz, .zst, .xz or .bz2 is compressed."""
        self._core.write_arpa(outputs.named(path, "ARPA", ".arpa", ".txt", *outputs.COMPRESSED))

    @property
    def core(self) -> _core.LanguageModel:
        """The compiled model, for textmill's own use."""
        return self._core

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.sizes)

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams of each length, as in an ARPA file's header."""
        return self._core.sizes

    @property
    def smoothing(self) -> str:
        """The smoothing that the model was trained with; or "mix", "arpa" or "kenlm"."""
        return self._core.smoothing

    @property
    def sentences(self) -> Sentences:
        """What it takes for a sentence: "lines" or "split"."""
        return self._core.sentences

    @property
    def weights(self) -> tuple[float, ...] | None:
        """For a mix, the weight of each of its models."""
        return self._weights

    @cached_property
    def analyzer(self) -> segmenters.Segmenter:
        """The Analyzer or Tokenizer that splits texts for this model."""
        return segmenters.wrap(self._core.segmenter)

    @property
    def words(self) -> list[str]:
        """The vocabulary, without the sentence boundaries."""
        return self._core.words().to_list()

    def prob(self, word: str, context: Text = ()) -> float:
        """The probability of a word after some words or a text. `START` may open a list, and `word` may be `END`.

        A word that the analyzer splits into several, such as `don't`, has the probability of them all in turn.
        """
        return _ten_to_the(self._core.score_after(self._context(context), word))

    def next_words(
        self, context: Text = (), k: int | None = 10, *, bos: bool = False
    ) -> list[tuple[str, float]]:
        """The `k` likeliest words after some words or a text, with their probabilities; None for all.

        `END` and `<unk>` may be among them. With `bos`, the context is the start of a sentence.
        """
        found = self._core.likeliest(self._context(context, bos), check.limit("k", k))
        return [(self.END if word is None else word, probability) for word, probability in found]

    def begin_state(self, bos: bool = True) -> State:
        """Where a decoder starts: at the start of a sentence, or with no context."""
        return self._first_state if bos else ()

    def score(self, text: Text, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a text, each sentence between `<s>` (if `bos`) and `</s>` (if `eos`)."""
        return self._core.score(text, bos, eos)

    def full_scores(self, text: Text, bos: bool = True, eos: bool = True) -> list[WordScore]:
        """The same for each word, and with `eos`, for each sentence's end."""
        return self._core.word_scores(text, bos, eos, WordScore)

    def score_batch(
        self, texts: inputs.TextsOrTokens, bos: bool = True, eos: bool = True
    ) -> NDArray[np.float64]:
        """Each text's `score`."""
        return np.array(_totals(self, texts, bos, eos)[0])

    def perplexities(self, texts: inputs.TextsOrTokens) -> NDArray[np.float64]:
        """Each text's perplexity. Unknown words and sentence ends count, as in KenLM."""
        perplexities, words, unknown = perplexities_of(self, texts)
        warn_if_unknown(self, words, unknown)
        return perplexities

    def perplexity(self, texts: inputs.TextsOrTokens) -> float:
        """The perplexity of all the texts together. Those without words are left out."""
        score, predictions, words, unknown = self._core.sums(texts)
        warn_if_unknown(self, words, unknown)
        return _ten_to_the(-score / predictions)

    def unknown_share(self, texts: inputs.TextsOrTokens) -> float:
        """The share of the texts' words that the model does not know. A high one suggests the wrong analyzer."""
        _, _, words, unknown = self._core.sums(texts)
        return unknown / words

    def generate(
        self,
        prompt: str = "",
        max_words: int = 50,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        guide: KeyedVectors | None = None,
        strength: float = 5.0,
    ) -> str:
        """The prompt, and the rest of its sentence, drawn from the model word by word. `<unk>` is never drawn.

        Args:
            prompt: The start of the sentence.
            max_words: Stop after this many new words or punctuation marks, if the sentence has not ended.
            temperature: Probabilities are raised to the power of one over this; 0 takes the likeliest word.
            top_k: Then draw only from this many of the likeliest.
            top_p: Then only from the fewest that hold this share of the probability.
            seed: By default, each call differs.
            guide: Then multiply each candidate by `exp(strength * cosine)`, between its vector and the last ten
                words', of which the rare ones weigh most.
            strength: From 0 to 100.
        """
        is_greedy = check.number("temperature", temperature, 0, 1e6) < 1e-6
        if is_greedy:
            is_narrowed = {"top_k": top_k not in (None, 1), "top_p": top_p not in (None, 1)}
            check.unused("at temperature=0 there is no choice", guide=guide is not None, **is_narrowed)
        if guide is None:
            check.unused("there is no guide=", strength=strength != 5)
        options = (
            check.whole("max_words", max_words, 0, MAX_WORDS),
            1.0 if is_greedy else float(temperature),
            1 if is_greedy else None if top_k is None else check.whole("top_k", top_k, 1),
            None if top_p in (None, 1) else check.number("top_p", top_p, 1e-9, 1),
            int.from_bytes(os.urandom(8)) if seed is None else check.whole("seed", seed, 0),
        )
        steering = (
            None if guide is None else (self._paired(guide), check.number("strength", strength, 0, 100))
        )
        made = self._core.generate(prompt, options, steering, self._is_spaced)
        if self._is_spaced or not isinstance(tokenizer := self.analyzer, Tokenizer):
            return made[0] if self._is_spaced else prompt + "".join(made)
        # Prompt and new tokens are decoded together, since a token's spacing depends on what stands before it.
        given = tokenizer.encode(prompt, add_special_tokens=False)
        new = [id for token in made if (id := tokenizer.token_to_id(token)) is not None]
        before, after = tokenizer.decode(given), tokenizer.decode(given + new)
        return prompt + after[len(os.path.commonprefix([before, after])) :]  # noqa: RUF071

    def __repr__(self) -> str:
        return f"LanguageModel(order={self.order}, smoothing={self.smoothing!r}, ngrams={self.sizes})"

    @cached_property
    def _first_state(self) -> State:
        return self.advance((), self.START)[1]

    @cached_property
    def _is_spaced(self) -> bool:
        return isinstance(self.analyzer, Analyzer) and self.analyzer.options["mode"] != "characters"

    def _paired(self, vectors: KeyedVectors) -> _core.Guide:
        if not isinstance(vectors, KeyedVectors):
            raise InputError(f"guide must be a tm.KeyedVectors, such as model.wv, not {vectors!r}")
        # Making a guide looks every word up, so the last guide is cached.
        guide = self._guide
        if guide is None or guide.vectors is not vectors.snapshot.core:
            guide = self._guide = _core.Guide(self._core, vectors.snapshot.core)
        return guide

    def _context(self, context: Text, bos: bool = False) -> list[int]:
        if isinstance(context, str):
            return self._core.opening(context, bool(bos))
        words = check.strings("context", context)
        return [
            symbol for word in ([self.START, *words] if bos else words) for symbol in self._core.symbols(word)
        ]

    def _contents(self) -> Contents:
        return Contents([self._core], {} if self._weights is None else {"weights": self._weights})

    def _restore(self, container: _core.Container) -> None:
        self._core = container.language_model()
        if weights := json.loads(container.parameters_json).get("weights"):
            self._weights = tuple(map(float, weights))

    def __getstate__(self) -> Any:
        """A KenLM binary travels as its path."""
        return (
            super().__getstate__() if self._binary is None else (self._binary, self.analyzer, self.sentences)
        )

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):
            self._binary, analyzer, sentences = state
            self._core = _core.LanguageModel.open_kenlm(self._binary, analyzer.core, sentences)
        else:
            super().__setstate__(state)


def _ten_to_the(score: float) -> float:
    """Python raises where a float would overflow, and another's file can hold any score."""
    return math.inf if score > 308 else float(10**score)


def _thresholds(prune: Iterable[int], order: int, smoothing: str) -> list[int]:
    if not isinstance(prune, Iterable):
        raise InputError(f"prune must have a count for each length, such as [0, 0, 1], not {prune!r}")
    counts = [check.whole("each count in prune", count, 0) for count in prune] or [0]
    if counts != sorted(counts) or len(counts) > order:
        raise InputError(f"prune must have at most order={order} counts, none below the one before it")
    if any(counts) and smoothing in ("mle", "add-k"):
        raise InputError(
            f"smoothing={smoothing!r} has no backoff to take the pruned probability; leave prune= out"
        )
    return counts + counts[-1:] * (order - len(counts))


def _totals(
    model: LanguageModel, texts: inputs.TextsOrTokens, bos: bool = True, eos: bool = True
) -> NDArray[np.float64]:
    """Rows of each text's score, and of its numbers of predictions, words and unknown words."""
    return model.core.document_scores(texts, bool(bos), bool(eos)).reshape(-1, 4).T


def perplexities_of(
    model: LanguageModel, texts: inputs.TextsOrTokens
) -> tuple[NDArray[np.float64], float, float]:
    """Each text's perplexity; and the numbers of all the words, and of the unknown ones."""
    scores, predictions, words, unknown = _totals(model, texts)
    with np.errstate(over="ignore"):
        return np.asarray(10 ** (-scores / predictions)), words.sum(), unknown.sum()


def warn_if_unknown(model: LanguageModel, words: float, unknown: float) -> None:
    if unknown > SUSPICIOUS_SHARE * words and words >= 100:
        message = f"{unknown / words:.0%} of the words are unknown; is {model.analyzer!r} the right analyzer?"
        warnings.warn(message, stacklevel=3)


def load_with_fallback(path: Path, tokenizer: Tokenizer) -> LanguageModel:
    """`tokenizer` is only for another tool's file, or an ARPA file that has no analyzer of its own."""
    if is_kenlm_binary(check.path(path)):
        return LanguageModel.load(path, analyzer=tokenizer)
    if is_container(check.path(path)):
        return LanguageModel.load(path)
    file = _arpa_file(check.path(path), None, "strict")
    return LanguageModel(_core.LanguageModel.read_arpa(file, tokenizer.core, False, None))


def _arpa_file(path: str, encoding: str | None, errors: str) -> File:
    if is_fasttext(path):
        raise FormatError(f"{path} is a fastText model, not a language model; textmill.load opens it")
    return model_file(path, encoding, errors)
