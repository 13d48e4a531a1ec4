"""The interfaces through which adapters, such as ONNX export and the command line, use models."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import NDArray

from inshi import _core

if TYPE_CHECKING:
    from inshi.encoding import Encoder


@runtime_checkable
class SupervisedModel(Protocol):
    """A regressor or a classifier."""

    @property
    def objective(self) -> _core.Objective:
        """The objective that the model was fitted with or, before `fit`, will be."""


class FMScoreFunction(NamedTuple):
    """A fitted FM's prediction: the mean over `members` of the inverse `link` of their scores."""

    members: list[_core.FmModel]
    link: _core.Link
    #: Whether each row is scaled to unit length before it is scored.
    normalize_rows: bool
    #: With the probit link: the scale and offset to apply to the log odds of that mean.
    calibration: tuple[float, float] | None


@runtime_checkable
class FactorizationMachineModel(SupervisedModel, Protocol):
    """A factorization machine of any degree, or a field-aware one, fitted or not."""

    def get_score_functions(self) -> list[FMScoreFunction]:
        """Return the fitted parameters: one function or, above two classes, one for each."""

    def get_softmax_layer(self) -> _core.SoftmaxLayer | None:
        """Return the layer that combines the classes' margins, if there are more than two."""

    if TYPE_CHECKING:  # An unfitted model lacks these, so `isinstance` must not look for them.
        encoder_: Encoder | None
        offset_column_: str | None
        exposure_column_: str | None
        classes_: NDArray[Any]  # only if the objective is classification


class LinearScoreModel(SupervisedModel, Protocol):
    """A fitted model whose scores are ``features @ coef_.T + intercept_``, plus any offset."""

    sparse_coef_: Any
    intercept_: float | NDArray[Any]
    encoder_: Encoder | None
    offset_column_: str | None
    exposure_column_: str | None
    classes_: NDArray[Any]  # only if the objective is classification
