"""Factorization machines as scikit-learn estimators."""

from inshi.fm._classifier import FMClassifier
from inshi.fm._field_aware import FFMClassifier, FFMRegressor
from inshi.fm._regressor import FMRegressor
from inshi.fm._stream import read_stream

__all__ = ["FFMClassifier", "FFMRegressor", "FMClassifier", "FMRegressor", "read_stream"]
