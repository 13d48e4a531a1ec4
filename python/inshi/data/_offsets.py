"""Offsets and exposures: known terms of a score, given as values or as columns of X."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inshi import _core
from inshi._utils import Parameter, ParameterError
from inshi.data._arrays import as_floats, convert_to_numpy

#: A value for each row, or the name of the column of X that has them.
type RowValues = ArrayLike | str | None


class Offsets(NamedTuple):
    """The arguments `offset` and `exposure` of ``fit`` or ``predict``."""

    offset: RowValues = None
    exposure: RowValues = None

    @property
    def column_names(self) -> list[str]:
        """The columns of X that the arguments name, which are not features."""
        return [name for name in self.get_columns() if name is not None]

    @property
    def has_arrays(self) -> bool:
        """Whether an argument has values for particular rows, and so applies to no other X."""
        return any(value is not None and not isinstance(value, str) for value in self)

    def fill_from(self, defaults: Self) -> Self:
        """Return a copy in which each absent argument is that of `defaults`."""
        pairs = zip(self, defaults, strict=True)
        return type(self)(*(default if value is None else value for value, default in pairs))

    def get_columns(self) -> list[str | None]:
        """Return the column of each argument, or None if it names none."""
        return [value if isinstance(value, str) else None for value in self]

    def read(
        self, X: Any, shape: tuple[int, ...], first_row: int = 0
    ) -> NDArray[np.float64] | None:
        """Return ``offset + log(exposure)`` for scores of `shape`, or None if there is neither.

        Errors number the rows from `first_row`.
        """
        offsets = None
        if self.offset is not None:
            offsets = _read_row_values(X, self.offset, "offset", shape, first_row)
        if self.exposure is None:
            return offsets
        exposures = _read_row_values(X, self.exposure, "exposure", shape, first_row)
        if (is_invalid := exposures <= 0).any():
            row = int(is_invalid.nonzero()[0][0])
            raise ValueError(
                f"exposure must be above zero, but is {exposures[row].min():g} at row "
                f"{first_row + row}: drop the rows that have no exposure"
            )
        return np.log(exposures) if offsets is None else offsets + np.log(exposures)


NO_OFFSETS = Offsets()


def check_exposure(objective: _core.Objective, exposure: RowValues) -> None:
    """Raise if `exposure` is given, but `objective` has no log link."""
    if exposure is not None and objective.link is not _core.Link.log:
        raise ParameterError(
            t"{Parameter('exposure')} needs a log link, which the {objective.name} loss does not "
            t"have: pass {Parameter('offset')} instead"
        )


def _read_row_values(
    X: Any, values: Any, name: str, shape: tuple[int, ...], first_row: int
) -> NDArray[np.float64]:
    """Return finite numbers of `shape`, which is (n_samples,) or (n_samples, n_outputs)."""
    if isinstance(values, str):
        from inshi.data._frame import wrap_frame  # deferred, because pyarrow takes memory

        values = wrap_frame(X, name, values).get_numbers(values)
    numbers = as_floats(convert_to_numpy(values, name), name).astype(np.float64, copy=False)
    if numbers.ndim == 0:
        numbers = np.full(shape, numbers)
    elif numbers.shape[:1] != shape[:1] or numbers.size != np.prod(shape):
        raise ValueError(f"{name} has shape {numbers.shape}, expected {shape}")
    numbers = numbers.reshape(shape)
    if not (is_finite := np.isfinite(numbers)).all():
        index = tuple(np.argwhere(~is_finite)[0])
        cause = ", as the log of a zero exposure is" if numbers[index] == -np.inf else ""
        row = first_row + index[0]
        raise ValueError(f"{name} must be finite, but is {numbers[index]} at row {row}{cause}")
    return numbers
