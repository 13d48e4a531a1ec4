from ._core import set_simd_level, simd_level, simd_levels
from ._loading import load
from .base import Checkpoint
from .encoding import Bins, Calendar, Encoder, History, LastItem, MultiHot, Numeric, OneHot
from .evaluation import compare, evaluate, leave_last_out, random_split, time_split
from .fm import FFMClassifier, FFMRegressor, FMClassifier, FMRegressor, read_stream
from .io import read_libffm, read_libsvm, read_table
from .linear import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    Ridge,
    RidgeCV,
    enet_path,
    lasso_path,
    ridge_path,
)
from .onnx import to_onnx
from .recommenders import FPMC, NMF, PITF, BiasedMF, FMRanker, ImplicitALS, Popularity, SVDpp

__all__ = [
    "FPMC",
    "NMF",
    "PITF",
    "BiasedMF",
    "Bins",
    "Calendar",
    "Checkpoint",
    "ElasticNet",
    "ElasticNetCV",
    "Encoder",
    "FFMClassifier",
    "FFMRegressor",
    "FMClassifier",
    "FMRanker",
    "FMRegressor",
    "History",
    "ImplicitALS",
    "Lasso",
    "LassoCV",
    "LastItem",
    "MultiHot",
    "Numeric",
    "OneHot",
    "Popularity",
    "Ridge",
    "RidgeCV",
    "SVDpp",
    "compare",
    "enet_path",
    "evaluate",
    "lasso_path",
    "leave_last_out",
    "load",
    "random_split",
    "read_libffm",
    "read_libsvm",
    "read_stream",
    "read_table",
    "ridge_path",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "time_split",
    "to_onnx",
]
