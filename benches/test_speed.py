import pytest
from rounds import Rounds
from workload import figures
from workloads import WORKLOADS

SIDES = [
    pytest.param(workload, name, side, id=f"{workload.name}: {name}")
    for workload in WORKLOADS
    for name, side in {"textmill": workload.ours, **workload.peers}.items()
]


@pytest.mark.parametrize(("workload", "name", "side"), SIDES)
def test_speed(benchmark, inputs, results, request, workload, name, side):
    if name != "textmill" and workload.name not in results:
        pytest.skip("textmill's side did not run")
    rounds = Rounds(side, inputs)
    count = (name != "textmill" and request.config.getoption("--peer-rounds")) or request.config.getoption(
        "--rounds"
    )
    benchmark.pedantic(rounds.work, setup=rounds.prepare, teardown=rounds.finish, rounds=count)
    sides = results.setdefault(workload.name, {})
    # A ratio gets into the table only if the results agree.
    if name != "textmill":
        assert workload.agrees(sides["textmill"][2], rounds.summaries), [
            figures(each) for each in (sides["textmill"][2], rounds.summaries)
        ]
    sides[name] = (benchmark.stats["median"], max(rounds.peaks), rounds.summaries)
