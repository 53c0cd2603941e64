import re

import gensim
import numpy as np
import pytest
import textmill as tm

SETTINGS = {
    "sg": 1,
    "vector_size": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-4,
    "min_count": 5,
    "epochs": 2,
    "workers": 2,
}
# A slice has to be learned harder to show anything, and one thread makes its result repeat.
FOR_A_SLICE = {"vector_size": 48, "sample": 1e-3, "epochs": 3, "workers": 1}


def as_gensim(vectors):
    copy = gensim.models.KeyedVectors(vectors.vector_size)
    copy.add_vectors(vectors.index_to_key, vectors.vectors)
    return copy


def test_vectors_are_as_good(shared, lines_of, whole, tmp_path):
    path = tmp_path / "tokens.txt"
    path.write_text(
        "".join(" ".join(re.findall(r"\w+", line.lower())) + "\n" for line in lines_of("en", 12)),
        encoding="utf-8",
    )
    settings = SETTINGS if whole else SETTINGS | FOR_A_SLICE
    means, vocabularies = [], []
    for trainer in (tm.Word2Vec, gensim.models.Word2Vec):
        scores = []
        for seed in range(1, 4 if whole else 2):
            vectors = as_gensim(trainer(corpus_file=str(path), seed=seed, **settings).wv)
            analogies = vectors.evaluate_word_analogies(
                shared / "eval/questions-words.txt", restrict_vocab=30_000
            )[0]
            scores.append(
                (100 * analogies, vectors.evaluate_word_pairs(shared / "eval/wordsim353.tsv")[1].statistic)
            )
        means.append(np.mean(scores, axis=0))
        vocabularies.append(set(vectors.index_to_key))
    print(f"analogies and WordSim: ours {means[0].round(3)}, gensim's {means[1].round(3)}")
    assert vocabularies[0] == vocabularies[1]
    assert np.all(means[0] >= means[1] - [1.5, 0.02])


def test_most_similar_finds_the_same_words(lines_of):
    ours = tm.Word2Vec(lines_of("en", 3)[:20_000], epochs=2).wv
    for query in [
        {"positive": "city"},
        {"positive": ["king", ("woman", 0.5)], "negative": ["man"], "restrict_vocab": 3000},
    ]:
        assert dict(ours.most_similar(**query)) == pytest.approx(
            dict(as_gensim(ours).most_similar(**query)), abs=1e-5
        )
