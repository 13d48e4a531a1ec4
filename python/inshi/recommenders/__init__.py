"""Models of users and items, which take events with raw ids."""

from inshi.recommenders._biased_mf import BiasedMF, SVDpp
from inshi.recommenders._fm_ranker import FMRanker
from inshi.recommenders._fpmc import FPMC
from inshi.recommenders._implicit_als import ImplicitALS
from inshi.recommenders._nmf import NMF
from inshi.recommenders._pitf import PITF

__all__ = ["FPMC", "NMF", "PITF", "BiasedMF", "FMRanker", "ImplicitALS", "SVDpp"]
