"""One of each model, and what it answers, for the tests of rules that hold for all."""

import numpy as np
import textmill as tm
from samples import prose

TRAINERS = {
    "tokenizer": lambda texts: tm.Tokenizer.train(texts, 600, special_tokens=["<|end|>"]),
    "counts": lambda texts: tm.CountVectorizer(ngram_range=(1, 2), min_df=2, dtype=np.int32).fit(texts),
    "tfidf": lambda texts: tm.TfidfVectorizer(
        analyzer=tm.Analyzer(stemmer="polish", stop_words="polish", keep_words=["to. ka"]), sublinear_tf=True
    ).fit(texts),
    "ngrams": lambda texts: tm.NgramCounts.count(texts, 4),
    "word2vec": lambda texts: tm.Word2Vec(texts, vector_size=12, epochs=1),
}

MAKERS = TRAINERS | {
    "analyzer": lambda texts: tm.Analyzer(lowercase=False, punctuation=True),
    "vectors": lambda texts: TRAINERS["word2vec"](texts).wv,
    "embedder": lambda texts: tm.TextEmbedder(MAKERS["vectors"](texts), weighting="rarity"),
    "token-ngrams": lambda texts: tm.NgramCounts.count(texts, 2, analyzer=TRAINERS["tokenizer"](prose(300))),
}


def answers(model):
    texts = prose(3000, seed=1)
    match model:
        case tm.Analyzer():
            return model(texts[0]), repr(model)
        case tm.Tokenizer():
            return model.encode_batch(texts).ids.tobytes(), model.merges, model.special_tokens
        case tm.CountVectorizer():
            matrix = model.transform(texts)
            return matrix.data.tobytes(), matrix.indices.tobytes(), model.vocabulary_, repr(model)
        case tm.NgramCounts():
            return (
                [model.most_common(50, n) for n in (1, model.order)],
                model[model.START],
                repr(model.analyzer),
            )
        case tm.TextEmbedder():
            return model.transform(texts).tobytes()
        case tm.Word2Vec():
            return answers(model.wv), model.context_vectors.tobytes(), model.parameters, model.losses
        case tm.KeyedVectors():
            return (
                model.most_similar(model.index_to_key[3].upper()),
                model.vectors.tobytes(),
                model.counts.tolist(),
            )
    raise TypeError(model)
