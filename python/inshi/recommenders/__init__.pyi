from .models._biased_mf import BiasedMF
from .models._ease import EASE
from .models._fm_ranker import FMRanker
from .models._fpmc import FPMC
from .models._hybrid import HybridRecommender
from .models._implicit_als import ImplicitALS
from .models._nmf import NMF
from .models._pitf import PITF
from .models._popularity import Popularity
from .models._slim import SLIM
from .models._svdpp import SVDpp

__all__ = [
    "EASE",
    "FPMC",
    "NMF",
    "PITF",
    "SLIM",
    "BiasedMF",
    "FMRanker",
    "HybridRecommender",
    "ImplicitALS",
    "Popularity",
    "SVDpp",
]
