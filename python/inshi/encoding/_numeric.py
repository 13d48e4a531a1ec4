"""Features of one number: its value, or quantile bins of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import check_float, check_integer
from inshi.data import NO_INDEX, Frame
from inshi.encoding._entries import EntryBlock
from inshi.encoding._feature import Feature, create_feature_schema
from inshi.encoding._formatting import FEATURE_DEFAULTS

MAX_BINS = 2**16
#: A column whose values differ by less than this fraction, as sums that should be 1 do, is constant
#: up to rounding. The compiler's kRoundingTolerance is the same.
_ROUNDING_TOLERANCE = 4e-15
#: With `clip`, a range that ends z standard deviations from the mean is extended by this times z².
#: The longer a tail is, the further new values exceed it.
_CLIP_MARGIN = 0.25


def sort_non_missing(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop NaN and sort, so that a sum does not depend on the order of the rows."""
    ordered = np.sort(numbers)  # with NaN last
    return ordered[: ordered.searchsorted(np.nan)]


@dataclass
class Numeric(Feature):
    """A number as it is, or a date as seconds since 1970.

    A missing value is imputed as the mean. If `fit` saw any, a second column indicates them.

    Parameters
    ----------
    column : str
    standardize : bool, default=False
        Subtract the mean and divide by the standard deviation.
    clip : bool, default=False
        Limit a value to the range that `fit` saw, so that an outlier cannot give an extreme
        prediction. An end that is z standard deviations from the mean is extended by about z² / 4.
    """

    column: str | int
    standardize: bool = FEATURE_DEFAULTS["Numeric"]["standardize"]
    clip: bool = FEATURE_DEFAULTS["Numeric"]["clip"]

    schema = create_feature_schema(
        "Numeric",
        ("column", "standardize"),
        ("has_missing_", "mean_", "scale_", "lower_", "upper_"),
        optional_parameters=("clip",),
    )

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        numbers = sort_non_missing(frame.get_numbers(self.column))
        has_missing = len(numbers) < frame.row_count
        self.has_missing_: bool = has_missing or bool(previous and previous.has_missing_)
        self.mean_: float
        self.scale_: float
        if previous is None:
            self.mean_, self.scale_ = _compute_mean_and_scale(numbers)
        else:
            self.mean_, self.scale_ = previous.mean_, previous.scale_
        self.lower_: float | None = getattr(previous, "lower_", None)  # an older file has none
        self.upper_: float | None = getattr(previous, "upper_", None)
        if self.clip and len(numbers):
            self._widen_bounds(float(numbers[0]), float(numbers[-1]))

    def _widen_bounds(self, minimum: float, maximum: float) -> None:
        """The bounds are whole standard deviations from the mean, so they reveal no row's value."""
        low, high = ((value - self.mean_) / self.scale_ for value in (minimum, maximum))
        lower = self.mean_ + self.scale_ * float(np.floor(low - _CLIP_MARGIN * low * low))
        upper = self.mean_ + self.scale_ * float(np.ceil(high + _CLIP_MARGIN * high * high))
        if self.lower_ is not None and self.upper_ is not None:
            lower, upper = min(lower, self.lower_), max(upper, self.upper_)
        is_finite = np.isfinite([lower, upper]).all()
        self.lower_, self.upper_ = (lower, upper) if is_finite else (None, None)

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        return [_core.InputColumn.from_numbers(frame.get_numbers(self.column))]

    @property
    def width(self) -> int:
        return 1 + self.has_missing_

    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        return [f"{self.name} is imputed" if column else self.name for column in columns]

    def find_source_entries(self, frame: Frame) -> list[EntryBlock]:
        """Every value contributes to the mean, even one that encodes to zero."""
        return [EntryBlock(0, np.isnan(frame.get_numbers(self.column)).astype(np.int32))]

    def _erase_columns(self, drop_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if drop_mask[0]:
            self.mean_, self.scale_ = 0.0, 1.0
            self.lower_ = self.upper_ = None
        return super()._erase_columns(drop_mask)


def _is_constant(sorted_numbers: NDArray[np.float64]) -> bool:
    minimum, maximum = sorted_numbers[[0, -1]]
    return bool(maximum <= minimum + _ROUNDING_TOLERANCE * abs(minimum))


def _compute_mean_and_scale(sorted_numbers: NDArray[np.float64]) -> tuple[float, float]:
    """The scale is the standard deviation, or 1 for a constant or empty column."""
    if len(sorted_numbers) == 0:
        return 0.0, 1.0
    minimum, maximum = sorted_numbers[[0, -1]]
    if _is_constant(sorted_numbers):
        return float(minimum), 1.0
    magnitude = max(abs(minimum), abs(maximum))  # so that no square overflows or underflows
    return float(sorted_numbers.mean()), float((sorted_numbers / magnitude).std() * magnitude)


@dataclass
class Bins(Feature):
    """Quantile bins of a number or a date, so that its effect can be any curve.

    There is a column for each bin edge, and a value is interpolated linearly between the two edges
    around it. The effect is therefore piecewise linear, and constant beyond the outer edges.
    A missing value is imputed as the mean training row, or has no entry if `fit` saw any.

    Parameters
    ----------
    column : str
    n_bins : int, default=16
        There are fewer bins if quantiles are equal.
    trim : float, default=0
        The fraction of the values, up to 0.5, that lie beyond each outer edge. With 0, an outlier
        is itself an edge, whose column a model can fit to that one row.
    impute_above : bool, default=False
        Impute a value above the last edge, and any missing value, as the mean training row. For a
        time, a forecast then does not repeat the fluctuation of the last training rows.
    """

    column: str | int
    n_bins: int = FEATURE_DEFAULTS["Bins"]["n_bins"]
    trim: float = FEATURE_DEFAULTS["Bins"]["trim"]
    impute_above: bool = FEATURE_DEFAULTS["Bins"]["impute_above"]

    imputes_missing = True
    schema = create_feature_schema(
        "Bins", ("column", "n_bins"), ("edges_",), optional_parameters=("trim", "impute_above")
    )

    def _fit(self, frame: Frame, previous: Self | None) -> None:
        if not 0 <= check_float("trim", self.trim) <= 1 / 2:
            raise ValueError(f"trim must be from 0 to 0.5, got {self.trim!r}")
        quantiles = np.linspace(
            self.trim, 1 - self.trim, check_integer("n_bins", self.n_bins, 1, MAX_BINS) + 1
        )
        if previous is not None and previous.width:
            self.edges_: NDArray[np.float64] = previous.edges_
            return
        numbers = sort_non_missing(frame.get_numbers(self.column))
        ranks = np.rint(quantiles * (len(numbers) - 1)).astype(np.intp)
        has_spread = len(numbers) > 0 and not _is_constant(numbers)
        self.edges_ = np.unique(numbers[ranks]) if has_spread else numbers[:1].copy()

    def fit_imputation(self, frame: Frame, previous: Self | None) -> None:
        if self.impute_above and self.width:
            frame = frame.take(np.flatnonzero(frame.get_numbers(self.column) <= self.edges_[-1]))
        super().fit_imputation(frame, previous)

    def _read_inputs(self, frame: Frame) -> list[_core.InputColumn]:
        return [_core.InputColumn.from_numbers(frame.get_numbers(self.column))]

    @property
    def width(self) -> int:
        return len(self.edges_)

    def get_column_names(self, columns: NDArray[Any]) -> list[str]:
        edges = self.edges_[columns].tolist()
        return [f"{self.name} near {repr(edge).removesuffix('.0')}" for edge in edges]

    def find_source_entries(self, frame: Frame) -> list[EntryBlock]:
        """An edge reveals only the rows whose value equals it."""
        numbers = frame.get_numbers(self.column)
        edge_indices = np.searchsorted(self.edges_, numbers)
        codes = np.where(np.isin(numbers, self.edges_), edge_indices, NO_INDEX)
        return [EntryBlock(0, codes.astype(np.int32))]

    def _erase_columns(self, drop_mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        self.edges_ = self.edges_[~drop_mask]
        return ~drop_mask
