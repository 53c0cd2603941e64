import hashlib
import re
import unicodedata

import jieba
import pytest
import Stemmer
import textmill as tm
from textmill.analyzer.languages import STEMMED


@pytest.fixture(scope="module")
def declaration(shared):
    """All of it, as each script has only a few pages."""
    return list(tm.Corpus(shared / "corpora/multi.txt.xz"))


def test_no_word_is_broken_at_a_combining_mark(declaration):
    analyzer = tm.Analyzer()
    marks = {
        character for character in set("".join(declaration)) if unicodedata.category(character)[0] == "M"
    }
    for line in declaration:
        for _, start, end in analyzer.offsets(line):
            assert line[start] not in marks
            assert line[end : end + 1] not in marks


@pytest.mark.parametrize("options", [{}, {"punctuation": True, "lowercase": False, "compounds": True}])
def test_nfc_and_nfd_give_the_same_words(declaration, options):
    analyzer = tm.Analyzer(**options)
    for line in declaration:
        assert (
            analyzer(unicodedata.normalize("NFC", line))
            == analyzer(unicodedata.normalize("NFD", line))
            == analyzer(line)
        )


@pytest.mark.parametrize("language", [*STEMMED.values(), "dutch_porter"])
def test_stems_equal_pystemmers(lines_of, whole, language):
    name = {"english": "en", "polish": "pl"}.get(language, "multi")
    counts = tm.NgramCounts.count(lines_of(name, 7 if name == "multi" else 3), 1, analyzer=tm.Analyzer())
    # A dictionary may cut a word again once it stands alone.
    words = [
        word
        for (word,), _ in counts.most_common()[:: 1 if whole or name != "multi" else 5]
        if word < "\u0e00"
    ]
    # No word may vanish, so one that has no stem stays whole.
    expected = [
        stem or word for word, stem in zip(words, Stemmer.Stemmer(language).stemWords(words), strict=True)
    ]
    assert tm.Analyzer(stemmer=language)(" ".join(words)) == expected


def test_simplified_chinese_is_cut_as_jieba_cuts_it(lines_of):
    analyzer = tm.Analyzer(language="zh")
    runs = [run for line in lines_of("zh", 0.5) for run in re.findall("[\u4e00-\u9fa5]+", line)]
    simplified = [run for run in runs if run.encode("gb2312", "ignore").decode("gb2312") == run]
    same = sum(analyzer(run) == jieba.lcut(run) for run in simplified)
    # A few characters of GB 2312 are also traditional forms, and jieba's two builds break ties differently.
    assert same / len(simplified) > 0.99


@pytest.mark.parametrize(
    ("options", "digest"),
    [
        ({"punctuation": True}, "08390f605149173a"),
        (
            {"normalize": "nfkc", "strip_accents": True, "compounds": True, "stemmer": "polish"},
            "46ca10b8189c734d",
        ),
    ],
)
def test_version_1_of_the_analyzer_cuts_every_script_as_it_always_has(declaration, options, digest):
    """Saved models rely on this. If an upgrade changes a digest, the old cut must stay, as version 1."""
    words = tm.Analyzer(**options)("\n".join(declaration))
    assert hashlib.sha256(" ".join(words).encode()).hexdigest()[:16] == digest
