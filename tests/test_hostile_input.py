"""Each case runs in a process that may have 2 GB, and must end in textmill's own error or in the right answer."""

import json
import os
import resource
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import textmill as tm
import zstandard
from parsers import SAVED
from samples import REVIEWS, prose

DEEP = "[" * 200_000 + "]" * 200_000


def outcomes(*expressions):
    """For each, its value or its error's message."""
    code = f"""
import json, textmill as tm
from pathlib import Path
for expression in {expressions!r}:
    try:
        print(json.dumps(repr(eval(expression))[:200]))
    except (tm.Error, MemoryError) as error:
        print(json.dumps(f"refused: {{error}}"))
"""
    result = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=100,
        # BLAS reserves address space for each core.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "TEXTMILL_THREADS": "2"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
    )
    assert result.returncode == 0, result.stderr[-2000:]
    return list(map(json.loads, result.stdout.splitlines()))


def assert_refused(*expressions, cause=""):
    for expression, outcome in zip(expressions, outcomes(*expressions), strict=True):
        assert outcome.startswith("refused"), expression
        assert cause in outcome, expression


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def container(path, header):
    text = json.dumps(header, separators=(",", ":")).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + bytes(64))


def test_headers_that_claim_too_much(tmp_path):
    (tmp_path / "rows.txt").write_text(f"{10**12} 2\na 1 2\n")
    (tmp_path / "rows.bin").write_bytes(b"%d 300\na " % 10**12 + bytes(1200))
    (tmp_path / "wide.bin").write_bytes(b"1 %d\na " % 10**12 + bytes(1200))
    (tmp_path / "lm.arpa").write_text(f"\\data\\\nngram 1={10**12}\n\n\\1-grams:\n-1 a\n\n\\end\\\n")
    (tmp_path / "less.arpa").write_text(f"\\data\\\nngram 1={10**9}\n\n\\1-grams:\n-1 a\n\n\\end\\\n")
    (tmp_path / "ranks.tiktoken").write_text(f"YQ== {10**12}\n")
    tensor = {"dtype": "F32", "shape": [10**12], "data_offsets": [0, 4 * 10**12]}
    container(tmp_path / "model.tm", {"__metadata__": {"textmill": "{}"}, "vectors": tensor})
    assert_refused(
        *(f"tm.KeyedVectors.load({name!r})" for name in ("rows.txt", "rows.bin", "wide.bin")),
        *(f"tm.LanguageModel.load({name!r})" for name in ("lm.arpa", "less.arpa")),
        "tm.Tokenizer.load('ranks.tiktoken', pattern='gpt2')",
        "tm.load('model.tm')",
    )


def test_deeply_nested_json(tmp_path):
    tokenizer = (SAVED / "tokenizer.json").read_text(encoding="utf-8")
    nested = '{"type":"Sequence","normalizers":[' * 50_000 + "]}" * 50_000
    (tmp_path / "deep.json").write_text(
        tokenizer.replace('"normalizer":null', f'"normalizer":{nested}'), "utf-8"
    )
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/tokenizer.json").write_text(tokenizer, encoding="utf-8")
    (tmp_path / "folder/config.json").write_text(f'{{"a": {DEEP}}}')
    (tmp_path / "deep.jsonl").write_text(f'{{"text": "a", "label": {DEEP}}}')
    container(tmp_path / "model.tm", {"__metadata__": {"textmill": f'{{"settings": {{"a": {DEEP}}}}}'}})
    assert_refused(
        "tm.load('deep.json')",
        "tm.load('folder')",
        "tm.load('model.tm')",
        "tm.Corpus('deep.jsonl', 'text', label_field='label').labels()",
    )
    assert outcomes("list(tm.Corpus('deep.jsonl', 'text'))") == ["['a']"]


def test_a_compressed_file_of_one_endless_line(tmp_path):
    (tmp_path / "endless.zst").write_bytes(zstandard.compress(b"a" * 2**26) * 1000)
    assert_refused(
        "tm.NgramCounts.count(Path('endless.zst'))",
        "tm.Tokenizer.train(Path('endless.zst'))",
        "list(tm.Corpus('endless.zst', 'text'))",
        "tm.LanguageModel.load('endless.zst')",
        "tm.KeyedVectors.load('endless.zst')",
    )


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a+)+$|.",
        r"(a|aa)+\1b|.",
        r"(?=(a+)+b)a|.",
        r"a*b|a",
        r"(?=a*b)a|.",
        r"((a{999}){999}){999}",
        "(" * 9999,
    ],
    ids=range(7),
)
def test_a_pathological_pattern(pattern, tmp_path):
    tm.Tokenizer.train(["b"], 256, split="[^x]").save("plain.json")
    text = (tmp_path / "plain.json").read_text(encoding="utf-8")
    (tmp_path / "bad.json").write_text(text.replace('"[^x]"', json.dumps(pattern)), encoding="utf-8")
    [outcome] = outcomes("len(tm.load('bad.json').encode('a' * 10**6 + '!'))")
    assert outcome == "1000001" or "pattern" in outcome


def test_a_small_tokenizer_file_cannot_make_endless_work(tmp_path):
    file = json.loads((SAVED / "tokenizer.json").read_text(encoding="utf-8"))
    doubling = [{"type": "Replace", "pattern": {"String": "i"}, "content": "ii"}] * 50
    for part in ("normalizer", "decoder"):
        (tmp_path / f"{part}.json").write_text(
            json.dumps(file | {part: {"type": "Sequence", f"{part}s": doubling}})
        )
    (tmp_path / "long.tiktoken").write_text(f"YQ== 0\n{'YWFh' * 10**6} 1\n")
    assert_refused(
        "tm.load('normalizer.json').encode('film')",
        "(tokenizer := tm.load('decoder.json')).decode(tokenizer.encode('film'))",
        "tm.Tokenizer.load('long.tiktoken', pattern='gpt2')",
    )


def test_absurd_sizes_are_refused():
    assert_refused(
        "tm.NgramCounts.count(['a b'], 10**9)",
        "tm.LanguageModel.train(['a b'], 10**30)",
        "tm.TfidfVectorizer(ngram_range=(1, 10**9)).fit(['aa bb'])",
        "tm.TextClassifier(ngram_range=(10**9, 10**9)).fit(['a', 'b'], [0, 1])",
        "tm.HashingVectorizer(n_features=10**12).transform(['aa'])",
        "tm.Word2Vec(['a b'], min_count=1, vector_size=10**12)",
        "tm.Word2Vec([list(map(str, range(10**5)))], min_count=1, vector_size=10**4)",
        "tm.KeyedVectors(10**12)",
        "tm.Tokenizer.train(['a b'], 10**12)",
        "tm.SearchIndex(['a']).search('a', 10**30)",
        "tm.Tokenizer.train(['a b'], 256).encode_padded(['a'], pad_id=0, length=10**12)",
    )


def test_an_absurd_k_gives_all_that_there_is():
    calls = [
        "tm.SearchIndex(['a', 'a']).search('a', {})",
        "tm.SearchIndex(['a', 'a', 'a']).similar(0, {})",
        "tm.NgramCounts.count(['a b'], 1).most_common({})",
        "tm.NgramCounts.count(['a b', 'a c']).successors('a', {})",
        "tm.LanguageModel.train(['a'], smoothing='mle', order=1).next_words('a', {})",
        "tm.LanguageModel.train(['a b'], smoothing='mle').generate(top_k={}).split()",
        "tm.CountVectorizer().fit(['aa bb']).top_terms(['aa bb'], {})[0]",
        "tm.Word2Vec(['a b c'], min_count=1).wv.most_similar('a', topn={})",
        "tm.Word2Vec(['a b c'], min_count=1).wv.most_similar_cosmul('a', topn={})",
    ]
    found = outcomes(*(f"len({call.format(k)})" for call in calls for k in (10**12, 2**63 - 1)))
    assert found == ["2"] * 2 * len(calls)


COUNTS = np.arange(12.0).reshape(3, 4) % 3
VECTORIZER = tm.CountVectorizer().fit(["aa bb cc dd"])
MATRIX_CALLS = [
    VECTORIZER.inverse_transform,
    tm.TfidfTransformer().fit_transform,
    tm.TfidfTransformer().fit(COUNTS).transform,
    *(
        lambda X, kind=kind: kind().fit(X, [0, 1, 0]).feature_count_
        for kind in (tm.MultinomialNB, tm.BernoulliNB)
    ),
    tm.ComplementNB().fit(COUNTS, [0, 1, 0]).predict_proba,
]
DAMAGE = {
    "csr index": ("csr", lambda X: X.indices.put(0, 10**9)),
    "csr negative": ("csr", lambda X: X.indices.put(0, -(10**9))),
    "csr pointer": ("csr", lambda X: X.indptr.put(1, 10**9)),
    "csr seemingly empty": ("csr", lambda X: X.indptr.put([1, 3], [10**9, 0])),
    "csr short data": ("csr", lambda X: setattr(X, "data", X.data[:1])),
    "csr short pointers": ("csr", lambda X: setattr(X, "indptr", X.indptr[:2])),
    "csc index": ("csc", lambda X: X.indices.put(0, 10**9)),
    "bsr index": ("bsr", lambda X: X.indices.put(0, 10**9)),
    "coo row": ("coo", lambda X: X.row.put(0, 10**9)),
    "coo short data": ("coo", lambda X: setattr(X, "data", X.data[:1])),
    "lil column": ("lil", lambda X: X.rows[0].__setitem__(0, 10**9)),
    "lil long data": ("lil", lambda X: X.data[2].extend([1.0] * 10**6)),
    "dia offsets": ("dia", lambda X: setattr(X, "offsets", np.arange(10**5))),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_malformed_matrix_is_refused(name):
    format, damage = DAMAGE[name]
    for call in MATRIX_CALLS:
        call(matrix := scipy.sparse.csr_matrix(COUNTS).asformat(format))
        damage(matrix)
        with pytest.raises(tm.InputError, match="malformed"):
            call(matrix)


def unaligned(array):
    shifted = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    shifted[...] = array
    return shifted


LAYOUTS = {
    "unaligned": unaligned,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "backwards": lambda array: array[..., ::-1].copy()[..., ::-1],
    "by column": np.asfortranarray,
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "in a record": lambda array: np.rec.fromarrays([array != 0, array])["f1"],
}


def test_big_endian_numbers_are_read_rightly():
    for call in MATRIX_CALLS:
        assert str(call(COUNTS.astype(">f8"))) == str(call(COUNTS))


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_arrays_layout_changes_nothing(name):
    tokenizer, rows = tm.Tokenizer.train(prose(20), 260), COUNTS.astype(np.float32)

    def results(lay):
        sparse = scipy.sparse.csr_matrix(COUNTS)
        sparse.data, sparse.indices, sparse.indptr = map(lay, (sparse.data, sparse.indices, sparse.indptr))
        vectors, weights = tm.KeyedVectors(4), lay(np.array([1.0, 2.0, 3.0]))
        vectors.add_vectors(["a", "b", "c"], lay(rows))
        weighed = tm.TfidfVectorizer(vocabulary=["film", "jest", "ten"])
        weighed.idf_ = weights
        found = [
            *(call(X) for call in MATRIX_CALLS for X in (lay(COUNTS), sparse)),
            tm.MultinomialNB(alpha=lay(COUNTS[0] + 1))
            .fit(COUNTS, lay(np.arange(3)), weights)
            .feature_log_prob_,
            tm.TextClassifier()
            .fit(REVIEWS, lay(np.arange(3)), weights)
            .predict_proba(lay(np.array(REVIEWS))),
            weighed.transform(REVIEWS),
            tokenizer.decode(lay(np.arange(70, 80))),
            vectors.most_similar_batch(lay(rows)),
            tm.SearchIndex(REVIEWS, lay(np.arange(3))).search("film", allowed=lay(np.arange(2))),
        ]
        return [
            repr(np.asarray(each.toarray(), float)) if scipy.sparse.issparse(each) else repr(each)
            for each in found
        ]

    assert results(LAYOUTS[name]) == results(np.array)
