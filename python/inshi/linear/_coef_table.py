"""Tabulates a fitted linear model's coefficients."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from inshi.linear._matrices import Float64Array

_INTERCEPT_NAME = "(intercept)"


def build_coef_table(
    model: Any, names: list[str], coefs: Float64Array, entry_order: NDArray[np.int32] | None
) -> Any:
    """Implement `LinearModel.get_coef_table`. `coefs` has shape (n_outputs, n_features)."""
    import pandas as pd

    output_count = len(coefs)

    def prepend_intercepts(values: Any, intercepts: Any = np.nan) -> Float64Array:
        by_feature = np.broadcast_to(np.nan if values is None else values, coefs.shape)
        return np.column_stack([np.broadcast_to(intercepts, output_count), by_feature])

    parameters = prepend_intercepts(coefs, model.intercept_)
    ranks = prepend_intercepts(entry_order)
    columns = {
        "coef": parameters,
        "standardized_coef": parameters * prepend_intercepts(model.feature_stddevs_),
        "entry_order": np.where(ranks > 0, ranks, np.nan),
    }
    if (errors := model.standard_errors_) is not None:
        with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has errors of zero
            statistics = parameters / errors
        p_values = 2 * special.stdtr(model.residual_degrees_, -np.abs(statistics))
        columns |= {"standard_error": errors, "p_value": p_values}

    terms = slice(0 if getattr(model, "fit_intercept", False) else 1, None)
    index = pd.Index([_INTERCEPT_NAME, *names][terms], name="feature")
    if output_count > 1:
        is_classifier = hasattr(model, "classes_")
        outputs = model.classes_ if is_classifier else range(output_count)
        level_names = "class" if is_classifier else "target", index.name
        index = pd.MultiIndex.from_product([outputs, index], names=level_names)
    table = pd.DataFrame(
        {name: values[:, terms].ravel() for name, values in columns.items()}, index
    )
    return table.astype({"entry_order": "Int64"})
