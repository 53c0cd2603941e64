import re

import numpy as np
import textmill as tm

AROUND = 3


def test_guided_text_stays_nearer_its_topic(lines_of, whole):
    """Judged by TF-IDF, which knows nothing of the vectors, against paragraphs that neither model has seen."""
    lines = [line for line in lines_of("en", 6) if line.strip()]
    seen, unseen = lines[: -len(lines) // 10], lines[-len(lines) // 10 :]
    lm = tm.LanguageModel.train(
        [sentence for line in seen for sentence in re.split(r"(?<=\.) ", line)], min_count=2
    )
    guide = tm.Word2Vec(seen, vector_size=100 if whole else 32, epochs=2, deterministic=True).wv
    places = [at for at in range(AROUND, len(unseen) - AROUND) if re.match(r"([^. ]+ ){8}", unseen[at])]
    places = places[:: len(places) // (1000 if whole else 500)]
    prompts = [" ".join(unseen[at].split()[:8]) for at in places]
    tfidf = tm.TfidfVectorizer(sublinear_tf=True).fit(lines)
    topics = tfidf.transform(
        [" ".join(unseen[at - AROUND : at] + unseen[at + 1 : at + 1 + AROUND]) for at in places]
    )
    nearness = {}
    for strength in (0, 2, 5, 10) if whole else (0, 10):
        texts = [
            lm.generate(prompt, 30, seed=seed, guide=guide, strength=strength)
            for seed, prompt in enumerate(prompts)
        ]
        scores = [
            lm.full_scores(text, eos=False)[len(lm.analyzer(prompt)) :]
            for text, prompt in zip(texts, prompts, strict=True)
        ]
        # Without the prompt's words, so that merely repeating them earns nothing.
        new = [
            [word for word in tm.Analyzer()(text) if word not in tm.Analyzer()(prompt)]
            for text, prompt in zip(texts, prompts, strict=True)
        ]
        nearness[strength] = tfidf.transform(new).multiply(topics).sum(axis=1).mean()
        perplexity = 10 ** -np.mean([entry.log10 for each in scores for entry in each])
        print(f"strength {strength}: TF-IDF cosine {nearness[strength]:.4f}, perplexity {perplexity:.0f}")
    assert nearness[10] > 1.1 * nearness[0]
