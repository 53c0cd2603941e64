import copy
import json
from functools import partial

import numpy as np
import pytest
import textmill as tm
from hypothesis import given, strategies as st
from samples import FRAGMENTS, mixed_texts, prose, texts
from test_small_calls import gives_up_the_gil
from textmill import reference
from textmill.reference.analyzer import without_surrogates

pytestmark = pytest.mark.filterwarnings("ignore:the texts fill a vocabulary")

SPECIALS = ["<|end|>", "<|end|> of it", "ll"]
# As the vocabulary spells them: one that continues a character, and one that opens four bytes.
STRAY_BYTES = ["¡", "ð"]
WITH_SPECIALS = [*FRAGMENTS, *SPECIALS, "中", "文"]


@pytest.fixture(scope="module", params=["gpt2", "cl100k", "o200k"])
def split(request):
    return request.param


@pytest.fixture(scope="module")
def twins(split):
    fast = tm.Tokenizer.train(mixed_texts(3000, WITH_SPECIALS), 4000, split=split, special_tokens=SPECIALS)
    return fast, reference.Tokenizer(fast.get_vocab(), split, merges=fast.merges, specials=SPECIALS)


@given(corpus=st.lists(texts(max_size=40), min_size=1, max_size=5).filter(any), size=st.integers(259, 330))
def test_training_equals_the_twin(split, corpus, size):
    fast, slow = (
        each.Tokenizer.train(corpus, size, split=split, special_tokens=SPECIALS) for each in (tm, reference)
    )
    assert fast.merges == slow.merges
    assert fast.get_vocab() == slow.get_vocab()


@given(text=texts(WITH_SPECIALS), allowed=st.sampled_from([(), "all", {"<|end|>"}]))
def test_encoding_equals_the_twin_and_decodes_losslessly(twins, kernels, text, allowed):
    fast, slow = twins
    ids = fast.encode(text, allowed_special=allowed)
    assert ids == slow.encode(text, allowed_special=allowed)
    assert fast.tokenize(text, allowed_special=allowed) == slow.tokenize(text, allowed_special=allowed)
    assert fast.decode(ids) == slow.decode(ids) == without_surrogates(text)
    assert fast.decode(ids, skip_special_tokens=True) == slow.decode(ids, skip_special_tokens=True)


def test_batches_equal_the_twin_across_blocks_and_slices(twins, kernels):
    fast, slow = twins
    many = list(mixed_texts(1000, WITH_SPECIALS, seed=1))
    many += ["".join(many), "", *("ab" * length + "a" for length in range(120, 130))]
    assert fast.encode_batch(iter(many)).tolist() == [slow.encode(text) for text in many]


def test_a_cache_that_fills_up_gives_the_same_ids(twins):
    fast, slow = twins
    letters = np.random.default_rng(0).choice(list(b"abtshel"), (800_000, 11)).astype(np.uint8)
    letters[:, 0] = ord(" ")
    text = letters.tobytes().decode()
    ids, tail = fast.encode(text), slow.encode(text[-11_000:])
    assert ids[-len(tail) :] == tail
    assert fast.decode(ids) == text


@pytest.mark.parametrize("budget", ["40MB", None])
def test_threads_that_share_a_growing_cache_give_the_ids_of_the_uncached_path(twins, budget):
    """With the small budget, the cache is also emptied several times."""
    fast = copy.deepcopy(twins[0])
    random = np.random.default_rng(1)
    letters = random.choice(list("abtshelż中   "), (30_000, 150))
    texts = ["".join(row) for row in letters] * 2
    tm.set_threads(8)
    tm.set_memory(budget)
    try:
        batch = fast.encode_batch(texts)
    finally:
        tm.set_threads(None)
        tm.set_memory(None)
    assert fast.decode_batch(batch) == texts
    assert np.array_equal(*np.split(batch.ids, 2))
    for row in range(0, len(texts), 500):
        assert batch[row].tolist() == twins[1].encode(texts[row])


def test_merges_do_not_depend_on_which_rare_pairs_are_forgotten():
    """The counts fall off a cliff, so pairs that seemed too rare are needed after all."""
    corpus = ["abcdefghijklmnop"] * 5000 + prose(8)
    fast, slow = (each.Tokenizer.train(corpus, 256 + 40, split="gpt2") for each in (tm, reference))
    assert fast.merges == slow.merges


def test_a_string_of_any_width_is_read_alike_in_a_batch(twins):
    fast, _ = twins
    texts = [
        part * times
        for part in ("a", "aé", "a中", "a🤗", "a\ud83e\udd17", "\ud800a")
        for times in (1, 31, 400)
    ]
    assert fast.encode_batch(texts).tolist() == [fast.encode(text) for text in texts]


def test_ids_decode_alike_in_any_container(twins):
    fast, _ = twins
    texts = [*prose(3000), ""]
    batch = fast.encode_batch(texts)
    rows = batch.tolist()
    for same in (batch, rows, iter(batch), map(tuple, rows), (np.array(row, np.int16) for row in rows)):
        assert fast.decode_batch(same) == texts
    matrix = np.array([rows[0], rows[0]])
    assert fast.decode_batch(matrix) == fast.decode_batch(np.asfortranarray(matrix)) == texts[:1] * 2
    assert fast.decode(iter(rows[0])) == fast.decode(list(matrix[0])) == texts[0]
    for wrong in ([1.0], "text", [[1]], matrix, [2**70], 7):
        with pytest.raises(tm.InputError):
            fast.decode(wrong)
    with pytest.raises(tm.InputError, match="no id -100"):
        fast.decode_batch([[1], [-100]])


def test_small_calls_keep_the_gil(twins):
    fast, _ = twins
    text, ids = "a short text", [1, 2, 300]
    calls = [(fast.encode, text), (fast.count_tokens, text), (fast.decode, ids), (fast.decode_batch, [ids])]
    for call, argument in [*calls, (fast.encode_batch, [text] * 32), (fast.decode_stream().step, 300)]:
        assert not gives_up_the_gil(partial(call, argument)), call


@given(
    parts=st.lists(st.tuples(st.sampled_from([*"\ufffd🤗ża", "<|end|>", *STRAY_BYTES]), st.integers(1, 20)))
)
def test_a_stream_of_broken_characters_joins_to_the_whole(twins, parts):
    fast, _ = twins
    ids = [
        id
        for part, times in parts
        for id in (
            [fast.token_to_id(part)] if part in STRAY_BYTES else fast.encode(part, allowed_special="all")
        )
        * times
    ]
    for skip in (False, True):
        stream = fast.decode_stream(skip_special_tokens=skip)
        assert "".join(map(stream.step, ids)) + stream.finish() == fast.decode(ids, skip_special_tokens=skip)


def test_a_stream_holds_back_only_the_end_of_a_run_of_broken_characters(twins):
    stream = twins[0].decode_stream()
    assert len("".join(map(stream.step, [twins[0].token_to_id(STRAY_BYTES[0])] * 1000))) > 980


def test_text_never_becomes_a_special_token_by_default(twins):
    fast, _ = twins
    assert set(fast.special_tokens.values()).isdisjoint(fast.encode("ll<|end|> of it\nll"))


def test_a_file_is_trained_on_and_encoded_whole(split, tmp_path):
    source = "".join(
        f"def f{n}(x):\r\n    if x:\n\n        return '{line}<|end|> of it'\n"
        for n, line in enumerate(prose())
    )
    path = tmp_path / "code.py"
    path.write_bytes(source.encode())
    tokenizer = tm.Tokenizer.train(path, 500, split=split, special_tokens=SPECIALS)
    assert tokenizer.merges == tm.Tokenizer.train([source], 500, split=split, special_tokens=SPECIALS).merges
    assert {"ĊĊ", "ĠĠ"} & set(tokenizer.get_vocab())
    for allowed in [(), "all"]:
        batch = tokenizer.encode_batch(tm.Corpus([path, path]), allowed_special=allowed)
        assert batch.tolist() == [tokenizer.encode(source, allowed_special=allowed)] * 2
        assert tokenizer.decode(batch[-1]) == source
    assert len(tokenizer.encode_batch(tm.Corpus(path, unit="line"))) == 3 * len(prose())


def test_batch_layout(twins):
    batch = twins[0].encode_batch(["the the", "", "b"])
    assert batch.ids.dtype == np.uint32
    assert (len(batch), batch.offsets[0], batch.offsets[-1], len(batch[1])) == (3, 0, len(batch.ids), 0)
    with pytest.raises(IndexError):
        batch[3]
    assert twins[0].encode_batch([]).tolist() == []


def test_a_vocabulary_that_cannot_be_filled_warns_with_its_size():
    with pytest.warns(UserWarning, match="only 258 tokens"):
        assert tm.Tokenizer.train(["abc"], 1000).vocab_size == 258


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vocab_size": 255}, "vocab_size must be from 256"),
        ({"vocab_size": 1e4}, "vocab_size must be a whole number"),
        ({"split": "words"}, "split must be"),
        ({"special_tokens": "<s>"}, "special_tokens must be a list of strings"),
        ({"special_tokens": ["<s>", "<s>"]}, "twice"),
        ({"special_tokens": ["a"]}, "stands for a byte"),
        ({"texts": [""]}, "the corpus is empty"),
        ({"texts": [["a", "b"]]}, "not token lists"),
    ],
)
def test_bad_training_arguments_are_named(arguments, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Tokenizer.train(**{"texts": ["some text"]} | arguments)


@pytest.mark.parametrize("id", [-1, 4000, 2**40])
def test_decoding_an_unknown_id_names_it(twins, id):
    with pytest.raises(tm.InputError, match=f"no id {id};"):
        twins[0].decode([5, id])


def test_allowing_an_unknown_special_token_is_an_error(twins):
    with pytest.raises(tm.InputError, match="<s>"):
        twins[0].encode("text", allowed_special={"<s>"})


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda file: file.update(normalizer={"type": "ByteLevel"}), 'normalizer "ByteLevel"'),
        (lambda file: file.update(post_processor={"type": "Novel"}), 'post_processor "Novel"'),
        (lambda file: file.update(pre_tokenizer={"type": "UnicodeScripts"}), "UnicodeScripts"),
        (lambda file: file.update(decoder={"type": "Sequence", "decoders": [{"type": "CTC"}]}), "CTC"),
        (lambda file: file["model"].update(type="WordLevel"), "WordLevel"),
        (lambda file: file["model"].update(dropout=0.1), "dropout"),
        (lambda file: file["model"]["merges"].append(["a", "zzz"]), "zzz"),
        (lambda file: file["model"]["vocab"].update(extra=7), "two tokens have the id 7"),
        (lambda file: file["model"]["vocab"].update(extra=10**9), "past the limit"),
    ],
)
def test_a_file_that_we_cannot_reproduce_is_refused_by_name(twins, tmp_path, change, named):
    path = tmp_path / "tokenizer.json"
    twins[0].save(path)
    file = json.loads(path.read_bytes())
    change(file)
    path.write_text(json.dumps(file))
    with pytest.raises(tm.FormatError, match=named):
        tm.Tokenizer.load(path)


def test_gpt2_examples(gpt2):
    assert len(gpt2.encode("Nieprawdopodobnie szczęśliwy")) == 18
    assert gpt2.encode("a<|endoftext|>b") == [64, 27, 91, 437, 1659, 5239, 91, 29, 65]
    assert gpt2.encode("a<|endoftext|>b", allowed_special="all") == [64, 50256, 65]
    assert gpt2.encode("ok\ud800") == [482, 4210]
    assert (gpt2.vocab_size, gpt2.token_to_id("Ġthe"), gpt2.id_to_token(262), gpt2.token_to_id("")) == (
        50257,
        262,
        "Ġthe",
        None,
    )


def test_a_million_equal_characters(gpt2):
    assert gpt2.encode(" " * 1_000_000) == [gpt2.token_to_id("Ġ")] * 1_000_000
    assert gpt2.encode("a" * 1_000_000) == [gpt2.token_to_id("aaaa")] * 250_000
