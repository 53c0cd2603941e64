import pytest
from rounds import Rounds
from workloads import WORKLOADS

SIDES = [
    pytest.param(workload, name, side, id=f"{workload.name}: {name}")
    for workload in WORKLOADS
    for name, side in {"textmill": workload.ours, **workload.peers}.items()
]


@pytest.mark.parametrize(("workload", "name", "side"), SIDES)
def test_speed(benchmark, inputs, results, request, workload, name, side):
    sides = results.setdefault(workload.name, {})
    if name != "textmill" and "textmill" not in sides:
        pytest.skip("textmill's side did not run")
    rounds = Rounds(side, inputs)
    count = (name != "textmill" and request.config.getoption("--peer-rounds")) or request.config.getoption(
        "--rounds"
    )
    benchmark.pedantic(rounds.work, setup=rounds.prepare, teardown=rounds.finish, rounds=count)
    # A ratio gets into the table only if the results agree.
    if name != "textmill":
        assert workload.agrees(sides["textmill"][2], rounds.summaries)
    # The first round's peak may include making the input files.
    sides[name] = (benchmark.stats["median"], rounds.peaks[-1], rounds.summaries)
