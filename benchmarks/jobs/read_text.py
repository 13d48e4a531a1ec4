"""Times reading a libsvm file with inshi and with scikit-learn."""

from job import measure_best_seconds, read_options, report_metrics
from sklearn.datasets import load_svmlight_file

from inshi import read_libsvm

options = read_options()
inshi_seconds = measure_best_seconds(lambda: read_libsvm(options.path, n_jobs=options.threads))
report_metrics(
    **{
        "inshi": inshi_seconds,
        "scikit-learn": measure_best_seconds(lambda: load_svmlight_file(options.path), 2),
    }
)
