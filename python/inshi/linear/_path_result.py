"""The result of a path function, and the `path_` of a cross-validated model."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inshi._utils import resolve_thread_count
from inshi.data import RowValues, check_exposure
from inshi.linear._family import GlmFamily
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import FeatureNames, Float64Array, multiply_matrix
from inshi.linear._solution import PathSolution


class PathSource(NamedTuple):
    """A solution, with what is needed to present it. It holds none of the training rows."""

    solution: PathSolution
    layout: FeatureLayout
    family: GlmFamily
    has_output_axis: bool


class RegularizationPath(tuple[NDArray[Any], ...]):
    """The tuple ``(alphas, coefs, gaps)`` that scikit-learn's paths return, with more attributes.

    If y has two dimensions, or the family is multinomial, every attribute that describes the
    coefficients or the intercepts gets a leading axis of targets or classes.

    Attributes
    ----------
    alphas : ndarray of shape (n_alphas,)
        Descending.
    coefs, standardized_coefs : ndarray of shape (n_features, n_alphas)
        The second are multiplied by their features' standard deviations.
    gaps : ndarray of shape (n_alphas,) or (n_targets, n_alphas)
        The duality gaps.
    intercepts : ndarray of shape (n_alphas,)
    l1_norms, l2_norms : ndarray of shape (n_alphas,)
        The norms of the coefficients. A lasso or ridge solution is also the best least-squares fit
        whose norm is at most its own.
    nonzero_counts : ndarray of shape (n_alphas,)
    entry_order : ndarray of shape (n_features,)
        1 for the first feature to become nonzero, and so on; 0 for one that never does.
    deviances : ndarray of shape (n_alphas,) or None
        The mean training deviances. They are None for least squares.
    null_deviance : float or None
        That of the model with only an intercept and the offsets.
    feature_names : ndarray of shape (n_features,) or None
    classes : ndarray or None
    """

    alphas: Float64Array
    coefs: Float64Array
    gaps: Float64Array
    intercepts: Float64Array
    deviances: Float64Array | None
    null_deviance: float | None
    feature_names: FeatureNames | None
    classes: NDArray[Any] | None
    _source: PathSource

    @classmethod
    def from_source(cls, source: PathSource, return_n_iter: bool = False) -> Self:
        solution, layout, family, has_output_axis = source
        outputs = slice(None) if has_output_axis else 0
        gaps = solution.duality_gaps
        items = (
            solution.alphas,
            solution.expand_coefs(layout.feature_count).swapaxes(1, 2)[outputs],
            gaps if family.is_multi_target and len(gaps) > 1 else gaps[0],
        )
        path = cls((*items, solution.iteration_counts[0].tolist()) if return_n_iter else items)
        path.alphas, path.coefs, path.gaps = items
        path.intercepts = solution.intercepts[outputs]
        path.deviances = solution.deviances
        path.null_deviance = solution.null_deviance
        path.feature_names = layout.get_feature_names()
        path.classes = family.classes
        path._source = source
        return path

    @property
    def standardized_coefs(self) -> Float64Array:
        return np.asarray(self.coefs * np.sqrt(self._source.solution.variances)[:, None])

    @property
    def l1_norms(self) -> Float64Array:
        return np.asarray(np.abs(self.coefs).sum(axis=-2))

    @property
    def l2_norms(self) -> Float64Array:
        return np.asarray(np.linalg.norm(self.coefs, axis=-2))

    @property
    def nonzero_counts(self) -> NDArray[np.intp]:
        return np.asarray(np.count_nonzero(self.coefs, axis=-2))

    @property
    def entry_order(self) -> NDArray[np.int32]:
        order = self._source.solution.compute_entry_order()
        return order if self._source.has_output_axis else np.asarray(order[0])

    def predict(
        self, X: Any, offset: RowValues = None, *, exposure: RowValues = None
    ) -> Float64Array:
        """Predict at every α.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
        offset, exposure : array or str, optional
            As for a model's `predict`.

        Returns
        -------
        ndarray of shape (n_samples, n_alphas) or (n_samples, n_outputs, n_alphas)
            Means, the probabilities of the second class or of every class, or log relative hazards.
        """
        solution, layout, family, has_output_axis = self._source
        check_exposure(family.objective, exposure)
        thread_count = resolve_thread_count()
        features = layout.read_features(X, thread_count, "the path")
        output_count, alpha_count = solution.intercepts.shape
        by_alpha = solution.expand_coefs(layout.feature_count).swapaxes(0, 1)
        products = multiply_matrix(features, by_alpha.reshape(-1, by_alpha.shape[2]), thread_count)
        scores = products.reshape(-1, alpha_count, output_count) + solution.intercepts.T
        offsets = layout.read_offsets(X, offset, exposure, (len(scores), output_count))
        if offsets is not None:
            scores += offsets[:, None]
        scores = np.ascontiguousarray(scores)
        family.objective.transform_scores(scores.reshape(-1))
        return scores.swapaxes(1, 2) if has_output_axis else scores[..., 0]
