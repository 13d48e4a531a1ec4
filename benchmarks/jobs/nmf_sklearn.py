"""Fits scikit-learn's NMF, and saves the factors."""

import warnings

import numpy as np
from job import measure_call, read_options, report_metrics
from scipy import sparse
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

options = read_options()
matrix = sparse.load_npz("interactions.npz")
model = NMF(
    options.rank,
    init="random",
    solver=options.solver,
    max_iter=options.sweeps,
    tol=0,
    random_state=0,
)
fitted = {}
with threadpool_limits(options.threads), warnings.catch_warnings(action="ignore"):
    metrics = measure_call(lambda: fitted.update(users=model.fit_transform(matrix)))
np.savez("factors.npz", **fitted, items=model.components_.T)
report_metrics(**metrics)
