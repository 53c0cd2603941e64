"""A lookup may change a key's case and normal form, but never drops its characters."""

import unicodedata

import numpy as np
import pytest
import textmill as tm


def vectors_of(*words, **options):
    vectors = tm.KeyedVectors(len(words), analyzer=tm.Analyzer(**options))
    vectors.add_vectors(words, np.eye(len(words)))
    return vectors


@pytest.mark.parametrize(
    ("key", "word"),
    [("C++", "c++"), ("C#", "c#"), ("C", "c"), (unicodedata.normalize("NFD", "CAFÉ"), "café")],
)
def test_a_key_finds_its_own_vector(key, word, tmp_path):
    vectors_of("c", "c++", "c#", "café").save_word2vec_format(tmp_path / "words.vec")
    vectors = tm.KeyedVectors.load(tmp_path / "words.vec", analyzer=tm.Analyzer())
    assert vectors.index_to_key[vectors[key].argmax()] == word


@pytest.mark.parametrize("key", ["C++", "#c", "c.", "c😀", "the c"])
def test_a_key_never_finds_a_part_of_itself(key):
    vectors = vectors_of("c", "java", stop_words=["the"])
    assert key not in vectors
    with pytest.raises(KeyError):
        vectors.most_similar(key)
    assert tm.NgramCounts.count(["c c"], 2, analyzer=vectors.analyzer)[key] == 0
    assert key not in tm.LanguageModel.train(["c c"], 2, analyzer=vectors.analyzer, smoothing="add-k")


def test_a_key_still_finds_its_stem():
    assert vectors_of("cat", "run", stemmer="english")["Running"].tolist() == [0, 1]


def test_a_key_that_is_cut_in_two_is_that_ngram():
    counts = tm.NgramCounts.count(["I don't know", "we don't care", "don is here"], 4)
    assert counts["don't"] == 2
    assert counts["we", "don't"] == 1
    assert dict(counts.successors("don't")) == {"know": 1, "care": 1}


def test_a_key_of_more_words_than_the_order_is_refused():
    with pytest.raises(tm.InputError, match="order=1"):
        tm.NgramCounts.count(["I don't know"], 1)["don't"]


def test_a_language_model_scores_such_a_key_as_it_does_the_text():
    model = tm.LanguageModel.train(["I don't know", "we don't care"], 3, smoothing="add-k")
    expected = model.score("don't", bos=False, eos=False)
    assert model.advance((), "don't")[0] == pytest.approx(expected)
    assert model.prob("don't") == pytest.approx(10**expected)


@pytest.mark.parametrize("query", ["Paris", "paris", "in Paris?", "C++", ["Paris"]])
def test_a_string_finds_token_lists(query, tmp_path):
    index = tm.SearchIndex([["Rome", "c"], ["Paris", "C++"], ["Oslo"]])
    index.save(tmp_path / "index.tm")
    for each in (index, tm.load(tmp_path / "index.tm")):
        assert 1 in [hit.id for hit in each.search(query)]
        assert each.search_batch([query]) == [each.search(query)]


@pytest.mark.parametrize("make", [tm.CountVectorizer, tm.TfidfVectorizer])
def test_a_string_gives_the_terms_that_were_learned_from_token_lists(make):
    vectorizer = make().fit([["Paris", "is", "big"], ["Rome"]])
    assert vectorizer.transform(["Paris"]).indices.tolist() == [vectorizer.vocabulary_["Paris"]]


@pytest.mark.parametrize(("query", "key"), [("my Cell Phone broke", "cell phone"), ("learn C++", "c++")])
def test_a_synonym_may_have_a_key_of_several_tokens(query, key):
    index = tm.SearchIndex(["a mobile", "a kettle"])
    assert [hit.id for hit in index.search(query, expand={key: ["mobile"]})] == [0]
