"""Times every operation of one model family, on heavily skewed string ids, at one data size."""

import ctypes
import pickle
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from job import measure_call, read_options, report_metrics
from scipy import sparse

import inshi

Calls = Iterator[tuple[str, Callable[[], object]]]

options = read_options()
random = np.random.default_rng(0)
SHORT_FIT = {"max_iter": 3, "early_stopping": False, "random_state": 0, "verbose": False}


def sample_ids(prefix: str, count: int) -> pd.Series:
    ranks = (count ** random.random(options.rows)).astype(int)  # Zipf's law
    return prefix + pd.Series(random.permutation(count + 1)[ranks]).astype(str)


def make_events() -> pd.DataFrame:
    table = pd.DataFrame(
        {"user": sample_ids("u", options.users), "item": sample_ids("i", options.items)}
    )
    return table.assign(
        tag=sample_ids("t", 300),
        rating=random.integers(1, 6, options.rows),
        time=random.permutation(options.rows),
    )


def list_serialization_calls(name: str, model: object) -> Calls:
    yield f"{name}: save", lambda: model.save("scaling.inshi")
    yield f"{name}: load", lambda: inshi.load("scaling.inshi")
    yield f"{name}: pickle", lambda: pickle.loads(pickle.dumps(model))


def list_serving_calls(name: str, model: object, log: pd.DataFrame) -> Calls:
    queries = log[:1000]
    recent = log[-options.rows // 50 :].assign(time=options.rows)
    yield f"{name}: fit", lambda: model.fit(log)
    yield f"{name}: predict", lambda: model.predict(log)
    yield f"{name}: 1,000 lists", lambda: model.recommend(queries)
    yield (
        f"{name}: evaluate on 1,000",
        lambda: inshi.evaluate(model, queries.assign(item=queries["item"][::-1].array), "ndcg@10"),
    )
    yield from list_serialization_calls(name, model)
    yield f"{name}: update", lambda: model.update(recent.assign(user="new " + recent["user"]))
    yield (
        f"{name}: update with new items",
        lambda: model.update(recent.assign(item="new " + recent["item"])),
    )
    yield f"{name}: forget", lambda: model.forget(queries["user"].unique()[:50])


def list_recommender_calls() -> Calls:
    log = make_events()
    for model in (
        *(
            inshi.BiasedMF(n_factors=19, solver=name, **SHORT_FIT)
            for name in ("sgd", "als", "mcmc")
        ),
        inshi.SVDpp(n_factors=7, solver="als", **SHORT_FIT),
        inshi.NMF(n_factors=19, **SHORT_FIT),
        inshi.ImplicitALS(n_factors=37, **SHORT_FIT),
        *(
            model_class(n_factors=37, **SHORT_FIT)
            for model_class in (inshi.FMRanker, inshi.FPMC, inshi.PITF)
        ),
    ):
        yield from list_serving_calls(
            f"{type(model).__name__} {getattr(model, 'solver', '')}".strip(), model, log
        )
    yield "random_split", lambda: inshi.random_split(log)
    yield "time_split", lambda: inshi.time_split(log)
    yield "leave_last_out", lambda: inshi.leave_last_out(log)


def list_fm_calls() -> Calls:
    table = make_events()
    y = table.pop("rating").to_numpy()
    table["price"] = random.lognormal(size=len(y))
    table["genres"] = table["tag"] + "|" + sample_ids("t", 20)
    table["day"] = pd.to_datetime(table.pop("time"), unit="m")
    encoder = inshi.Encoder(
        [
            inshi.OneHot("user"),
            inshi.MultiHot("genres"),
            inshi.LastItem("item", by="user", time="day"),
        ]
    )
    yield "Encoder: automatic", lambda: inshi.Encoder().fit_transform(table)
    yield "Encoder: sets and last items", lambda: encoder.fit_transform(table)
    models = {
        f"FM {name}": inshi.FMClassifier(11, solver=name, **SHORT_FIT)
        for name in ("sgd", "als", "mcmc")
    }
    models |= {
        "FM degree 3": inshi.FMClassifier(5, degree=3, **SHORT_FIT),
        "FFM": inshi.FFMClassifier(3, **SHORT_FIT),
    }
    for name, model in models.items():
        yield f"{name}: fit", lambda model=model: model.fit(table, y > 3)
        yield f"{name}: predict", lambda model=model: model.predict_proba(table)
        yield from list_serialization_calls(name, model)
    yield "FM sgd: partial_fit", lambda: models["FM sgd"].partial_fit(table, y > 3)
    yield "FM sgd: interactions", lambda: models["FM sgd"].interactions(table[: len(y) // 10])
    yield (
        "FM sgd: to_onnx",
        lambda: inshi.to_onnx(inshi.FMRegressor(**SHORT_FIT).fit(table[["user", "item"]], y)),
    )
    table.to_csv("scaling.csv", index=False)
    yield "read_table", lambda: inshi.read_table("scaling.csv")
    yield (
        "read_stream, and a fit",
        lambda: inshi.FMRegressor(**SHORT_FIT).fit(
            inshi.read_stream("scaling.csv", target="price")
        ),
    )


def list_linear_calls() -> Calls:
    rows, columns = options.rows // 20, options.items
    coordinates = np.arange(rows).repeat(20), (columns ** random.random(20 * rows)).astype(int) - 1
    matrices = {
        "dense": random.normal(size=(rows, columns // 50)),
        "sparse": sparse.csr_array((random.random(20 * rows), coordinates), (rows, columns)),
    }
    for layout, X in matrices.items():
        y = X[:, :30] @ random.normal(size=30) + random.normal(size=rows)
        for model in (
            inshi.Ridge(),
            inshi.Lasso(0.01),
            inshi.ElasticNetCV(eps=0.01),
            inshi.RidgeCV(cv=3),
        ):
            name = f"{type(model).__name__}, {layout}"
            yield f"{name}: fit", lambda model=model, X=X, y=y: model.fit(X, y)
        yield f"{name}: predict", lambda model=model, X=X: model.predict(X)


FAMILIES = {
    "recommenders": list_recommender_calls,
    "FMs": list_fm_calls,
    "linear models": list_linear_calls,
}
metrics = {}
for title, call in FAMILIES[options.family]():
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise reused memory would not be measured.
    metrics[title] = measure_call(call)
report_metrics(**metrics)
