import gc
import os
import pickle
import resource
from pathlib import Path

import pytest
import textmill as tm
from models import MAKERS, TRAINERS, answers
from samples import prose

SPILLING = TRAINERS | {
    "classifier": MAKERS["classifier"],
    "merged": lambda texts: tm.NgramCounts.count(texts[:2000], 3) + tm.NgramCounts.count(texts[2000:], 3),
    "kneser-ney": lambda texts: tm.LanguageModel.train(texts, 5),
}


def mapped_in(folder):
    return Path("/proc/self/maps").read_text().count(str(folder))


@pytest.mark.parametrize("budget", ["1kB", "3MB"])
@pytest.mark.parametrize("name", SPILLING)
def test_the_budget_changes_no_byte(name, budget, tmp_path):
    expected = SPILLING[name](prose())
    tm.set_memory(budget, tmp_path)
    model = SPILLING[name](prose())
    assert pickle.dumps(model) == pickle.dumps(expected)
    assert answers(model) == answers(expected)


def test_a_model_past_the_budget_lives_in_nameless_files_that_go_with_it(tmp_path):
    tm.set_memory("1MB", tmp_path)
    model = tm.LanguageModel.train(prose(), 4)
    assert mapped_in(tmp_path) > 0
    assert os.listdir(tmp_path) == []
    del model
    assert mapped_in(tmp_path) == 0


def test_the_budget_is_given_back(tmp_path):
    gc.collect()
    tm.set_memory("400MB", tmp_path)
    for _ in range(40):
        model = tm.LanguageModel.train(prose(), 5)
    assert (model.order, mapped_in(tmp_path)) == (5, 0)


@pytest.mark.parametrize("name", ["ngrams", "kneser-ney", "word2vec", "classifier"])
def test_a_disk_without_room_is_a_clear_error_that_leaves_nothing(name, tmp_path):
    tm.set_memory("1kB", tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"temporary files.*set_memory") as raised:
            SPILLING[name](prose())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.filename == str(tmp_path)
    assert (os.listdir(tmp_path), mapped_in(tmp_path)) == ([], 0)


@pytest.mark.parametrize(
    ("budget", "size"),
    [("2GB", 2 * 10**9), ("1.5 GiB", 3 << 29), ("500M", 5 * 10**8), (4096, 4096), (1e9, 10**9)],
)
def test_sizes(budget, size):
    tm.set_memory(budget)
    assert tm.get_memory() == size


@pytest.mark.parametrize("budget", ["lots", "2", -1, 0, float("nan"), "2GB or so"])
def test_bad_sizes(budget):
    with pytest.raises(tm.InputError, match="budget"):
        tm.set_memory(budget)


def test_the_default_is_a_share_of_the_machine():
    assert 10**7 < tm.get_memory() < os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
