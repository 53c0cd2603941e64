"""`textmill classify`"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

import textmill as tm
from textmill.cli.command import command, gathered, output, saved
from textmill.cli.corpus import Input, analyzer_options, corpus_options
from textmill.cli.show import Row

_FITTING: dict[str, dict[str, Any]] = {
    "ngram_range": {"type": (int, int), "metavar": "MIN MAX", "help": "The lengths of the terms, in words."},
    "alpha": {"type": float, "help": "Added to every term's weight in every class; by default 0.3."},
}
EXPLAINED_WORDS = 5


@click.group(epilog="Example: textmill classify train mail.csv --field text --label-field label -o spam.tm")
def classify() -> None:
    """Train, use and evaluate a text classifier."""


@command("classify train mail.csv --field text --label-field label -o spam.tm", classify)
@output("The classifier to write.")
@gathered("fitting", _FITTING)
@analyzer_options()
@corpus_options()
def train(given: Input, output: str, force: bool, fitting: dict[str, Any], analyzer: Any) -> Iterator[Row]:
    """Learn from CORPUS, which needs --label-field, unless it is in fastText's format."""
    given.require_room([output], force)
    yield saved(tm.TextClassifier(analyzer=analyzer, **fitting).fit(given.corpus()), output)


@command('classify predict spam.tm --text "Cheap pills, now" --explain', classify)
@click.argument("path", metavar="MODEL")
@click.option("--explain", is_flag=True, help="Show the words that did most to decide.")
@corpus_options(or_text=True)
def predict(path: str, given: Input, explain: bool) -> Iterator[Row]:
    """Give each document's likeliest label, and its probability."""
    model = tm.TextClassifier.load(path)
    for ids, texts in given.batches():
        probabilities = model.predict_proba(texts)
        best = zip(
            model.classes_[probabilities.argmax(axis=1)].tolist(),
            probabilities.max(axis=1).tolist(),
            strict=True,
        )
        for id, text, (label, probability) in zip(ids, texts, best, strict=True):
            words = {"words": dict(model.explain(text, EXPLAINED_WORDS).words)} if explain else {}
            yield id | {"label": label, "probability": probability} | words


@command("classify evaluate spam.tm test.csv --field text --label-field label", classify)
@click.argument("path", metavar="MODEL")
@corpus_options()
def evaluate(path: str, given: Input) -> Iterator[Row]:
    """Show precision, recall and F1 for each label. The last row is of all, so its figures are the accuracy."""
    from textmill.bayes.labels import as_classes

    model = tm.TextClassifier.load(path)
    texts, fields = given.corpus().source_with_fields("label_field")
    predictions = model.predict(texts).tolist()
    labels = as_classes(fields.labels, model.classes_)
    pairs = list(zip(map(str, labels), map(str, predictions), strict=True))
    if not pairs:
        raise tm.InputError("the corpus is empty: it has no documents")
    true, predicted = (Counter(side) for side in zip(*pairs, strict=True))
    right = Counter(label for label, guess in pairs if label == guess)
    for label in sorted(true | predicted):
        yield _figures(label, right[label], true[label], predicted[label])
    yield _figures("(all)", right.total(), len(pairs), len(pairs))


def _figures(label: str, right: int, true: int, predicted: int) -> Row:
    return {
        "label": label,
        "documents": true,
        "precision": right / max(predicted, 1),
        "recall": right / max(true, 1),
        "f1": 2 * right / (true + predicted),
    }
