"""Random problems for each family, and their likelihoods written from the definitions."""

import numpy as np
import pandas as pd
from scipy import special

import inshi
from planted import make_regression

FAMILIES = ["gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"]
#: By family: the model, its cross-validated form, and the parameters that select the family.
_MODELS = {
    "gaussian": (inshi.ElasticNet, inshi.ElasticNetCV, {}),
    "binomial": (inshi.LogisticRegression, inshi.LogisticRegressionCV, {}),
    "multinomial": (inshi.LogisticRegression, inshi.LogisticRegressionCV, {}),
    "poisson": (inshi.PoissonRegressor, inshi.PoissonRegressorCV, {}),
    "gamma": (inshi.GammaRegressor, inshi.GammaRegressorCV, {}),
    "tweedie": (inshi.TweedieRegressor, inshi.TweedieRegressorCV, {"power": 1.5}),
    "cox": (inshi.CoxRegressor, inshi.CoxRegressorCV, {}),
}
_POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}


def make_glm(family, **options):
    model_class, _, defaults = _MODELS[family]
    return model_class(**defaults | options)


def make_glm_cv(family, l1_ratio=1.0, **options):
    _, model_class, defaults = _MODELS[family]
    is_logistic = model_class is inshi.LogisticRegressionCV
    ratio = {"l1_ratios": np.atleast_1d(l1_ratio)} if is_logistic else {"l1_ratio": l1_ratio}
    return model_class(**defaults | ratio | options)


def draw_targets(family, scores, seed=0):
    """Cox's times are rounded, so that many are tied."""
    random = np.random.default_rng(seed)
    means = np.exp(scores)
    match family:
        case "gaussian":
            return scores + random.normal(size=len(scores))
        case "binomial":
            return (scores > random.logistic(size=len(scores))).astype(int)
        case "multinomial":
            return (np.outer(scores, [-1, 0, 1]) + random.gumbel(size=(len(scores), 3))).argmax(1)
        case "poisson":
            return random.poisson(means).astype(float)
        case "gamma":
            return random.gamma(2, means / 2)
        case "tweedie":
            return random.gamma(random.poisson(means))
    times = np.ceil(4 * random.exponential(1 / means))
    return np.column_stack([times, random.random(len(scores)) < 0.7])


def make_problem(family, row_count=80, column_count=6, seed=0):
    X, y = make_regression(row_count, column_count, seed)
    return X, draw_targets(family, (y - y.mean()) / y.std(), seed)


def make_policies(family="poisson", row_count=240, seed=0):
    """Return a frame with categories and missing values, and its targets."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "town": random.choice(["Lima", "Oslo", "Pune"], row_count),
            "age": random.integers(18, 80, row_count),
            "brand": pd.Categorical(random.choice([10, 20, 30, 40], row_count)),
            "power": random.normal(size=row_count).round(2),
            "is_new": random.random(row_count) < 0.3,
        }
    )
    scores = (table["town"] == "Oslo") - 0.3 + (table["age"] - 50) / 40 + table["power"] / 4
    table.loc[5::11, "power"] = np.nan
    return table, draw_targets(family, scores.to_numpy(float), seed)


def compute_score_gradients(family, scores, y, weights, strata=None):
    """Return the derivatives of Σ w loss by `scores`, which are [rows][outputs]."""
    if family == "cox":
        strata = np.zeros(len(y)) if strata is None else strata
        return _compute_cox_gradients(scores[:, 0], *y.T, weights, strata)[:, None]
    y = y[:, None]
    if family == "multinomial":
        gradients = special.softmax(scores, axis=1) - (y == np.arange(scores.shape[1]))
    elif family in _POWERS:
        gradients = (np.exp(scores) - y) * np.exp((1 - _POWERS[family]) * scores)
    else:
        gradients = (special.expit(scores) if family == "binomial" else scores) - y
    return weights[:, None] * gradients


def _compute_cox_gradients(scores, times, events, weights, strata):
    """Efron's rule, in which an integer weight is that many tied rows."""
    gradients = -weights * events
    for stratum, time in set(zip(strata[events > 0], times[events > 0], strict=True)):
        is_at_risk = (strata == stratum) & (times >= time)
        is_tied = is_at_risk & (times == time) & (events > 0)
        tied_count = int(weights[is_tied].sum())
        for rank in range(tied_count):
            hazards = weights * np.exp(scores) * (is_at_risk - is_tied * rank / tied_count)
            gradients = gradients + hazards / hazards.sum()
    return gradients
