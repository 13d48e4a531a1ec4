"""Each tool's call for each job, at its default tolerance and with X in its fastest layout.

A `prepare_` function takes the problem, the values of α, the job ("path", "fit" or "cv") and the
thread count. It returns the call to time, whose result is the coefficients, of shape
(n_alphas, n_outputs, n_features), and the intercepts, of shape (n_alphas, n_outputs).
"""

import numpy as np
from glm_problem import TWEEDIE_POWER
from scipy import sparse

FOLD_COUNT = 5


def _to_columns(X):
    return sparse.csc_matrix(X) if sparse.issparse(X) else np.asfortranarray(X)


def _shape_result(coefs, intercepts, alphas):
    intercepts = np.reshape(intercepts, (len(alphas), -1))
    return np.reshape(coefs, (*intercepts.shape, -1)), intercepts


def _make_folds(row_count):
    fold_ids = np.arange(row_count) % FOLD_COUNT
    return [
        (np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold))
        for fold in range(FOLD_COUNT)
    ]


def prepare_inshi(problem, alphas, job, threads):
    import inshi

    X = problem.X if problem.frame is None else problem.frame
    y = problem.y if problem.events is None else np.column_stack([problem.y, problem.events])
    options = {"n_jobs": threads}
    if problem.group_size > 1:
        options["feature_groups"] = np.arange(X.shape[1]) // problem.group_size
    if problem.family == "tweedie":
        options["power"] = TWEEDIE_POWER

    # A warm-up, so that imports do not count as memory.
    inshi.LogisticRegressionCV(cv=2).fit(np.eye(4), [0, 0, 1, 1])
    inshi.CoxRegressorCV(cv=2, alphas=2).fit(X[:50], np.column_stack([np.arange(50), np.ones(50)]))

    def solve_path():
        path = inshi.glm_path(
            X, y, family=problem.family, alphas=alphas, sample_weight=problem.weights, **options
        )
        return np.moveaxis(path.coefs, -1, 0), path.intercepts.T

    def cross_validate():
        options["cv"] = _make_folds(len(y))
        if problem.family in ("binomial", "multinomial"):
            # Its α penalizes the sum of the losses, over a fold's training rows.
            model = inshi.LogisticRegressionCV(
                alphas=alphas * len(y) * (1 - 1 / FOLD_COUNT), l1_ratios=[1], **options
            )
        else:
            model = getattr(inshi, f"{problem.family.title()}RegressorCV")(
                alphas=alphas, l1_ratio=1, **options
            )
        model.fit(X, y, sample_weight=problem.weights)

    return cross_validate if job == "cv" else lambda: _shape_result(*solve_path(), alphas)


def prepare_adelie(problem, alphas, job, threads):
    import adelie

    X = _to_columns(problem.X)
    if sparse.issparse(X):
        X = adelie.matrix.sparse(X, n_threads=threads)
    if problem.family == "cox":
        family = adelie.glm.cox(np.zeros(len(problem.y)), problem.y, problem.events)
    else:
        weights = None if problem.weights is None else problem.weights / problem.weights.sum()
        family = getattr(adelie.glm, problem.family)(problem.y, weights=weights)
    options = {
        "groups": np.arange(0, X.shape[1], problem.group_size),
        "intercept": problem.family != "cox",
        "early_exit": False,
        "n_threads": threads,
        "progress_bar": False,
    }

    def solve_path():
        state = adelie.grpnet(X, family, lmda_path=alphas, **options)
        return _shape_result(state.betas.toarray(), state.intercepts, alphas)

    def cross_validate():
        grid = {"min_ratio": alphas[-1] / alphas[0], "lmda_path_size": len(alphas)}
        adelie.cv_grpnet(X, family, n_folds=FOLD_COUNT, seed=0, **grid, **options)
        solve_path()

    return cross_validate if job == "cv" else solve_path


def _prepare_warm_starts(create_model, set_alpha, X, problem, alphas):
    def solve_path():
        model, coefs, intercepts = create_model(), [], []
        weights = {} if problem.weights is None else {"sample_weight": problem.weights}
        y = problem.y if problem.events is None else np.column_stack([problem.y, problem.events])
        for alpha in alphas:
            set_alpha(model, alpha).fit(X, y, **weights)
            coefs.append(model.coef_.copy())
            intercepts.append(np.copy(getattr(model, "intercept_", 0)))
        return _shape_result(coefs, intercepts, alphas)

    return solve_path


def prepare_skglm(problem, alphas, job, threads):
    import skglm

    def create_model():
        if problem.family == "cox":
            return skglm.CoxEstimator(l1_ratio=1.0, method="efron")
        return skglm.SparseLogisticRegression(warm_start=True)

    def set_alpha(model, alpha):
        return model.set_params(alpha=alpha)

    X = _to_columns(problem.X)
    _prepare_warm_starts(
        create_model, set_alpha, _to_columns(X[:, :20]), problem, alphas[:1]
    )()  # It compiles on first use.
    return _prepare_warm_starts(create_model, set_alpha, X, problem, alphas)


def prepare_sklearn(problem, alphas, job, threads):
    from sklearn import linear_model

    is_tall = problem.X.shape[0] > 10 * problem.X.shape[1]
    options = {
        "l1_ratio": 1,
        "solver": "newton-cd-gram" if is_tall else "newton-cd",
        "warm_start": True,
    }
    is_classifier = problem.family in ("binomial", "multinomial")

    def create_model():
        if is_classifier:
            return linear_model.LogisticRegression(**options)
        power = 1 if problem.family == "poisson" else TWEEDIE_POWER
        return linear_model.TweedieRegressor(power=power, link="log", **options)

    def set_alpha(model, alpha):
        return model.set_params(alpha=alpha * len(problem.y) if is_classifier else alpha)

    X = problem.X if is_tall else _to_columns(problem.X)
    return _prepare_warm_starts(create_model, set_alpha, X, problem, alphas)


def prepare_glum(problem, alphas, job, threads):
    import glum

    X = problem.X if problem.frame is None else problem.frame
    family = (
        glum.TweedieDistribution(TWEEDIE_POWER) if problem.family == "tweedie" else problem.family
    )
    options = {"family": family, "l1_ratio": 1}

    def solve_path():
        if job == "fit":
            model = glum.GeneralizedLinearRegressor(alpha=alphas[0], **options)
            model.fit(X, problem.y, sample_weight=problem.weights)
            return _shape_result(model.coef_, model.intercept_, alphas)
        model = glum.GeneralizedLinearRegressor(alpha=list(alphas), alpha_search=True, **options)
        model.fit(X, problem.y, sample_weight=problem.weights)
        return _shape_result(model.coef_path_, model.intercept_path_, alphas)

    def cross_validate():
        model = glum.GeneralizedLinearRegressorCV(
            alphas=alphas, cv=_make_folds(len(problem.y)), **options
        )
        model.fit(X, problem.y, sample_weight=problem.weights)

    return cross_validate if job == "cv" else solve_path
