"""Decodes the Arrow storage of pandas periods. pandas is optional, so it is not used."""

import numpy as np
import pyarrow as pa

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MONTH_COUNTS = {"Y": 12, "A": 12, "Q": 3}


def convert_periods(ordinals: pa.Array, frequency: str) -> pa.Array:
    """Return the start time of each period, for a `frequency` such as "M" or "W-SUN".

    An ordinal counts base periods from 1970. The anchor is the last month or day of a period.
    """
    base, _, anchor = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if base in _MONTH_COUNTS:
        starts = (counts * _MONTH_COUNTS[base] + _MONTHS.index(anchor) - 11).astype("M8[M]")
    elif base == "W":
        starts = (counts * 7 + _WEEKDAYS.index(anchor) - 10).astype("M8[D]")
    elif base == "B":
        starts = np.busday_offset("1970-01-01", counts)
    else:
        starts = counts.astype(f"M8[{'m' if base == 'min' else base}]")
    unit = "ns" if base == "ns" else "us"
    return pa.array(starts.astype(f"M8[{unit}]"), mask=np.asarray(ordinals.is_null()))
