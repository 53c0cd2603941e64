"""What shows in a real Jupyter kernel."""

import sys

import nbformat
import pytest
from nbclient import NotebookClient
from test_page import browser  # noqa: F401

CELLS = {
    "start": "import textmill as tm, time\ntexts = [f'the mill number {n % 50} by the river' for n in range(999)]",
    "explorer": "tm.explore([tm.Word2Vec(texts, vector_size=8)], 'page.html', method='pca')",
    "hits": "index = tm.SearchIndex(texts, store_text=True)\nindex.search('mill', 2)",
    "snippet": "index.snippet(0, 'mill')",
    "tokens": "tm.Tokenizer.train(texts, 270).tokenize('the mill')",
    "progress": "len(tm.SearchIndex(time.sleep(0.1) or 'mill ' * 99_999 for _ in range(12)))",
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path_factory.mktemp("notebook")}})
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = sys.executable
    client.execute(cleanup_kc=True)
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


@pytest.mark.parametrize(
    ("cell", "shown"), [("hits", "<table>"), ("snippet", "<mark>mill"), ("tokens", "<span")]
)
def test_results_display(outputs, cell, shown):
    assert shown in outputs[cell][-1].data["text/html"]


def test_a_long_call_shows_its_progress(outputs):
    assert "reading" in "".join(each.text for each in outputs["progress"] if each.output_type == "stream")


def test_the_explorer_runs_in_place(outputs, browser, tmp_path):  # noqa: F811
    (tmp_path / "cell.html").write_text(outputs["explorer"][-1].data["text/html"], encoding="utf-8")
    browser.get((tmp_path / "cell.html").as_uri())
    browser.switch_to.frame(0)
    assert browser.find_element("tag name", "canvas").size["width"] > 300
    assert browser.get_log("browser") == []
