import gc
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
import textmill as tm
from hypothesis import settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from samples import REVIEWS, prose
from textmill import reference

WORDS = ["a", "a", "b", "c", "d_e", "e", "d-e", "Żółć", "zolc", "żolc", "sixteen_bytes_xxx", "f " * 300]
TEXT = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
# A title, a body, a year and a colour.
RECORD = st.tuples(
    TEXT, TEXT, st.sampled_from([None, -1, 1, 1.0, 2, 2.5, 3]), st.sampled_from([None, "", "red", "reddish"])
)
WHERE = st.none() | st.fixed_dictionaries(
    {},
    optional={
        "year": st.sampled_from(
            [None, 1, {-1, 3}, {2, 2.5, None}, range(1, 3), slice(None, 2.5), slice(2, None)]
        ),
        "colour": st.sampled_from(["", "red", {"red", "blue", None}, slice("red", "rf"), set()]),
    },
)
IDS = st.integers(-3, -1) | st.sampled_from(["x", "y", "-4", ""])


def assert_ranks_as(hits, everything, k):
    """Documents whose scores differ by less than rounding may swap places."""
    assert [hit.score for hit in hits] == pytest.approx([score for _, score in everything[:k]], rel=1e-5)
    scores = dict(everything)
    assert [hit.score for hit in hits] == pytest.approx([scores[hit.id] for hit in hits], rel=1e-5)
    assert len(set(hits)) == len(hits)


class Edits(RuleBasedStateMachine):
    @initialize(
        scoring=st.sampled_from(["bm25", "tfidf"]),
        k1=st.sampled_from([0, 1.2]),
        b=st.sampled_from([0.75, 1]),
        fields=st.sampled_from([None, {"title": 3, "body": 0.5}]),
        ngram_range=st.sampled_from([(1, 1), (1, 2)]),
    )
    def start(self, ngram_range, **options):
        options = options if options["scoring"] == "bm25" else {"scoring": "tfidf"}
        options |= {"ngram_range": ngram_range}
        self.options, self.records = options | {"store_text": True}, {}
        self.fast = tm.SearchIndex(**self.documents([]), **self.options)
        self.slow = reference.SearchIndex(**options)

    def documents(self, records):
        titles, bodies, years, colours = ([record[column] for record in records] for column in range(4))
        texts = {"title": titles, "body": bodies} if self.options.get("fields") else titles
        return {"texts": texts, "metadata": {"year": years, "colour": colours}}

    @rule(records=st.lists(RECORD, max_size=5), times=st.sampled_from([1, 1, 30]))
    def add(self, records, times):
        self.records.update(enumerate(records * times, self.slow.added))
        for index in (self.fast, self.slow):
            index.add(**self.documents(records * times))

    @rule(records=st.dictionaries(IDS, RECORD, max_size=3))
    def add_or_replace(self, records):
        self.records.update(records)
        self.fast.add(ids=records, replace=True, **self.documents(records.values()))
        self.slow.add(ids=records, **self.documents(records.values()))

    @precondition(lambda self: self.slow.documents)
    @rule(first=st.integers(0, 3), step=st.sampled_from([1, 2, 7, 1000]))
    def remove(self, first, step):
        ids = list(self.slow.documents)[first::step]
        for index in (self.fast, self.slow):
            index.remove(ids)

    @rule()
    def save_and_load(self):
        self.fast = pickle.loads(pickle.dumps(self.fast))

    @rule(query=TEXT, k=st.sampled_from([0, 1, 3, 100, 300]), step=st.sampled_from([None, 3]), where=WHERE)
    def search(self, query, k, step, where):
        ids = list(self.slow.documents)
        only = {"allowed": step and ["absent", *ids[::step]], "where": where}
        hits = self.fast.search(query, k, **only)
        assert_ranks_as(hits, self.slow.search(query, 10**6, **only), k)
        fresh = tm.SearchIndex(ids=ids, **self.documents([self.records[id] for id in ids]), **self.options)
        assert [hits] == self.fast.search_batch([query], k, **only) == [fresh.search(query, k, **only)]
        assert hits == sorted(hits, key=lambda hit: (-hit.score, ids.index(hit.id)))
        assert self.fast.terms == fresh.terms
        for id, score in hits[:2]:
            product = self.fast.document_vectors()[ids.index(id)] @ self.fast.query_vectors([query]).T
            assert [sum(self.fast.explain(query, id).values()), product[0, 0]] == pytest.approx(
                [score] * 2, rel=1e-5
            )
            # No pair of words spans two fields, as it would their joined text.
            if not self.fast.fields or self.options["ngram_range"] == (1, 1):
                others = [hit for hit in self.fast.search(self.fast.text(id), 10**6) if hit.id != id]
                assert_ranks_as(self.fast.similar(id, 3), others, 3)

    @invariant()
    def has_the_same_documents(self):
        assert (self.fast.ids, len(self.fast)) == (list(self.slow.documents), len(self.slow.documents))
        for id in self.fast.ids[::9]:
            title, body, year, colour = self.records[id]
            assert self.fast.text(id) == (f"{title}\n{body}" if self.fast.fields else title)
            assert self.fast.metadata(id) == {"colour": colour, "year": year}


TestEdits = Edits.TestCase
TestEdits.settings = settings(max_examples=100, stateful_step_count=20)


@pytest.mark.parametrize("scoring", ["bm25", "tfidf"])
def test_pruning_over_several_segments_loses_nothing(scoring):
    words, lottery = " ".join(prose()).split(), random.Random(0)
    texts = [
        " ".join(words[start : start + lottery.randrange(9)])
        for start in lottery.choices(range(len(words)), k=140_000)
    ]
    index = tm.SearchIndex(texts[:70_000], scoring=scoring)
    index.add(texts[70_000:])
    assert pickle.dumps(index) == pickle.dumps(tm.SearchIndex(texts, scoring=scoring))
    index.remove([*range(5, 60_000, 300), 65_536, 139_999])
    queries, ids = [*prose(40), *texts[:40]], np.array(index.ids)
    products = (index.query_vectors(queries) @ index.document_vectors().T).toarray()
    for edited in (index, pickle.loads(pickle.dumps(index))):
        for query, hits, scores in zip(queries, edited.search_batch(queries), products, strict=True):
            best = np.argsort(-scores, kind="stable")[: min(2000, np.count_nonzero(scores))]
            assert_ranks_as(hits, list(zip(ids[best], scores[best], strict=True)), 10)
            assert hits == edited.search(query, 500)[:10]


@pytest.mark.parametrize("options", [{}, {"k1": 20, "b": 0}, {"scoring": "tfidf"}], ids=str)
def test_pruning_allows_for_words_that_a_document_repeats_hundreds_of_times(options):
    lottery, words = random.Random(0), "abcdefgh"
    for _ in range(20):
        texts = [
            "".join(f"{word} " * lottery.choice([1, 2, 254, 255, 900]) for word in lottery.sample(words, 3))
            for _ in range(30)
        ]
        fast, slow = (each.SearchIndex(texts, **options) for each in (tm, reference))
        for query in map(" ".join, combinations(words, 2)):
            assert_ranks_as(fast.search(query, 1), slow.search(query, 30), 1)


def test_a_tie_goes_to_the_earlier_document_whichever_term_finds_it():
    index = tm.SearchIndex(["b"] * 300 + ["a"] * 300, k1=0)
    assert [hit.id for hit in index.search("a b", 2)] == [0, 1]


def test_a_word_that_every_document_has_still_has_a_cosine():
    assert tm.SearchIndex(["a"], scoring="tfidf").search("a") == [(0, 1)]


def test_the_worked_example():
    hits = tm.SearchIndex(REVIEWS, scoring="tfidf").search("świetny film")
    assert [(id, round(score, 4)) for id, score in hits] == [(2, 0.6936), (0, 0.667), (1, 0.2289)]


def test_only_matching_documents_are_hits():
    index = tm.SearchIndex(["ala", "", "kot"])
    assert [len(index.search(query)) for query in ("ala kot", "pies", "", 'NOT "ala* AND (', ["KOT"])] == [
        2,
        0,
        0,
        1,
        1,
    ]
    assert tm.SearchIndex().search("ala") == tm.SearchIndex([""]).search("ala") == []


@pytest.mark.parametrize(
    ("query", "texts"),
    [("北京", ["我在北京大学", "我在北京", "上海"]), ("辣", ["我吃麻辣烫", "这个很辣", "甜"])],
)
def test_part_of_a_compound_is_found_below_the_word_itself(query, texts):
    assert [hit.id for hit in tm.SearchIndex(texts).search(query)] == [1, 0]


def test_ids_are_rows_or_the_id_field(tmp_path):
    (tmp_path / "a.csv").write_text("sku,text\nA,ala\nB,\nC,kot\n")
    assert tm.SearchIndex(tm.Corpus(tmp_path / "a.csv", "text")).search("kot")[0].id == 2
    assert tm.SearchIndex(tm.Corpus(tmp_path / "a.csv", "text", id_field="sku")).search("kot")[0].id == "C"
    assert tm.SearchIndex(["a", "b"], np.array([7, 2**63], np.uint64)).ids == [7, 2**63]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, 5], "id 1 is in the index"),
        (["a", "a"], "'a' is given twice"),
        ([5], "2 texts but 1"),
        ([0.5, 1], "int or a str"),
        (None, "pass ids="),
        ("ab", "list of ids"),
    ],
)
def test_a_refused_edit_changes_nothing(ids, message):
    index = tm.SearchIndex(["ala"], [1])
    with pytest.raises(tm.InputError, match=message):
        index.add(["kot", "pies"], ids)
    with pytest.raises(KeyError, match="'1'"):
        index.remove([1, "1"])
    assert index.ids == [1]


def test_a_filter_of_numbers_on_ids_that_are_strings_is_an_error():
    with pytest.raises(tm.InputError, match="ids from CSV are strings"):
        tm.SearchIndex(["ala"], ["3"]).search("ala", allowed=[3])


def test_a_removed_text_is_not_saved():
    index = tm.SearchIndex(["secret", "public"], store_text=True)
    index.remove(0)
    assert b"secret" not in pickle.dumps(index)


def test_threads_that_add_together_lose_nothing():
    index = tm.SearchIndex()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id: index.add([f"text {id}"], [id]), range(400)))
    assert sorted(index.ids) == list(range(400))


def hotel_vectors():
    vectors = tm.KeyedVectors(2)
    vectors.add_vectors(["motels", "hotel", "rain"], [[1, 0], [1, 0.2], [0, 1]])
    return vectors


@pytest.mark.parametrize(
    "expand",
    [
        {"motels": ["Hotels"]},
        {"motels": "hotel"},
        lambda word: ["hotel"] * (word == "Motels"),
        hotel_vectors(),
    ],
)
def test_expansion_finds_a_synonym_below_the_word_itself(expand):
    index = tm.SearchIndex(
        ["Seattle rain", "Seattle hotel", *["Seattle motel"] * 9], analyzer=tm.Analyzer(stemmer="english")
    )
    assert [hit.id for hit in index.search("Seattle Motels", 11)][-2:] == [0, 1]
    assert [hit.id for hit in index.search_batch(["Seattle Motels"], 11, expand=expand)[0]][-2:] == [1, 0]
    assert index.explain("Seattle Motels", 1, expand=expand).keys() == {"seattl", "hotel"}


def test_measures_of_a_set_in_beirs_layout(tmp_path):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "corpus.jsonl").write_text(
        '{"_id": "a", "title": "kot", "text": "kot"}\n{"_id": "b", "text": "kot pies"}\n'
        '{"_id": "c", "title": "", "text": "mysz"}'
    )
    (tmp_path / "queries.jsonl").write_text(
        '{"_id": "1", "text": "kot"}\n{"_id": "2", "text": "słoń"}\n{"_id": "3", "text": "x"}', "utf-8"
    )
    (tmp_path / "qrels/test.tsv").write_text(
        "query-id\tcorpus-id\tscore\n1\ta\t0\n1\tb\t1\n1\tc\t2\n2\tc\t1\n"
    )
    beir, second = tm.BeirSet(tmp_path), 1 / np.log2(3)
    assert beir.evaluate(tm.SearchIndex(beir.texts, beir.ids)) == pytest.approx(
        [second / (2 + second) / 2, 0.25, 0.25]
    )
    with pytest.raises(tm.InputError, match="lacks this set's ids"):
        beir.evaluate(tm.SearchIndex(beir.texts))


@pytest.fixture(scope="module", params=["bm25", "tfidf", "fields"])
def large(request):
    """An index of several segments, some of whose documents are removed."""
    words, lottery = " ".join(prose()).split(), random.Random(1)
    starts = lottery.choices(range(len(words)), k=140_000)
    texts = [" ".join(words[start : start + lottery.randrange(9)]) for start in starts]
    numbers = range(len(texts))
    index = tm.SearchIndex(
        {"title": texts, "body": texts[::-1]} if request.param == "fields" else texts,
        [f"d{number}" for number in numbers],
        metadata={"number": numbers, "rest": [number % 1000 for number in numbers]},
        scoring="tfidf" if request.param == "tfidf" else "bm25",
    )
    index.remove([f"d{number}" for number in range(7, 140_000, 3000)])
    return index


@pytest.mark.parametrize(
    "where",
    [
        {"rest": 7},
        {"rest": range(50)},
        {"rest": range(500)},
        {"rest": set(range(0, 1000, 2))},
        {"rest": {3, 7, 900}, "number": slice(60_000, None)},
        {"number": range(65_530, 65_540)},
    ],
    ids=range(6),
)
def test_a_filter_leaves_the_ranking_of_the_others(large, where):
    def passes(number):
        values = {"number": number, "rest": number % 1000}
        return all(reference.search.meets(values[key], wanted) for key, wanted in where.items())

    kept = {f"d{number}" for number in range(140_000) if passes(number)}
    for query in [*prose(4), " ".join(prose(10)), "the"]:
        expected = [hit for hit in large.search(query, len(large)) if hit.id in kept]
        for k in (1, 10, 1000):
            assert large.search(query, k, where=where) == expected[:k]


def test_every_way_to_rank_gives_the_same_scores(large):
    ids = large.ids
    for query in [*prose(4), " ".join(prose(10)), "the"]:
        everything = large.search(query, len(large))
        for allowed in (None, ids[::2], ids[::300], [hit.id for hit in everything[:50:7]] + ids[:2], []):
            kept = set(ids if allowed is None else allowed)
            expected = [hit for hit in everything if hit.id in kept]
            for k in (1, 10, 1000):
                assert large.search(query, k, allowed=allowed) == expected[:k]


def test_a_batch_as_hits_and_as_arrays(large):
    queries, ids = [*prose(90), "unheardof"], large.ids
    found, (rows, scores) = large.search_batch(queries, 1000), large.search_arrays(queries, 1000)
    assert found == [large.search(query, 1000) for query in queries]
    assert hash(found[0][0]) == hash(tuple(found[0][0]))
    assert gc.isenabled()
    assert rows.shape == scores.shape == (91, 1000)
    assert np.array_equal(rows == -1, scores == 0)
    for hits, places, values in zip(found, rows.tolist(), scores.tolist(), strict=True):
        assert hits == [(ids[row], score) for row, score in zip(places, values, strict=True) if row >= 0]


def test_a_large_index_finds_its_ids_through_any_edits():
    index, lottery = tm.SearchIndex(["old"] * 140_000), random.Random(0)
    alive, touched = set(range(140_000)), set()
    for _ in range(300):
        some = lottery.sample(range(139_000, 141_000), lottery.choice([1, 1, 5, 80]))
        if lottery.random() < 0.6:
            index.add(["new"] * len(some), some, replace=True)
            alive.update(some)
        else:
            index.remove(alive.intersection(some))
            alive.difference_update(some)
        touched.update(some)
        assert all((id in index) == (id in alive) for id in [*some, 0, 70_000, -1])
    assert sorted(index.ids) == sorted(alive)
    assert {hit.id for hit in index.search("new", 10**6, allowed=touched)} == touched & alive


@pytest.mark.parametrize("removed", [0, 5, 60])
def test_fields_are_scored_as_the_twin_scores_them(removed):
    """With 60 removed, document frequencies come from bitmaps."""
    lottery, words = random.Random(0), [*"aabbcdef", "é", "e", *(f"w{number}" for number in range(40))]
    table = {
        field: [" ".join(lottery.choices(words, k=lottery.randrange(most))) for _ in range(400)]
        for field, most in [("title", 4), ("body", 30)]
    }
    options = {"fields": {"title": 3, "body": 0.5}, "metadata": {"n": [number % 40 for number in range(400)]}}
    fast, slow = (side.SearchIndex(table, **options) for side in (tm, reference))
    for index in (fast, slow):
        index.remove(range(0, 5 * removed, 5))
    for query in ("a", "w1 w2", "é b w7"):
        for where in (None, {"n": 5}):
            assert_ranks_as(fast.search(query, 20, where=where), slow.search(query, 400, where=where), 20)


def test_spellings_are_together_in_no_more_documents_than_there_are():
    fast, slow = (side.SearchIndex(["é e", "e é"]) for side in (tm, reference))
    assert_ranks_as(fast.search("e"), slow.search("e"), 10)


def test_ids_that_count_up_in_each_addition_need_not_rise_between_them():
    index = tm.SearchIndex(["a"] * 100, range(100, 200))
    index.add(["b"], [5])
    assert [id in index for id in (5, 100, 199, 6, 200)] == [True, True, True, False, False]


def test_fields_are_counted_alike_when_threads_divide_the_terms():
    texts = prose(9000)
    table = {
        "title": texts,
        "body": [f"{text} {other}" for text, other in zip(texts, texts[::-1], strict=True)],
    }
    whole, grown = tm.SearchIndex(table), tm.SearchIndex(fields=["title", "body"])
    for start in range(0, len(texts), 1000):
        grown.add({name: column[start : start + 1000] for name, column in table.items()})
    assert pickle.dumps(whole) == pickle.dumps(grown)
