"""One of each model, and what it answers, for the tests of rules that hold for all."""

import numpy as np
import textmill as tm
from fasttext_files import fasttext_file, loaded
from samples import prose


def hashed(texts):
    return tm.HashingVectorizer(n_features=500, alternate_sign=False, norm=None).transform(texts)


def labels_of(texts):
    return [text[-1] for text in texts]


TRAINERS = {
    "tokenizer": lambda texts: tm.Tokenizer.train(texts, 600, special_tokens=["<|end|>"]),
    "counts": lambda texts: tm.CountVectorizer(ngram_range=(1, 2), min_df=2, dtype=np.int32).fit(texts),
    "tfidf": lambda texts: tm.TfidfVectorizer(
        analyzer=tm.Analyzer(stemmer="polish", stop_words="polish", keep_words=["to. ka"]), sublinear_tf=True
    ).fit(texts),
    "ngrams": lambda texts: tm.NgramCounts.count(texts, 4),
    "lm": lambda texts: tm.LanguageModel.train(texts, 4, prune=[0, 0, 1], min_count=2),
    "search": lambda texts: tm.SearchIndex(texts, store_text=True),
    "word2vec": lambda texts: tm.Word2Vec(texts, vector_size=12, epochs=1),
    "subwords": lambda texts: tm.FastText(texts, vector_size=12, epochs=1, min_n=2, bucket=5000),
}

MAKERS = TRAINERS | {
    "analyzer": lambda texts: tm.Analyzer(lowercase=False, punctuation=True),
    "vectors": lambda texts: TRAINERS["word2vec"](texts).wv,
    "embedder": lambda texts: tm.TextEmbedder(MAKERS["vectors"](texts), weighting="rarity"),
    "hashing": lambda texts: tm.HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 3), n_features=99
    ).fit(),
    "fixed": lambda texts: tm.TfidfVectorizer(
        vocabulary=["to", "ka"], stop_words="english", token_pattern=r"\w+"
    ).fit(texts),
    "stream": lambda texts: tm.TfidfVectorizer(min_df=2).partial_fit(texts),
    "transformer": lambda texts: tm.TfidfTransformer(scheme="textbook").fit(hashed(texts)),
    "multinomial": lambda texts: tm.MultinomialNB(alpha=0.5).fit(hashed(texts), labels_of(texts)),
    "complement": lambda texts: tm.ComplementNB(norm=True).fit(hashed(texts), labels_of(texts)),
    "bernoulli": lambda texts: tm.BernoulliNB().fit(hashed(texts), labels_of(texts)),
    "classifier": lambda texts: tm.TextClassifier().fit(texts, labels_of(texts)),
    "tagger": lambda texts: tm.TextClassifier(class_weight="balanced").fit(
        texts, [list(text[-2:]) for text in texts]
    ),
    "bayes-classifier": lambda texts: tm.TextClassifier(model="bayes", ngram_range=(1, 2)).fit(
        texts, labels_of(texts)
    ),
    "fasttext": lambda texts: loaded(fasttext_file(texts, loss="hs", part_width=2, kept_buckets=20)),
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
            return (
                matrix.data.tobytes(),
                matrix.indices.tobytes(),
                model.vocabulary_,
                repr(model.analyzer),
                model.min_df,
            )
        case tm.HashingVectorizer():
            return model.transform(texts).toarray().tobytes(), repr(model)
        case tm.TfidfTransformer():
            return model.transform(hashed(texts)).data.tobytes(), repr(model)
        case tm.MultinomialNB() | tm.ComplementNB() | tm.BernoulliNB():
            return model.predict_proba(hashed(texts)).tobytes(), model.classes_.tolist(), repr(model)
        case tm.TextClassifier():
            return model.predict_proba(texts).tobytes(), model.explain(texts[0]), repr(model)
        case tm.FastTextClassifier():
            return model.predict_proba(texts).tobytes(), model.top(texts[:9], 2), repr(model)
        case tm.NgramCounts():
            return (
                [model.most_common(50, n) for n in (1, model.order)],
                model[model.START],
                repr(model.analyzer),
            )
        case tm.LanguageModel():
            made = [model.generate(seed=seed) for seed in range(20)]
            return model.score_batch(texts).tobytes(), model.next_words("ka"), made, repr(model)
        case tm.SearchIndex():
            return model.search_batch(texts[:300], 3), model.similar(5), model.text(5), repr(model)
        case tm.TextEmbedder():
            return model.transform(texts).tobytes()
        case tm.Word2Vec():
            return answers(model.wv), model.context_vectors.tobytes(), model.parameters, model.losses
        case tm.KeyedVectors():
            return (
                model.most_similar(model.index_to_key[3].upper()),
                model.get_mean_vector(["ka", "nigdy"]).tobytes(),
                model.vectors.tobytes(),
                model.counts.tolist(),
            )
    raise TypeError(model)
