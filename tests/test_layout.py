"""The Rust crates' layout. import-linter checks Python's, in `make lint`."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

RUST = Path(__file__).parent.parent / "rust"


def code_of(path):
    return re.sub(r"//.*", "", path.read_text(encoding="utf-8").partition("#[cfg(test)]")[0])


def test_an_area_imports_only_those_above_it():
    core = RUST / "core/src"
    areas = re.findall(r"pub mod (\w+);", code_of(core / "lib.rs"))
    for at, area in enumerate(areas):
        for path in [*core.glob(f"{area}.rs"), *core.glob(f"{area}/**/*.rs")]:
            assert set(re.findall(r"\bcrate::(\w+)", code_of(path))).isdisjoint(areas[at + 1 :]), path


def sibling_imports(folder):
    """For each module in a folder, the others that it names. A name that mod.rs hands on counts for its own module."""
    index = folder / "mod.rs" if (folder / "mod.rs").exists() else folder / "lib.rs"
    modules = re.findall(r"\bmod (\w+);", code_of(index))
    homes = {module: module for module in modules}
    for module, names in re.findall(r"\buse (?:self::)?(\w+)::([^;]+);", code_of(index)):
        homes |= dict.fromkeys(re.findall(r"\w+", names), module) if module in modules else {}
    prefix = "super" if index.name == "mod.rs" else "crate"
    for module in modules:
        path = folder / f"{module}.rs"
        uses = re.findall(rf"\b{prefix}::(\w+|\{{[^;]*\}})", code_of(path)) if path.exists() else []
        names = {name for use in uses for name in re.findall(r"\w+", use)}
        yield module, {homes[name] for name in names & homes.keys()} - {module}


@pytest.mark.parametrize(
    "index",
    sorted([*RUST.glob("*/src/**/mod.rs"), RUST / "bindings/src/lib.rs"]),
    ids=lambda path: str(path.parent.relative_to(RUST)),
)
def test_files_import_each_other_in_no_circle(index):
    imports = dict(sibling_imports(index.parent))
    # It raises CycleError, which names the circle.
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
