"""The plots of paths, cross-validation curves and learning curves."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inshi
from glm_problems import make_glm_cv, make_policies
from planted import make_positives, make_regression

matplotlib.use("agg")
X, y = make_regression(50, 4)


@pytest.fixture(autouse=True)
def render_and_close_figures():
    yield
    pyplot.gcf().canvas.draw()
    pyplot.close("all")


@pytest.mark.parametrize("against", ["alpha", "l1", "l2"])
def test_path_labels_are_literal_feature_names(against):
    names = ["$a^$", "_b", "c", "d"]
    path = inshi.lasso_path(dict(zip(names, X.T, strict=True)), 5 * X[:, 0] - 3 * X[:, 1] + y / 9)
    ax = inshi.plot.coefficient_path(path, against=against, labels=2)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names[:2]
    assert_allclose(ax.lines[-1].get_ydata(), path.coefs[1] * np.sqrt(np.mean(X[:, 1] ** 2)))


def test_path_labels_the_first_column_to_enter_regardless_of_scale():
    table = {"grams": 1000 * X[:, 0], "tonnes": X[:, 1] / 1000}
    path = inshi.lasso_path(table, 5 * X[:, 0] + X[:, 1], standardize=True)
    (text,) = inshi.plot.coefficient_path(path, labels=1).get_legend().get_texts()
    assert text.get_text() == "grams"


@pytest.mark.parametrize("family", ["gaussian", "multinomial", "cox"])
def test_both_plots_of_a_model_run_alpha_one_way_and_count_the_nonzeros(family, tmp_path):
    table, targets = make_policies(family)
    model = make_glm_cv(family, alphas=8, eps=0.01, cv=3, standardize=True).fit(table, targets)
    path_axes = inshi.plot.coefficient_path(model, labels=1)
    curve_axes = inshi.plot.cv_curve(model)
    coefs = model.path_.coefs.reshape(-1, *model.path_.coefs.shape[-2:])
    for ax, counts in ((path_axes, (coefs[0] != 0).sum(0)), (curve_axes, coefs.any(0).sum(0))):
        assert ax.xaxis_inverted()
        by_alpha = dict(zip(model.path_.alphas, counts, strict=True))
        labels = ax.child_axes[0].get_xticklabels()
        assert len(labels) > 2
        assert all(label.get_text() == str(by_alpha[label.get_position()[0]]) for label in labels)
    first = model.entry_order_[0].tolist().index(1)
    assert_allclose(
        path_axes.lines[-1].get_ydata(), coefs[0, first] * model.feature_stddevs_[first]
    )
    assert path_axes.lines[0].get_xdata()[0] == pytest.approx(model.alpha_)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="model file does not hold it"):
        inshi.plot.coefficient_path(inshi.load(tmp_path / "model"))


def test_cv_curve_unwraps_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), inshi.LassoCV()).fit(X, y)
    search = GridSearchCV(pipeline, {"lassocv__cv": [3]}, cv=2).fit(X, y)
    for wrapper, model in ((pipeline, pipeline[-1]), (search, search.best_estimator_[-1])):
        assert_array_equal(inshi.plot.cv_curve(wrapper).lines[0].get_ydata(), model.cv_mean_[::-1])
    with pytest.raises(TypeError, match="Path has no cross-validation curve"):
        inshi.plot.cv_curve(inshi.lasso_path(X, y))


@pytest.mark.parametrize(
    "model",
    [
        inshi.LassoCV(),
        inshi.ElasticNetCV(l1_ratio=[0.1, 1]),
        inshi.RidgeCV(),
        inshi.RidgeCV([0, 1], cv=3),
    ],
)
def test_cv_curve_marks_both_selected_alphas(model):
    curve, min_marker, one_se_marker = inshi.plot.cv_curve(model.fit(X, y)).lines
    assert (
        curve.get_xdata()[np.argmin(curve.get_ydata())] == min_marker.get_xdata()[0] == model.alpha_
    )
    assert one_se_marker.get_xdata()[0] == model.alpha_1se_


def test_learning_curve_shows_training_loss_and_validation_metric():
    train, test = inshi.random_split(make_positives(), random_state=0)
    model = inshi.FMRanker(max_iter=5).fit(train, eval_set=test)
    training_axes, validation_axes = inshi.plot.learning_curve(model).figure.axes
    assert list(training_axes.lines[0].get_ydata()) == [
        record["train_loss"] for record in model.history_
    ]
    assert validation_axes.get_ylabel() == "held-out ndcg"
    with pytest.raises(TypeError, match="not trained in epochs"):
        inshi.plot.learning_curve(inshi.Ridge().fit(X, y))
