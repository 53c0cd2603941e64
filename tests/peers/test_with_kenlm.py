import random
import re

import kenlm
import numpy as np
import pytest
import textmill as tm
from kenlm_files import save_probing
from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder


@pytest.fixture(scope="module")
def treebank(shared):
    return {
        part: [line.replace("<unk>", "UNK") for line in tm.Corpus(shared / f"lm/ptb.{part}.txt.xz")]
        for part in ("train", "test")
    }


def assert_same_scores(ours, theirs, texts, columns=(0, 1, 2)):
    for text in texts:
        for markers in (True, False):
            found, expected = (
                np.array(list(each.full_scores(text, markers, markers))) for each in (ours, theirs)
            )
            np.testing.assert_allclose(
                found[:, columns], expected[:, columns], atol=1e-4, rtol=0, err_msg=text
            )


@pytest.mark.parametrize(("order", "expected"), [(3, 148.28), (5, 141.19)])
def test_penn_treebank_perplexity(treebank, order, expected):
    found = tm.LanguageModel.train(treebank["train"], order, analyzer=tm.Analyzer.whitespace()).perplexity(
        treebank["test"]
    )
    print(f"order {order}: {found:.3f}")
    assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("options", [{"order": 5}, {"order": 3, "prune": [0, 1], "max_vocab": 3000}])
def test_kenlm_reads_our_files(treebank, options, tmp_path):
    ours = tm.LanguageModel.train(treebank["train"][:8000], analyzer=tm.Analyzer.whitespace(), **options)
    ours.save_arpa(tmp_path / "ours.arpa")
    assert_same_scores(ours, kenlm.Model(str(tmp_path / "ours.arpa")), treebank["test"][:1000])


def test_kenlm_passes_over_our_note_of_the_analyzer(tmp_path):
    ours = tm.LanguageModel.train(["Ala ma kota.", "Ola ma psa!"], 3)
    ours.save_arpa(tmp_path / "ours.arpa")
    assert (tmp_path / "ours.arpa").read_text().startswith("# textmill")
    assert kenlm.Model(str(tmp_path / "ours.arpa")).score("Ala ma psa .") == pytest.approx(
        ours.score("Ala ma psa.")
    )


@pytest.mark.parametrize("word", ["10\xa0000", "a\u3000b", "a\x1cb", "a\x0cb", "a\x0bb"])
def test_words_and_texts_are_parted_where_kenlm_parts_them(word, tmp_path):
    path = tmp_path / "model.arpa"
    unigrams = f"-3\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n-0.7\t{word}\t-0.2\n-1.5\ta\t-0.1\n"
    contents = (
        f"\\data\\\nngram 1=5\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n-0.1\t<s> {word}\n\n\\end\\\n"
    )
    path.write_text(contents, encoding="utf-8")
    assert_same_scores(tm.LanguageModel.load(path), kenlm.Model(str(path)), [word, f"a {word} a"])


REFUSED = {
    "irstlm-phones-2gram.arpa": "header says 43 1-grams, but there are 42",
    "irstlm-phones-2gram.iarpa": "iARPA",
}


def test_other_toolkits_files(shared):
    compared = 0
    for path in sorted((shared / "formats/arpa").glob("*arpa")):
        if path.name in REFUSED:
            with pytest.raises(tm.FormatError, match=REFUSED[path.name]):
                tm.LanguageModel.load(path)
            continue
        ours, lottery = tm.LanguageModel.load(path), random.Random(0)
        texts = [ours.generate(seed=seed) for seed in range(100)]
        texts += [" ".join(lottery.choices([*ours.words[:30], "qqq"], k=9)) for _ in range(100)]
        assert np.isfinite(ours.score_batch(texts)).all(), path
        # KenLM wants two orders, and nothing before the header.
        if ours.order > 1 and path.read_bytes().lstrip().startswith(b"\\data\\"):
            # Not the orders: KenLM makes up the suffixes that a file lacks, and reports their lengths.
            assert_same_scores(ours, kenlm.Model(str(path)), filter(None, texts), columns=(0, 2))
            compared += 1
    assert compared >= 8


@pytest.mark.parametrize(("measure", "theirs"), [("pmi", "pmi"), ("likelihood", "likelihood_ratio")])
def test_collocations_equal_nltks(treebank, measure, theirs):
    sentences = [[word for word in line.split() if word.isalpha()] for line in treebank["test"]]
    finder = BigramCollocationFinder.from_documents(sentences)
    expected = dict(finder.score_ngrams(getattr(BigramAssocMeasures, theirs)))
    found = tm.NgramCounts.count(sentences, 2).collocations(200, measure)
    assert [score for _, score in found] == pytest.approx([expected[pair] for pair, _ in found])
    assert found[0][1] == pytest.approx(
        max(score for pair, score in expected.items() if finder.ngram_fd[pair] >= 5)
    )


def test_a_published_binary(shared, treebank):
    path = shared / "formats/kenlm/probing-5gram.bin"
    theirs = kenlm.Model(str(path))
    words = path.read_bytes().rpartition(b"<unk>\0")[2].decode().split("\0")
    # The words are in the order of the corpus, so runs of them reach the longer n-grams.
    texts = [" ".join(words[start : start + 12]) for start in range(2, len(words), 5)] + treebank["test"][
        :500
    ]
    assert_same_scores(tm.load(path), theirs, texts)
    with pytest.raises(tm.FormatError, match="trie"):
        tm.load(path.with_name("trie.bin"))


def test_kenlm_agrees_on_a_mix_and_on_its_binary(treebank, tmp_path):
    parts = [treebank["train"][:1000], treebank["train"][-1000:]]
    models = [
        tm.LanguageModel.train(part, order, analyzer=tm.Analyzer.whitespace())
        for part, order in zip(parts, (5, 3), strict=True)
    ]
    mix, texts = tm.LanguageModel.mix(models), treebank["test"][:300] + parts[0][:100]
    mix.save_arpa(tmp_path / "mix.arpa")
    assert_same_scores(mix, kenlm.Model(str(tmp_path / "mix.arpa")), texts)
    binary = save_probing(mix, tmp_path / "mix.bin")
    assert_same_scores(tm.load(binary), kenlm.Model(str(binary)), texts)


def test_a_tuned_mix_beats_both_models_and_is_near_the_exact_mixture(treebank, lines_of):
    wikipedia = [" ".join(re.findall(r"\w+", line.lower())) for line in lines_of("en", 4)]
    wikipedia = [line for line in wikipedia if line]
    vocabulary = set(" ".join(treebank["train"]).split()) & set(" ".join(wikipedia[1000:]).split())

    def closed(lines):
        return [[word if word in vocabulary else "<unk>" for word in line.split()] for line in lines]

    models = [tm.LanguageModel.train(closed(lines), 3) for lines in (treebank["train"], wikipedia[1000:])]
    mix = tm.LanguageModel.mix(models, tune=closed(treebank["test"][:1500] + wikipedia[:500]))
    texts = closed(treebank["test"][1500:] + wikipedia[500:1000])
    scores = np.array([[word.log10 for text in texts for word in lm.full_scores(text)] for lm in models])
    exact = 10 ** -np.log10(mix.weights @ 10**scores).mean()
    own, apart = mix.perplexity(texts), [lm.perplexity(texts) for lm in models]
    print(
        f"mix {own:.1f}, exact mixture {exact:.1f}, alone {apart[0]:.1f} and {apart[1]:.1f}, weights {mix.weights}"
    )
    assert own < min(apart)
    assert own == pytest.approx(exact, rel=0.05)
