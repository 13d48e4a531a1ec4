"""Each example is run as its reader would run it, and must show what it says that it shows."""

import os
import runpy
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import MouseEvent
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import inshi

matplotlib.use("agg")
EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives a script's variables, once it has printed a table or drawn its picture."""

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        variables = runpy.run_path(EXAMPLES / f"{name}.py")
        assert capsys.readouterr().out or pyplot.imread(f"{name}.png").std() > 0
        return variables

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(pyplot, "show", lambda: None)
    yield run_script
    pyplot.close("all")


def test_every_example_is_listed_and_tested():
    page, tests = (EXAMPLES.parent / "docs/examples.md").read_text("utf-8"), Path(__file__)
    for script in EXAMPLES.glob("*.py"):
        assert script.name in page
        assert script.stem == "generated" or f'run("{script.stem}"' in tests.read_text("utf-8")


def test_three_viewers_are_encoded_as_in_the_paper_and_pairs_borrow_a_dislike(run):
    found = run("three_viewers")
    third = found["design"].loc["A SW"]
    expected = {"user=A": 1, "film=SW": 1, "month": 16, "last film=NH": 1}
    expected |= {f"film history={film}": 1 / 3 for film in ("TI", "NH", "SW")}
    assert third[third != 0].to_dict() == pytest.approx(expected)
    unseen = found["table"].set_index(["user", "film"]).loc["A", "ST"]
    assert unseen["pairs alone"] < 2.5 < 3.5 < unseen["biases alone"]


def test_the_four_shelves_follow_their_rules(run):
    variables = run("four_shelves")
    orders, products = variables["orders"], variables["products"].set_index("product")
    bought = set(orders["product"][orders["customer"] == variables["customer"]])
    names = "buy_again", "new_for_you", "bought_together", "similar"
    buy_again, new, together, similar = shelves = [
        products.loc[variables[name].item] for name in names
    ]
    assert all(len(shelf) == 5 and (shelf["stock"] > 0).all() for shelf in shelves)
    assert bought.issuperset(buy_again.index)
    assert bought.isdisjoint(new.index)
    assert new["category"].value_counts().max() <= 2
    assert set(together["category"][:2]) <= {"sauce", "biscuits"}
    assert similar["category"].iloc[0] in ("pasta", "sauce")


def test_factors_beat_both_kernels_which_are_alike(run):
    found = run("error_against_rank")
    (linear, polynomial), by_rank = found["errors"].values(), found["by_rank"]
    assert polynomial == pytest.approx(linear, abs=0.003)
    assert by_rank[0] == pytest.approx(linear, abs=0.003)
    assert by_rank[8] < by_rank[1] - 0.005 < min(linear, polynomial) - 0.01
    for tried in found["by_penalty"].values():
        assert min(tried) < min(tried[0], tried[-1]), "the SVMs' best C is inside their grid"

    some = found["train"].iloc[::200]
    features, ids = found["make_polynomial_features"](some), found["ids"].transform(some)
    kernel = polynomial_kernel(ids, degree=2, gamma=1, coef0=1)
    assert_allclose((features @ features.T).toarray() + 1, kernel, rtol=1e-5)


def machine_of(encoder, vectors, weights):
    """An FM with these parameters, by feature name. libFM's text is a public way to set them."""
    names = encoder.get_feature_names_out()
    with open("model.libfm", "w") as file:
        file.write("#global bias W0\n0\n#unary interactions Wj\n")
        np.savetxt(file, [weights.get(name, 0) for name in names])
        file.write("#pairwise interactions Vj,f\n")
        np.savetxt(file, [vectors[name] for name in names])
    return inshi.load("model.libfm")


def named(feature, ids, values):
    return {f"{feature}={one}": value for one, value in zip(ids, values, strict=True)}


def other_vectors(model, train):
    """Those of every feature but the ranked one."""
    if isinstance(model, inshi.PITF):
        users = named("user", model.user_ids_, model.user_factors_)
        return users | named("item", model.context_ids_, model.context_factors_)
    # FPMC shows a user's vector with the last basket's part in it.
    last = train[train["time"] == train.groupby("user")["time"].transform("max")]
    of_items = pd.DataFrame(model.last_item_factors_, model.item_ids_)
    parts = of_items.loc[last["item"]].groupby(last["user"].to_numpy()).mean()
    own = model.user_factors_ - parts.loc[model.user_ids_].to_numpy()
    users = named("user", model.user_ids_, own)
    return users | named("last item", model.item_ids_, model.last_item_factors_)


def test_the_named_models_are_an_encoder_and_a_machine(run):
    found = run("many_names")
    for of_named, of_machine in found["predictions"].values():
        assert_allclose(of_machine, of_named, atol=2e-3)
    assert np.std(found["predictions"]["MF"][0] - found["predictions"]["SVD++"][0]) > 0.05

    for name, (model, ranked, train, test) in found["rankers"].items():
        of_named, of_machine = found["results"][name, "in the top 5"]
        popular = test[ranked].isin(train[ranked].value_counts().index[:5]).mean()
        assert of_machine == pytest.approx(of_named, abs=0.05)
        assert of_machine > popular + 0.2

        # With the named model's parameters, scores differ only by a constant for each context.
        encoder = found["encoders"][name]
        vectors = other_vectors(model, train) | named(ranked, model.item_ids_, model.item_factors_)
        machine = machine_of(encoder, vectors, named(ranked, model.item_ids_, model.item_biases_))
        contexts = test.drop(columns=ranked)[:50]
        rows = contexts.merge(pd.Series(model.item_ids_, name=ranked), how="cross")
        gaps = machine.predict(encoder.transform(rows)) - model.predict(rows)
        assert np.ptp(gaps.reshape(len(contexts), -1), axis=1).max() < 1e-3


def test_biases_help_on_held_out_ratings_and_factors_on_the_training_ones(run):
    table = run("plain_against_biased")["table"]
    assert (table["held-out", "biased"] < table["held-out", "plain"] - 0.01).all()
    assert (table["training"].loc[16] < table["training"].loc[1] - 0.1).all()
    assert (table["training"] < table["held-out"]).all(axis=None)


def test_the_contours_touch_the_diamond_at_a_corner_and_the_circle_elsewhere(run):
    found = run("why_lasso_is_sparse")
    for (name, b), ax in zip(found["solutions"].items(), found["axes"][0], strict=True):
        border = ax.patches[0].get_xy()
        assert_allclose(border[found["compute_mse"](border).argmin()], b, atol=0.3)
        assert np.count_nonzero(b) == {"lasso": 1, "ridge": 2}[name]
    lasso, ridge = (np.count_nonzero(path.coefs, axis=0) for path in found["paths"].values())
    assert (lasso[0], lasso[-1], set(ridge)) == (0, 10, {10})
    left, right = (
        {
            text.get_text(): line.get_color()
            for text, line in zip(ax.get_legend().texts, ax.get_legend().get_lines(), strict=True)
        }
        for ax in found["axes"][1]
    )
    assert left == right


def test_the_slider_refits_the_polynomial_and_the_folds_choose_well(run):
    found = run("polynomial_ridge")
    X, y, slider, best = (found[name] for name in ("X", "y", "slider", "best"))
    ridge = linear_model.Ridge(solver="svd")
    search = GridSearchCV(ridge, {"alpha": best.alphas}, cv=found["folds"], scoring=best.scoring)
    assert best.alpha_ == search.fit(X, y).best_params_["alpha"]

    def distance_from_truth():
        return np.std(found["curve"].get_ydata() - found["truth"])

    chosen, canvas = distance_from_truth(), found["figure"].canvas
    for exponent in (-9, 1.5):
        place = slider.ax.transData.transform((exponent, 0.5))
        for event in ("button_press_event", "button_release_event"):
            canvas.callbacks.process(event, MouseEvent(event, canvas, *place, button=1))
        assert slider.val == pytest.approx(exponent, abs=0.05)
        expected = ridge.set_params(alpha=10**slider.val).fit(X, y).predict(found["X_grid"])
        assert_allclose(found["curve"].get_ydata(), expected, atol=1e-4)
        assert distance_from_truth() > 2 * chosen


def test_the_shop_beats_the_obvious_lists_and_offers_nothing_sold_out(run):
    found = run("what_next")
    lows, highs = (
        {name: one.intervals["recall@10"][end] for name, one in found["comparison"].items()}
        for end in (0, 1)
    )
    assert lows["FPMC"] > max(highs[name] for name in ("ImplicitALS", "buy again", "popularity"))
    lists, customers = pd.read_csv("next.csv"), pd.read_csv("orders.csv")["Customer ID"]
    assert lists["user"].value_counts().to_dict() == dict.fromkeys(customers.dropna(), 3)
    assert not lists["item"].isin(found["sold_out"]).any()
    assert np.isin(found["sold_out"], found["model"].recommend(lists["user"], 3).item).all()


@pytest.mark.skipif("INSHI_EXAMPLES" not in os.environ, reason="INSHI_EXAMPLES is not set")
def test_each_night_improves_the_clicks_that_cpp_serves(run):
    found = run("nightly_clicks", os.path.join(os.environ["INSHI_EXAMPLES"], "serve"))
    (constant, *losses), requests = found["losses"].values(), found["requests"]
    assert (np.diff(losses) < 0).all()
    assert losses[-1] < constant - 0.03
    in_python = inshi.load("clicks.inshi").predict_proba(requests)[:, 1]
    assert_allclose(found["probabilities"], in_python, rtol=1e-5)

    last_day = inshi.read_table("clicks-3.csv.gz").drop_columns("request_id")
    afresh = inshi.FMClassifier(random_state=0)
    afresh.fit(last_day.drop_columns("click"), last_day["click"].to_numpy())
    assert losses[-1] < log_loss(found["clicked"], afresh.predict_proba(requests))


def test_the_statisticians_lasso_is_scikit_learns(run):
    found = run("cross_validated_lasso")
    X, y, (least, simplest) = found["X"], found["y"], found["models"].values()
    pipeline = make_pipeline(StandardScaler(), linear_model.Lasso(tol=1e-10, max_iter=100_000))
    for model in (least, simplest):
        pipeline.set_params(lasso__alpha=model.alpha_)
        errors = -cross_val_score(
            pipeline, X, y, cv=found["folds"], scoring="neg_mean_squared_error"
        )
        assert_allclose(model.mse_path_[model.alphas_ == model.alpha_][0], errors, rtol=1e-3)
        expected = pipeline.fit(X, y)[1].coef_ / pipeline[0].scale_
        assert_allclose(model.coef_, expected, atol=1e-5)
        assert_array_equal(model.coef_ != 0, expected != 0)
    assert 0 < np.count_nonzero(simplest.coef_) < np.count_nonzero(least.coef_) < X.shape[1]
    labels = {text.get_text() for text in found["right"].get_legend().texts}
    assert labels == set(X.columns[simplest.coef_ != 0])


def test_the_cox_lasso_finds_the_known_risks(run):
    found = run("survival_of_patients")
    table, X, y = found["table"], found["X"], found["y"]
    assert table["entry_order"].idxmin() == "bili"
    assert np.sign(table.loc[["bili", "age", "albumin"], "coef"]).tolist() == [1, 1, -1]
    assert len(set(table.filter(like="stage", axis=0)["coef"] != 0)) == 1
    assert found["lasso"].score(X, y) > found["classical"].score(X, y) > 0.8
