"""Minimizes Σ c (p − score)² + λ Σ ‖vector‖², with c = 1 + the stored value, in either peer."""

import os
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As implicit recommends.

import numpy as np
from job import measure_call, read_options, report_metrics
from scipy import sparse

options = read_options()
matrix = sparse.csr_matrix(sparse.load_npz("interactions.npz"))
end_times = []

if options.library == "implicit":
    from implicit.cpu.als import AlternatingLeastSquares

    matrix.data += 1
    model = AlternatingLeastSquares(
        options.rank,
        options.penalty,
        iterations=options.sweeps,
        num_threads=options.threads,
        random_state=0,
    )
    metrics = measure_call(
        lambda: model.fit(matrix, False, lambda *_: end_times.append(time.perf_counter()))
    )
    users, items = model.user_factors, model.item_factors
else:
    from irspack import IALSRecommender

    model = IALSRecommender(
        matrix,
        options.rank,
        1.0,
        options.penalty,
        nu=0,
        loss_type="ORIGINAL",
        n_threads=options.threads,
    )

    def fit():
        model.start_learning()
        for _ in range(options.sweeps):
            model.run_epoch()
            end_times.append(time.perf_counter())

    metrics = measure_call(fit)
    users, items = model.get_user_embedding(), model.get_item_embedding()

np.savez("factors.npz", users=users, items=items)
report_metrics(**metrics, sweep=np.diff(end_times).mean())
