"""Why the lasso makes coefficients zero and ridge does not, on 442 diabetes patients.

Each penalty is equivalent to a norm constraint, and the solution is where the error's contours
first touch that region. A diamond is often touched at a corner; a circle has none.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_diabetes

import inshi

X, y = load_diabetes(return_X_y=True, as_frame=True)
X, y = X / X.std(), y - y.mean()
X_pair = X[["bmi", "s6"]]


def compute_mse(b):
    """Return the mean squared error of the two coefficients on the last axis of `b`."""
    return np.mean((b @ X_pair.to_numpy().T - y.to_numpy()) ** 2, axis=-1)


solutions = {
    "lasso": inshi.Lasso(22).fit(X_pair, y).coef_,
    "ridge": inshi.Ridge(450).fit(X_pair, y).coef_,
}
paths = {
    "lasso": inshi.lasso_path(X, y),
    "ridge": inshi.ridge_path(X, y, alphas=np.geomspace(1e5, 0.1, 100)),
}
least_squares = inshi.Ridge(0).fit(X_pair, y).coef_
grid = np.stack(np.meshgrid(np.linspace(-30, 70, 101), np.linspace(-30, 45, 76)), axis=-1)
angles = np.linspace(0, 2 * np.pi, 361)
circle = np.array([np.cos(angles), np.sin(angles)])

figure, axes = pyplot.subplots(2, 2, sharey="row", figsize=(11, 8), layout="constrained")
for name, norm, (contour_ax, path_ax) in zip(solutions, (1, 2), axes.T, strict=True):
    b = solutions[name]
    boundary = circle / np.linalg.norm(circle, norm, axis=0) * np.linalg.norm(b, norm)
    levels = (
        compute_mse(least_squares)
        + (compute_mse(b) - compute_mse(least_squares)) * np.array([1, 4, 9]) / 9
    )
    contour_ax.fill(*boundary, alpha=0.3)
    contour_ax.contour(
        grid[..., 0], grid[..., 1], compute_mse(grid), levels, colors="C3", linewidths=1
    )
    contour_ax.plot(*least_squares, "+", color="C3", label="least squares")
    contour_ax.plot(*b, "o", color="black", label=f"{name}: ({b[0]:.1f}, {b[1]:.1f})")
    contour_ax.axhline(0, color="black", linewidth=0.6)
    contour_ax.axvline(0, color="black", linewidth=0.6)
    contour_ax.set(title=name, xlabel="body mass index", ylabel="blood sugar", aspect="equal")
    contour_ax.legend(loc="lower right")
    inshi.plot.coefficient_path(paths[name], ax=path_ax)
figure.savefig("why_lasso_is_sparse.png")
