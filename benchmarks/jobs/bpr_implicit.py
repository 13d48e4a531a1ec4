"""Trains implicit's BPR, and saves the factors for the caller to evaluate."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As implicit recommends.

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from job import read_options, report_metrics
from scipy import sparse

options = read_options()
train = sparse.csr_matrix(sparse.load_npz("bpr.train.npz"))
model = BayesianPersonalizedRanking(
    options.rank,
    options.rate,
    iterations=options.epochs,
    num_threads=options.threads,
    random_state=0,
)
epoch_seconds = []
model.fit(
    train, show_progress=False, callback=lambda _, seconds, *rest: epoch_seconds.append(seconds)
)
np.savez("bpr.factors.npz", users=model.user_factors, items=model.item_factors)
report_metrics(epoch=float(np.median(epoch_seconds)))
