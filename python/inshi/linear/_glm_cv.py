"""Selects the penalty of a generalized linear model by cross-validation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from inshi import _core
from inshi._utils import Parameter, ParameterError, copy_shallow
from inshi.data import RowValues
from inshi.linear._cross_validation import CV_PARAMETERS, CrossValidationMixin
from inshi.linear._data import FitArguments
from inshi.linear._glm import GLM_ATTRIBUTES, GLM_PARAMETERS, GlmMixin
from inshi.linear._glm_rows import GlmRows, LocalGlmRows
from inshi.linear._glm_scoring import Criterion, find_criterion
from inshi.linear._grid_search import (
    CURVE_ATTRIBUTES,
    CvResult,
    list_l1_ratios,
    search_grid,
    select_penalty,
)
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array
from inshi.linear._path_result import PathSource
from inshi.linear._scoring import BoundScorer
from inshi.linear._solution import AlphaGrid, PathSolution

#: The stored parameters and attributes that these models have, beside those of every linear model.
GLM_CV_PARAMETERS = (*GLM_PARAMETERS, *CV_PARAMETERS, "eps", "scoring", "random_state")
GLM_CV_ATTRIBUTES = (*GLM_ATTRIBUTES, *CURVE_ATTRIBUTES, "l1_ratio_", "cv_measure_", "scores_")

#: With a scorer, the core's own metric is not used.
_SCORER_CRITERION = Criterion(_core.Metric.deviance, "−score")
#: Sums of these over the partitions give those of all rows.
_ADDITIVE_METRICS = (_core.Metric.deviance, _core.Metric.accuracy, _core.Metric.mae)

type _BindScorer = Callable[[Float64Array | None], BoundScorer]


class Search(NamedTuple):
    """The cross-validation of each L1 ratio."""

    l1_ratios: list[float]
    grid: AlphaGrid
    results: list[CvResult]
    criterion: Criterion


class GlmCvMixin(CrossValidationMixin, GlmMixin):
    """Fits a `LinearModel` by proximal Newton steps, at the α that cross-validation selects."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        offset: RowValues = None,
        *,
        exposure: RowValues = None,
        strata: RowValues = None,
        groups: ArrayLike | None = None,
        **metadata: Any,
    ) -> Self:
        """Select the penalty by cross-validation, and take that fit of all rows.

        Parameters
        ----------
        X, y, sample_weight, offset, exposure, strata
            As for the model without cross-validation.
        groups : array of shape (n_samples,), optional
            Passed to the splitter.
        **metadata
            Routed to the splitter and the scorer, if scikit-learn's metadata routing is enabled.

        Returns
        -------
        self
        """
        routed = self._route_metadata(sample_weight, groups, metadata)
        bind_scorer = partial(BoundScorer, self.scoring, X, y, metadata=routed.scorer)

        def fit_rows(model: Self, rows: GlmRows) -> None:
            model._select_solution(rows, model._search_penalties(rows, bind_scorer))

        arguments = FitArguments(X, y, sample_weight, offset, exposure, strata)
        self._fit_rows(fit_rows, arguments, routed.splitter)
        return self

    def check_distributed_fit(self) -> None:
        """Raise `ValueError` if the parameters rule out fitting on a cluster."""
        criterion = find_criterion(self.scoring, self._get_family().drop_classes().objective)
        if criterion is None or criterion.metric not in _ADDITIVE_METRICS:
            raise ParameterError(
                t"{Parameter('scoring', self.scoring)} needs every row's prediction in one "
                t"process: on a cluster, use the deviance, 'accuracy' or 'neg_mean_absolute_error'"
            )
        super().check_distributed_fit()

    def _list_l1_ratios(self) -> list[float]:
        return list_l1_ratios(self.l1_ratio, "l1_ratio")

    def _create_grid(self) -> AlphaGrid:
        return AlphaGrid.from_parameters(self.alphas, self.eps)

    def _search_penalties(self, rows: GlmRows, bind_scorer: _BindScorer) -> Search:
        criterion = find_criterion(self.scoring, rows.family.objective) or _SCORER_CRITERION
        scorer = None
        if criterion is _SCORER_CRITERION:
            assert isinstance(rows, LocalGlmRows)
            scorer = bind_scorer(rows.data.weights)

        def evaluate_grid(l1_ratio: float, grid: AlphaGrid, previous: CvResult | None) -> CvResult:
            initial_coefs = None
            if previous is not None:
                last = previous.paths[0].select_alphas([-1])
                initial_coefs = last.expand_coefs(rows.layout.feature_count)
            solver = self._create_solver(l1_ratio)
            paths, values = solver.cross_validate(rows, grid, criterion.metric, initial_coefs)
            scores = criterion.scale * values
            if scorer is not None:
                scores = self._score_folds(scorer, rows, l1_ratio, paths[1:])
            return CvResult(paths[0].alphas, criterion.best - scores.T, paths[0].variances, paths)

        l1_ratios = self._list_l1_ratios()
        grid = self._create_grid()
        results = search_grid(evaluate_grid, l1_ratios, grid, self.standardize)
        return Search(l1_ratios, grid, results, criterion)

    def _score_folds(
        self, scorer: BoundScorer, rows: Any, l1_ratio: float, paths: Sequence[PathSolution]
    ) -> Float64Array:
        """Return the scores of shape (n_folds, n_alphas). `rows` is a `LocalGlmRows`."""

        def create_model(layout: FeatureLayout, solution: PathSolution) -> Any:
            model = copy_shallow(self)
            model.scoring = None  # so that its `score` does not call the scorer again
            model.alpha_, model.l1_ratio_ = solution.alphas[0], l1_ratio
            model._set_solution(layout, rows.family, solution)
            return model

        pairs = zip(paths, rows.folds, strict=True)
        return np.array(
            [scorer.score_path(create_model, rows.data, path, test) for path, (_, test) in pairs]
        )

    def _select_solution(self, rows: GlmRows, search: Search) -> None:
        """Set the fitted attributes."""
        best, attributes = select_penalty(search.results, self.rule, search.grid)
        l1_ratio = search.l1_ratios[best]
        path = search.results[best].paths[0]
        solution = path.select_alphas([int(np.argmax(path.alphas == attributes["alpha_"]))])
        solution = self._create_solver(l1_ratio).complete_solution(rows, solution)
        self._set_solution(rows.layout, rows.family, solution)
        errors = np.array([result.errors for result in search.results])
        self.__dict__.update(
            attributes,
            l1_ratio_=l1_ratio,
            scores_=search.criterion.best - errors.transpose(2, 0, 1),
            cv_measure_=search.criterion.description,
        )
        has_output_axis = rows.family.objective.output_count > 1
        self._set_path(PathSource(path, rows.layout, rows.family, has_output_axis), l1_ratio)
