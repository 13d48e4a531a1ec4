"""Trains and saves a Vowpal Wabbit model, and then writes its margins on the test rows."""

from job import read_options, report_metrics
from vowpalwabbit import Workspace

options = read_options()
common_flags = ["--quiet", "--loss_function", "logistic"]
training_flags = ["--data", options.train, "--final_regressor", "vw.model", *options.flags.split()]
Workspace(arg_list=[*common_flags, *training_flags]).finish()
print("Fitted", flush=True)

test_flags = ["--data", options.test, "--testonly", "--predictions", "scores.txt"]
Workspace(arg_list=[*common_flags, "--initial_regressor", "vw.model", *test_flags]).finish()
report_metrics()
