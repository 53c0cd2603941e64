import numpy as np
import pytest
import textmill as tm
from sklearn.feature_extraction import text as scikit_learn


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("TfidfVectorizer", {}),
        (
            "TfidfVectorizer",
            {"sublinear_tf": True, "smooth_idf": False, "norm": "l1", "lowercase": False, "max_df": 0.2},
        ),
        ("CountVectorizer", {"ngram_range": (1, 2), "min_df": 2}),
    ],
)
def test_the_same_matrix_on_ascii_lines(lines_of, name, parameters):
    lines = [line for line in lines_of("en", 3) if line.isascii()]
    ours, theirs = (getattr(package, name)(**parameters) for package in (tm, scikit_learn))
    unseen = [line for line in lines_of("code") if line.isascii()]
    for method, documents in [("fit_transform", lines), ("transform", unseen)]:
        matrix, expected = (
            getattr(ours, method)(documents),
            getattr(theirs, method)(documents).sorted_indices(),
        )
        assert (type(matrix), matrix.shape, matrix.dtype) == (type(expected), expected.shape, expected.dtype)
        assert np.array_equal(matrix.indptr, expected.indptr)
        assert np.array_equal(matrix.indices, expected.indices)
        np.testing.assert_allclose(matrix.data, expected.data, rtol=1e-12)
    assert ours.vocabulary_ == theirs.vocabulary_
