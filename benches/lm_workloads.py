"""Language models, beside KenLM and markovify. KenLM's lmplz and build_binary must be on the PATH."""

import itertools
import math
import random
import shutil
import subprocess
from functools import partial

import numpy as np
from inputs import Unavailable
from workload import Workload

TRAINING_LINES = 285_000
SENTENCES = 20_000


def split(inputs):
    """The first 285,000 lines, or of a smaller corpus 97%, as a file; and the rest."""
    with open(inputs.tokenized_file(), encoding="utf-8") as file:
        lines = list(filter(str.strip, file))
    count = min(TRAINING_LINES, len(lines) * 97 // 100)
    return inputs.derived("training.txt", lambda: lines[:count]), [line.strip() for line in lines[count:]]


def run(program, *arguments):
    if not shutil.which(program):
        raise Unavailable(f"needs KenLM's {program} on the PATH")
    return partial(subprocess.run, [program, *map(str, arguments)], check=True, capture_output=True)


def estimating(inputs, memory="4G"):
    arpa = inputs.scratch / "kenlm.arpa"
    return arpa, run(
        "lmplz", "-o", 5, "-S", memory, "-T", inputs.scratch, "--text", split(inputs)[0], "--arpa", arpa
    )


def arpa_file(inputs):
    arpa, lmplz = estimating(inputs)
    if not arpa.exists():
        lmplz()
    return arpa


def binary_file(inputs):
    if not (path := inputs.scratch / "kenlm.bin").exists():
        run("build_binary", arpa_file(inputs), path)()
    return path


def trained(path):
    from textmill import Analyzer, LanguageModel

    return LanguageModel.train(path, 5, analyzer=Analyzer.whitespace())


def own_file(inputs):
    if not (path := inputs.scratch / "model.tm").exists():
        trained(split(inputs)[0]).save(path)
    return path


def train(inputs):
    path, _ = split(inputs)
    yield
    model = trained(path)
    yield
    yield model.sizes


def train_lmplz(inputs, memory="4G"):
    arpa, lmplz = estimating(inputs, memory)
    yield
    lmplz()
    yield
    with open(arpa, encoding="utf-8") as file:
        yield [int(line.split("=")[1]) for line in itertools.islice(file, 1, 6)]


def load_arpa(inputs):
    from textmill import LanguageModel

    arpa = arpa_file(inputs)
    yield
    model = LanguageModel.load(arpa)
    yield
    yield model.score_batch(split(inputs)[1])


def load_arpa_kenlm(inputs):
    import kenlm

    build_binary = run("build_binary", arpa_file(inputs), inputs.scratch / "kenlm.bin")
    yield
    build_binary()
    yield
    yield np.array(list(map(kenlm.Model(str(binary_file(inputs))).score, split(inputs)[1])))


def score(inputs):
    from textmill import LanguageModel

    model, lines = LanguageModel.load(own_file(inputs)), split(inputs)[1]
    yield
    scores = model.score_batch(lines)
    yield
    yield scores


def score_kenlm(inputs):
    import kenlm

    model, lines = kenlm.Model(str(binary_file(inputs))), split(inputs)[1]
    yield
    scores = list(map(model.score, lines))
    yield
    yield np.array(scores)


def open_own(inputs):
    from textmill import LanguageModel

    path = own_file(inputs)
    yield
    score = LanguageModel.load(path).score("the")
    yield
    yield {"score": score, "file MB": path.stat().st_size / 1e6}


def open_kenlm(inputs):
    import kenlm

    path = binary_file(inputs)
    yield
    score = kenlm.Model(str(path)).score("the")
    yield
    yield {"score": score, "file MB": path.stat().st_size / 1e6}


def sentences(inputs):
    return [
        sentence.split()
        for line in inputs.lines(megabytes=30)
        for sentence in line.split(". ")
        if sentence.strip()
    ]


def generate(smoothing, inputs):
    from textmill import LanguageModel

    model = LanguageModel.train(sentences(inputs), 3, smoothing=smoothing)
    yield
    made = [model.generate(max_words=1000, seed=seed) for seed in range(SENTENCES)]
    yield
    yield {"words": sum(len(text.split()) for text in made)}


def generate_markovify(inputs):
    import markovify

    chain = markovify.Chain(sentences(inputs), 2).compile(inplace=True)
    random.seed(0)
    yield
    made = [" ".join(chain.walk()) for _ in range(SENTENCES)]
    yield
    yield {"words": sum(len(text.split()) for text in made)}


def same_scores(ours, theirs):
    return np.allclose(ours[0], theirs[0], rtol=1e-5, atol=1e-3)


def same_score_of_a_word(ours, theirs):
    return math.isclose(ours[0]["score"], theirs[0]["score"], abs_tol=1e-3)


def about_as_long(ours, theirs):
    return math.isclose(ours[0]["words"], theirs[0]["words"], rel_tol=0.1)


WORKLOADS = [
    Workload("5-grams: train", train, {"lmplz": train_lmplz}),
    Workload("5-grams: load ARPA", load_arpa, {"build_binary": load_arpa_kenlm}, same_scores),
    Workload("5-grams: open", open_own, {"kenlm": open_kenlm}, same_score_of_a_word),
    Workload("5-grams: score", score, {"kenlm": score_kenlm}, same_scores),
    *(
        Workload(
            f"generate, {smoothing}",
            partial(generate, smoothing),
            {"markovify": generate_markovify},
            about_as_long,
        )
        for smoothing in ("mle", "kneser-ney")
    ),
]
