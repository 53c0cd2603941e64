"""Training word vectors, beside gensim. `make bench` compares their quality, which takes a larger corpus."""

from functools import cache, partial

import gensim.models
import textmill as tm
from workload import overlap

from calls import texts
from calls.row import Work, alike, each

SETTINGS = {"vector_size": 100, "window": 5, "sample": 1e-3, "min_count": 5, "epochs": 1, "alpha": 0.025}


def vocabulary(model):
    return {word: model.wv.get_vecattr(word, "count") for word in model.wv.index_to_key}


def rows(inputs):
    def row(name, work, **options):
        return alike(name, work, lambda: tm, {"gensim": lambda: gensim.models}, **options)

    def trainer(module, **settings):
        return partial(module.Word2Vec, workers=inputs.threads, **SETTINGS | settings)

    def from_a_file(settings, module):
        path = str(texts.tokenized_file(inputs, 2))
        return Work(partial(trainer(module, **settings), corpus_file=path), vocabulary)

    def token_lists(count=None):
        return list(map(str.split, texts.tokenized(inputs, 2)[:count]))

    def from_lists(count, module):
        return Work(partial(trainer(module, sg=1), token_lists(count)), vocabulary)

    def counting(module):
        model = trainer(module)()
        return Work(partial(model.build_vocab, token_lists()), lambda _: vocabulary(model))

    yield row("skip-gram on a file of 2 MB", partial(from_a_file, {"sg": 1}))
    yield row("CBOW on a file of 2 MB", partial(from_a_file, {"sg": 0}))
    yield row(
        "hierarchical softmax on a file of 2 MB", partial(from_a_file, {"sg": 0, "hs": 1, "negative": 0})
    )
    yield row("skip-gram on 100 token lists", partial(from_lists, 100))
    yield row("skip-gram on 2 MB of token lists", partial(from_lists, None))
    yield row("build_vocab of 2 MB of token lists", counting)

    @cache
    def trained(module):
        model = trainer(module, sg=0)(token_lists())
        if module is not tm:
            # It takes our weights, so that the answers can be compared.
            ours = trained(tm)
            rows = [ours.wv.get_index(word) for word in model.wv.index_to_key]
            model.wv.vectors, model.syn1neg = ours.wv.vectors[rows], ours.syn1neg[rows]
        return model

    def predicting(module):
        return each(
            trained(module).predict_output_word,
            [words[:6] for words in token_lists(400) if "the" in words[:6]],
            dict,
        )

    def same_words(ours, theirs):
        return min(map(overlap, ours, theirs)) >= 0.9

    yield row("predict_output_word", predicting, agree=same_words)
