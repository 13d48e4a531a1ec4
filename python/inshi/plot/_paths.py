"""Plots of regularization paths and cross-validation curves."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from inshi._utils import check_choice, check_integer
from inshi.plot._common import add_literal_legend, find_fitted_estimator, get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from inshi.linear import RegularizationPath

_UNLABELED_COLOR = "0.75"
_COUNT_LABEL_COUNT = 9


def coefficient_path(
    path: object,
    *,
    against: str = "alpha",
    standardize: bool = True,
    labels: int = 10,
    target: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot each coefficient along a regularization path, with the number of nonzero ones above.

    Parameters
    ----------
    path : RegularizationPath or cross-validated model
        The result of a path function, or a fitted model, pipeline or search, as for `cv_curve`.
        A model's selected α is marked.
    against : {"alpha", "l1", "l2"}, default="alpha"
        The horizontal axis: the penalty, which falls to the right, or that norm of the plotted
        coefficients.
    standardize : bool, default=True
        Multiply each coefficient by its feature's standard deviation, so that they are comparable.
    labels : int, default=10
        How many coefficients to color and label. They are the first to become nonzero, with ties
        broken by magnitude.
    target : int, default=0
        The index of the target or the class, if there are several.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("against", against, ("alpha", "l1", "l2"))
    path, selected_alpha = _find_path(path)
    ax = get_axes(ax)
    coefs = _select_target(path.standardized_coefs if standardize else path.coefs, 2, target)
    x = path.alphas
    if against != "alpha":
        x = np.linalg.norm(coefs, 1 if against == "l1" else 2, axis=0)

    # Under ridge all enter at once, so there the final magnitudes rank them.
    entry_order = _select_target(path.entry_order, 1, target)
    order = np.argsort(-np.abs(coefs[:, -1]) if coefs[:, 0].any() else entry_order, kind="stable")
    labeled, unlabeled = np.split(
        order[entry_order[order] > 0], [check_integer("labels", labels, 0)]
    )
    if selected_alpha is not None:
        position = np.interp(-selected_alpha, -path.alphas, x)
        ax.axvline(position, color="black", linestyle="--", linewidth=1)
    ax.axhline(0, color="black", linewidth=0.6)
    # One line, with NaN between the columns, draws much faster than a line for each.
    ax.plot(
        np.tile(np.append(x, np.nan), len(unlabeled)),
        np.pad(coefs[unlabeled], [(0, 0), (0, 1)]).ravel(),
        color=_UNLABELED_COLOR,
        linewidth=0.6,
    )
    # The legend follows the vertical order of the lines' ends.
    labeled = labeled[np.argsort(-coefs[labeled, -1])]
    # Colors follow the column order, so two paths of the same columns have the same colors.
    colors = np.argsort(np.argsort(labeled))
    lines = [
        ax.plot(x, coefs[column], color=f"C{color}")[0]
        for column, color in zip(labeled, colors, strict=True)
    ]
    if lines:
        names = [
            f"x{column}" if path.feature_names is None else path.feature_names[column]
            for column in labeled
        ]
        add_literal_legend(
            ax, lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )
    if against == "alpha":
        _format_alpha_axis(ax, x)
    else:
        ax.set_xlabel("‖b‖₁" if against == "l1" else "‖b‖₂")
    ax.set_ylabel("standardized coefficient" if standardize else "coefficient")
    if coefs.ndim < path.coefs.ndim and path.classes is not None:
        ax.set_title(f"class {path.classes[target]}", parse_math=False)
    _add_count_axis(ax, x, np.count_nonzero(coefs, axis=0))
    return ax


def cv_curve(model: object, *, target: int = 0, ax: Axes | None = None) -> Axes:
    """Plot the cross-validation error against α, and mark the α that each rule selects.

    As in `coefficient_path`, α falls to the right, and the numbers of nonzeros are above.

    Parameters
    ----------
    model : LassoCV, LogisticRegressionCV or another cross-validated linear model
        A fitted model, or a fitted pipeline or search that ends in one. With several values of
        `l1_ratio`, the curve is that of the selected one.
    target : int, default=0
        The index of the target, if each has its own α.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    estimator = find_fitted_estimator(model, "cv_mean_", "has no cross-validation curve")
    ax = get_axes(ax)
    # Several curves are stacked either by target or by L1 ratio.
    curve_index = target
    if hasattr(estimator, "l1_ratio_"):
        curve_index = int(np.nanmin(np.atleast_2d(estimator.cv_mean_), axis=1).argmin())
    alphas, mean, standard_error = (
        _select_target(values, 1, curve_index)
        for values in (estimator.alphas_, estimator.cv_mean_, estimator.cv_se_)
    )
    order = np.argsort(alphas)
    ax.fill_between(
        alphas[order],
        (mean - standard_error)[order],
        (mean + standard_error)[order],
        alpha=0.2,
        linewidth=0,
        label="± 1 standard error",
    )
    ax.plot(alphas[order], mean[order], marker=".", markersize=4)
    for name, style, selected in (
        ("minimum error", "--", estimator.alpha_min_),
        ("one standard error", ":", estimator.alpha_1se_),
    ):
        alpha = _select_target(np.asarray(selected), 0, target)
        ax.axvline(
            alpha, color="black", linestyle=style, linewidth=1, label=f"{name}: α = {alpha:.3g}"
        )
    _format_alpha_axis(ax, alphas)
    ax.set_ylabel(getattr(estimator, "cv_measure_", "mean squared error"))
    if (path := getattr(estimator, "path_", None)) is not None:
        # A feature counts once, however many classes or targets use it.
        is_nonzero = path.coefs.reshape(-1, *path.coefs.shape[-2:]).any(axis=0)
        _add_count_axis(ax, path.alphas, is_nonzero.sum(axis=0))
    ax.legend(framealpha=1, edgecolor="none")
    return ax


def _format_alpha_axis(ax: Axes, alphas: NDArray[np.float64]) -> None:
    if alphas.min() > 0:
        ax.set_xscale("log")
    elif alphas.max() > 0:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("α")


def _add_count_axis(ax: Axes, x: NDArray[np.float64], counts: NDArray[np.intp]) -> None:
    """Label evenly spaced points of a path, along the top, with their numbers of nonzeros."""
    positions = ax.xaxis.get_transform().transform(x)
    left, right = ax.xaxis.get_transform().transform(np.array(ax.get_xlim()))
    targets = np.linspace(positions[0], positions[-1], _COUNT_LABEL_COUNT)
    indices = np.unique(np.abs(positions - targets[:, None]).argmin(axis=1))
    # A path may cover only a part of the axis, where all the labels would overlap.
    spacings = np.abs(np.diff(positions[indices], append=np.inf)) / abs(right - left)
    indices = indices[spacings > 0.5 / _COUNT_LABEL_COUNT]
    top_axis = ax.secondary_xaxis("top")
    top_axis.set_xticks(x[indices], map(str, counts[indices]))
    top_axis.minorticks_off()
    top_axis.set_xlabel("nonzero coefficients")


def _find_path(source: Any) -> tuple[RegularizationPath, float | None]:
    """Return the path that `source` is or has, and a model's selected α."""
    if hasattr(source, "coefs"):
        return source, None
    estimator = find_fitted_estimator(source, "cv_mean_", "is no path or cross-validated model")
    try:
        return estimator.path_, estimator.alpha_
    except AttributeError as error:
        raise ValueError(str(error)) from None


def _select_target(values: NDArray[Any], dimension_count: int, target: int) -> Any:
    """Index the first axis of `values` if it has more than `dimension_count` dimensions."""
    if values.ndim == dimension_count:
        return values
    return values[check_integer("target", target, 0, len(values) - 1)]
