"""Fits libmf on the rating triples, and saves the test predictions."""

import numpy as np
from job import measure_call, read_options, report_metrics
from libmf import mf

options = read_options()
train, test = (np.load(f"triples.{part}.npy") for part in ("train", "test"))
model = mf.MF(k=options.rank, nr_threads=options.threads, quiet=True, **options.settings)
metrics = measure_call(lambda: model.fit(np.ascontiguousarray(train)))
np.savetxt("scores.txt", model.predict(np.asfortranarray(test[:, :2])))
report_metrics(**metrics)
