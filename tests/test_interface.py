import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import textmill as tm
from models import MAKERS
from samples import prose
from textmill import reference

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# These are made by `train`, `count`, `load` or `Word2Vec`, so their constructors are not public.
BUILT_BY_OTHERS = {"Tokenizer", "NgramCounts", "LanguageModel", "KeyedVectors", "FastTextClassifier"}


def is_ours(function):
    return (getattr(function, "__module__", None) or "").startswith("textmill")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def parameters(function):
    """Without `self`, which in a compiled method is positional only."""
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in found if each.name != "self"]


def assert_takes_a_subset(slow, fast):
    """The twin's parameters have the facade's names, kinds, defaults and positions."""
    ours, theirs = parameters(slow), parameters(fast)
    assert [each for each in ours if each not in theirs] == [], slow
    positional = [each for each in ours if each[1] != inspect.Parameter.KEYWORD_ONLY]
    assert positional == theirs[: len(positional)], slow


@pytest.mark.parametrize("name", reference.__all__)
def test_twins_take_a_subset_of_the_facades_parameters(name):
    slow, fast = getattr(reference, name), getattr(tm, name)
    if inspect.isfunction(slow):
        assert_takes_a_subset(slow, fast)
        return
    methods = [
        method for method, _ in inspect.getmembers(slow, inspect.isroutine) if not method.startswith("_")
    ]
    methods += ["__call__"] if name == "Analyzer" else []
    methods += [] if name in BUILT_BY_OTHERS else ["__init__"]
    assert methods
    for method in methods:
        assert_takes_a_subset(getattr(slow, method), getattr(fast, method))


@pytest.mark.parametrize("name", tm.__all__)
def test_public_names_are_documented_and_their_examples_hold(name):
    public = getattr(tm, name)
    assert public.__doc__
    if inspect.ismodule(public):
        assert all(each.__doc__ for _, each in inspect.getmembers(public, inspect.isclass))
        return
    for member_name, member in inspect.getmembers(public) if inspect.isclass(public) else [(name, public)]:
        function = getattr(member, "fget", getattr(member, "func", member))
        if not member_name.startswith("_") and inspect.isroutine(function) and is_ours(function):
            assert inspect.getdoc(function), member_name
    assert doctest.testmod(sys.modules[public.__module__]).failed == 0


@pytest.mark.filterwarnings("ignore:the texts fill a vocabulary")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text(
        "\n".join([*prose(300), *["the king, the queen, a man and a woman"] * 9]), encoding="utf-8"
    )
    text = page.read_text(encoding="utf-8")
    examples = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(examples, {"tm": tm}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0
    script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    settings = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=settings, check=True, stdout=subprocess.DEVNULL
    )
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


def test_the_recipes_for_published_files_run(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shared / "formats/fasttext/lid.176.ftz", tmp_path)
    shutil.copy(shared / "formats/vectors/glove-50d.txt", "glove.6B.50d.txt")
    recipes = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert len(recipes) == 2
    for recipe in recipes:
        exec(recipe, {"tm": tm})


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("name", "shown"),
    [("classifier", "classes ['!', '.', '?']"), ("counts", " terms"), ("bernoulli", "500 features")],
)
def test_a_fitted_estimator_shows_what_it_learned(name, shown):
    assert shown in repr(MAKERS[name](prose(100)))
