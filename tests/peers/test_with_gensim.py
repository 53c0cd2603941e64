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


@pytest.mark.parametrize(
    "architecture", [{"alpha": 0.025}, {"sg": 0, "alpha": 0.05}], ids=["skip-gram", "cbow"]
)
def test_vectors_are_as_good(shared, lines_of, whole, tmp_path, architecture):
    path = tmp_path / "tokens.txt"
    path.write_text(
        "".join(" ".join(re.findall(r"\w+", line.lower())) + "\n" for line in lines_of("en", 12)),
        encoding="utf-8",
    )
    settings = SETTINGS | architecture | ({} if whole else FOR_A_SLICE)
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


@pytest.fixture(scope="module")
def ours(lines_of):
    return tm.Word2Vec(
        lines_of("en", 6)[:20_000], vector_size=32, epochs=2, analyzer=tm.Analyzer(lowercase=False)
    ).wv


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("most_similar", {"positive": "city"}),
        ("most_similar", {"positive": ["king", ("woman", 0.5)], "negative": ["man"], "restrict_vocab": 3000}),
        ("most_similar_cosmul", {"positive": ["king", "woman"], "negative": ["man"]}),
        ("similar_by_vector", {"vector": np.arange(32.0)}),
        ("doesnt_match", {"words": ["king", "queen", "river", "prince"]}),
        ("n_similarity", {"ws1": ["king", "qqq", "man"], "ws2": ["city"]}),
        ("distances", {"word_or_vector": "king"}),
        ("distances", {"word_or_vector": "king", "other_words": ["man", "city"]}),
        ("rank", {"key1": "king", "key2": "queen"}),
        ("get_mean_vector", {"keys": ["king", "qqq", "man"], "weights": [2, 1, -1]}),
        ("most_similar_to_given", {"key1": "king", "keys_list": ["river", "queen"]}),
        ("get_normed_vectors", {}),
    ],
)
def test_queries_give_the_same_answers(ours, method, arguments):
    found, expected = (getattr(vectors, method)(**arguments) for vectors in (ours, as_gensim(ours)))
    if isinstance(found, list):
        found, expected = dict(found), dict(expected)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"case_insensitive": False}, {"dummy4unknown": True}])
def test_evaluation_gives_the_same_scores(ours, shared, options):
    theirs, options = as_gensim(ours), options | {"restrict_vocab": 5000}
    found, expected = (
        each.evaluate_word_analogies(shared / "eval/questions-words.txt", **options)
        for each in (ours, theirs)
    )
    assert found.accuracy == expected[0] > 0
    assert [(s["section"], s["correct"]) for s in found.sections] == [
        (s["section"], s["correct"]) for s in expected[1]
    ]
    for name in ("wordsim353.tsv", "simlex999.txt"):
        found, expected = (
            each.evaluate_word_pairs(shared / "eval" / name, **options) for each in (ours, theirs)
        )
        assert np.hstack(found) == pytest.approx(np.hstack(expected), abs=1e-4)


def test_real_files_load_as_in_gensim_and_gensim_reads_ours(shared, tmp_path):
    paths = sorted((shared / "formats/vectors").iterdir())
    assert paths
    for path in paths:
        ours = tm.KeyedVectors.load(path)
        read = gensim.models.KeyedVectors.load_word2vec_format
        copies = [read(path, binary=path.suffix == ".bin", no_header="glove" in path.name)]
        for binary in (False, True):
            ours.save_word2vec_format(tmp_path / "ours.gz", binary=binary)
            copies.append(read(tmp_path / "ours.gz", binary=binary))
        for theirs in copies:
            assert ours.index_to_key == theirs.index_to_key, path
            assert np.array_equal(ours.vectors, theirs.vectors), path


@pytest.mark.parametrize("options", [{}, {"scoring": "npmi", "threshold": 0.5, "min_count": 3}])
def test_the_same_phrases(lines_of, options):
    sentences = [re.findall("[a-z]+", line.lower()) for line in lines_of("en", 1)[:20_000]]
    theirs = gensim.models.Phrases(sentences, **options).freeze()
    analyzer = tm.NgramCounts.count(sentences, 2, analyzer=tm.Analyzer.whitespace()).phrases(**options)
    assert set(map("_".join, analyzer.phrases)) == set(theirs.phrasegrams) != set()
    assert [analyzer(" ".join(words)) for words in sentences] == list(theirs[sentences])
