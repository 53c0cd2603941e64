"""Language models, beside KenLM and markovify. Some rows need KenLM's programs on the PATH."""

import math
import random
import re
from functools import cache, partial
from itertools import chain

import kenlm
import markovify
import textmill as tm
from lm_workloads import run, trained, trigrams

from calls import texts
from calls.row import Row, Work, batches, close, each, looped, program, textmill_program

MEGABYTES = 4
same_scores = partial(close, tolerance=1e-4)


def advancing(model, sentences):
    scores, advance = [], model.advance
    for words in sentences:
        state = model.begin_state()
        for word in words:
            score, state = advance(state, word)
            scores.append(score)
    return scores


def advancing_kenlm(model, sentences):
    scores, advance, state, following = [], model.BaseScore, kenlm.State(), kenlm.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        for word in words:
            scores.append(advance(state, word, following))
            state, following = following, state
    return scores


def rows(inputs):
    corpus = partial(texts.tokenized_file, inputs, MEGABYTES)
    sentences = partial(texts.held_out_sentences, inputs, MEGABYTES)
    paragraphs = partial(texts.held_out, inputs, MEGABYTES)

    def own_file():
        return inputs.made("breadth.tm", lambda path: trained(corpus()).save(path))

    def arpa_file():
        return inputs.made("breadth.arpa", lambda path: trained(corpus()).save_arpa(path))

    def binary_file():
        return inputs.made("breadth.bin", lambda path: run("build_binary", arpa_file(), path)())

    def open_kenlm(path):
        config = kenlm.Config()
        config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
        return kenlm.Model(str(path), config)

    ours, theirs = cache(lambda: tm.LanguageModel.load(own_file())), cache(lambda: open_kenlm(arpa_file()))

    def row(name, work, their_work=None):
        peers = {"kenlm": lambda: (their_work or work)(theirs())}
        return Row(name, lambda: work(ours()), peers, same_scores)

    def words():
        return list(map(str.split, sentences()[:1000]))

    def full_scores(model):
        return looped(
            lambda items: [list(model.full_scores(text)) for text in items],
            sentences(),
            lambda found: list(chain.from_iterable(found)),
        )

    def stepping(run, model):
        token_lists = words()
        return Work(partial(run, model, token_lists), calls=sum(map(len, token_lists)))

    yield row("score a sentence", lambda model: each(model.score, sentences()))
    yield row("score a paragraph", lambda model: each(model.score, paragraphs()))
    yield row("full_scores of a sentence", full_scores)
    yield row(
        "perplexity of a sentence",
        lambda model: looped(lambda items: [model.perplexity([text]) for text in items], sentences()),
        lambda model: looped(lambda items: [model.perplexity(text) for text in items], sentences()),
    )
    yield row("advance by a word", partial(stepping, advancing), partial(stepping, advancing_kenlm))
    yield row(
        "a word is in",
        lambda model: looped(lambda items: [word in model for word in items], list(chain(*words()))),
    )
    # KenLM's module has no batch call, so a loop is its fastest way.
    for name, items in [("32 sentences", lambda: batches(sentences(), 32)), ("2 MB", lambda: [paragraphs()])]:
        yield row(
            f"score_batch of {name}",
            lambda model, items=items: each(model.score_batch, items()),
            lambda model, items=items: each(lambda some: list(map(model.score, some)), items()),
        )

    def opening(load, path):
        path, text = path(), sentences()[0]
        # With a first score, so that nothing can be put off.
        return Work(lambda: load(path).score(text))

    for name, our_file, their_file in [
        ("a saved model", own_file, binary_file),
        ("ARPA", arpa_file, arpa_file),
    ]:
        peers = {"kenlm": partial(opening, open_kenlm, their_file)}
        yield Row(f"open {name}", partial(opening, tm.LanguageModel.load, our_file), peers, same_scores)

    arpa = inputs.output / "model.arpa"

    def scores_by_arpa(_):
        return tm.LanguageModel.load(arpa).score_batch(sentences())

    def lmplz():
        options = ["-o", 5, "-S", "500M", "-T", inputs.output, "--text", corpus(), "--arpa", arpa]
        return program("lmplz", *options, comparable=scores_by_arpa)

    def train():
        return Work(partial(lambda path: trained(path).save_arpa(arpa), corpus()), scores_by_arpa)

    def train_command():
        return textmill_program(
            "ngram", "train", corpus(), "-n", 5, "--tokenized", "-o", arpa, comparable=scores_by_arpa
        )

    yield Row("5-grams of 4 MB, to ARPA", train, {"lmplz": lmplz}, same_scores)
    yield Row("command: 5-grams of 4 MB, to ARPA", train_command, {"lmplz": lmplz}, same_scores)

    def scored_file():
        return texts.tokenized_file(inputs, 20)

    def number_after(pattern, output):
        return float(re.search(rf"{pattern}\s*([\d.]+)", output)[1])

    def score_command():
        perplexity = partial(number_after, '"perplexity":')
        return textmill_program(
            "ngram", "score", own_file(), scored_file(), "--total", "--json", comparable=perplexity
        )

    def query():
        perplexity = partial(number_after, "including OOVs:")
        return program("query", "-v", "summary", binary_file(), stdin=scored_file(), comparable=perplexity)

    yield Row("command: perplexity of 20 MB", score_command, {"query": query}, same_scores)
    yield generating(inputs)


def generating(inputs):
    @cache
    def corpus():
        return [words for text in texts.sentences(inputs, 10_000) if (words := re.findall("[A-Za-z]+", text))]

    def summary(made):
        made = list(map(str.split, made))
        return sum(map(len, made)), set(trigrams(made)) <= set(trigrams(corpus()))

    def alike_text(ours, theirs):
        """The draws differ, but an unsmoothed model can only repeat the corpus's trigrams."""
        return math.isclose(ours[0], theirs[0], rel_tol=0.1) and ours[1] and theirs[1]

    model = cache(lambda: tm.LanguageModel.train(corpus(), 3, smoothing="mle"))
    chain = cache(lambda: markovify.Chain(corpus(), 2).compile(inplace=True))

    def ours():
        generate = model().generate
        return looped(
            lambda seeds: [generate(max_words=1000, seed=seed) for seed in seeds], range(2000), summary
        )

    def theirs():
        random.seed(0)
        walk = chain().walk
        return looped(lambda seeds: [" ".join(walk()) for _ in seeds], range(2000), summary)

    return Row("generate a sentence", ours, {"markovify": theirs}, alike_text)
