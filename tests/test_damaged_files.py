"""A quick, seeded run of the fuzz targets. `make fuzz` runs them for minutes, guided by coverage."""

import random

import pytest
from parsers import TARGETS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", TARGETS)
def test_damage_is_refused_or_harmless(name, tmp_path):
    target, lottery = TARGETS[name], random.Random(0)
    seeds = target.seeds(tmp_path)
    for seed in seeds:
        # Not through `run`, so that a sound file's refusal is an error.
        target.read(seed, tmp_path)
    for _ in range(1500 if name == "container" else 300):
        target.run(target.mutate(lottery.choice(seeds), lottery), tmp_path)
