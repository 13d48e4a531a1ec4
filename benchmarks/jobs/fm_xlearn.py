"""Runs xLearn. The harness times each phase from its log, so that reading files is excluded."""

from pathlib import Path

import xlearn
from job import measure_call, read_options, report_metrics

options = read_options()
train = f"{options.data}.train.{options.format}"
Path(f"{train}.bin").unlink(missing_ok=True)  # xLearn's cache of the parsed file.
model = xlearn.create_ffm() if options.format == "libffm" else xlearn.create_fm()
model.setTrain(train)
model.setQuiet()
if not options.normalize:
    model.disableNorm()
task = "binary" if options.is_classification else "reg"
settings = {"task": task, "k": options.rank, "epoch": options.epochs, "nthread": options.threads}
fit = measure_call(lambda: model.fit(settings | options.settings, "xlearn.model"))
print("Fitted", flush=True)

for path, output in ((train, "/dev/null"), (f"{options.data}.test.{options.format}", "scores.txt")):
    model.setTest(path)
    model.predict("xlearn.model", output)
report_metrics(**fit)
