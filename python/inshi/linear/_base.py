"""The base class of the linear models: their scores, fitted attributes and saved state."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config

from inshi import _core
from inshi._utils import check_float, read_locked, resolve_thread_count
from inshi.base import Estimator
from inshi.data import RowValues, check_exposure
from inshi.encoding import Encoder
from inshi.linear._coef_table import build_coef_table
from inshi.linear._data import FitArguments, RegressionData, call_with_data
from inshi.linear._family import GlmFamily
from inshi.linear._feature_options import Bounds, FeatureGroups, PenaltyFactor
from inshi.linear._layout import FeatureLayout
from inshi.linear._matrices import Float64Array, as_float64, multiply_matrix
from inshi.linear._options import DEFAULT_TOLERANCE, SolverOptions
from inshi.linear._solution import DEFAULT_ALPHA_COUNT, AlphaGrid, PathSolution
from inshi.serialization import Schema, State

_FEATURE_OPTIONS = ("penalty_factor", "feature_groups", "bounds")
_COMMON_PARAMETERS = ("standardize", *_FEATURE_OPTIONS, "encoder", "n_jobs")
_REQUIRED_ATTRIBUTES = ("coef_", "intercept_", "n_features_in_")
_COMMON_ATTRIBUTES = (
    "loss_",
    "dual_gap_",
    "n_iter_",
    "feature_names_in_",
    "encoder_",
    "offset_column_",
    "exposure_column_",
    "feature_stddevs_",
    "entry_order_",
    "standard_errors_",
    "residual_degrees_",
    "period_timestamps_",
    "source_",
    "file_fingerprints_",
)
#: A path that ends at α = 0 is traced down to this fraction of its first α.
_MIN_TRACED_FRACTION = 1e-6


def make_linear_schema(
    type_id: str, parameters: Sequence[str], attributes: Sequence[str] = ()
) -> Schema:
    """Return a schema with these keys, and those that every linear model has.

    Most attributes are optional, since the coefficients can be assigned without calling `fit`.
    """
    optional = (*_COMMON_ATTRIBUTES, *attributes)
    return Schema(
        type_id,
        parameters=(*parameters, *_COMMON_PARAMETERS),
        attributes=(*_REQUIRED_ATTRIBUTES, *optional),
        optional=optional,
    )


class LinearModel(Estimator):
    """A model whose scores are ``features @ coef_.T + intercept_ + offset``."""

    standardize: bool
    penalty_factor: PenaltyFactor
    feature_groups: FeatureGroups
    bounds: Bounds
    encoder: Encoder | None
    n_jobs: int | None

    coef_: Float64Array
    intercept_: float | Float64Array
    n_features_in_: int
    n_iter_: Any
    encoder_: Encoder | None = None
    offset_column_: str | None = None
    exposure_column_: str | None = None
    feature_stddevs_: Float64Array | None = None
    #: As `PathSolution.compute_entry_order` returns it.
    entry_order_: NDArray[np.int32] | None = None
    standard_errors_: Float64Array | None = None
    residual_degrees_: float | None = None
    #: The offsets of the test rows that a scorer predicts for, since it cannot pass them.
    _scorer_offsets: Float64Array | None = None

    @read_locked
    def get_coef_table(self, X: Any = None, y: Any = None, **fit_arguments: Any) -> Any:
        """Return a pandas frame with a row for the intercept and for each feature.

        Parameters
        ----------
        X, y, **fit_arguments : optional
            The arguments of `fit`, from which to trace the order of entry. A cross-validated model
            needs none, since its fit has followed the path.

        Returns
        -------
        pandas.DataFrame
            Indexed by feature, after the class or target if there are several. Its columns are
            ``coef``; ``standardized_coef``, the effect of one standard deviation of the feature;
            and ``entry_order``, which is 1 for the first feature that the L1 penalty admits as α
            falls. An unpenalized fit adds ``standard_error`` and the two-sided ``p_value``.
        """
        names = self._get_layout().list_feature_names()
        entry_order = self.entry_order_
        if X is not None:
            entry_order = self._trace_entry_order(FitArguments(X, y, **fit_arguments), names)
        return build_coef_table(self, names, np.atleast_2d(self._get_dense_coefs()), entry_order)

    def check_distributed_fit(self) -> None:
        """Raise `ValueError` if the parameters rule out fitting on a cluster."""

    @property
    def objective(self) -> _core.Objective:
        """The loss and its link."""
        return self._get_family().objective

    @property
    def named_coef_(self) -> dict[str, Any]:
        """The coefficients by feature name. With several targets or classes, each is a list."""
        coefs = self._get_dense_coefs()
        by_feature = coefs[0] if coefs.ndim == 2 and len(coefs) == 1 else coefs.T
        return dict(zip(self._get_layout().list_feature_names(), by_feature.tolist(), strict=True))

    @property
    def sparse_coef_(self) -> Any:
        """A CSR matrix or array, as scikit-learn's ``sparse_interface`` setting says."""
        is_array = get_config()["sparse_interface"] == "sparray"
        csr_type = sparse.csr_array if is_array else sparse.csr_matrix
        return csr_type(np.atleast_2d(self._get_dense_coefs()))

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @abc.abstractmethod
    def _get_family(self) -> GlmFamily:
        """Return the likelihood that the parameters select, with any fitted classes."""

    @abc.abstractmethod
    def _solve_path(self, data: RegressionData, l1_ratio: float, grid: AlphaGrid) -> PathSolution:
        """Solve with the model's other parameters."""

    def _create_options(self, l1_ratio: float | None) -> SolverOptions:
        # Some models lack the parameters that `getattr` reads.
        return SolverOptions(
            l1_ratio=l1_ratio,
            fit_intercept=getattr(self, "fit_intercept", False),
            standardize=self.standardize,
            penalty_factor=self.penalty_factor,
            feature_groups=self.feature_groups,
            bounds=self.bounds,
            positive=getattr(self, "positive", False),
            tol=getattr(self, "tol", DEFAULT_TOLERANCE),
            max_iter=getattr(self, "max_iter", None),
            n_jobs=self.n_jobs,
        )

    def _call_with_data[Result](
        self, function: Callable[[RegressionData], Result], arguments: FitArguments
    ) -> Result:
        family = self._get_family().drop_classes()
        thread_count = resolve_thread_count(self.n_jobs)
        return call_with_data(function, arguments, family, self.encoder, thread_count)

    def _get_dense_coefs(self) -> Float64Array:
        """`coef_` may have been assigned without calling `fit`, or made sparse."""
        coefs: Any = self.check_fitted().coef_
        return np.asarray(coefs.toarray() if sparse.issparse(coefs) else coefs, np.float64)

    def _get_layout(self) -> FeatureLayout:
        return FeatureLayout(
            int(np.shape(self.check_fitted().coef_)[-1]),
            getattr(self, "feature_names_in_", None),
            self.encoder_,
            self.offset_column_,
            self.exposure_column_,
            period_ordinals=not hasattr(self, "period_timestamps_"),
        )

    def _get_initial_coefs(self, layout: FeatureLayout) -> Float64Array | None:
        """Return the previous coefficients for a warm start. Encoded features match by name."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        coefs = np.atleast_2d(self._get_dense_coefs())
        if layout.encoder is None and self.encoder_ is None:
            return coefs
        by_name = dict(zip(self._get_layout().list_feature_names(), coefs.T, strict=True))
        zeros = np.zeros(len(coefs))
        return np.array([by_name.get(name, zeros) for name in layout.list_feature_names()]).T

    @read_locked
    def _compute_scores(self, X: Any, offset: RowValues, exposure: RowValues) -> Float64Array:
        """Return the linear predictors, of shape (n_samples,) or (n_samples, n_outputs)."""
        layout = self._get_layout()
        thread_count = resolve_thread_count(self.n_jobs)
        features = layout.read_features(X, thread_count, type(self).__name__)
        scores = multiply_matrix(features, self._get_dense_coefs(), thread_count)
        scores += self.intercept_
        if (offsets := self._read_offsets(X, offset, exposure, scores.shape)) is not None:
            scores += offsets
        return scores

    def _read_offsets(
        self, X: Any, offset: RowValues, exposure: RowValues, shape: tuple[int, ...]
    ) -> Float64Array | None:
        if exposure is not None:
            check_exposure(self.objective, exposure)
        offset = self._scorer_offsets if offset is None else offset
        return self._get_layout().read_offsets(X, offset, exposure, shape)

    def _set_common_attributes(self, layout: FeatureLayout, solution: PathSolution) -> None:
        """Set the fitted attributes whose shapes are the same in every model."""
        self.n_features_in_ = layout.input_count
        self.__dict__.pop("feature_names_in_", None)
        if layout.input_names is not None:
            self.feature_names_in_ = layout.input_names
        self.encoder_ = layout.encoder
        self.offset_column_ = layout.offset_column
        self.exposure_column_ = layout.exposure_column
        self.period_timestamps_ = True
        self.feature_stddevs_ = np.sqrt(solution.variances)
        self.entry_order_ = None
        self.standard_errors_ = solution.standard_errors
        self.residual_degrees_ = solution.residual_degrees

    def _trace_entry_order(
        self, arguments: FitArguments, names: list[str]
    ) -> NDArray[np.int32] | None:
        l1_ratio = getattr(self, "l1_ratio_", getattr(self, "l1_ratio", 0))
        if not l1_ratio:
            return None
        alpha = self._get_alpha()

        def trace_path(data: RegressionData) -> PathSolution:
            if data.layout.list_feature_names() != names:
                raise ValueError("X has other features than those that the model was fitted on")
            first = self._solve_path(data, l1_ratio, AlphaGrid(np.ones(1), is_relative=True))
            fraction = np.clip(alpha / first.alphas[0], _MIN_TRACED_FRACTION, 1)
            grid = AlphaGrid.from_parameters(DEFAULT_ALPHA_COUNT, fraction)
            return self._solve_path(data, l1_ratio, grid)

        return self._call_with_data(trace_path, arguments).compute_entry_order()

    def _get_alpha(self) -> float:
        return check_float("alpha", self.alpha_ if hasattr(self, "alpha_") else self.alpha)

    def to_state(self) -> State:
        state = super().to_state()
        # A splitter or a scorer is code, which a model file never contains. Nor has it fold ids.
        for key in ("cv", "scoring"):
            if not isinstance(state.get(key), int | str | None):
                state[key] = None
        if "feature_names_in_" in state:
            state |= {key: _convert_series(state[key]) for key in _FEATURE_OPTIONS}
        state["loss_"] = self.objective.name
        state["coef_"] = as_float64(self._get_dense_coefs(), "coef_")
        state["intercept_"] = np.asarray(self.intercept_, np.float64)[()]
        state["n_features_in_"] = self._get_layout().input_count
        return state

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        state = {
            key: np.float64(value) if key.endswith("_") and isinstance(value, float) else value
            for key, value in state.items()
            if key != "loss_"  # for C++; here the parameters give it
        }
        model = super().from_state(state, archive)
        encoder = model.encoder_
        feature_count = model.n_features_in_ if encoder is None else encoder.n_features_out_
        intercept_count = np.size(model.intercept_)
        has_intercepts = intercept_count in (1, len(np.atleast_2d(model.coef_)))
        if model.coef_.shape[-1] != feature_count or not has_intercepts:
            raise ValueError(
                f"coef_ has shape {model.coef_.shape}, which does not match "
                f"{feature_count} features and {intercept_count} intercepts"
            )
        return model


def _convert_series(value: Any) -> Any:
    """Return an option with a dict in place of each pandas Series, which a file cannot hold."""
    if isinstance(value, tuple | list):
        return list(map(_convert_series, value))
    is_series = hasattr(value, "items") and not isinstance(value, Mapping)
    return dict(value.items()) if is_series else value
