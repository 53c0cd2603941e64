"""A user's pattern gives the tokens that Python's `re` gives, in the core or not."""

import pickle
import re
from collections import Counter

import pytest
import textmill as tm
from hypothesis import assume, given, settings, strategies as st
from samples import prose
from textmill.vectorizers import patterns

CHARACTERS = "aabbkKxZ_07 \n\t,'-.#żŻßſİıΣς\u212a\u0301\u00a0\x1c\x00²٣‿中🤗Ⅷ\ud800"
TEXTS = st.text(st.sampled_from(CHARACTERS), max_size=30).map(lambda text: text.replace("\ud800", "\ud800 "))
ESCAPES = [r"\w", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"]
SETS = ["[a-z]", "[a-zA-Z]", "[A-Z]", r"[^\W\d_]", r"[\w']", "[^,]", "[a-zż]", r"[^\sa]"]
CLASSES = st.sampled_from([*"abk'-ż.", *ESCAPES, *SETS])
REPEATS = st.sampled_from(["", "", "+", "+", "*", "?", "{2,}", "{1,3}", "{2}", "+?", "*?", "??"])
BOUNDARIES = st.sampled_from(["", "", "", r"\b", r"\b", r"\B"])


def sequences(atoms):
    repeated = st.tuples(BOUNDARIES, atoms, REPEATS).map("".join)
    return st.tuples(st.lists(repeated, min_size=1, max_size=3).map("".join), BOUNDARIES).map("".join)


GROUPS = st.lists(sequences(CLASSES), min_size=1, max_size=3).map(lambda each: f"(?:{'|'.join(each)})")
PATTERNS = st.tuples(st.sampled_from(["", "", "(?i)", "(?a)", "(?s)"]), sequences(CLASSES | GROUPS)).map(
    "".join
)
RUNS = [
    r"(?u)\b\w+\b",
    r"\w+",
    r"\b\w{3,}",
    "[a-zA-Z]{3,}",
    "[a-zż][a-zż]+",
    r"\S+",
    r"\b([^\d\W]{2,4})\b",
    "[^,]+",
]
OTHERS = [
    r"\w+(?:'\w+)?|[^\w\s]",
    r"\b\w+(?:-\w+)*\b",
    r"\w+a|\w+b",
    r"#?\w+",
    "[a-z]{2,3}",
    r"\b[a-z]+",
    r"[a-z]+\b",
]


def expected(pattern, text, lowercase):
    return [
        token.replace("\ud800", "\ufffd")
        for token in re.findall(pattern, text.lower() if lowercase else text)
    ]


@settings(deadline=None)
@given(pattern=PATTERNS, texts=st.lists(TEXTS, min_size=5, max_size=10), lowercase=st.booleans())
def test_any_pattern_that_is_translated_finds_what_re_does(pattern, texts, lowercase):
    assume(patterns.translated(pattern))
    analyze = tm.CountVectorizer(token_pattern=pattern, lowercase=lowercase).build_analyzer()
    for text in texts:
        assert [token.replace("\ud800", "\ufffd") for token in analyze(text)] == expected(
            pattern, text, lowercase
        )


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("pattern", RUNS + OTHERS)
def test_common_patterns_on_every_character_and_on_long_texts(pattern, lowercase):
    assert (patterns.translated(pattern)["run_symbols"] is not None) == (pattern in RUNS)
    codes = [*range(0xD800), *range(0xE000, 0x20000, 7)]
    texts = ["".join(f"ab{chr(code)}c, " for code in codes[at : at + 50]) for at in range(0, len(codes), 50)]
    texts.append(" ".join(prose(500)))
    vectorizer = tm.CountVectorizer(token_pattern=pattern, lowercase=lowercase)
    counts = vectorizer.fit_transform(texts)
    found = dict(zip(vectorizer.get_feature_names_out(), counts.sum(axis=0).A1.tolist(), strict=True))
    assert found == Counter(token for text in texts for token in expected(pattern, text, lowercase))
    assert (vectorizer.transform(texts) != counts).nnz == 0


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w*",
        r"#(\w+)",
        r"(\w)+",
        r"(?<!a)\w+",
        r"^\w+",
        r"(\w)\1",
        r"(?:a?)+b",
        r"\w++",
        r"(?i:a)b",
        "[ab]*a[ab]{14}",
    ],
)
def test_other_patterns_stay_in_python(pattern):
    text = "Ab #tag aab, bb " + "ab" * 20
    assert tm.CountVectorizer(token_pattern=pattern).build_analyzer()(text) == expected(pattern, text, True)


@given(
    texts=st.lists(TEXTS.filter(lambda text: "\ud800" not in text)),
    name=st.sampled_from(["tokenizer", "analyzer"]),
)
def test_str_split_gives_what_calling_it_does(texts, name):
    texts = [*texts, "One"]
    ours, called = (tm.CountVectorizer(**{name: split}) for split in (str.split, lambda text: text.split()))
    matrix = ours.fit_transform(texts)
    assert (matrix != called.fit_transform(texts)).nnz == 0
    assert ours.vocabulary_ == called.vocabulary_
    assert (pickle.loads(pickle.dumps(ours)).transform(texts) != matrix).nnz == 0


@pytest.mark.parametrize("is_translated", [(True, False), (False, True)])
def test_a_saved_vectorizer_keeps_its_way_to_tokenize(monkeypatch, tmp_path, is_translated):
    when_saving, when_loading = (
        patterns.translated if flag else lambda pattern: None for flag in is_translated
    )
    texts = ["A well-known Cat", "THE café"]
    options = {
        "token_pattern": r"[\w-]+",
        "ngram_range": (1, 2),
        "stop_words": ["the"],
        "strip_accents": "ascii",
    }
    monkeypatch.setattr(patterns, "translated", when_saving)
    vectorizer = tm.TfidfVectorizer(**options)
    matrix = vectorizer.fit_transform(texts)
    vectorizer.save(tmp_path / "a.tm")
    monkeypatch.setattr(patterns, "translated", when_loading)
    assert list(vectorizer.vocabulary_) == [
        "a",
        "a well-known",
        "cafe",
        "cat",
        "well-known",
        "well-known cat",
    ]
    assert (tm.load(tmp_path / "a.tm").transform(texts) != matrix).nnz == 0
