"""scikit-learn's installed tests, run on our classes. They check the types of errors, not their wording."""

import importlib.util
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import textmill as tm
from sklearn import naive_bayes
from sklearn.feature_extraction import text
from sklearn.utils.estimator_checks import check_estimator
from textmill import vectorizers

# Each with the private name that it needs.
EXCUSED = {
    "test_tfidf_vectorizer_setters": "_tfidf",
    "test_tfidfvectorizer_export_idf": "_tfidf",
    "test_vectorizer_stop_words_inconsistent": "_stop_words_id",
    "test_stop_word_validation_custom_preprocessor": "_check_stop_words_consistency",
    "test_countvectorizer_sort_features_64bit_sparse_indices": "_sort_features",
}
MODELS = ["MultinomialNB", "ComplementNB", "BernoulliNB"]


def adopt(name, replaced_in, ours):
    spec = importlib.util.find_spec(name)
    # Registered, so that its functions can be pickled.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    with patch.multiple(replaced_in, **ours):
        spec.loader.exec_module(module)
    module.pytest = SimpleNamespace(
        **vars(pytest)
        | {
            "raises": lambda kind, match=None: pytest.raises(kind),
            "warns": lambda kind, match=None: pytest.warns(kind),
        }
    )
    tests = {name: test for name, test in vars(module).items() if name.startswith("test_")}
    for name, test in tests.items():
        # The others are of models that textmill does not have.
        if name not in EXCUSED and not name.startswith(("test_gnb", "test_categoricalnb")):
            globals()[name] = test


@pytest.fixture
def global_random_seed():
    return 42


adopt(
    "sklearn.feature_extraction.tests.test_text",
    text,
    {name: getattr(vectorizers, name) for name in vectorizers.__all__ if hasattr(text, name)},
)
adopt("sklearn.tests.test_naive_bayes", naive_bayes, {name: getattr(tm, name) for name in MODELS})


@pytest.mark.parametrize("name", MODELS)
def test_check_estimator(name):
    check_estimator(getattr(tm, name)(), on_skip=None)
