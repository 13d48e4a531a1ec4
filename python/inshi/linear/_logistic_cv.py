"""Logistic regression, with the penalty selected by cross-validation."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from inshi._utils import check_choice, check_integer
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._family import ClassWeight
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import CvParameter
from inshi.linear._glm_cv import GLM_CV_ATTRIBUTES, GLM_CV_PARAMETERS, GlmCvMixin, Search
from inshi.linear._glm_rows import GlmRows
from inshi.linear._glm_scoring import is_sklearn_scoring
from inshi.linear._grid_search import list_l1_ratios
from inshi.linear._logistic import LOGISTIC_PARAMETERS, LogisticMixin
from inshi.linear._matrices import Float64Array
from inshi.linear._options import check_flag
from inshi.linear._scoring import Scoring
from inshi.linear._solution import AlphaGrid, PathSolution, as_alpha_array

_DEFAULT_ALPHA_COUNT = 10
#: The first and the last α of scikit-learn's grid.
_FIXED_GRID_RANGE = 1e4, 1e-4


class LogisticRegressionCV(LogisticMixin, GlmCvMixin, LinearModel):
    """`LogisticRegression`, with α and ρ selected by cross-validation.

    Parameters
    ----------
    alphas : int or array, default=10
        The values of α, or their number. A number gives a log-spaced grid, which is extended if the
        error is still falling at one of its ends.
    Cs : int or array, optional
        The values of 1 / α or their number, in place of `alphas`.
    eps : float, optional
        By default that grid is scikit-learn's, from 10⁴ to 10⁻⁴. With `eps` it is glmnet's: from
        the smallest α at which every coefficient is zero, down to `eps` times that.
    l1_ratios : list of float, default=(0.0,)
        The values of ρ. With several, the curve gets a leading axis for them.
    cv : int, splitter, iterable of (train, test) or array of fold ids, optional
        By default, the 5 folds of `StratifiedKFold`.
    scoring : str or callable, optional
        "deviance", the default; "auc"; "misclassification"; or a scikit-learn scorer.
    refit : bool, default=True
        If False, average the coefficients and the penalties that are best in each fold.
    shuffle, random_state, rule
        As in `PoissonRegressorCV`.
    class_weight, fit_intercept, standardize, penalty_factor, feature_groups, bounds, encoder
        As in `LogisticRegression`.
    tol, max_iter, n_jobs
        As in `LogisticRegression`.
    solver, dual, intercept_scaling, verbose, use_legacy_attributes
        Accepted for compatibility with scikit-learn, and ignored. The last must be False.

    Attributes
    ----------
    classes_, coef_, intercept_, named_coef_, encoder_, dual_gap_, deviance_, null_deviance_
        As in `LogisticRegression`.
    alpha_, alpha_min_, alpha_1se_, l1_ratio_, cv_mean_, cv_se_, cv_measure_, scores_, path_
        As in `PoissonRegressorCV`.
    alphas_ : ndarray of shape (n_alphas,)
        In the order in which they were given.
    C_, Cs_
        The reciprocals of `alpha_` and `alphas_`.
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas, len(coef_), n_features + 1)
        The coefficients in each fold, followed by the intercept if there is one. It is not saved.
    """

    schema = make_linear_schema(
        "LogisticRegressionCV",
        (
            "Cs",
            "l1_ratios",
            "refit",
            "use_legacy_attributes",
            *LOGISTIC_PARAMETERS,
            *GLM_CV_PARAMETERS,
        ),
        ("classes_", "l1_ratios_", *GLM_CV_ATTRIBUTES),
    )
    #: Each fold's path for each L1 ratio.
    _fold_paths: list[list[PathSolution]]

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = _DEFAULT_ALPHA_COUNT,
        Cs: int | ArrayLike | None = None,
        eps: float | None = None,
        l1_ratios: ArrayLike = (0.0,),
        cv: CvParameter = None,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        rule: str = "min",
        refit: bool = True,
        class_weight: ClassWeight = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1,
        verbose: int = 0,
        use_legacy_attributes: bool = False,
    ) -> None:
        self._set_parameters(locals())

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the score of a scikit-learn `scoring`, or else the accuracy."""
        if not is_sklearn_scoring(self.scoring):
            return float(super().score(X, y, sample_weight))
        from sklearn.metrics import get_scorer  # deferred, because it imports scipy.stats

        metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self.scoring)(self, X, y, **metadata))

    @property
    def C_(self) -> float:
        return float(_invert_values(self.alpha_))

    @property
    def Cs_(self) -> Float64Array:
        return _invert_values(self.alphas_)

    @property
    def coefs_paths_(self) -> Float64Array:
        if not hasattr(self, "_fold_paths"):
            raise AttributeError("coefs_paths_ is set by fit, and is not saved")

        def stack_parameters(path: PathSolution) -> Float64Array:
            coefs = path.expand_coefs(np.shape(self.coef_)[1])
            parameters = np.dstack([coefs, path.intercepts]) if self.fit_intercept else coefs
            return parameters.swapaxes(0, 1)

        return np.array([list(map(stack_parameters, paths)) for paths in self._fold_paths])

    def _list_l1_ratios(self) -> list[float]:
        return list_l1_ratios(self.l1_ratios, "l1_ratios")

    def _resolve_alphas(self) -> int | Float64Array:
        """Return the number of α, or their values in the order in which they were given."""
        is_default = isinstance(self.alphas, Integral) and self.alphas == _DEFAULT_ALPHA_COUNT
        if self.Cs is not None and not is_default:
            raise ValueError("set alphas or Cs, not both")
        values = self.alphas if self.Cs is None else self.Cs
        if isinstance(values, Integral):
            return check_integer("alphas", values, 1, 10**6)
        return as_alpha_array(values) if self.Cs is None else _invert_values(as_alpha_array(values))

    def _create_grid(self) -> AlphaGrid:
        check_choice("use_legacy_attributes", self.use_legacy_attributes, (False,))
        alphas = self._resolve_alphas()
        if isinstance(alphas, int) and self.eps is None:
            return AlphaGrid(np.geomspace(*_FIXED_GRID_RANGE, alphas), is_automatic=True)
        return AlphaGrid.from_parameters(alphas, self.eps)

    def _select_solution(self, rows: GlmRows, search: Search) -> None:
        if not isinstance(alphas := self._resolve_alphas(), int):
            # scikit-learn's results, and so its ties, are in the given order.
            order = np.argsort(-alphas, kind="stable").argsort()
            search = search._replace(results=[item.select_alphas(order) for item in search.results])
        super()._select_solution(rows, search)
        by_ratio = (result.paths[1:] for result in search.results)
        fold_paths = [list(paths) for paths in zip(*by_ratio, strict=True)]
        self.__dict__.update(
            _fold_paths=fold_paths,
            alpha_=float(self.alpha_),
            l1_ratio_=float(self.l1_ratio_),
            l1_ratios_=np.array(search.l1_ratios),
        )
        if not check_flag("refit", self.refit):
            self._average_best_folds(rows, search)
        self.n_iter_ = np.array([[path.iteration_counts[0] for path in p] for p in fold_paths])

    def _average_best_folds(self, rows: GlmRows, search: Search) -> None:
        best_solutions = []
        best_ratios = []
        for paths, scores in zip(self._fold_paths, self.scores_, strict=True):
            if not np.isnan(scores).all():
                alpha_index, ratio_index = divmod(int(np.nanargmax(scores.T)), len(scores))
                best_solutions.append(paths[ratio_index].select_alphas([alpha_index]))
                best_ratios.append(search.l1_ratios[ratio_index])
        best = PathSolution.concatenate(best_solutions, axis=1)
        mean = replace(
            best.select_alphas([0]),
            coefs=best.coefs.mean(axis=1, keepdims=True),
            intercepts=best.intercepts.mean(axis=1, keepdims=True),
            duality_gaps=best.duality_gaps.max(axis=1, keepdims=True),
            variances=search.results[0].variances,
            deviances=None,
            null_deviance=self.null_deviance_,
        )
        self._set_solution(rows.layout, rows.family, mean)
        self.alpha_ = float(best.alphas.mean())
        self.l1_ratio_ = float(np.mean(best_ratios))


def _invert_values(values: float | Float64Array) -> Float64Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.divide(1.0, values))
