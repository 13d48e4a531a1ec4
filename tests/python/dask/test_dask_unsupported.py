import dask.array as da
import dask.dataframe as dd
import pytest
from dask import delayed
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import inshi
import planted

EVENTS = planted.make_ratings(10)


def fail_on_read():
    raise AssertionError("the data was read")


DATA = dd.from_delayed([delayed(fail_on_read)()], meta=EVENTS[:0])
WITH_HISTORY = inshi.Encoder([inshi.History("item", by="user")])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (inshi.SVDpp(), {}, "SVDpp cannot train on a cluster. .* can: .*BiasedMF"),
        (inshi.FPMC(), {}, "FPMC cannot train"),
        (inshi.FMRanker(), {}, "FMRanker cannot train"),
        (inshi.PITF(), {}, "PITF cannot train"),
        (Ridge(), {}, "Ridge cannot train on a cluster. These models of inshi can"),
        (inshi.BiasedMF(solver="mcmc"), {}, "must be als or auto, not mcmc"),
        (inshi.BiasedMF(learning_rate=0.1), {}, "learning_rate is for SGD"),
        (inshi.BiasedMF(n_factors=-1), {}, "n_factors"),
        (inshi.BiasedMF(rating="stars"), {}, "no rating column 'stars'"),
        (inshi.BiasedMF(), {"y": "rating"}, "takes no y"),
        (inshi.BiasedMF(), {"history": "yes"}, "history"),
        (inshi.ImplicitALS(), {"sample_weight": "rating"}, "takes no sample_weight"),
        (inshi.NMF(missing="zero"), {"eval_set": EVENTS}, "takes no eval_set"),
        (inshi.FMRegressor(solver="als"), {"y": "rating"}, "must be sgd or auto"),
        (inshi.FMRegressor(encoder=WITH_HISTORY), {"y": "rating"}, "holds every event"),
        (inshi.FMRegressor(), {"y": "stars"}, "no column 'stars'"),
        (inshi.FMRegressor(), {"y": da.ones(10, chunks=5)}, "must be partitioned identically"),
        (inshi.FMRegressor(), {}, "needs y"),
        (inshi.Lasso(), {"y": "rating", "callbacks": print}, "takes no callbacks"),
        (inshi.LassoCV(cv=KFold(shuffle=True)), {"y": "rating"}, "cv must be their number"),
        (inshi.RidgeCV(scoring="max_error", cv=3), {"y": "rating"}, "scoring='max_error'"),
        (inshi.RidgeCV(store_cv_results=True), {"y": "rating"}, "store_cv_results"),
    ],
)
def test_unsupported_fit_is_rejected_before_reading(client, model, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        inshi.dask.fit(model, DATA, **arguments)


def test_data_must_be_a_dask_collection_and_the_model_fitted(client):
    with pytest.raises(TypeError, match="must be a Dask frame or array, not DataFrame"):
        inshi.dask.fit(inshi.BiasedMF(), EVENTS)
    for function in (inshi.dask.predict, inshi.dask.recommend):
        with pytest.raises(ValueError, match="not fitted"):
            function(inshi.BiasedMF(), DATA)
    with pytest.raises(TypeError, match="an inshi model with a recommend method"):
        inshi.dask.recommend(inshi.Ridge(), DATA)
