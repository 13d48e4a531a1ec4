"""`inshi evaluate` and `inshi compare`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import inshi
from interfaces import get_command_json, run_command
from planted import NOISE, make_events, make_ratings, make_regression


def test_evaluate_agrees_with_scikit_learn():
    X, y = make_events(2000)
    is_win = y > 0
    weights = y**2
    X.assign(outcome=np.where(is_win, "win", "loss"), w=weights).to_csv("data.csv", index=False)
    run_command("fit data.csv --target Outcome --ignore w --out m")
    probabilities = inshi.load("m").predict_proba(X)[:, 1]
    assert get_command_json("evaluate m data.csv --weight w") == pytest.approx(
        {
            "log_loss": metrics.log_loss(is_win, probabilities, sample_weight=weights),
            "auc": metrics.roc_auc_score(is_win, probabilities, sample_weight=weights),
            "accuracy": metrics.accuracy_score(is_win, probabilities > 0.5, sample_weight=weights),
            "rows": 2000,
        }
    )


def test_poisson_loss_is_fitted_predicted_and_evaluated():
    X, y = make_events(1000)
    counts = (y > 1).astype(int)  # With two values, only the loss tells that these are not classes.
    X.assign(y=counts).to_csv("data.csv", index=False)
    run_command("fit data.csv --loss poisson --out m")
    run_command("predict m data.csv --out predictions.csv")
    predictions = pd.read_csv("predictions.csv")["prediction"].to_numpy()
    assert predictions == pytest.approx(inshi.load("m").predict(X))
    assert predictions.mean() == pytest.approx(counts.mean(), rel=0.1)
    results = get_command_json("evaluate m data.csv")
    assert list(results)[:4] == ["poisson_deviance", "rmse", "mae", "r2"]
    expected = metrics.mean_poisson_deviance(counts, predictions)
    assert results["poisson_deviance"] == pytest.approx(expected)


def test_compare_ranks_recommenders_above_their_baseline():
    make_ratings().to_csv("data.csv", index=False)
    rows = get_command_json("compare data.csv --model biased-mf,nmf --solver als --metric rmse")
    assert [row["model"] for row in rows] == ["biased-mf", "nmf", "biases alone"]
    assert rows[0]["rmse"] < 1.2 * NOISE < 1 < rows[2]["rmse"]


def test_compare_ranks_regressors_above_their_baseline():
    X, y = make_regression(200, 4)
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv("data.csv", index=False)
    run_command("compare data.csv --model ridge --model lasso --alpha 1000 --out table.csv")
    errors = pd.read_csv("table.csv", index_col="model")["rmse"]
    assert errors["ridge"] < errors["lasso"] == pytest.approx(errors["constant"])
