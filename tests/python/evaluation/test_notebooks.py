"""HTML tables, plots of results, and progress in a real kernel."""

from xml.etree import ElementTree

import matplotlib
import nbformat
import numpy as np
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

import inshi
from families import make_small_log

matplotlib.use("agg")
MARKUP = '<img src=x onerror="f()"> & $a^$ _b'
LOG = make_small_log(100).assign(item=lambda log: MARKUP + log["item"].astype(str))
MODEL = inshi.EASE().fit(LOG)
COMPARISON = inshi.compare({MARKUP: inshi.EASE()}, LOG, segments=True)
EXPLANATION = MODEL.explain(0, MODEL.recommend(0).item[0])
X = np.random.default_rng(0).normal(size=(200, 3))
Y = X.sum(axis=1)
KERNEL_TIMEOUT_SECONDS = 300


@pytest.fixture
def ax():
    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()  # which fails if a label is parsed as math
    pyplot.close(figure)


def parse_html(result):
    root = ElementTree.fromstring(result._repr_html_())
    assert {node.tag for node in root.iter()} <= {
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "p",
    }
    assert "mathjax_ignore" in root.get("class")
    return root


@pytest.mark.parametrize(
    "result",
    [
        MODEL.recommend([0, MARKUP]),
        MODEL.similar_items(LOG["item"][0]),
        EXPLANATION,
        COMPARISON,
        inshi.compare({MARKUP: inshi.Ridge()}, (X, Y)),
    ],
    ids=lambda result: type(result).__name__,
)
def test_user_text_stays_text(result):
    assert any(MARKUP in cell.text for cell in parse_html(result).iter("td") if cell.text)


def test_tables_have_the_values_and_are_bounded():
    top = MODEL.recommend(MODEL.user_ids_, 5)
    rows = parse_html(top).findall(".//tbody/tr")
    assert [row[1].text for row in rows] == top.item[:30].tolist()
    assert parse_html(top).find("p").text == f"The first 30 of {len(top)} rows."
    for result in (COMPARISON["popularity"], inshi.evaluate(inshi.Ridge(50).fit(X, Y), (X, Y))):
        assert f"{next(iter(result.values())):.4f}" in "".join(parse_html(result).itertext())


def test_comparison_plot_has_each_interval_best_first(ax):
    inshi.plot.comparison(COMPARISON, ax=ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == sorted(COMPARISON, key=lambda name: -COMPARISON[name]["recall@10"])
    for name, line in zip(names, ax.lines[::2], strict=True):
        assert tuple(line.get_xdata()) == COMPARISON[name].intervals["recall@10"]


def test_explanation_plot_sums_to_the_score(ax):
    inshi.plot.explanation(EXPLANATION, n_terms=2, ax=ax)
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(EXPLANATION.score)
    assert ax.get_yticklabels()[-1].get_text() == f"{len(EXPLANATION) - 2} other terms"


def test_calibration_plot_equals_scikit_learns_curve(ax):
    labels = np.where(X[:, 0] + np.sin(9 * X[:, 1]) > 0, "yes", "no")
    model = inshi.LogisticRegression().fit(X, labels)
    inshi.plot.calibration_curve({MARKUP: model}, X, labels, n_bins=5, ax=ax)
    probabilities = model.predict_proba(X)[:, 1]
    expected = calibration_curve(labels == "yes", probabilities, n_bins=5, strategy="quantile")
    assert_allclose(ax.lines[0].get_data(), expected[::-1])
    assert ax.get_legend().texts[0].get_text().startswith(f"{MARKUP}: slope")


def test_kernel_shows_progress_and_html(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    source = """
import inshi, inshi._utils._progress
inshi._utils._progress._BAR_DELAY_SECONDS = 0
events = {"user": [1, 1, 2, 2], "item": ["<b>", "c", "c", "d"]}
inshi.ImplicitALS(n_factors=2).fit(events).recommend(2)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    NotebookClient(notebook, timeout=KERNEL_TIMEOUT_SECONDS).execute()
    *streams, result = notebook.cells[0].outputs
    assert " epochs" in "".join(stream.text for stream in streams)
    assert ">&lt;b&gt;</td>" in result.data["text/html"]
