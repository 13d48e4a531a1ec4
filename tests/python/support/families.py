"""A small model of each family, for tests that every one of them must pass."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

import inshi

FM_MODELS = {
    "fm-sgd": inshi.FMRegressor(2, solver="sgd"),
    "fm-als": inshi.FMRegressor(2, solver="als"),
    "fm-mcmc": inshi.FMRegressor(2, solver="mcmc", n_draws=2),
    "fm-degree-3": inshi.FMRegressor(2, degree=3),
    "fm-logistic": inshi.FMClassifier(2, solver="sgd"),
    "fm-hinge": inshi.FMClassifier(2, loss="hinge"),
    "fm-probit": inshi.FMClassifier(2, solver="mcmc", n_draws=2),
    "ffm-regressor": inshi.FFMRegressor(2),
    "ffm-classifier": inshi.FFMClassifier(2),
}
LINEAR = {
    "ridge": inshi.Ridge(),
    "ridge-cv": inshi.RidgeCV(),
    "lasso": inshi.Lasso(0.05),
    "lasso-cv": inshi.LassoCV(alphas=5, cv=3),
    "elastic-net": inshi.ElasticNet(0.05),
    "elastic-net-cv": inshi.ElasticNetCV(alphas=5, cv=3),
}
GLMS = {
    "logistic": inshi.LogisticRegression(tol=1e-12),
    "poisson-cv": inshi.PoissonRegressorCV(l1_ratio=0.5, alphas=[0.3, 0.1], cv=3, tol=1e-12),
}
RATING_MODELS = {
    "biased-mf-mcmc": inshi.BiasedMF(n_factors=2, solver="mcmc", n_draws=2),
    "biased-mf-als": inshi.BiasedMF(n_factors=2, solver="als"),
    "biased-mf-sgd": inshi.BiasedMF(n_factors=2, solver="sgd"),
    "svdpp": inshi.SVDpp(n_factors=2, n_draws=2),
    "nmf": inshi.NMF(n_factors=2),
}
RANKERS = {
    "fm-ranker": inshi.FMRanker(n_factors=4),
    "fpmc": inshi.FPMC(n_factors=4, repeats=False),
    "pitf": inshi.PITF(item="page", tag="item", n_factors=4),
}
RECOMMENDERS = {
    **RATING_MODELS,
    "nmf-of-counts": inshi.NMF(n_factors=2, missing="zero"),
    "implicit-als": inshi.ImplicitALS(n_factors=4, weight="rating"),
    **RANKERS,
    "ease": inshi.EASE(weight="rating"),
    "slim": inshi.SLIM(weight="rating", n_neighbors=8),
    "hybrid": inshi.HybridRecommender(n_factors=4, repeats=False),
    "popularity": inshi.Popularity(),
}
SUPERVISED = FM_MODELS | LINEAR | GLMS
MODELS = SUPERVISED | RECOMMENDERS


def make_model(name, **options):
    """Seeded, and with those of the options that it has."""
    model = clone(MODELS[name])
    options = {"random_state": 0} | options
    return model.set_params(**{key: options[key] for key in options.keys() & model.get_params()})


def make_log(users, items, ratings=None):
    """Events with every column that some recommender needs. PITF's tags are the items."""
    time = np.arange(len(users))
    ratings = 1.0 + time % 5 if ratings is None else ratings
    return pd.DataFrame({"user": users, "item": items, "rating": ratings, "time": time, "page": 0})


def make_small_log(rows=60):
    random = np.random.default_rng(0)
    return make_log(random.integers(12, size=rows), random.integers(15, size=rows))


def fit_supervised(model, X, y, *arguments, **keywords):
    """A classifier learns which targets are above the median, and a model of counts their size."""
    if get_tags(model).target_tags.positive_only:
        y = np.abs(y)
    return model.fit(X, y > np.median(y) if is_classifier(model) else y, *arguments, **keywords)


def compute_scores(model, X):
    """Unclipped, and not rounded to a class."""
    if is_classifier(model):
        return model.decision_function(X)
    return model.predict(X, clip=False) if hasattr(model, "rating") else model.predict(X)


def make_queries(users):
    """Queries that PITF takes too."""
    return {"user": users, "page": 0}
