from ._compare import compare_files
from ._direct import try_predict, try_recommend
from ._estimators import load_for_inference
from ._evaluate import evaluate_files, evaluate_recommendation_file
from ._fit import fit_files
from ._libfm import run_libfm
from ._libfm_config import LibfmConfig
from ._options import FitOptions, MetricOptions, RecommendOptions, TrainingOptions, reject_options
from ._predict import predict_files
from ._recommend import recommend_items
from ._summary import summarize_file, summarize_model

__all__ = [
    "FitOptions",
    "LibfmConfig",
    "MetricOptions",
    "RecommendOptions",
    "TrainingOptions",
    "compare_files",
    "evaluate_files",
    "evaluate_recommendation_file",
    "fit_files",
    "load_for_inference",
    "predict_files",
    "recommend_items",
    "reject_options",
    "run_libfm",
    "summarize_file",
    "summarize_model",
    "try_predict",
    "try_recommend",
]
