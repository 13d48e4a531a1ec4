"""Times onnxruntime at each batch size, with intra-op threads or with concurrent callers."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import onnxruntime
from job import measure_best_seconds, read_options, report_metrics

options = read_options()
rows = dict(np.load("exported.padded.npz"))


def predict(session, caller_count, size):
    def score(starts):
        batches = (
            {name: array[start : start + size] for name, array in rows.items()} for start in starts
        )
        return [session.run(None, batch)[0] for batch in batches]

    partitions = np.array_split(np.arange(0, len(rows["values"]), size), caller_count)
    with ThreadPoolExecutor(caller_count) as pool:
        return np.concatenate(
            [batch for partition in pool.map(score, partitions) for batch in partition]
        )


calls = {}
for caller_count, threading in (1, "one caller"), (options.threads, "a caller on each thread"):
    session_options = onnxruntime.SessionOptions()
    session_options.intra_op_num_threads = options.threads // caller_count
    session = onnxruntime.InferenceSession("exported.onnx", session_options)
    for size in options.batch_sizes:
        calls[f"{size:,} rows, {threading}"] = partial(predict, session, caller_count, size)

best = min(calls, key=lambda setting: measure_best_seconds(calls[setting], 1))
np.save("onnxruntime.scores.npy", calls[best]())
report_metrics(seconds=measure_best_seconds(calls[best]), setting=best)
