import os
import re

import pytest
import textmill as tm
from hypothesis import HealthCheck, settings
from textmill import _core

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=5000, derandomize=False)
settings.load_profile("quick")


def pytest_ignore_collect(collection_path):
    """Some files test with Unix's terminals and limits, and cannot be imported elsewhere."""
    if os.name == "nt" and collection_path.suffix == ".py":
        return (
            bool(re.search(r"(?m)^import (pty|resource)$", collection_path.read_text(encoding="utf-8")))
            or None
        )
    return None


def pytest_addoption(parser):
    parser.addoption(
        "--whole", action="store_true", help="compare with the peers on whole corpora, not on slices"
    )
    parser.addoption("--scalar", action="store_true", help="run every test with the scalar kernels")
    parser.addoption("--no-skips", action="store_true", help="fail any test that skips")


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and compressed bytes can hold the time of day."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _same_settings_for_every_test(request):
    tm.set_threads(2)
    tm.set_memory(None)
    _core.force_scalar(request.config.getoption("--scalar"))


@pytest.fixture(params=["vector", "scalar"])
def kernels(request, _same_settings_for_every_test):
    if request.param == "scalar":
        _core.force_scalar(True)


@pytest.fixture(scope="session")
def shared(request):
    """The folder of real corpora and models, which is not part of the project."""
    folder = request.config.rootpath / os.environ.get("TEXTMILL_DATA", "../shared/data")
    if not folder.is_dir():
        pytest.skip(f"needs the test data in {folder}; TEXTMILL_DATA names another folder")
    return folder


@pytest.fixture(scope="session")
def gpt2(shared):
    return tm.Tokenizer.load(shared / "tokenizers/gpt2/tokenizer.json")
