"""Files in saved/ were written by the first release, and every later one must open them. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from samples import REVIEWS
from textmill._model import KINDS

SAVED = Path(__file__).parent / "saved"
COUNTS = np.arange(12.0).reshape(3, 4) % 5


def answer(model):
    """Words, and numbers."""
    match model:
        case tm.Analyzer():
            return model(REVIEWS[2]), []
        case tm.Tokenizer():
            return model.tokenize(REVIEWS[2]), model.encode(REVIEWS[2])
        case tm.CountVectorizer() | tm.HashingVectorizer():
            return list(getattr(model, "vocabulary_", [])), model.transform(REVIEWS).toarray()
        case tm.TfidfTransformer():
            return [], model.transform(COUNTS).toarray()
        case tm.MultinomialNB() | tm.ComplementNB() | tm.BernoulliNB():
            return model.classes_.tolist(), model.predict_proba(COUNTS)
        case tm.TextClassifier():
            return model.classes_.tolist(), model.predict_proba(REVIEWS)
        case tm.NgramCounts():
            return [" ".join(words) for words, _ in model.most_common()], model.to_arrays()[1]
        case tm.LanguageModel():
            return model.words, model.score_batch([*REVIEWS, "film nowy"])
        case tm.SearchIndex():
            hits = model.search("świetny film")
            return [model.text(hit.id) for hit in hits], [hit.score for hit in hits]
        case tm.TextEmbedder():
            return [], model.transform(REVIEWS)
        case tm.Word2Vec():
            return model.wv.index_to_key, [*model.wv.vectors.flat, *model.context_vectors.flat, *model.losses]
        case tm.KeyedVectors():
            return model.index_to_key, [*model.vectors.flat, *model.counts]
    raise TypeError(model)


@pytest.mark.parametrize("name", [*(f"{kind}.tm" for kind in KINDS), "tokenizer.json"])
def test_a_released_file_gives_its_answers(name):
    expected = json.loads((SAVED / "answers.json").read_text(encoding="utf-8"))[name]
    words, numbers = answer(tm.load(SAVED / name))
    assert words == expected["words"]
    np.testing.assert_allclose(np.ravel(numbers), expected["numbers"], rtol=1e-5, atol=1e-7)
