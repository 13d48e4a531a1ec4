"""Times modern-fm's prediction only, whose speed does not depend on the model's accuracy."""

import modern_fm
import numpy as np
from job import measure_best_seconds, read_options, report_metrics
from scipy import sparse

options = read_options()
X = sparse.csr_matrix(sparse.load_npz(f"{options.data}.train.npz"))
y = np.load(f"{options.data}.y.npy")
model = modern_fm.FMRegressor(options.rank, max_iter=1, n_jobs=options.threads, random_state=0)
model.fit(X[:100_000], y[:100_000])
X_float64 = X.astype(np.float64)
report_metrics(
    predict=min(measure_best_seconds(lambda X=X: model.predict(X), 3) for X in (X, X_float64))
)
