"""What every plot needs: axes, a fitted estimator, and labels that stay text."""

from typing import TYPE_CHECKING, Any

from inshi.registry import find_spec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LABEL_LENGTH = 50


def get_axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("inshi.plot needs matplotlib: pip install matplotlib") from None
    new_axes: Axes = pyplot.subplots(layout="constrained")[1]
    return new_axes


def find_fitted_estimator(model: object, attribute: str, error_message: str) -> Any:
    """Unwrap a search or a pipeline, and check that its final estimator has `attribute`."""
    estimator: Any = getattr(model, "best_estimator_", model)
    while hasattr(estimator, "steps"):
        estimator = estimator[-1]
    if find_spec(estimator) is None or not hasattr(estimator.check_fitted(), attribute):
        raise TypeError(f"{type(estimator).__name__} {error_message}")
    return estimator


def add_literal_legend(ax: Axes, handles: list[Any], labels: list[str], **options: Any) -> None:
    """matplotlib would omit a label that starts with "_", and parse one with "$" as math."""
    legend = ax.legend(handles, [""] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def label_rows(ax: Axes, labels: list[str]) -> None:
    """Label the positions 0, 1, ... of the vertical axis, from the top."""
    shortened = [
        label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"
        for label in labels
    ]
    ax.set_yticks(range(len(labels)), shortened, parse_math=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
