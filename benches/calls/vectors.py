"""Word vectors, beside gensim and faiss. Unless a peer needs its own, the same code runs on both sides."""

from functools import cache, partial
from itertools import pairwise

import faiss
import gensim.models
import numpy as np
import textmill as tm
from vector_workloads import NEAREST, with_words
from workload import overlap

from calls import texts
from calls.row import Row, Work, alike, batches, close, each, looped

MEGABYTES = 8
SIZES = {"5,000 x 100": (5000, 100), "100,000 x 300": (100_000, 300)}
SMALL, LARGE = SIZES


def same_neighbours(ours, theirs):
    """Rounding can decide which of two words comes last, so a few words may differ."""
    cosines = ([[cosine for _, cosine in nearest] for nearest in found] for found in (ours, theirs))
    shared = np.mean([overlap(dict(a), dict(b)) for a, b in zip(ours, theirs, strict=True)])
    return close(*cosines) and shared > 0.99


def same_tables(ours, theirs):
    return ours.index_to_key == theirs.index_to_key and close(ours.vectors, theirs.vectors)


def rows(inputs):
    def trained(path):
        corpus = texts.tokenized_file(inputs, 30)
        tm.Word2Vec(corpus_file=corpus, vector_size=300, min_count=1, sg=0, epochs=1).wv.save(path)

    @cache
    def table(module, size):
        # Trained vectors crowd together as random ones do not, which makes neighbours harder to tell apart.
        whole, (count, width) = tm.KeyedVectors.load(inputs.made("breadth-vectors.tm", trained)), SIZES[size]
        vectors = module.KeyedVectors(width)
        vectors.add_vectors(whole.index_to_key[:count], whole.vectors[:count, :width])
        return vectors

    def row(name, work, agree=close, size=LARGE):
        peers = {"gensim": partial(table, gensim.models, size)}
        return alike(name, work, partial(table, tm, size), peers, agree)

    def words(count, size=LARGE):
        """Known words, as often as a text has them. The strings are new for each round."""
        known = table(tm, size).key_to_index
        found = " ".join(texts.held_out_sentences(inputs, MEGABYTES)[: count // 4 + 10]).split()
        return [word for word in found if word in known][:count]

    def sentences():
        return batches(words(4000), 20)

    def with_pairs(method, items):
        return looped(lambda pairs: [method(a, b) for a, b in pairs], list(pairwise(items)))

    yield row("a word is in", lambda wv: looped(lambda items: [word in wv for word in items], words(10_000)))
    yield row("look up a word", lambda wv: looped(lambda items: [wv[word] for word in items], words(5000)))
    yield row("look up 20 words", lambda wv: looped(lambda items: [wv[some] for some in items], sentences()))
    yield row("get_index", lambda wv: each(wv.get_index, words(10_000)))
    yield row("get_vector with norm", lambda wv: each(partial(wv.get_vector, norm=True), words(5000)))
    yield row("similarity", lambda wv: with_pairs(wv.similarity, words(2000)))
    yield row("n_similarity", lambda wv: with_pairs(wv.n_similarity, sentences()))
    yield row("get_mean_vector of 20 words", lambda wv: each(wv.get_mean_vector, sentences()))
    yield row("doesnt_match", lambda wv: each(wv.doesnt_match, batches(words(1000), 5)), list.__eq__)
    yield row("distances to 20 words", lambda wv: each(partial(wv.distances, "king"), sentences()))
    yield row("distances to all words", lambda wv: each(wv.distances, words(3)))
    yield row("get_normed_vectors", lambda wv: Work(wv.get_normed_vectors))
    yield row(
        "most_similar_to_given",
        lambda wv: each(partial(wv.most_similar_to_given, "king"), sentences()[:50]),
        list.__eq__,
    )

    def nearest(size, count, wv):
        return each(wv.most_similar, table(tm, size).index_to_key[: 50 * count : 50])

    def analogies(method, wv):
        questions = batches(table(tm, LARGE).index_to_key[1000:1015], 3)
        return each(lambda three: getattr(wv, method)(three[:2], three[2:]), questions)

    yield row(f"most_similar among {SMALL}", partial(nearest, SMALL, 100), same_neighbours, SMALL)
    yield row(f"most_similar among {LARGE}", partial(nearest, LARGE, 20), same_neighbours)
    yield row("most_similar of an analogy", partial(analogies, "most_similar"), same_neighbours)
    yield row("most_similar_cosmul", partial(analogies, "most_similar_cosmul"), same_neighbours)

    def in_a_batch(count):
        return Work(partial(table(tm, LARGE).most_similar_batch, table(tm, LARGE).index_to_key[:count]))

    @cache
    def faiss_index():
        index = faiss.IndexFlatIP(SIZES[LARGE][1])
        index.add(table(gensim.models, LARGE).get_normed_vectors())
        return index

    def in_faiss(count):
        wv, index = table(gensim.models, LARGE), faiss_index()

        def run():
            cosines, rows = index.search(index.reconstruct_n(0, count), NEAREST + 1)
            return with_words(wv, range(count), rows, cosines)

        return Work(run)

    for count in (32, 500):
        peers = {"faiss": partial(in_faiss, count)}
        yield Row(f"most_similar_batch of {count} words", partial(in_a_batch, count), peers, same_neighbours)

    def embedding(size, wv):
        parts = batches(texts.held_out_sentences(inputs, MEGABYTES)[:1024], size)
        if isinstance(wv, tm.KeyedVectors):
            return each(wv.embed, parts)
        return each(
            lambda some: [wv.get_mean_vector(text.split(), pre_normalize=False) for text in some], parts
        )

    yield row("embed a sentence", partial(embedding, 1))
    yield row("embed 1,024 sentences", partial(embedding, 1024))

    def by_module(name, work):
        return alike(name, work, lambda: tm, {"gensim": lambda: gensim.models}, same_tables)

    def adding(one_by_one, module):
        source, size = table(tm, SMALL), SIZES[SMALL][1]
        keys, vectors = source.index_to_key[:2000], source.vectors[:2000]
        # gensim's fastest way: with the final size given, it does not copy the table for each word.
        is_sized = one_by_one and module is not tm
        wv = module.KeyedVectors(size, len(keys)) if is_sized else module.KeyedVectors(size)

        def run():
            if one_by_one:
                list(map(wv.add_vector, keys, vectors))
            else:
                wv.add_vectors(keys, vectors)
            # With the whole table, so that nothing can be put off.
            return wv.vectors

        return Work(run, lambda _: wv, len(keys) if one_by_one else 1)

    yield by_module("add_vector", partial(adding, True))
    yield by_module("add_vectors of 2,000", partial(adding, False))

    path = str(inputs.output / "vectors")

    def loading(binary, module):
        table(tm, SMALL).save_word2vec_format(path, binary=binary)
        return Work(partial(module.KeyedVectors.load_word2vec_format, path, binary=binary))

    def saving(binary, module):
        save = partial(table(module, SMALL).save_word2vec_format, path, binary=binary)
        return Work(save, lambda _: tm.KeyedVectors.load(path))

    def opening(module):
        table(module, LARGE).save(path)

        def run():
            wv = module.KeyedVectors.load(path, mmap="r")
            # With a first lookup, so that nothing can be put off.
            wv["king"]
            return wv

        return Work(run)

    for name, binary in [("text", False), ("binary", True)]:
        yield by_module(f"load word2vec's {name} format", partial(loading, binary))
        yield by_module(f"save word2vec's {name} format", partial(saving, binary))
    yield by_module("open its own format", opening)

    def answering(wv):
        questions = inputs.needs("eval/questions-words.txt")
        return Work(partial(wv.evaluate_word_analogies, questions), lambda found: found[0])

    def correlating(wv):
        return Work(
            partial(wv.evaluate_word_pairs, inputs.needs("eval/wordsim353.tsv")), lambda found: found[1][0]
        )

    yield row("evaluate_word_analogies", answering, partial(close, tolerance=2e-3), SMALL)
    yield row("evaluate_word_pairs", correlating, partial(close, tolerance=2e-3))
