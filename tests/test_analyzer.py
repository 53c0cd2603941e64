import sys
import unicodedata

import pytest
import textmill as tm
from hypothesis import given
from samples import mixed_texts, texts
from textmill import reference

MAKERS = {
    "default": lambda analyzer: analyzer(),
    "cased": lambda analyzer: analyzer(lowercase=False, single_letters=False),
    "punctuation": lambda analyzer: analyzer(punctuation=True),
    "whitespace": lambda analyzer: analyzer.whitespace(),
    "lower whitespace": lambda analyzer: analyzer.whitespace(lowercase=True),
    "characters": lambda analyzer: analyzer.characters(lowercase=True),
}


@pytest.fixture(params=MAKERS)
def twins(request):
    return MAKERS[request.param](tm.Analyzer), MAKERS[request.param](reference.Analyzer)


@given(text=texts())
def test_equals_the_twin(twins, kernels, text):
    fast, slow = twins
    assert fast(text) == slow(text)


def test_equals_the_twin_across_blocks_and_slices(twins, kernels):
    fast, slow = twins
    many = list(mixed_texts(1500))
    for text in [*many, "".join(many)]:
        assert fast(text) == slow(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ala ma KOTA.", ["ala", "ma", "kota"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        (unicodedata.normalize("NFD", "résumé ŻÓŁĆ"), ["résumé", "żółć"]),
        ("İstanbul", ["İstanbul".lower()]),
        ("ΟΔΟΣ.Α", ["οδος", "α"]),
        ("می\u200cخواهم", ["می\u200cخواهم"]),
        ("hy\u00adphen \u200eleft", ["hyphen", "left"]),
        ("snake_case 3.14 ❤️", ["snake_case", "3", "14"]),
        ("ok\ud800go", ["ok", "go"]),
        ("", []),
    ],
)
def test_words(text, words):
    assert tm.Analyzer()(text) == words


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Milvus's design is good.", ["Milvus", "'s", "design", "is", "good", "."]),
        ("'rock’n’roll'...", ["'", "rock", "’n", "’roll", "'", ".", ".", "."]),
        ("👩🏽‍💻🇵🇱🇩🇪❤️ok", ["👩🏽‍💻", "🇵🇱", "🇩🇪", "❤️", "ok"]),
    ],
)
def test_punctuation(text, tokens):
    assert tm.Analyzer(lowercase=False, punctuation=True)(text) == tokens


def test_decomposing_any_character_changes_no_cut():
    everything = map(chr, range(sys.maxunicode + 1))
    composed = [character for character in everything if not unicodedata.is_normalized("NFD", character)]
    text = " ".join(f"{character} a{character}b .{character}." for character in composed)
    analyzer = tm.Analyzer(punctuation=True)
    assert analyzer(unicodedata.normalize("NFD", text)) == analyzer(text)


def test_whitespace_is_what_str_split_takes_it_for():
    text = "x".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    assert tm.Analyzer.whitespace()(text) == text.split()


def test_equality_and_repr():
    assert tm.Analyzer() == tm.Analyzer(lowercase=True) != tm.Analyzer.whitespace(lowercase=True)
    assert repr(tm.Analyzer(punctuation=True)) == "Analyzer(punctuation=True)"
    assert repr(tm.Analyzer.whitespace(lowercase=True)) == "Analyzer.whitespace(lowercase=True)"


def test_bad_arguments_are_named():
    with pytest.raises(tm.InputError, match="lowercase must be True or False, not 'no'"):
        tm.Analyzer(lowercase="no")
    with pytest.raises(tm.InputError, match="expected a str, not bytes"):
        tm.Analyzer()(b"text")
