"""FastTextClassifier with lid.176.ftz, beside fastText's own code and fasttext-new."""

from functools import cache, partial

import fasttext
import fasttext_new
import textmill as tm
from fasttext_workloads import language_model_file

from calls import texts
from calls.row import Work, alike, batches, close, each


def row(name, work, agree):
    """`work` takes the module that opens the model."""
    peers = {"fastText": lambda: fasttext, "fasttext-new": lambda: fasttext_new}
    return alike(f"FastTextClassifier.{name}", work, lambda: tm, peers, agree)


def rows(inputs):
    def loader(module):
        opener = tm.FastTextClassifier.load if module is tm else module.load_model
        return partial(opener, str(language_model_file(inputs)))

    @cache
    def model_of(module):
        return loader(module)()

    def predictor(module, model, k=1, threshold=0.0):
        """Takes a list of texts."""
        if module is tm:
            return partial(model.top, k=k, threshold=threshold)
        if module is fasttext:
            return partial(model.predict, k=k, threshold=threshold)
        return partial(model.predict_batch, k=k, threshold=threshold, threads=inputs.threads)

    def flat(module, answer):
        """All the labels of a list of texts, and all their probabilities."""
        rankings = answer if module is tm else map(zip, *answer)
        pairs = [pair for ranking in rankings for pair in ranking]
        return [label.removeprefix("__label__") for label, _ in pairs], [value for _, value in pairs]

    def same(ours, theirs):
        return all(
            our_labels == their_labels and close(our_values, their_values, 1e-4)
            for (our_labels, our_values), (their_labels, their_values) in zip(ours, theirs, strict=True)
        )

    def loading(module):
        def answers(model):
            return [flat(module, predictor(module, model)(texts.sentences(inputs)[:50]))]

        return Work(loader(module), answers)

    def one_sentence(module):
        model, sentences = model_of(module), texts.sentences(inputs)
        if module is tm:
            return each(model.top, batches(sentences, 1), partial(flat, tm))
        return each(model.predict, sentences, lambda answer: flat(module, [[part] for part in answer]))

    def many_sentences(size, options, module):
        predict = predictor(module, model_of(module), **options)
        return each(predict, batches(texts.sentences(inputs), size), partial(flat, module))

    yield row("load", loading, same)
    yield row("top of a sentence", one_sentence, same)
    yield row("top of 32 sentences", partial(many_sentences, texts.SMALL_BATCH, {}), same)
    yield row("top of 2,000 sentences", partial(many_sentences, 2000, {}), same)
    yield row(
        "top 5 above 1% of 2,000 sentences", partial(many_sentences, 2000, {"k": 5, "threshold": 0.01}), same
    )
