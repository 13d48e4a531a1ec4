"""Cross-validates a grid of α for each L1 ratio, extends it if needed, and selects the best α."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi._utils import Parameter, ParameterError
from inshi.linear._matrices import Float64Array, as_float64
from inshi.linear._solution import AlphaGrid, PathSolution

#: The keys of `CvCurve.select_alpha`, as model files store them.
CURVE_ATTRIBUTES = ("alpha_", "alpha_min_", "alpha_1se_", "alphas_", "cv_mean_", "cv_se_")
#: Each extension multiplies the grid's range by 10.
_MAX_EXTENSION_COUNT = 6
#: The curve is flat if a tenfold change of α lowers the error by less than this fraction of both
#: the error and the curve's range. Its limit is then within half of that fraction.
_MIN_RELATIVE_SLOPE = 0.01


class CvCurve(NamedTuple):
    """The cross-validation error at each α."""

    alphas: Float64Array
    mean: Float64Array
    standard_error: Float64Array

    @classmethod
    def from_errors(cls, alphas: Float64Array, errors: Float64Array) -> Self:
        """`errors` has shape (n_alphas, n_folds). With one fold, the standard error is NaN."""
        fold_count = errors.shape[1]
        standard_error = errors.std(axis=1) / np.sqrt(fold_count - 1 or np.nan)
        return cls(alphas, errors.mean(axis=1), standard_error)

    @property
    def best_index(self) -> int:
        return int(np.where(np.isnan(self.mean), np.inf, self.mean).argmin())  # from a scorer

    def select_alpha(self, rule: str) -> dict[str, Any]:
        """Return the fitted attributes for the curve, with `alpha_` chosen by `rule`."""
        best = self.best_index
        alpha_min = self.alphas[best]
        if not np.isnan(self.standard_error[best]):
            is_within_1se = self.mean <= self.mean[best] + self.standard_error[best]
            alpha_1se = self.alphas[is_within_1se].max(initial=alpha_min)
        elif rule == "1se":
            raise ParameterError(
                t"{Parameter('rule', '1se')} needs several folds, or leave-one-out with the "
                t"default {Parameter('scoring')}"
            )
        else:
            alpha_1se = np.float64(np.nan)
        return {
            "alpha_": alpha_1se if rule == "1se" else alpha_min,
            "alpha_min_": alpha_min,
            "alpha_1se_": alpha_1se,
            "alphas_": self.alphas,
            "cv_mean_": self.mean,
            "cv_se_": self.standard_error,
        }


class CvResult(NamedTuple):
    """The cross-validation of one L1 ratio."""

    alphas: Float64Array
    #: Of shape (n_alphas, n_folds). A fold that does not define the error has NaN for every α.
    errors: Float64Array
    #: Of the features, over all rows.
    variances: Float64Array
    #: The path of all rows and then that of each fold, if the solver gives them.
    paths: Sequence[PathSolution] = ()

    @property
    def curve(self) -> CvCurve:
        is_defined = ~np.isnan(self.errors).all(axis=0)
        if not is_defined.any():
            raise ParameterError(
                t"no fold's test rows define the {Parameter('scoring')}, as when each has one "
                t"class or no event: use fewer folds, or the deviance"
            )
        return CvCurve.from_errors(self.alphas, self.errors[:, is_defined])

    def select_alphas(self, indices: NDArray[np.intp]) -> CvResult:
        paths = [path.select_alphas(indices) for path in self.paths]
        return CvResult(self.alphas[indices], self.errors[indices], self.variances, paths)

    def concatenate(self, other: CvResult) -> CvResult:
        pairs = zip(self.paths, other.paths, strict=True)
        return CvResult(
            np.concatenate([self.alphas, other.alphas]),
            np.concatenate([self.errors, other.errors]),
            self.variances,
            [PathSolution.concatenate(pair, axis=1) for pair in pairs],
        )


#: Takes an L1 ratio and a grid, and that ratio's result so far if the grid continues it downward.
type EvaluateGrid = Callable[[float, AlphaGrid, CvResult | None], CvResult]


def list_l1_ratios(values: ArrayLike, name: str) -> list[float]:
    l1_ratios: list[float] = list(as_float64(values, name).ravel())
    if not l1_ratios:
        raise ValueError(f"{name} must have at least one value")
    return l1_ratios


def search_grid(
    evaluate: EvaluateGrid, l1_ratios: Sequence[float], grid: AlphaGrid, standardize: bool
) -> list[CvResult]:
    """Return the result of each L1 ratio. All have the same number of α, in descending order."""
    results = [evaluate(l1_ratio, grid, None) for l1_ratio in l1_ratios]
    if not grid.is_automatic or len(grid.values) == 1:
        return results
    # A column of a smaller scale enters the path later, and until then the curve may be flat.
    variances = results[0].variances[results[0].variances > 0]
    scale_decades = 0 if standardize or not len(variances) else np.ptp(np.log10(variances)) / 2
    for extension_count in range(_MAX_EXTENSION_COUNT):
        best = find_best_result(results)
        curve = results[best].curve
        starts_at_null_model = grid.is_relative and l1_ratios[best] > 0
        is_upward = curve.best_index == 0 and not starts_at_null_model
        is_downward = curve.best_index == len(curve.alphas) - 1
        may_be_plateau = is_downward and extension_count + 1 <= scale_decades
        if not (may_be_plateau or ((is_upward or is_downward) and _is_falling(curve))):
            break
        factors = _compute_extension_factors(grid)
        for index, (l1_ratio, result) in enumerate(zip(l1_ratios, results, strict=True)):
            if is_upward:
                extension = evaluate(l1_ratio, AlphaGrid(result.alphas[0] / factors[::-1]), None)
                results[index] = extension.concatenate(result)
            else:
                extension = evaluate(l1_ratio, AlphaGrid(result.alphas[-1] * factors), result)
                results[index] = result.concatenate(extension)
    return results


def find_best_result(results: Sequence[CvResult]) -> int:
    curves = [result.curve for result in results]
    return int(np.argmin([curve.mean[curve.best_index] for curve in curves]))


def select_penalty(
    results: Sequence[CvResult], rule: str, grid: AlphaGrid
) -> tuple[int, dict[str, Any]]:
    """Return the index of the best result, and the fitted attributes of `CURVE_ATTRIBUTES`.

    With several results the curve has a leading axis, as `alphas_` has if they differ in it.
    """
    best = find_best_result(results)
    attributes = results[best].curve.select_alpha(rule)
    if len(results) > 1:
        curves = (result.curve for result in results)
        alphas, means, standard_errors = map(np.array, zip(*curves, strict=True))
        attributes |= {"cv_mean_": means, "cv_se_": standard_errors}
        if grid.is_relative:
            attributes["alphas_"] = alphas
    return best, attributes


def _is_falling(curve: CvCurve) -> bool:
    """Whether the error still falls at the edge of the grid that has its minimum."""
    edge, neighbor = (0, 1) if curve.best_index == 0 else (-1, -2)
    decades = abs(np.log10(curve.alphas[edge] / curve.alphas[neighbor]))
    scale = min(abs(curve.mean[edge]), np.nanmax(curve.mean) - curve.mean[edge])
    return bool(curve.mean[neighbor] - curve.mean[edge] > _MIN_RELATIVE_SLOPE * scale * decades)


def _compute_extension_factors(grid: AlphaGrid) -> Float64Array:
    """Return factors that descend to about 0.1, with the grid's spacing unless that is too fine."""
    step = max(np.log10(grid.values[0] / grid.values[1]), 1 / len(grid.values))
    return np.asarray(10 ** (-step * np.arange(1, max(round(1 / step), 1) + 1)))
