from ._cox import CoxRegressor, CoxRegressorCV
from ._data import FitArguments, RegressionData, read_data
from ._distributed import (
    ComputeRowErrors,
    DistributedRegressionData,
    LeaveOneOutSummary,
    SurrogateData,
)
from ._elastic_net import ElasticNet, Lasso
from ._elastic_net_cv import ElasticNetCV, LassoCV
from ._family import LEAST_SQUARES, GlmFamily, Response
from ._folds import FoldRequest, count_fold_rows
from ._glm_path import glm_path
from ._glm_rows import (
    CoreCrossValidation,
    GlmRows,
    Information,
    LocalGlmRows,
    compute_row_scores,
    evaluate_scores,
)
from ._layout import FeatureLayout, fit_encoder
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._matrices import EncoderRequiredError, Float64Array
from ._path_result import RegularizationPath
from ._paths import enet_path, lasso_path, ridge_path
from ._ridge import Ridge
from ._ridge_cv import RidgeCV
from ._solution import AlphaGrid, PathSolution
from ._tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor
from ._tweedie_cv import GammaRegressorCV, PoissonRegressorCV, TweedieRegressorCV

__all__ = [
    "LEAST_SQUARES",
    "AlphaGrid",
    "ComputeRowErrors",
    "CoreCrossValidation",
    "CoxRegressor",
    "CoxRegressorCV",
    "DistributedRegressionData",
    "ElasticNet",
    "ElasticNetCV",
    "EncoderRequiredError",
    "FeatureLayout",
    "FitArguments",
    "Float64Array",
    "FoldRequest",
    "GammaRegressor",
    "GammaRegressorCV",
    "GlmFamily",
    "GlmRows",
    "Information",
    "Lasso",
    "LassoCV",
    "LeaveOneOutSummary",
    "LocalGlmRows",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PathSolution",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "RegressionData",
    "RegularizationPath",
    "Response",
    "Ridge",
    "RidgeCV",
    "SurrogateData",
    "TweedieRegressor",
    "TweedieRegressorCV",
    "compute_row_scores",
    "count_fold_rows",
    "enet_path",
    "evaluate_scores",
    "fit_encoder",
    "glm_path",
    "lasso_path",
    "read_data",
    "ridge_path",
]
