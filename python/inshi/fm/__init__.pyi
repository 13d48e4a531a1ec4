from ._classifier import FMClassifier
from ._field_aware import FFMClassifier, FFMRegressor
from ._regressor import FMRegressor
from ._stream import SparseStream, TableStream, read_stream

__all__ = [
    "FFMClassifier",
    "FFMRegressor",
    "FMClassifier",
    "FMRegressor",
    "SparseStream",
    "TableStream",
    "read_stream",
]
