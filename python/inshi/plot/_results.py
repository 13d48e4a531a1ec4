"""Plots of a comparison and of an explanation."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from inshi._utils import check_choice, check_integer, format_cell
from inshi.base import Explanation
from inshi.metrics import get_metric_sign
from inshi.plot._common import get_axes, label_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLE_WIDTH = 60
_BASELINE_COLOR = "0.55"


def comparison(result: Any, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot each model's value of a metric with its 95% interval, the best at the top.

    Baselines are gray. For the first metric, the title says which model wins. That follows from
    paired differences, so a model can win although the plotted intervals overlap.

    Parameters
    ----------
    result : Comparison or SupervisedComparison
        The result of `inshi.compare`.
    metric : str, optional
        By default, the first.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not hasattr(result, "format_conclusion"):
        raise TypeError(f"expected the result of inshi.compare, got {type(result).__name__}")
    label = result.metrics[0] if metric is None else metric
    check_choice("metric", label, result.metrics)
    names = [name for name in result if np.isfinite(result[name][label])]
    if not names:
        raise ValueError(f"no model has a value of {label}")
    names.sort(key=lambda name: -get_metric_sign(label) * result[name][label])
    ax = get_axes(ax)
    for position, name in enumerate(names):
        color = "C0" if name in result.models else _BASELINE_COLOR
        ax.plot(result[name].intervals[label], [position] * 2, color=color, linewidth=2)
        ax.plot(result[name][label], position, "o", color=color)
    label_rows(ax, names)
    ax.set_xlabel(label)
    ax.grid(axis="x", color="0.9")
    if label == result.metrics[0]:
        title = textwrap.fill(result.format_conclusion(), _TITLE_WIDTH)
        ax.set_title(title, fontsize="medium", parse_math=False)
    return ax


def explanation(terms: Explanation, *, n_terms: int = 12, ax: Axes | None = None) -> Axes:
    """Plot the terms of a score as bars, which sum to it.

    Parameters
    ----------
    terms : Explanation
        The result of a model's `explain`.
    n_terms : int, default=12
        How many of the largest terms to show. The others share the last bar.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(terms, Explanation):
        raise TypeError(f"expected the result of explain, got {type(terms).__name__}")
    largest = terms.list_largest_terms(check_integer("n_terms", n_terms, 1))
    values = [value for _, value in largest]
    ax = get_axes(ax)
    bars = ax.barh(range(len(values)), values, color=["C1" if x < 0 else "C0" for x in values])
    ax.bar_label(bars, [f"{value:+.3g}" for value in values], padding=3, fontsize="small")
    ax.axvline(0, color="black", linewidth=0.6)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    label_rows(ax, [str(name) for name, _ in largest])
    ax.set_xlabel(f"contribution to the score of {format_cell(terms.score)}")
    return ax
