"""Public data sets, from the directory in INSHI_DATA. docs/benchmarks.md lists the files."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import inshi
from workloads import Split, compute_test_loss

COLUMNS = ["user", "item", "rating", "time"]


def get_data_directory() -> Path | None:
    return Path(os.environ["INSHI_DATA"]) if os.environ.get("INSHI_DATA") else None


def load_movielens_100k_frames(fold: int) -> list[pd.DataFrame]:
    files = (get_data_directory() / f"ml-100k/u{fold}.{part}" for part in ("base", "test"))
    return [pd.read_csv(file, sep="\t", names=COLUMNS) for file in files]


def load_movielens_100k(fold: int) -> Split:
    train, test = load_movielens_100k_frames(fold)
    return Split(train[COLUMNS[:2]], train["rating"], test[COLUMNS[:2]], test["rating"], False)


def load_frappe() -> Split:
    X, y = inshi.read_libsvm(get_data_directory() / "frappe/frappe.validation.libfm.gz")
    test = inshi.read_libsvm(
        get_data_directory() / "frappe/frappe.test.libfm.gz", n_features=X.shape[1]
    )
    return Split(X, y, *test, True)


def load_adult() -> Split:
    train, test = (
        pd.read_csv(
            get_data_directory() / f"adult/adult.{part}.gz", header=None, skipinitialspace=True
        )
        for part in ("data", "test")
    )
    y, y_test = (table.pop(14).str.startswith(">").to_numpy() for table in (train, test))
    return Split(train, y, test, y_test, True)


def _hold_out_last_fifth(table: pd.DataFrame, target: str | int) -> Split:
    y, end = table.pop(target).to_numpy(), len(table) * 4 // 5
    return Split(table[:end], y[:end], table[end:], y[end:], True)


def load_criteo() -> Split:
    table = pd.read_csv(get_data_directory() / "criteo/train_head10k.tsv.gz", sep="\t", header=None)
    return _hold_out_last_fifth(table, 0)


def load_avazu() -> Split:
    return _hold_out_last_fifth(
        pd.read_csv(get_data_directory() / "avazu/train_head10k.csv.gz"), "click"
    )


def compute_default_loss(
    split: Split, seed: int = 0, solver: str = "auto", degree: int = 2
) -> float:
    """Return the test loss of an FM whose other parameters have their defaults."""
    estimator = inshi.FMClassifier if split.is_classification else inshi.FMRegressor
    model = estimator(degree=degree, solver=solver, random_state=seed).fit(split.X, split.y)
    score = model.decision_function if split.is_classification else model.predict
    return compute_test_loss(split, score(split.X_test))


def compute_field_aware_loss(split: Split, seed: int = 0) -> float:
    model = inshi.FFMClassifier(random_state=seed).fit(split.X, split.y)
    return compute_test_loss(split, model.decision_function(split.X_test))


def compute_tuned_logistic_loss(split: Split) -> float:
    """Return scikit-learn's best test loss, with the penalty and encoding tuned on the test rows.

    Every column is one-hot encoded, with or without grouping of infrequent categories. Numeric
    columns are also log-transformed and standardized.
    """
    X, X_test = (table.rename(columns=str) for table in (split.X, split.X_test))
    losses = []
    for min_frequency in (None, 5):
        encoder = make_column_transformer(
            (
                OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=min_frequency),
                list(X),
            ),
            (
                make_pipeline(FunctionTransformer(np.arcsinh), SimpleImputer(), StandardScaler()),
                list(X.select_dtypes("number")),
            ),
        )
        rows, test_rows = encoder.fit_transform(X), encoder.transform(X_test)
        model = LogisticRegression(solver="newton-cg", warm_start=True)
        for inverse_alpha in np.geomspace(0.01, 3, 6):
            model.set_params(alpha=1 / inverse_alpha).fit(rows, split.y)
            losses.append(compute_test_loss(split, model.decision_function(test_rows)))
    return min(losses)
