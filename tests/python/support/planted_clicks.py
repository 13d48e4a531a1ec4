"""Clicks with known probabilities, and an independent measure of calibration."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from workloads import make_one_hot

FIELD_SIZE = 60


def make_clicks(row_count, seed=0, intercept=0.0):
    """Return a one-hot matrix of three fields, the labels, and the true log odds."""
    parameters = np.random.default_rng(0).normal(size=(3 * FIELD_SIZE, 3))
    random = np.random.default_rng(seed + 1)
    columns = random.integers(FIELD_SIZE, size=(row_count, 3)) + FIELD_SIZE * np.arange(3)
    users, items, contexts = parameters[columns.T]
    log_odds = intercept + (users * items)[:, :2].sum(axis=1) + items[:, 2] + contexts[:, 2] / 2
    labels = random.random(row_count) < expit(log_odds)
    return make_one_hot(columns, 3 * FIELD_SIZE), labels, log_odds


def convert_to_frame(X):
    return pd.DataFrame(X.indices.reshape(-1, 3), columns=["user", "item", "page"]).astype(str)


def fit_slope_and_intercept(log_odds, labels):
    regression = LogisticRegression(alpha=1e-6, solver="newton-cg").fit(log_odds[:, None], labels)
    return regression.coef_.item(), regression.intercept_.item()
