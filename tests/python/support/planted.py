"""Data from a planted model, and the model's definition in NumPy."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from workloads import make_one_hot

NOISE = 0.3
CLUSTER_COUNT = 4


def score_by_definition(model, X):
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    factors = model.factors_.astype(float)
    pairs = np.triu(factors @ factors.T, 1)
    return model.intercept_ + X @ model.coef_ + np.einsum("ri,ij,rj->r", X, pairs, X)


def make_fields(rows=6000, count=2, size=30, seed=0):
    """One-hot fields. The first two interact, so a linear model's error is above 1."""
    true_factors = np.random.default_rng(0).normal(size=(count * size, 2))
    random = np.random.default_rng(seed + 1)
    columns = random.integers(size, size=(rows, count)) + size * np.arange(count)
    y = (true_factors[columns[:, 0]] * true_factors[columns[:, 1]]).sum(axis=1) + true_factors[
        columns[:, -1], 0
    ]
    return make_one_hot(columns, count * size), y + random.normal(0, NOISE, rows)


def make_events(rows=6000, seed=0):
    X, y = make_fields(rows, seed=seed)
    users, items = X.indices.reshape(-1, 2).T
    return pd.DataFrame({"user": users, "item": [f"film {item}" for item in items]}), y


def compute_rmse(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


def make_ratings(rows=6000, seed=0):
    X, y = make_events(rows, seed)
    return X.assign(rating=y + 10)


def make_positives(users=200, items=80, items_per_user=10, seed=0):
    """Users choose among the items of their own kind, which is an id's remainder by KINDS."""
    random = np.random.default_rng(seed)
    picks = random.random((users, items // CLUSTER_COUNT)).argsort()[:, :items_per_user]
    chosen = picks * CLUSTER_COUNT + np.arange(users)[:, None] % CLUSTER_COUNT
    return pd.DataFrame({"user": np.arange(users).repeat(items_per_user), "item": chosen.ravel()})


def make_sequences(users=400, items=100, steps=8):
    """Each item is one or two after the last."""
    random = np.random.default_rng(0)
    positions = random.integers(items, size=(users, 1)) + random.integers(
        1, 3, (users, steps)
    ).cumsum(axis=1)
    user, time = np.divmod(np.arange(users * steps), steps)
    return pd.DataFrame({"user": user, "item": positions.ravel() % items, "time": time})


def make_tag_assignments():
    """Each has the item's topic, and the user's favorite word."""
    pairs = pd.DataFrame(
        np.random.default_rng(0).integers(60, size=(1200, 2)), columns=["user", "item"]
    ).drop_duplicates()
    topics = pairs.assign(tag=[f"topic {item % 10}" for item in pairs["item"]])
    return pd.concat([topics, pairs.assign(tag=[f"word {user % 6}" for user in pairs["user"]])])


def make_regression(rows, columns, seed=0):
    """Correlated, uncentered and half zeros. Every value is exact in float32."""
    random = np.random.default_rng(seed)
    X = np.round(64 * (random.normal(1, 1, (rows, columns)) + random.normal(size=(rows, 1)))) / 64
    X *= random.random(X.shape) < 0.5
    return X, X[:, :5] @ random.normal(size=min(columns, 5)) + random.normal(2, 1, rows)


def _to_int64_csc(X):
    cells = sparse.csc_array(X.astype(np.float32))
    cells.indices, cells.indptr = cells.indices.astype(np.int64), cells.indptr.astype(np.int64)
    return cells


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32 rows": lambda X: X.astype(np.float32),
    "float32 columns": lambda X: np.asfortranarray(X, np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "float32 csc": _to_int64_csc,
}


def make_claims(row_count, power, seed=0):
    """Return a frame with an exposure, amounts of variance mean^`power`, and their true means.

    `power` is 1.5 or 2. The log rates have an interaction of rank 2.
    """
    parameters = np.random.default_rng(0).normal(0, 0.6, (2, 12, 3))
    rng = np.random.default_rng(seed + 1)
    drivers, regions = rng.integers(12, size=(2, row_count))
    first, second = parameters[0, drivers], parameters[1, regions]
    years = rng.uniform(0.1, 2, row_count)
    means = years * np.exp(first[:, 0] + second[:, 0] + np.sum(first[:, 1:] * second[:, 1:], 1))
    if power == 2:
        amounts = rng.gamma(3, means / 3)
    else:  # a Poisson number of exponential claims
        amounts = rng.gamma(rng.poisson(2 * np.sqrt(means)), np.sqrt(means) / 2)
    frame = pd.DataFrame({"driver": drivers, "region": regions}).map("id{}".format)
    return frame.assign(years=years), 50 * amounts, 50 * means


def make_classes(row_count, seed=0):
    """Return a frame, labels from a softmax of four FMs of rank 1, and the true probabilities."""
    parameters = np.random.default_rng(0).normal(size=(2, 2, 8, 4))
    rng = np.random.default_rng(seed + 1)
    users, items = rng.integers(8, size=(2, row_count))
    weights, factors = parameters
    scores = weights[0, users] + weights[1, items] + 1.5 * factors[0, users] * factors[1, items]
    labels = np.array(list("abcd"))[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    frame = pd.DataFrame({"user": users, "item": items}).map("id{}".format)
    return frame, labels, special.softmax(scores, axis=1)
