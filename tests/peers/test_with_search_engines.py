import shutil
from pathlib import Path

import bm25s
import nltk
import numpy as np
import pytest
import textmill as tm
from sklearn.feature_extraction.text import TfidfVectorizer
from textmill.wordnet import WordNet

DEBIANS_WORDNET = Path("/usr/share/wordnet")


@pytest.fixture(scope="module")
def scifact(shared):
    return tm.BeirSet(shared / "search/scifact")


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    if not DEBIANS_WORDNET.is_dir():
        pytest.skip("needs Debian's wordnet-base")
    root = tmp_path_factory.mktemp("nltk_data")
    folder = shutil.copytree(DEBIANS_WORDNET, root / "corpora/wordnet")
    # nltk wants these two, which Debian leaves out; nothing here reads their contents.
    (folder / "lexnames").write_text("".join(f"{number:02}\tfile{number}\t0\n" for number in range(45)))
    (folder / "index.sense").touch()
    nltk.data.path.insert(0, str(root))
    return WordNet()


@pytest.mark.parametrize("scoring", ["bm25", "tfidf"])
@pytest.mark.parametrize("corpus", ["scifact", "zh"])
def test_the_same_scores(scifact, lines_of, scoring, corpus):
    texts = scifact.texts if corpus == "scifact" else lines_of(corpus)
    queries = (
        list(scifact.queries.values())
        if corpus == "scifact"
        else [text[:12] for text in texts[:: len(texts) // 200]]
    )
    # The peers have no way to prefer the accents that were typed.
    index = tm.SearchIndex(texts, scoring=scoring, analyzer=tm.Analyzer(fold=True, strip_accents=True))
    queries = list(filter(index.search, queries))
    if scoring == "bm25":
        theirs = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
        theirs.index(list(map(index.analyzer, texts)), show_progress=False)
        expected = [theirs.get_scores(index.analyzer(query)) for query in queries]
    else:
        theirs = TfidfVectorizer(analyzer=index.analyzer)
        documents = theirs.fit_transform(texts)
        expected = (theirs.transform(queries) @ documents.T).toarray()
    for hits, scores in zip(index.search_batch(queries), expected, strict=True):
        ids, found = zip(*hits, strict=True)
        np.testing.assert_allclose(found, scores[list(ids)], rtol=1e-5)
        np.testing.assert_allclose(found, np.sort(scores[scores > 0])[:-11:-1], rtol=1e-5)


def test_scifact_is_ranked_well(scifact, wordnet, whole):
    expanders = {"none": None, "WordNet": wordnet}
    if whole:
        expanders["vectors of SciFact"] = tm.Word2Vec(scifact.texts, deterministic=True).wv
    for language, lowest in [(None, 0.66), ("english", 0.685)]:
        index = tm.SearchIndex(scifact.texts, scifact.ids, language=language)
        scores = {source: scifact.evaluate(index, expand=expand) for source, expand in expanders.items()}
        print(language, {source: np.round(each, 4).tolist() for source, each in scores.items()})
        assert scores["none"].ndcg >= lowest


@pytest.mark.parametrize(("language", "lowest"), [(None, 0.353), ("english", 0.44)])
def test_vaswani_is_ranked_well(shared, language, lowest):
    beir = tm.BeirSet(shared / "search/vaswani")
    scores = beir.evaluate(tm.SearchIndex(beir.texts, beir.ids, language=language))
    print(language, scores)
    assert scores.ndcg >= lowest


def test_wordnet_finds_the_hotel(wordnet):
    assert "automobile" in wordnet.synonyms("Cars")
    assert "motor hotel" in wordnet.hypernyms("motel")
    index = tm.SearchIndex(["The rain in Seattle", "A hotel in Seattle", "A hotel in Boston"])
    assert [index.search("Seattle motel", 1, expand=expand)[0].id for expand in (None, wordnet)] == [0, 1]
