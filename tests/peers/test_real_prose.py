"""Sentences as Universal Dependencies' annotators divide them, and real sentences from models of them."""

import json
from itertools import accumulate

import pytest
import textmill as tm


def boundaries(sentences):
    return set(accumulate(len("".join(sentence.split())) for sentence in sentences[:-1]))


@pytest.mark.parametrize(("language", "lowest"), [("en", 0.87), ("pl", 0.96), ("zh", 0.98)])
@pytest.mark.parametrize("is_told", [False, True])
def test_boundaries(shared, language, lowest, is_told):
    both = total = 0
    for line in tm.Corpus(shared / f"sentences/{language}.jsonl", format="text"):
        sentences = json.loads(line)["sentences"]
        found = tm.sentences(("" if language == "zh" else " ").join(sentences), language if is_told else None)
        both += len(boundaries(found) & boundaries(sentences))
        total += len(found) + len(sentences) - 2
    print(f"{language}: F1 {2 * both / total:.3f}")
    assert 2 * both / total >= lowest


@pytest.mark.parametrize("language", ["en", "pl", "zh"])
def test_a_model_of_one_sentence_gives_it_back(lines_of, language):
    sentences = [sentence for line in lines_of(language) for sentence in tm.sentences(line)]
    sample = sentences[:: len(sentences) // 1000][:1000]
    # At a lower order, a sentence that repeats its words has other ways to go on.
    made = [
        tm.LanguageModel.train([each], 12, smoothing="mle").generate(max_words=9999, seed=0)
        for each in sample
    ]
    wrong = [pair for pair in zip(sample, made, strict=True) if pair[0] != pair[1]]
    print(f"{language}: {len(wrong)} of {len(sample)} differ")
    assert len(wrong) <= 10, wrong
