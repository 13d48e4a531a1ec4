"""Ridge regression with α selected by leave-one-out or k-fold cross-validation."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from inshi._utils import Parameter, ParameterError, copy_on_write
from inshi.data import RowValues
from inshi.encoding import Encoder
from inshi.linear._base import LinearModel, make_linear_schema
from inshi.linear._cross_validation import CV_PARAMETERS, CrossValidationMixin
from inshi.linear._data import FitArguments, RegressionData
from inshi.linear._distributed import DistributedRegressionData
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._folds import CvParameter, Folds
from inshi.linear._grid_search import CURVE_ATTRIBUTES, CvCurve
from inshi.linear._layout import FeatureLayout
from inshi.linear._least_squares import LEAST_SQUARES_PARAMETERS, LeastSquaresMixin
from inshi.linear._matrices import Float64Array
from inshi.linear._options import check_flag
from inshi.linear._ridge import Ridge, fit_ridge
from inshi.linear._ridge_errors import (
    NEGATIVE_MSE,
    average_targets,
    compute_row_errors,
    compute_squared_errors,
    compute_target_variances,
    describe_error,
    get_curve_offset,
    list_target_groups,
    make_curves,
    score_predictions,
)
from inshi.linear._scoring import BoundScorer, Scoring
from inshi.linear._solution import AlphaGrid, PathSolution, as_alpha_array

#: The scores that follow from each fold's squared errors, with no predictions.
_SQUARED_ERROR_SCORES = ("r2", NEGATIVE_MSE)


class RidgeCV(CrossValidationMixin, LeastSquaresMixin, LinearModel):
    """`Ridge`, with α selected by cross-validation. Each fold needs one factorization.

    Parameters
    ----------
    alphas : array of shape (n_alphas,), default=(0.1, 1.0, 10.0)
        The values of α to try.
    cv : int, splitter, iterable of (train, test) or array of fold ids, optional
        By default, exact leave-one-out, for which the columns are standardized by all rows.
    scoring : str or callable, optional
        A scikit-learn scorer. By default, the squared error for leave-one-out, and otherwise R².
    shuffle : bool, default=False
        If `cv` is a number, assign the rows to the folds at random.
    random_state : int or RandomState, optional
        The seed of that shuffle.
    rule : {"min", "1se"}, default="min"
        Select the α with the lowest error, or the largest within one standard error of that.
    alpha_per_target : bool, default=False
        Select α separately for each target.
    store_cv_results : bool, default=False
        Set `cv_results_`. It requires leave-one-out.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalized.
    standardize : bool, default=False
        Penalize the coefficients as if each column had unit variance. They stay in the units of X.
    penalty_factor : array of shape (n_features,) or dict, optional
        Multiplies each column's penalty; 0 leaves a column unpenalized. A dict is by column name.
    feature_groups, bounds, encoder
        As in `PoissonRegressor`. Groups do not change an L2 penalty.
    positive : bool, default=False
        Constrain the coefficients to be nonnegative. It requires `cv`.
    n_jobs : int, optional
        The number of threads; by default, all available. The result does not depend on it.
    gcv_mode
        Accepted for compatibility with scikit-learn, and ignored.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    named_coef_ : dict
        The coefficients by feature name.
    dual_gap_ : float or ndarray of shape (n_targets,)
        The duality gap: an upper bound on the objective minus its minimum.
    solver_ : {"direct", "iterative"}
        The kind of method that was used.
    alpha_ : float
        The selected α.
    alpha_min_, alpha_1se_ : float
        The α that each rule selects.
    alphas_, cv_mean_, cv_se_ : ndarray of shape (n_alphas,)
        Each α, its mean error over the folds, and the standard error of that mean.
    cv_measure_ : str
        What that error is: the mean squared error, 1 − R², or another score negated.
    best_score_ : float
        The highest mean score.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's leave-one-out squared error or, with `scoring`, its prediction.
    """

    schema = make_linear_schema(
        "RidgeCV",
        (
            *LEAST_SQUARES_PARAMETERS,
            *CV_PARAMETERS,
            "scoring",
            "random_state",
            "alpha_per_target",
            "store_cv_results",
            "gcv_mode",
        ),
        (*CURVE_ATTRIBUTES, "solver_", "best_score_", "cv_measure_", "cv_results_"),
    )

    alphas: ArrayLike
    scoring: Scoring | None
    alpha_per_target: bool
    store_cv_results: bool

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        cv: CvParameter = None,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        rule: str = "min",
        alpha_per_target: bool = False,
        store_cv_results: bool = False,
        fit_intercept: bool = True,
        standardize: bool = False,
        penalty_factor: PenaltyFactor = None,
        feature_groups: FeatureGroups = None,
        bounds: Bounds = None,
        encoder: Encoder | None = None,
        positive: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        gcv_mode: str | None = None,
    ) -> None:
        self._set_parameters(locals())

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: RowValues = None,
        **metadata: Any,
    ) -> Self:
        """Select α by cross-validation, and refit on all rows.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            A frame may have categories, dates and missing values.
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : float or array of shape (n_samples,), optional
        offset : array of y's shape or str, optional
            Added to the predictions. A string names a column of X, which is then no feature.
        groups : array of shape (n_samples,), optional
            Passed to the splitter.
        **metadata
            Routed to the splitter and the scorer, if scikit-learn's metadata routing is enabled.

        Returns
        -------
        self
        """
        if isinstance(X, DistributedRegressionData):
            self.check_distributed_fit()
        if self.cv is not None and self.store_cv_results:
            raise ParameterError(
                t"{Parameter('store_cv_results')} needs leave-one-out, so {Parameter('cv')} must "
                t"not be set"
            )
        routed = self._route_metadata(sample_weight, groups, metadata)
        if self.cv is None and isinstance(X, DistributedRegressionData):
            self._fit_distributed_leave_one_out(X)
            return self

        def fit_data(model: Self, data: RegressionData, folds: Folds) -> None:
            scorer = None
            if model.scoring is not None:
                scorer = BoundScorer(model.scoring, X, y, data.weights, routed.scorer)
            if model.cv is None:
                model._fit_leave_one_out(data, scorer)
            else:
                model._fit_folds(data, folds, scorer)

        splitter = None if self.cv is None else routed.splitter
        self._fit_rows(fit_data, FitArguments(X, y, sample_weight, offset), splitter)
        return self

    def check_distributed_fit(self) -> None:
        """Raise `ValueError` if the parameters rule out fitting on a cluster."""
        if self.store_cv_results:
            raise ParameterError(
                t"{Parameter('store_cv_results')} would gather a value for every row in one process"
            )
        supported_scores = () if self.cv is None else _SQUARED_ERROR_SCORES
        if self.scoring is not None and self.scoring not in supported_scores:
            raise ParameterError(
                t"{Parameter('scoring', self.scoring)} needs every row's prediction in one "
                t"process: on a cluster, use the default or, with folds, 'r2' or "
                t"'neg_mean_squared_error'"
            )
        super().check_distributed_fit()

    def _fit_leave_one_out(self, data: RegressionData, scorer: BoundScorer | None) -> None:
        alphas = as_alpha_array(self.alphas)
        solver = self._create_solver(l1_ratio=None)
        target_groups = list_target_groups(data, self.alpha_per_target)
        # `row_results` has shape (n_targets, n_alphas, n_samples).
        if scorer is None:
            row_results = compute_squared_errors(solver, data, alphas)
            errors = [average_targets(row_results[group]) for group in target_groups]
        else:
            residuals = solver.compute_leave_one_out_residuals(data, alphas)
            row_results = data.targets[:, None] - residuals
            errors = [
                score_predictions(scorer, row_results[group], data.targets[group])
                for group in target_groups
            ]
        self._refit_best(data, make_curves(alphas, errors, self.scoring), self.scoring)
        if self.store_cv_results:
            self.cv_results_ = (
                row_results[0].T if data.is_target_1d else row_results.transpose(2, 0, 1)
            )

    @copy_on_write
    def _fit_distributed_leave_one_out(self, source: DistributedRegressionData) -> None:
        alphas = as_alpha_array(self.alphas)
        solver = self._create_solver(l1_ratio=None)
        summary = source.summarize_leave_one_out(
            self.encoder,
            partial(compute_row_errors, solver, alphas, self.alpha_per_target),
            center=check_flag("fit_intercept", self.fit_intercept),
        )
        means = summary.mean_errors.reshape(-1, len(alphas))
        standard_errors = summary.standard_errors.reshape(means.shape)
        curves = [CvCurve(alphas, *pair) for pair in zip(means, standard_errors, strict=True)]
        self._refit_best(summary.data, curves, scoring=None)

    def _fit_folds(self, data: RegressionData, folds: Folds, scorer: BoundScorer | None) -> None:
        alphas = as_alpha_array(self.alphas)
        target_groups = list_target_groups(data, self.alpha_per_target)
        # R² is undefined on a single row.
        default_scoring = "r2" if min(len(test) for _, test in folds) > 1 else NEGATIVE_MSE
        scoring = self.scoring or default_scoring
        # `errors` has an array of shape (n_alphas, n_folds) for each target group.
        if scorer is None or scoring in _SQUARED_ERROR_SCORES:
            fold_errors = self._cross_validate(data, alphas, folds, scoring)
            errors = [fold_errors[:, group].mean(axis=1).T for group in target_groups]
        else:
            errors = [
                self._score_folds(data.select_targets(group), alphas, folds, scorer)
                for group in target_groups
            ]
        self._refit_best(data, make_curves(alphas, errors, scoring), scoring)

    def _cross_validate(
        self, data: RegressionData, alphas: Float64Array, folds: Folds, scoring: Scoring
    ) -> Float64Array:
        """Return the mean squared errors, or −R², with shape (n_folds, n_targets, n_alphas)."""
        order = np.argsort(-alphas)
        solver = self._create_solver(l1_ratio=None)
        _, sorted_errors, _ = solver.cross_validate(data, AlphaGrid(alphas[order]), folds)
        errors = sorted_errors[..., order.argsort()]
        if scoring != "r2":
            return errors
        variances = np.array([compute_target_variances(data, test) for _, test in folds])
        has_variance = variances[..., None] > 0
        ratios = errors / np.where(has_variance, variances[..., None], 1)
        # As in scikit-learn, a constant target's R² is 1 if it is predicted exactly, and else 0.
        return np.where(has_variance, ratios, errors > 0) - 1

    def _score_folds(
        self, data: RegressionData, alphas: Float64Array, folds: Folds, scorer: BoundScorer
    ) -> Float64Array:
        """Fit a `Ridge` for each α and fold, and return the errors as (n_alphas, n_folds)."""
        solver = self._create_solver(l1_ratio=None)
        data = data.flatten_single_target()

        def create_model(layout: FeatureLayout, solution: PathSolution) -> Ridge:
            model = Ridge(solution.alphas[0], fit_intercept=self.fit_intercept)
            model._set_solution(replace(data, layout=layout), [solution])
            return model

        scores = []
        for train, test in folds:
            weights = np.bincount(train, minlength=data.row_count).astype(np.float64)
            if data.weights is not None:
                weights *= data.weights
            path = solver.solve_path(replace(data, weights=weights), AlphaGrid(alphas))
            scores.append(scorer.score_path(create_model, data, path, test))
        return -np.array(scores).T

    def _refit_best(
        self, data: RegressionData, curves: list[CvCurve], scoring: Scoring | None
    ) -> None:
        """Select α from each target group's curve, and fit all rows."""
        selections = [
            curve.select_alpha(self.rule)
            | {"best_score_": get_curve_offset(scoring) - np.fmin.reduce(curve.mean)}
            for curve in curves
        ]
        attributes = selections[0]
        if len(selections) > 1:
            attributes = {
                name: np.array([selection[name] for selection in selections]) for name in attributes
            }
        fit_ridge(self, data, np.atleast_1d(attributes["alpha_"]))
        self.__dict__.pop("cv_results_", None)
        self.__dict__.update(
            attributes, alphas_=curves[0].alphas, cv_measure_=describe_error(scoring)
        )
