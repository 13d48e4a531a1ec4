"""A polynomial of degree 20 through 24 noisy points, with α chosen by 4-fold cross-validation.

Drag the slider: a small α overfits the noise, and a large one underfits.
"""

import numpy as np
from matplotlib import pyplot
from matplotlib.widgets import Slider
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures

import inshi

rng = np.random.default_rng(0)
x, grid = np.linspace(-1, 1, 24), np.linspace(-1, 1, 200)
y, truth = np.sin(np.pi * x) + rng.normal(0, 0.25, len(x)), np.sin(np.pi * grid)
powers = PolynomialFeatures(20, include_bias=False)
X, X_grid = powers.fit_transform(x[:, None]), powers.transform(grid[:, None])

folds = KFold(4, shuffle=True, random_state=0)
best = inshi.RidgeCV(np.logspace(-10, 2, 49), cv=folds, scoring="neg_mean_squared_error").fit(X, y)

figure, axes = pyplot.subplot_mosaic(
    [["fit", "error"], ["slider", "slider"]],
    height_ratios=[12, 1],
    figsize=(10, 4.5),
    layout="constrained",
)
axes["fit"].plot(x, y, "o", color="black", markersize=4)
axes["fit"].plot(grid, truth, "--", color="grey", label="truth")
(curve,) = axes["fit"].plot(grid, best.predict(X_grid), color="C3", label="ridge")
axes["fit"].set(xlabel="x", ylabel="y", ylim=(-2, 2))
axes["fit"].legend()
inshi.plot.cv_curve(best, ax=axes["error"]).set_yscale("log")
marker = axes["error"].axvline(best.alpha_, color="C3")
slider = Slider(axes["slider"], "log₁₀ α", -10, 2, valinit=np.log10(best.alpha_), valfmt="%.1f")


def refit_curve(exponent):
    curve.set_ydata(inshi.Ridge(10**exponent).fit(X, y).predict(X_grid))
    marker.set_xdata([10**exponent] * 2)


slider.on_changed(refit_curve)
figure.savefig("polynomial_ridge.png")
pyplot.show()
