import sys
import unicodedata
from collections import Counter

import pytest
import textmill as tm
from hypothesis import given
from samples import FRAGMENTS, mixed_texts, texts
from textmill import reference
from textmill.reference.analyzer import without_surrogates
from textmill.reference.characters import Kind, kind

MAKERS = {
    "default": lambda analyzer: analyzer(),
    "cased": lambda analyzer: analyzer(lowercase=False, min_length=2),
    "punctuation": lambda analyzer: analyzer(punctuation=True),
    "compatible": lambda analyzer: analyzer(normalize="nfkc", strip_accents=True, stop_words={"THE", "z"}),
    "terms": lambda analyzer: analyzer(keep_words=["a.", "A. b", ".1", "ż ż"], min_length=3, compounds=True),
    "cased terms": lambda analyzer: analyzer(
        keep_words=["T/", "ż="], lowercase=False, punctuation=True, strip_accents=True, compounds=True
    ),
    "folding": lambda analyzer: analyzer(fold=True, stop_words={"THE", "z"}),
    "folding without parts": lambda analyzer: analyzer(fold=True, compounds=False),
    "folding with punctuation": lambda analyzer: analyzer(fold=True, punctuation=True),
    "n-grams": lambda analyzer: analyzer.char_ngrams(2, 4),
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
        ("我爱北京天安门", ["我", "爱", "北京", "天安门"]),
        ("電腦軟體", ["電腦", "軟體"]),
        ("データを処理する", ["データ", "を", "処理", "する"]),
        (unicodedata.normalize("NFD", "ガイドをダウンロード"), ["ガイド", "を", "ダウンロード"]),
        ("処理", ["処理"]),
        ("iPhone15在2024年ภาษาไทย北京", ["iphone15", "在", "2024", "年", "ภาษา", "ไทย", "北京"]),
        ("ភាសាកំណើតរបស់", ["ភាសា", "កំណើត", "របស់"]),
        ("ພາສາລາວ", ["ພາສາ", "ລາວ"]),
        ("စကားသည်", ["စကား", "သည်"]),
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


@pytest.mark.parametrize(
    ("options", "text", "words"),
    [
        ({"normalize": "nfkc"}, "ＷｉＦｉ ﬁn ｶﾞｲﾄﾞ", ["wifi", "fin", "ガイド"]),
        ({"strip_accents": True}, "łóżko Ångström Việt άλφα", ["lozko", "angstrom", "viet", "αλφα"]),
        (
            {"strip_accents": True},
            "हिन्दी ガイド ที่ 한국 йод ёж",
            ["हिन्दी", "ガイド", "ที่", "한국", "йод", "еж"],
        ),
        (
            {"keep_words": ["宫保鸡丁", "C++"]},
            "我爱宫保鸡丁和c++, ABC++",
            ["我", "爱", "宫保鸡丁", "和", "c++", "abc"],
        ),
        ({"keep_words": ["New York", "new york city"]}, "New York cityscape", ["new york", "cityscape"]),
        (
            {"keep_words": ["Cats", "IT"], "stemmer": "en", "stop_words": "english"},
            "cats it dogs",
            ["cats", "it", "dog"],
        ),
        (
            {"keep_words": ["İş Bankası"], "language": "tr"},
            "iş bankası, İŞ BANKASI, İş bankası",
            ["iş bankası"] * 3,
        ),
        ({"keep_words": ["São Paulo"], "strip_accents": True}, "São Paulo, sao paulo", ["sao paulo"] * 2),
        ({"compounds": True}, "北京大学", ["北京大学", "北京", "大学", "北", "京", "大", "学"]),
        ({"compounds": True}, "麻辣烫 辣", ["麻辣烫", "麻辣", "麻", "辣", "烫", "辣"]),
        ({"compounds": True}, "read_csv データ", ["read_csv", "read", "csv", "データ"]),
        ({"min_length": 2, "punctuation": True}, "a 7 ab 水 물!", ["ab", "水", "물", "!"]),
        ({"stemmer": "polish", "strip_accents": True}, "świetnych kotów", ["swietn", "kot"]),
        ({"stop_words": "polish"}, "Nie polecam tego", ["nie", "polecam"]),
        ({"stop_words": "english"}, "It is not good", ["not", "good"]),
        ({"stop_words": "chinese"}, "我们没有问题的", ["没有", "问题"]),
        ({"stop_words": ["english", "polish", ["Film"]]}, "ten film is ok", ["ok"]),
        ({"stop_words": {"english"}}, "the english", ["the"]),
        ({"stop_words": "english", "lowercase": False}, "The US", ["US"]),
        ({"language": "tr"}, "İstanbul ISPARTA", ["istanbul", "ısparta"]),
        ({"language": "zh"}, "中华人民共和国の", ["中华人民共和国", "の"]),
        ({}, "東京都", ["東京都"]),
        ({"language": "ja-JP"}, "東京都", ["東京", "都"]),
    ],
)
def test_options_also_after_saving(tmp_path, options, text, words):
    tm.Analyzer(**options).save(tmp_path / "analyzer.tm")
    for analyzer in [tm.Analyzer(**options), tm.load(tmp_path / "analyzer.tm")]:
        assert analyzer(text) == words
        counts = tm.NgramCounts.count([text], 1, analyzer=analyzer)
        assert {word: count for (word,), count in counts.most_common()} == Counter(words)


def test_named_stop_lists_have_no_negation():
    negations = "no not nor never neither none nothing without cannot don t nie ani bez nigdy nic nikt"
    negations += " 不 没 没有 沒有 无 非 别 未"
    assert tm.stop_words("english", "polish", "chinese").isdisjoint(negations.split())


UNSPACED = [*"北京大学電腦処理のをデーターภาษาไทยขអ", "か\u3099", "ที่", "ｶﾞ", "𠀀", "\uf900"]


@pytest.mark.parametrize("normalize", ["nfc", "nfkc"])
def test_dictionaries_only_add_breaks_and_never_before_a_mark(kernels, normalize):
    fast, slow = (
        package.Analyzer(punctuation=True, lowercase=False, normalize=normalize)
        for package in (tm, reference)
    )
    for text in [*mixed_texts(2000, UNSPACED + FRAGMENTS), "".join(mixed_texts(300, UNSPACED))]:
        words = iter(fast(text))
        for run in slow(text):
            joined = next(words)
            while joined != run:
                word = next(words)
                assert kind(run[0]) == kind(word[0]) == Kind.UNSPACED
                joined += word
        assert next(words, None) is None


@pytest.mark.parametrize("phrase", ["北京天安门", "データを処理する", "ภาษาไทย"])
def test_a_long_run_is_cut_like_a_short_one(phrase):
    assert tm.Analyzer()(phrase * 20_000) == tm.Analyzer()(phrase) * 20_000


def test_offsets_lead_to_each_words_source(twins):
    fast, _ = twins
    many = list(mixed_texts(500, UNSPACED + FRAGMENTS))
    for text in [*many, "".join(many)]:
        spans = fast.offsets(text)
        assert [span.word for span in spans] == fast(text)
        for word, start, end in spans:
            assert 0 <= start < end <= len(text)
            if fast.options["fold"]:
                assert word in fast(text[start:end]) or not (text[start:end].isascii() and word.isalpha())
            else:
                assert skeleton(word) in skeleton(text[start:end])


def skeleton(text):
    """What no option changes."""
    letters = unicodedata.normalize("NFKD", without_surrogates(text)).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] not in "MCZ")


def test_offsets_are_tight():
    text = "🤗 ＷｉＦｉ, re\u0301sume\u0301 \ud83e\udd17 か\u3099北京 ½"
    found = [(word, text[start:end]) for word, start, end in tm.Analyzer(normalize="nfkc").offsets(text)]
    assert found == [
        ("wifi", "ＷｉＦｉ"),
        ("résumé", "re\u0301sume\u0301"),
        ("が", "か\u3099"),
        ("北京", "北京"),
        ("1", "½"),
        ("2", "½"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stemmer": "klingon"}, "stemmer must be one of .*polish"),
        ({"language": "jp"}, "language must be one of .*ja"),
        ({"stop_words": "the"}, "must be 'english' or"),
        ({"stop_words": ["english", "film"]}, "among plain words"),
        ({"keep_words": "C++"}, "keep_words must be a list"),
        ({"keep_words": ["a\nb"]}, "line break"),
        ({"normalize": "nfd"}, "normalize must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Analyzer(**options)


def test_a_stop_word_that_cannot_match_warns():
    with pytest.warns(UserWarning, match="don't"):
        tm.Analyzer(stop_words=["don't"])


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
