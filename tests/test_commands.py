"""What each command gives, against the library. test_cli.py has the rules that hold for all."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from click.testing import CliRunner
from fasttext_files import fasttext_file
from samples import prose
from scipy.sparse import load_npz
from textmill.cli import textmill

TEXTS = prose(400)
LABELS = [text[-1] for text in TEXTS]
RECORDS = "records.jsonl --field text --label-field label --id-field id"


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    records = ({"id": f"d{row}", "text": text, "label": text[-1]} for row, text in enumerate(TEXTS))
    (tmp_path / "records.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tm.Corpus("text.txt")


def run(line):
    return CliRunner().invoke(textmill, line, catch_exceptions=False)


def rows(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def column(line, name):
    return [row[name] for row in rows(line)]


def test_tokenizer(corpus, tmp_path):
    rows("tokenizer train text.txt -o t.json --vocab-size 400 --bos-token <s> --add-bos --special-token <a>")
    expected = tm.Tokenizer.train(corpus, 400, bos_token="<s>", add_bos=True, special_tokens=["<a>"])
    assert tm.load("t.json").get_vocab() == expected.get_vocab()
    assert column("tokenizer encode t.json text.txt", "ids") == expected.encode_batch(TEXTS).tolist()
    assert column("tokenizer encode t.json --text <a> --allow-special --no-template --tokens", "tokens") == [
        ["<a>"]
    ]
    for form in ["", "--json", "--tokens"]:
        (tmp_path / "ids").write_text(
            run(f"tokenizer encode t.json text.txt {form}").stdout, encoding="utf-8"
        )
        assert run("tokenizer decode t.json ids --skip-special").stdout.splitlines() == TEXTS
    assert column("tokenizer encode t.json text.txt --unit line -o flat.bin", "documents") == [len(TEXTS)]
    assert column("tokenizer decode t.json flat.bin --skip-special", "text") == TEXTS
    assert column("tokenizer decode t.json 1 0", "text") == ["<s><a>"]
    rows("tokenizer train text.txt -o more.json --vocab-size 450 --extend t.json")
    fewer, more = column("tokenizer compare text.txt -t more.json -t t.json", "tokens")
    assert fewer < more == expected.count_tokens(TEXTS, add_special_tokens=False).sum()


def test_tfidf():
    expected = tm.TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_df=0.5)
    matrix, options = expected.fit_transform(TEXTS), "--ngram-range 1 2 --min-df 2 --max-df 5e-1"
    assert column(f"tfidf text.txt {options} --top 3", "terms") == list(
        map(dict, expected.top_terms(TEXTS, 3))
    )
    rows(f"tfidf text.txt {options} -o v.tm")
    rows(f"tfidf {RECORDS} --model v.tm --matrix m.npz")
    assert (load_npz("m.npz") != matrix).nnz == 0
    assert rows(f"tfidf {RECORDS} --counts --top 1")[3]["id"] == "d3"


def test_search():
    rows(f"search index {RECORDS} --scoring tfidf --strip-accents -o i.tm")
    analyzer = tm.Analyzer(normalize="nfkc", compounds=True, strip_accents=True)
    hits = tm.SearchIndex(TEXTS, scoring="tfidf", analyzer=analyzer).search(TEXTS[7], 3)
    assert rows(f"search query i.tm '{TEXTS[7]}' -k 3") == [
        {"query": TEXTS[7], "id": f"d{hit.id}", "score": hit.score, "text": TEXTS[hit.id]} for hit in hits
    ]
    rows("search index text.txt --add-to i.tm -o i.tm --force")
    assert len(tm.load("i.tm")) == 2 * len(TEXTS)


def test_ngram():
    common = tm.NgramCounts.count(TEXTS, 2).most_common(5)
    assert rows("ngram count text.txt -n 2 --top 5") == [
        {"ngram": list(words), "count": n} for words, n in common
    ]
    expected = tm.LanguageModel.train(TEXTS, 3, prune=[0, 1], analyzer=tm.Analyzer.whitespace())
    for name in ("lm.tm", "lm.arpa.gz"):
        rows(f"ngram train text.txt --prune 0,1 --tokenized -o {name}")
        assert column(f"ngram score {name} text.txt", "log10") == pytest.approx(
            expected.score_batch(TEXTS), rel=1e-5
        )
        assert column(f"info {name}", "kind") == ["LanguageModel"]
    assert column("ngram score lm.tm text.txt --total", "perplexity") == [expected.perplexity(TEXTS)]
    made = [expected.generate("ka", seed=seed, top_k=9) for seed in (4, 5)]
    assert column("ngram generate lm.tm ka --count 2 --seed 4 --top-k 9", "text") == made


def test_an_impossible_score_is_valid_json():
    rows("ngram train text.txt --smoothing mle -o lm.tm")
    assert rows("ngram score lm.tm --text unheard") == [{"id": 0, "log10": None, "perplexity": None}]


def test_classify_and_clean():
    from sklearn.metrics import f1_score, precision_recall_fscore_support

    rows(f"classify train {RECORDS} --alpha 9 --cost 0.001 -o c.tm")
    expected = tm.TextClassifier(alpha=9, C=0.001).fit(TEXTS, LABELS)
    predicted = expected.predict(TEXTS).tolist()
    assert column("classify predict c.tm text.txt --explain", "label") == predicted
    *classes, macro, total = rows(f"classify evaluate c.tm {RECORDS}")
    figures = [[row[name] for row in classes] for name in ("precision", "recall", "f1", "documents")]
    np.testing.assert_allclose(figures, precision_recall_fscore_support(LABELS, predicted, zero_division=0))
    assert macro["f1"] == pytest.approx(f1_score(LABELS, predicted, average="macro"))
    confusions = Counter(
        f"{true} as {guess}" for true, guess in zip(LABELS, predicted, strict=True) if true != guess
    )
    assert total["confusions"] == dict(confusions.most_common(5)) != {}
    assert total["f1"] == pytest.approx(expected.score(TEXTS, LABELS))
    outcomes = rows(f"clean {RECORDS} --classifier c.tm --drop-label ? --dedup none -o clean.jsonl")
    assert [tuple(row.values()) for row in outcomes] == [
        ("kept", len(TEXTS) - predicted.count("?")),
        ("label", predicted.count("?")),
    ]


def test_classify_with_several_labels_and_with_fasttexts_file():
    Path("tags.txt").write_text("__label__a __label__b ala bela\n__label__c cela\n" * 5)
    rows("classify train tags.txt --format fasttext -o tags.tm")
    assert sorted(*column("classify predict tags.tm --text 'ala bela'", "labels")) == ["a", "b"]
    assert rows("classify evaluate tags.tm tags.txt --format fasttext")[-1]["f1"] == 1

    Path("model.bin").write_bytes(fasttext_file(TEXTS))
    model = tm.FastTextClassifier.load("model.bin")
    assert column("classify predict model.bin text.txt", "label") == model.predict(TEXTS).tolist()
    best_two = [[label for label, _ in ranking] for ranking in model.top(TEXTS, 2)]
    assert column("classify predict model.bin text.txt -k 2", "labels") == best_two
    Path("own.txt").write_text(
        f"__label__{best_two[0][0]} {TEXTS[0]}\n__label__{best_two[0][1]} {TEXTS[0]}\n"
    )
    assert rows("classify evaluate model.bin own.txt --format fasttext")[-1]["f1"] == 0.5


def test_an_option_for_words_leaves_the_classifier_its_symbols():
    Path("moods.txt").write_text("__label__glad great :)\n__label__sad great :(\n")
    rows("classify train moods.txt --format fasttext --stemmer english -o moods.tm")
    assert rows("classify evaluate moods.tm moods.txt --format fasttext")[-1]["f1"] == 1


def test_vectors(corpus, tmp_path):
    rows("vectors train text.txt -o v.tm --vector-size 8 --cbow --seed 3")
    expected = tm.Word2Vec(corpus, vector_size=8, sg=0, seed=3).wv
    a, b, c, d = expected.index_to_key[:4]
    assert column(f"vectors similar v.tm {a} -k 4", "word") == [
        word for word, _ in expected.most_similar(a, topn=4)
    ]
    answer = expected.most_similar([b, c], [a], 1)[0][0]
    assert column(f"vectors analogy v.tm {a} {b} {c} -k 1", "word") == [answer]
    (tmp_path / "q.txt").write_text(f"{a} {b} {c} {answer}\n{a} {b} {c} unheard\n", encoding="utf-8")
    (tmp_path / "p.tsv").write_text(f"{a}\t{a}\t9\n{a}\t{d}\t1\n", encoding="utf-8")
    scores = rows("vectors evaluate v.tm --analogies q.txt --pairs p.tsv")
    assert [(round(row["score"], 6), row["coverage"]) for row in scores] == [(1, 0.5), (1, 1)]
    for target in ["a.bin", "a.vec.gz", "a.tm", "glove --to glove"]:
        rows(f"vectors convert v.tm --limit 9 -o {target}")
        assert np.array_equal(tm.KeyedVectors.load(target.split()[0]).vectors, expected.vectors[:9])
        assert column(f"info {target.split()[0]}", "model") == ["KeyedVectors(words=9, vector_size=8)"]
    assert f"did you mean '{d}'" in run(f"vectors similar v.tm {d}{d[-1]}").stderr


@pytest.mark.parametrize(
    "line",
    [
        "tokenizer train text.txt --vocab-size 300 -o",
        "tfidf text.txt -o",
        "tfidf text.txt --matrix",
        "search index text.txt -o",
        "ngram count text.txt -o",
        "ngram train text.txt -o",
        f"classify train {RECORDS} -o",
        "vectors train text.txt -o",
        "clean text.txt --unit line -o",
        "clean text.txt --unit line -o new.txt --report",
    ],
)
def test_outputs_are_replaced_only_by_force_and_inputs_never(line, tmp_path):
    (tmp_path / "out").write_text("earlier")
    assert "--force" in run(f"{line} out").stderr
    assert (tmp_path / "out").read_text() == "earlier"
    source = "records.jsonl" if RECORDS in line else "text.txt"
    assert "part of the corpus" in run(f"{line} {source} --force").stderr
    assert run(f"{line} out --force").exit_code == 0
    assert (tmp_path / "out").read_bytes() != b"earlier"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1+1", '"=1+1"'])
def test_tab_separated_values_hold_no_formula(text):
    tm.SearchIndex([text], [text], store_text=True).save("i.tm")
    query, id, _, shown = run(["search", "query", "i.tm", "--", text]).stdout.splitlines()[1].split("\t")
    assert query == id == shown == f"'{text}"
    assert json.loads(run(["search", "query", "--json", "i.tm", "--", text]).stdout)["text"] == text


def test_a_model_that_is_read_is_never_replaced(tmp_path):
    rows("tokenizer train text.txt --vocab-size 300 -o tokenizer.json")
    before = (tmp_path / "tokenizer.json").read_bytes()
    for line in [
        "tokenizer encode tokenizer.json text.txt",
        "ngram count text.txt --tokenizer tokenizer.json",
        "explore .",
    ]:
        assert "being read" in run(f"{line} -o tokenizer.json --force").stderr
    assert (tmp_path / "tokenizer.json").read_bytes() == before


def test_names_in_a_table_are_matched_with_a_plain_list():
    Path("typed.csv").write_text("id,name\nx,Jon Smyth\n")
    Path("register.txt").write_text("Acme Inc\nJohn Smith\n")
    line = "match typed.csv --field name --id-field id --others register.txt"
    assert "--others-field" in run(line).stderr
    [row] = rows(f"{line} --others-field ''")
    assert (row["id"], row["match_id"], row["match"]) == ("x", 1, "John Smith")


def test_gopher_takes_another_languages_stop_words():
    Path("pl.txt").write_text("Młyn stoi nad rzeką, która płynie przez wioskę oraz pola\n", encoding="utf-8")
    line = "clean pl.txt --unit line -o out.txt --force --gopher"
    line += " --gopher-rule min_words=5 --gopher-rule max_top_ngrams=none"
    assert column(line, "documents")[0] == 0
    assert column(f"{line} --gopher-rule stop_words=polish", "documents")[0] == 1
