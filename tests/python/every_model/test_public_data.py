"""Accuracy with no option set."""

import functools
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.metrics import log_loss

import block_accuracy
import implicit_datasets
import inshi
import ranking_accuracy
import rating_datasets
import real_data

pytestmark = pytest.mark.skipif(
    real_data.get_data_directory() is None, reason="INSHI_DATA is not set"
)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_movielens_100k(solver):
    folds = [real_data.load_movielens_100k(fold) for fold in range(1, 6)]
    assert np.mean([real_data.compute_default_loss(fold, solver=solver) for fold in folds]) <= 0.915


@functools.cache
def compute_frappe_loss(solver):
    return real_data.compute_default_loss(real_data.load_frappe(), solver=solver)


@pytest.mark.parametrize(("solver", "limit"), [("auto", 0.25), ("sgd", 0.272)])
def test_frappe(solver, limit):
    assert compute_frappe_loss(solver) <= limit


def test_biased_mf_on_movielens():
    folds = [rating_datasets.load_movielens_100k(fold) for fold in range(1, 6)]
    assert np.mean([fold.evaluate_model(inshi.BiasedMF(random_state=0)) for fold in folds]) <= 0.9
    assert (
        rating_datasets.load_movielens_1m().evaluate_model(inshi.BiasedMF(random_state=0)) <= 0.836
    )


@pytest.mark.parametrize(("model", "limit"), [(inshi.SVDpp, 0.905), (inshi.NMF, 0.94)])
def test_the_other_rating_models_on_u1(model, limit):
    assert rating_datasets.load_movielens_100k(1).evaluate_model(model(random_state=0)) <= limit


def test_histories_attributes_and_the_day_on_u1():
    assert block_accuracy.compute_full_feature_rmse(random_state=0) <= 0.888


def test_attributes_predict_cold_films():
    ratings = pd.concat(rating_datasets.load_movielens_100k(1))
    split = rating_datasets.Ratings(
        *(ratings[(ratings["item"] % 5 == 0) == cold] for cold in (0, 1))
    )
    films, model = (
        rating_datasets.load_movielens_100k_attributes()[1],
        inshi.BiasedMF(random_state=0),
    )
    assert split.evaluate_model(model, item_features=films) < split.evaluate_model(model) - 0.05


def test_implicit_als_with_one_set_of_defaults():
    assert rating_datasets.compute_ncf_hit_rate(inshi.ImplicitALS(random_state=0)) >= 0.71
    assert (
        rating_datasets.compute_gowalla_recall(inshi.ImplicitALS(random_state=0), user_step=10)
        >= 0.15
    )


# The references are `real_data.compute_tuned_logistic_loss`, which `fm_accuracy` recomputes.
# On Adult the seeds agree to 0.0001.
@pytest.mark.parametrize(
    ("load", "reference", "seed_count"),
    [
        (real_data.load_adult, 0.2799, 1),
        (real_data.load_criteo, 0.4704, 5),
        (real_data.load_avazu, 0.4046, 5),
    ],
)
def test_raw_tables_match_a_tuned_logistic_regression(load, reference, seed_count):
    split = load()
    losses = [real_data.compute_default_loss(split, seed) for seed in range(seed_count)]
    assert np.mean(losses) <= 1.01 * reference


def test_fpmc_on_a_third_of_amazon_beauty():
    train, test = (events[events["user"] % 3 == 0] for events in implicit_datasets.load_beauty())
    assert inshi.evaluate(inshi.FPMC(random_state=0).fit(train), test, "hr@10")["hr@10"] >= 0.06


def test_pitf_on_a_third_of_lastfm():
    train, test = (tags[tags["user"] % 3 == 0] for tags in implicit_datasets.load_lastfm_tags())
    result = inshi.evaluate(
        inshi.PITF(random_state=0).fit(train), test, ["precision@5", "recall@5"]
    )
    assert ranking_accuracy.compute_f1_at_5(result) >= 0.315


def test_new_films_are_ranked_from_their_attributes():
    assert ranking_accuracy.compute_cold_film_auc(inshi.FMRanker(random_state=0)) > 0.65


def test_the_prostate_figures_of_the_elements_of_statistical_learning():
    table = pd.read_csv(real_data.get_data_directory() / "prostate/prostate.csv", index_col="id")
    train, y = table.pop("train") == "T", table.pop("lpsa")
    X = (table - table.mean()) / table.std()
    # The book's ridge has 5 degrees of freedom, and its lasso's coefficients sum to 0.798.
    path = inshi.lasso_path(X[train], y[train], fit_intercept=True, alphas=2000)
    lasso = inshi.Lasso(path.alphas[np.searchsorted(path.l1_norms, 0.798)])
    for model, error in ((inshi.Ridge(0), 0.521), (inshi.Ridge(24), 0.492), (lasso, 0.479)):
        predicted = model.fit(X[train], y[train]).predict(X[~train])
        assert np.mean((predicted - y[~train]) ** 2) == pytest.approx(error, abs=0.015)
    assert lasso.coef_[[0, 1, 4]] == pytest.approx([0.533, 0.169, 0.094], abs=0.02)


def test_the_diabetes_columns_enter_in_the_order_of_efron_et_al():
    X = pd.read_csv(real_data.get_data_directory() / "diabetes/diabetes_std.csv")
    path = inshi.lasso_path(X.drop(columns="y"), X["y"], fit_intercept=True, alphas=3000)
    assert (1 + (path.coefs != 0).argmax(axis=1).argsort()).tolist() == [
        3,
        9,
        4,
        7,
        2,
        10,
        5,
        8,
        6,
        1,
    ]


@pytest.mark.parametrize(
    "name",
    [
        "Filip",
        "Longley",
        "NoInt1",
        "NoInt2",
        "Norris",
        "Pontius",
        *(f"Wampler{n}" for n in range(1, 6)),
    ],
)
def test_nists_certified_coefficients(name):
    text = (real_data.get_data_directory() / f"nist-strd/{name}.dat").read_text()
    certified = np.array(re.findall(r"^ +B\d+ +(\S+)", text, re.M), float)
    y, *columns = np.loadtxt(text.splitlines()[60:]).T
    X, intercept = np.column_stack(columns), not name.startswith("NoInt")
    X = X ** np.arange(1, len(certified) + 1 - intercept) if len(columns) == 1 else X

    def count_correct_digits(model):
        model.set_params(fit_intercept=intercept).fit(X, y)
        estimated = np.append(model.intercept_, model.coef_)[1 - intercept :]
        return -np.log10(
            max(np.abs(estimated / certified - 1).max(), 1e-14)
        )  # about what is certified

    for model in (inshi.Ridge(0), inshi.Lasso(0)):
        assert count_correct_digits(model) >= max(
            count_correct_digits(linear_model.LinearRegression()), 7
        )


def test_frappe_beyond_pairs():
    split = real_data.load_frappe()
    assert real_data.compute_field_aware_loss(split) <= 0.24
    assert real_data.compute_default_loss(split, degree=3) <= compute_frappe_loss("sgd")


def test_libffms_sample_files_train():
    directory = real_data.get_data_directory() / "formats/libffm"
    X, y, fields = inshi.read_libffm(directory / "bigdata.tr.txt")
    X_test, y_test, _ = inshi.read_libffm(directory / "bigdata.te.txt", n_features=X.shape[1])
    model = inshi.FFMClassifier(fields=fields, normalize=True, random_state=0).fit(X, y)
    assert model.factors_.shape == (X.shape[1], 18, 4)
    assert model.history_[-1]["train_loss"] < model.history_[0]["train_loss"]
    assert log_loss(y_test, model.predict_proba(X_test)) < np.log(2)
