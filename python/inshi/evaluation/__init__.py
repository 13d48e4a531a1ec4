"""Splits of events, and how well a recommender predicts the held-out part."""

from inshi.evaluation._compare import compare
from inshi.evaluation._evaluate import evaluate
from inshi.evaluation._splits import leave_last_out, random_split, time_split

__all__ = ["compare", "evaluate", "leave_last_out", "random_split", "time_split"]
