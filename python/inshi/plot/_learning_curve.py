"""The plot of a fit's epochs."""

from typing import TYPE_CHECKING

from inshi.plot._common import find_fitted_estimator, get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curve(model: object, *, ax: Axes | None = None) -> Axes:
    """Plot the training loss by epoch, and any validation metric on a second vertical axis.

    Parameters
    ----------
    model : estimator
        A fitted model with `history_`, or a fitted pipeline or search that ends in one.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    estimator = find_fitted_estimator(model, "history_", "is not trained in epochs")
    ax = get_axes(ax)
    history = estimator.history_
    epochs = [record["epoch"] for record in history]
    ax.plot(epochs, [record["train_loss"] for record in history], color="C0")
    ax.set_xlabel("epoch")
    ax.set_ylabel("training loss", color="C0")
    ax.locator_params(axis="x", integer=True)
    for name in history[0]:
        if name.startswith("validation_"):
            right_axes = ax.twinx()
            right_axes.plot(epochs, [record[name] for record in history], color="C1")
            label = name.replace("validation_", "held-out ").replace("_", " ")
            right_axes.set_ylabel(label, color="C1")
    best_epoch = estimator.best_iteration_
    if best_epoch < len(history):
        ax.axvline(best_epoch, color="black", linestyle="--", linewidth=1, label="best epoch")
        ax.legend(framealpha=1, edgecolor="none")
    return ax
