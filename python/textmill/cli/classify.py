"""`textmill classify`"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill.cli.command import COUNT, command, gathered, output, saved, scheduler_option, unused
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row

_FITTING: dict[str, dict[str, Any]] = {
    "model": {
        "type": click.Choice(["linear", "bayes"]),
        "help": "By default linear, which is the more accurate. bayes keeps to any memory budget.",
    },
    "class_weight": {
        "type": click.Choice(["balanced"]),
        "help": "Make rare classes count as much as common ones.",
    },
    "ngram_range": {"type": (int, int), "metavar": "MIN MAX", "help": "The lengths of the terms, in words."},
    "alpha": {"type": float, "help": "Naive Bayes's smoothing; by default 0.1, or for bayes 0.3."},
    "cost": {"type": float, "help": "The SVM's C, how closely it fits the texts; by default 0.5."},
}
EXPLAINED_WORDS = 5
CONFUSIONS_OF_A_CLASS, CONFUSIONS_OF_ALL = 3, 5


@click.group(epilog="Example: textmill classify train mail.csv --field text --label-field label -o spam.tm")
def classify() -> None:
    """Train, use and evaluate a text classifier."""


@command("classify train mail.csv --field text --label-field label -o spam.tm", classify)
@output("The classifier to write.")
@gathered("fitting", _FITTING)
@analyzer_options(punctuation=True)
@scheduler_option
@corpus_options()
def train(given: Input, output: str, force: bool, fitting: dict[str, Any], analyzer: Any) -> Iterator[Row]:
    """Learn from CORPUS, which needs --label-field, unless it is in fastText's format."""
    given.require_room([output], force)
    if fitting.get("model") != "bayes":
        unused("only --model bayes trains on a cluster", "scheduler")
    cost = fitting.pop("cost", None)
    yield saved(tm.TextClassifier(analyzer=analyzer, C=cost, **fitting).fit(given.corpus()), output)


@command('classify predict spam.tm --text "Cheap pills, now" --explain', classify)
@click.argument("path", metavar="MODEL")
@click.option("--explain", is_flag=True, help="Show the words that did most to decide.")
@click.option("-k", "count", type=COUNT, metavar="N", help="Give the N likeliest labels.")
@corpus_options(or_text=True)
def predict(path: str, given: Input, explain: bool, count: int | None) -> Iterator[Row]:
    """Give each document's likeliest label, and its probability.

    MODEL is textmill's, or fastText's .bin or .ftz. One that was trained on lists of labels gives a list.
    """
    model = open_classifier(path)
    if explain and isinstance(model, tm.FastTextClassifier):
        raise tm.InputError("--explain cannot apply: a fastText model has no weights for single words")
    for ids, texts in given.batches():
        for id, text, answer in zip(ids, texts, _answers(model, texts, count), strict=True):
            words = {"words": dict(model.explain(text, EXPLAINED_WORDS).words)} if explain else {}
            yield id | answer | words


def _answers(model: Any, texts: list[str], count: int | None) -> list[Row]:
    if count is not None:
        rankings = model.top(texts, count)
    elif getattr(model, "is_multilabel_", False):
        rankings = model.top(texts, None, threshold=0.5)
        unsure = [row for row, ranking in enumerate(rankings) if len(ranking) < model.fewest_labels_]
        for row, ranking in zip(unsure, model.top([texts[row] for row in unsure]), strict=True):
            rankings[row] = ranking
    else:
        return [{"label": label, "probability": probability} for [(label, probability)] in model.top(texts)]
    return [
        {
            "labels": [label for label, _ in ranking],
            "probabilities": [probability for _, probability in ranking],
        }
        for ranking in rankings
    ]


@command("classify evaluate spam.tm test.csv --field text --label-field label", classify)
@click.argument("path", metavar="MODEL")
@corpus_options()
def evaluate(path: str, given: Input) -> Iterator[Row]:
    """Show precision, recall and F1 for each label, and what it was most often mistaken for.

    The row (macro) has the labels' means. The row (all) is of all labels together, so with one for each document its
    figures are the accuracy; it has the commonest confusions.
    """
    from textmill.classify.evaluation import Evaluation
    from textmill.classify.label_lists import predicted_and_true

    model, evaluation = open_classifier(path), Evaluation()
    for predicted, true in predicted_and_true(model.predict, given.corpus(), None, model.classes_):
        evaluation.add(true, predicted)
    confusions = evaluation.confusions.most_common()
    guesses = defaultdict(list)
    for (label, guess), count in confusions:
        guesses[label].append((str(guess), count))
    for label, figures in evaluation.by_class().items():
        mistakes = dict(guesses[label][:CONFUSIONS_OF_A_CLASS])
        yield {"label": str(label), **figures._asdict(), "confusions": mistakes}
    yield {"label": "(macro)", **evaluation.macro()._asdict(), "confusions": {}}
    commonest = {f"{label} as {guess}": count for (label, guess), count in confusions[:CONFUSIONS_OF_ALL]}
    yield {"label": "(all)", **evaluation.micro()._asdict(), "confusions": commonest}


def open_classifier(path: str) -> Any:
    model = tm.load(path)
    # Naming TextClassifier loads scikit-learn, which a fastText model does without.
    if not isinstance(model, tm.FastTextClassifier) and not isinstance(model, tm.TextClassifier):
        raise tm.FormatError(
            f"{path} holds a {type(model).__name__}, not a TextClassifier or a fastText model"
        )
    return model
