"""Makes early stopping hold out the latest rows, so that its score is that of a forecast."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi.data import Frame, is_time_name
from inshi.encoding import Encoder, EventFeature, History, is_timestamp_column
from inshi.fm._rows import EncodedRows

#: Rows with one time stay together, if the held-out fraction is then off by at most this factor.
_MAX_FRACTION_RATIO = 2.5


class Holdout(NamedTuple):
    """The arguments of `Stopping.set_holdout`."""

    mask: NDArray[np.uint8]
    features: _core.BlockMatrix | None


def select_latest_rows(rows: EncodedRows, fraction: float, use_blocks: bool) -> Holdout | None:
    """Return the latest `fraction` of `rows`, or None if they have no time.

    A `History` without `time` would show a held-out row its own and later events. Until the refit,
    it has only the other rows' events.
    """
    if rows.encoder is None or (times := _read_row_times(rows.encoder, rows.source)) is None:
        return None
    if (mask := _mark_latest_rows(times, fraction)) is None:
        return None
    features = None
    if (encoder := _restrict_histories(rows.encoder, rows.source, ~mask)) is not None:
        restricted = EncodedRows(rows.source, replace(rows.batch_encoder, encoder=encoder))
        features = restricted.block_matrix if use_blocks else restricted.flat_matrix
    return Holdout(mask.view(np.uint8), features)


def _read_row_times(encoder: Encoder, frame: Frame) -> NDArray[np.float64] | None:
    """Return the times that an event feature names, or else the timestamps that are latest.

    An event comes after the other dates in its row, such as a birth or a sign-up.
    """
    for feature in encoder.features_:
        if isinstance(feature, EventFeature) and feature.time is not None:
            return frame.get_numbers(feature.time)
    input_names = encoder.get_input_columns()
    names = [name for name in frame.names if name in input_names or is_time_name(name)]
    columns = [frame.get_numbers(name) for name in names if is_timestamp_column(frame, name)]
    # Missing times count as the earliest, so that an optional date is not chosen.
    columns = [np.nan_to_num(column, nan=-np.inf) for column in columns]
    return max(columns, key=lambda times: np.quantile(times, 0.5, method="lower"), default=None)


def _mark_latest_rows(times: NDArray[np.float64], fraction: float) -> NDArray[np.bool_] | None:
    """Return a mask of about `fraction` of the rows, or None if too many times are equal."""
    threshold = np.quantile(times, 1 - fraction, method="lower")
    mask = min(times > threshold, times >= threshold, key=lambda mask: abs(mask.mean() - fraction))
    is_near = fraction / _MAX_FRACTION_RATIO <= mask.mean() <= fraction * _MAX_FRACTION_RATIO
    return mask if is_near else None


def _restrict_histories(encoder: Encoder, frame: Frame, mask: NDArray[np.bool_]) -> Encoder | None:
    """Return `encoder` with only the masked rows in its untimed histories, if it has any."""
    histories = {
        index: feature.restrict_events(frame.take(np.flatnonzero(mask)))
        for index, feature in enumerate(encoder.features_)
        if isinstance(feature, History) and feature.time is None
    }
    if not histories:
        return None
    restricted = copy.copy(encoder)
    restricted.features_ = [histories.get(*item) for item in enumerate(encoder.features_)]
    return restricted
