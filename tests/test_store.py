import copy
import os
import pickle
import resource
import stat
from pathlib import Path

import numpy as np
import pytest
import textmill as tm
from models import MAKERS, answers
from safetensors.numpy import load_file, save_file
from samples import REVIEWS, prose


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    return MAKERS[request.param](prose(1000))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tm"


def test_saving_and_loading_keeps_the_answers_and_the_bytes(model, path):
    model.save(path)
    saved = path.read_bytes()
    for loaded in [tm.load(path), type(model).load(str(path))]:
        assert type(loaded) is type(model)
        assert answers(loaded) == answers(model)
        loaded.save(path)
        assert path.read_bytes() == saved
        assert answers(loaded) == answers(model)


def test_a_small_model_outlives_a_copy_over_its_file(model, path):
    model.save(path)
    loaded = tm.load(path)
    # In place, as `cp` does it.
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert answers(loaded) == answers(model)


def test_so_do_token_ids(tmp_path):
    batch = MAKERS["tokenizer"](prose(300)).encode_to_file(REVIEWS, tmp_path / "ids.bin")
    expected = batch.tolist()
    with (tmp_path / "ids.bin").open("r+b") as file:
        file.write(bytes(10))
    assert batch.tolist() == expected


def test_a_large_model_is_mapped(path):
    vectors = tm.KeyedVectors(2**20)
    vectors.add_vectors(list("abcdefghijklmnop"), np.eye(16, 2**20))
    vectors.save(path)
    loaded = tm.load(path)
    assert str(path) in Path("/proc/self/maps").read_text()
    loaded.save(path)
    assert np.array_equal(loaded.vectors, vectors.vectors)


def test_a_pickle_holds_the_saved_bytes(model, path):
    model.save(path)
    pickled = pickle.dumps(model)
    assert path.read_bytes() in pickled
    assert answers(pickle.loads(pickled)) == answers(copy.deepcopy(model)) == answers(model)


def test_an_unfitted_vectorizer_pickles():
    assert pickle.loads(pickle.dumps(tm.TfidfVectorizer(min_df=3))).min_df == 3


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_cut_off_file_is_refused(model, path, kept):
    model.save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(tm.FormatError, match=r"model\.tm.*cut off"):
        tm.load(path)


def test_a_change_to_any_byte_is_noticed(path):
    tm.TfidfVectorizer().fit(REVIEWS).save(path)
    saved = path.read_bytes()
    for at in range(len(saved)):
        path.write_bytes(saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :])
        with pytest.raises(tm.FormatError):
            tm.load(path)


def test_a_newer_format_is_refused_as_such(path):
    tm.Analyzer().save(path)
    path.write_bytes(path.read_bytes().replace(rb"\"version\":1", rb"\"version\":9"))
    with pytest.raises(tm.FormatError, match=r"format version 9.*upgrade"):
        tm.load(path)


def test_other_files_are_refused(path):
    save_file({"weights": np.zeros(3)}, path)
    for contents in [path.read_bytes(), pickle.dumps(REVIEWS), b"some lines of text"]:
        path.write_bytes(contents)
        with pytest.raises(tm.FormatError, match="not a textmill model file"):
            tm.load(path)
    tm.Analyzer().save(path)
    with pytest.raises(tm.FormatError, match=r"Analyzer.*Word2Vec"):
        tm.Word2Vec.load(path)


def test_safetensors_reads_the_container(path):
    vectors = MAKERS["vectors"](prose(500))
    vectors.save(path)
    assert np.array_equal(load_file(path)["vectors"], vectors.vectors)


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(model, path):
    path.write_bytes(b"earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*model\.tm"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_permissions_and_links(path):
    umask = os.umask(0o027)
    try:
        tm.Analyzer().save(path)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    tm.Analyzer.whitespace().save(link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode), tm.load(path)) == (
        True,
        0o600,
        tm.Analyzer.whitespace(),
    )


def test_places_that_cannot_take_a_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        tm.Analyzer().save(tmp_path / "absent" / "model.tm")
    with pytest.raises(tm.InputError, match="folder"):
        tm.Analyzer().save(tmp_path)
