"""Each tool's solver for each job: a function from (X, y, alphas, tol, threads) to coefficients.

There is no intercept, and dense data is centered. Each tool has its own sequence of tolerances.
"""

import importlib

import numpy as np
from scipy import sparse

FOLD_COUNT = 5


def _solve_inshi(X, y, alphas, tol, threads):
    import inshi

    if len(alphas) == 1:
        return inshi.Lasso(alphas[0], fit_intercept=False, tol=tol, n_jobs=threads).fit(X, y).coef_
    return inshi.lasso_path(X, y, alphas=alphas, tol=tol, n_jobs=threads).coefs


def _solve_sklearn(X, y, alphas, tol, threads):
    from sklearn.linear_model import lasso_path

    return lasso_path(X, y, alphas=alphas, tol=tol, max_iter=10**5, copy_X=False)[1]


def _solve_skglm(X, y, alphas, tol, threads):
    from skglm import Lasso

    model = Lasso(alphas[0], fit_intercept=False, tol=tol * alphas[-1], max_iter=200)
    return model.fit(X, y).coef_ if len(alphas) == 1 else model.path(X, y, alphas)[1]


def _solve_celer(X, y, alphas, tol, threads):
    from celer import celer_path

    return celer_path(X, y, "lasso", alphas=alphas, tol=tol, max_iter=200, prune=1)[1]


def _solve_glmnet(X, y, alphas, tol, threads):
    from glmnet import ElasticNet

    options = {"standardize": False, "fit_intercept": False, "n_splits": 0, "max_iter": 10**7}
    return ElasticNet(lambda_path=alphas, tol=tol, **options).fit(X, y).coef_path_


def _get_adelie_options(tol, threads):
    return {"tol": tol, "early_exit": False, "n_threads": threads, "progress_bar": False}


def _solve_adelie(X, y, alphas, tol, threads):
    import adelie

    matrix = adelie.matrix.sparse(X, n_threads=threads) if sparse.issparse(X) else X
    options = _get_adelie_options(tol, threads)
    return adelie.grpnet(
        matrix, adelie.glm.gaussian(y), lmda_path=alphas, intercept=False, **options
    ).betas.T


def _solve_adelie_gram(X, y, alphas, tol, threads):
    import adelie

    gram = np.asfortranarray(X.T @ X / len(y))
    return adelie.gaussian_cov(
        gram, X.T @ y / len(y), lmda_path=alphas, **_get_adelie_options(tol, threads)
    ).betas.T


def _make_ridge_solver(module, solver):
    def fit(X, y, alphas, tol, threads):
        tool = importlib.import_module(module)
        return (
            tool.Ridge(alphas[0], tol=tol, solver=solver, fit_intercept=not sparse.issparse(X))
            .fit(X, y)
            .coef_
        )

    return fit


def _list_tolerances(first_exponent, last_exponent):
    return 10.0 ** -np.arange(first_exponent, last_exponent + 0.1, 0.5)


LASSO = {
    "inshi": (_solve_inshi, _list_tolerances(4, 6)),
    "scikit-learn": (_solve_sklearn, _list_tolerances(4, 7) / 2),
    "skglm": (_solve_skglm, _list_tolerances(1, 7)),
    "celer": (_solve_celer, _list_tolerances(4, 7) / 2),
    "glmnet": (_solve_glmnet, _list_tolerances(7, 16)),
    "adelie": (_solve_adelie, _list_tolerances(7, 18)),
    "adelie, by Gram": (_solve_adelie_gram, _list_tolerances(7, 18)),
}
RIDGE = {
    "inshi": (_make_ridge_solver("inshi", "auto"), [1e-4]),
    "scikit-learn": (_make_ridge_solver("sklearn.linear_model", "auto"), _list_tolerances(3, 8)),
    "scikit-learn, LSQR": (
        _make_ridge_solver("sklearn.linear_model", "lsqr"),
        _list_tolerances(3, 9),
    ),
}


def run_adelie_cv(X, y, alphas, tol, threads):
    import adelie

    options = {
        "n_folds": FOLD_COUNT,
        "min_ratio": alphas[-1] / alphas[0],
        "lmda_path_size": len(alphas),
        "seed": 0,
    }
    adelie.cv_grpnet(X, adelie.glm.gaussian(y), **options, **_get_adelie_options(tol, threads))
