"""Times a saved model's prediction, with the same output as its ONNX export."""

import numpy as np
from job import measure_best_seconds, read_options, report_metrics
from scipy import sparse

import inshi

model = inshi.load("exported.inshi").set_params(n_jobs=read_options().threads)
X = sparse.load_npz("exported.rows.npz")


def predict():
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


np.save("inshi.scores.npy", predict())
report_metrics(seconds=measure_best_seconds(predict))
