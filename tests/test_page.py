import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import textmill as tm
from samples import prose

HOSTILE = "</script><img src=x onerror=document.title='run'><!--"
SENTENCES = [text.split() for text in prose(300)] + [["Żółw", HOSTILE, "北京", "ka"]] * 60


@pytest.fixture(scope="module")
def models():
    tokenizer = tm.Tokenizer.train([HOSTILE, *prose(300)], 400, split=r"[^\n]+")
    trained = tm.Word2Vec(SENTENCES, vector_size=12)
    return trained, tokenizer, tm.NgramCounts.count(SENTENCES, 2), tm.LanguageModel.train(SENTENCES, 2)


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ["headless", "no-sandbox", "window-size=1300,1200", "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.set_network_conditions(offline=True, latency=0, throughput=0)
        yield chromium


@pytest.fixture
def page(browser, models, tmp_path):
    path = tm.explore(models, tmp_path / "page.html", sample=f"Żółw 北京 {HOSTILE}", words=100)
    browser.get(path.as_uri())
    yield browser
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def find(page, selector):
    return page.find_elements("css selector", selector)


def texts(page, selector):
    return [each.get_attribute("textContent") for each in find(page, selector)]


def picture(page):
    return page.execute_script("return document.querySelector('canvas').toDataURL()")


def test_search_gives_the_models_neighbours_and_they_can_be_followed(page, models):
    find(page, "#search")[0].send_keys("żółw")
    expected = models[0].wv.most_similar("Żółw", restrict_vocab=100)
    assert texts(page, "#neighbours button") == [word for word, _ in expected]
    assert list(map(float, texts(page, "#neighbours .number"))) == pytest.approx(
        [c for _, c in expected], abs=6e-4
    )
    find(page, "#neighbours button")[0].click()
    assert find(page, "#search")[0].get_attribute("value") == expected[0][0]


def test_an_analogy_is_answered_and_drawn(page, models):
    before, (a, b, c) = picture(page), ["ka", "Żółw", "北京"]
    for field, word in zip(find(page, "#analogy input"), (a, b, c), strict=True):
        field.send_keys(word)
    expected = models[0].wv.most_similar([b, c], [a], 3, restrict_vocab=100)
    assert texts(page, "#answers button") == [word for word, _ in expected]
    assert picture(page) != before


def test_zooming_and_the_layout_change_the_map(page):
    pictures = {picture(page)}
    for button in [find(page, "#zooms button")[0], find(page, "#layouts button")[1]]:
        button.click()
        pictures.add(picture(page))
    assert len(pictures) == 3


def test_markup_in_a_word_shows_as_text(page, models):
    find(page, "#search")[0].send_keys("北京")
    find(page, "#before")[0].clear()
    find(page, "#before")[0].send_keys("Żółw")
    assert HOSTILE in texts(page, "#neighbours button")
    assert texts(page, "#after button")[0] == HOSTILE
    assert texts(page, "#tokenizations p")[0].endswith(HOSTILE)
    assert (find(page, "img"), page.title) == ([], "textmill: what the models learned")
    assert len(find(page, "#losses circle")) == len(models[0].losses)
    assert all(section.is_displayed() for section in find(page, "section"))


def test_a_lone_word_and_a_lone_epoch_make_a_page(browser, tmp_path):
    tm.Word2Vec([["a"] * 9], vector_size=1, epochs=1).save(tmp_path / "vectors.tm")
    browser.get(tm.explore(tmp_path).as_uri())
    assert [each.get_attribute("id") for each in find(browser, "section") if each.is_displayed()] == [
        "map",
        "frequencies",
        "losses",
    ]
    assert browser.get_log("browser") == []


def test_a_folder_without_models_is_refused(tmp_path):
    with pytest.raises(tm.InputError, match="nothing to show"):
        tm.explore(tmp_path)


def shown(result):
    """The text that a notebook displays; the user's must make no element."""
    parser, parts = HTMLParser(), []
    parser.handle_data = parts.append
    parser.handle_starttag = lambda tag, _: tag not in ("img", "script") or pytest.fail(tag)
    parser.feed(result._repr_html_())
    return "".join(parts)


def test_notebooks_show_results_as_text(models):
    assert shown(models[1].tokenize(f"{HOSTILE} ka")) == f"{HOSTILE} ka"
    # Three bytes that the tokenizer has not merged.
    assert shown(models[1].tokenize("京")) == "京3"
    index = tm.SearchIndex([HOSTILE, "other"], [HOSTILE, 2], store_text=True)
    assert shown(index.search("script")).count(HOSTILE) == 2
    classifier = tm.TextClassifier(analyzer=tm.Analyzer.whitespace()).fit(["<img>", "b"], [HOSTILE, "other"])
    assert all(part in shown(classifier.explain("<img>")) for part in (HOSTILE, "<img>"))


def test_the_projector_gets_a_row_for_every_word(tmp_path):
    vectors = tm.KeyedVectors(2)
    vectors.add_vectors(["żółw", "a\tb\n", " ", "=1+1", "last"], np.arange(10).reshape(5, 2) / 3)
    vectors.save_projector(tmp_path, limit=4)
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "vectors.tsv", delimiter="\t"), vectors.vectors[:4], rtol=1e-6
    )
    lines = (tmp_path / "metadata.tsv").read_text(encoding="utf-8").splitlines()
    assert lines == ["word\tcount", "żółw\t0", "a\\tb\\n\t0", " \t0", "'=1+1\t0"]
