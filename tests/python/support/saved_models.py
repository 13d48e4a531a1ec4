"""The model files in tests/saved_models, which every later version must open.

Beside each is JSON with some rows, and the outputs of the version that saved it. Run this file to
add those that are missing. It never replaces one: for a new format or feature, add a name.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import inshi
from families import FM_MODELS, GLMS, LINEAR, RECOMMENDERS, compute_scores, make_model
from inshi import Bins, Calendar, History, LastItem, MultiHot, Numeric, OneHot

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "saved_models"
EVERY_FEATURE = [
    OneHot("user", min_count=8),
    OneHot("item"),
    OneHot("page", hash_buckets=2),
    MultiHot("tags", norm="l2"),
    Numeric("price", standardize=True),
    Bins("price", 3),
    Calendar("time"),
    History("item", by="user"),
    History("page", by="user", time="time", norm="l1"),
    LastItem("item", by="user", time="time"),
]


def make_table(rows, seed):
    """A larger seed has ids that a smaller one lacks."""
    random = np.random.default_rng(seed)
    user, item = random.integers(8 + 2 * seed, size=(2, rows))
    price, days = random.normal(size=rows).round(2), random.integers(28, size=rows)
    return pd.DataFrame(
        {
            "user": user,
            "item": [f"é{index}" for index in item],
            "page": random.integers(3, size=rows),
            "tags": ["|".join(random.choice(list("abc"), 2)) for _ in user],
            "price": price,
            "time": pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(days, "D"),
            "rating": (3 + 2 * (user % 2 == item % 2) + price / 2 + user / 9).round(1),
        }
    )


def fit_table(model, table, **arguments):
    if hasattr(model, "recommend"):
        return model.fit(table, **arguments)
    return model.fit(table.drop(columns="rating"), make_targets(model, table))


def make_targets(model, table):
    return np.where(table["rating"] > 4, "yes", "no") if is_classifier(model) else table["rating"]


def fit_glm_fixtures(log):
    """Yield the names and the models of the linear families that `GLMS` lacks."""
    X, y = log.drop(columns="rating"), log["rating"]
    options = {"l1_ratio": 0.5, "alphas": 5, "cv": 3}
    survival = np.column_stack([y, log["user"] % 4 > 0])
    yield "lasso-frame", inshi.Lasso(0.02, feature_groups="columns").fit(X, y, offset="price")
    yield "logistic-cv", inshi.LogisticRegressionCV(alphas=3, cv=3).fit(X, log["user"] % 3)
    yield "poisson", inshi.PoissonRegressor(alpha=0).fit(log, log.index % 4, exposure="rating")
    yield "gamma", inshi.GammaRegressor(alpha=0.1, bounds={"price": (0, 0.1)}).fit(X, y)
    yield "gamma-cv", inshi.GammaRegressorCV(**options).fit(X, y)
    yield "tweedie", inshi.TweedieRegressor(power=1.5, alpha=0.1).fit(X, y)
    yield "tweedie-cv", inshi.TweedieRegressorCV(**options).fit(X, y)
    yield "cox", inshi.CoxRegressor(alpha=0.1).fit(X, survival)
    yield "cox-cv", inshi.CoxRegressorCV(**options).fit(X, survival)


def fit_fixture_models():
    """Yield each name, its fitted model, its query columns, and the options of `save`."""
    log = make_table(80, 0)
    mixed, numbers = ["user", "item", "price", "rating"], ["user", "page", "price", "rating"]
    event_columns, attributes = (
        log.columns.drop("tags"),
        log.drop_duplicates("item")[["item", "tags"]],
    )

    def make_short(name, **options):
        return make_model(name, max_iter=6, early_stopping=False, **options)

    for name in FM_MODELS:
        yield (
            name,
            fit_table(make_short(name), log[mixed]),
            mixed,
            {"optimizer": True} if "ffm" in name else {},
        )
    for name in LINEAR:
        yield name, fit_table(make_model(name), log[numbers]), numbers, {}
    for name in GLMS:
        yield name, fit_table(make_model(name), log[mixed]), mixed, {}
    for name, model in fit_glm_fixtures(log[mixed]):
        yield name, model, mixed, {}
    for name in RECOMMENDERS:
        yield name, fit_table(make_short(name), log), event_columns, {}
    encoder = inshi.Encoder(EVERY_FEATURE)
    yield "fm-every-feature", fit_table(make_short("fm-als", encoder=encoder), log), log.columns, {}
    yield "encoder", encoder.fit(log), log.columns, {}
    model = fit_table(make_short("biased-mf-als"), log, item_features=attributes)
    yield "biased-mf-attributes", model, event_columns, {}
    titles = attributes.assign(tags=attributes["tags"].str.replace("|", " And "))
    encoder = inshi.Encoder([inshi.Text("tags")])
    model = fit_table(make_short("hybrid"), log, item_features=titles, item_encoder=encoder)
    yield "hybrid-attributes", model, event_columns, {}
    model = fit_table(make_short("fm-als", encoder=encoder), log)
    yield "fm-text", model, ["tags", "rating"], {}
    model = fit_table(make_short("fm-ranker", context=["price"], history=True), log)
    yield "fm-ranker-context", model, event_columns, {}
    yield "fpmc-float16", fit_table(make_short("fpmc"), log), event_columns, {"dtype": "float16"}
    yield "fm-poisson", fit_table(make_short("fm-sgd", loss="poisson"), log[mixed]), mixed, {}
    model = make_short("fm-sgd", loss="tweedie", power=1.2)
    yield "fm-tweedie", model.fit(log[mixed], log.index % 4, exposure="rating"), mixed, {}
    model = fit_table(make_short("fm-probit", negative_sampling_rate=0.25), log[mixed])
    yield "fm-calibrated", model, mixed, {}
    yield "fm-multiclass", make_short("fm-logistic").fit(log[mixed], log["user"] % 3), mixed, {}


def compute_predictions(model, rows):
    if isinstance(model, inshi.Encoder):
        return {"encoded": model.transform(rows).toarray().ravel()}
    outputs = {"scores": compute_scores(model, rows).ravel(), "predictions": model.predict(rows)}
    if getattr(model, "solver_", None) == "mcmc":
        outputs["spreads"] = model.predict(rows, return_std=True)[1]
    if hasattr(model, "predict_proba") and len(model.classes_) == 2:
        outputs["chances"] = model.predict_proba(rows)[:, 1]
    if hasattr(model, "recommend"):
        top = model.recommend(rows, 3)
        outputs |= {
            f"top {part}": getattr(top, part) for part in ("query", "item", "score", "fallback")
        }
    if hasattr(model, "fold_in"):
        outputs["folded in"] = model.fold_in(rows["item"])
    return outputs


def add_missing_fixtures():
    rows = make_table(8, 1).assign(time=lambda table: table["time"].map(pd.Timestamp.isoformat))
    for name, model, columns, options in fit_fixture_models():
        path, record_path = FIXTURE_DIRECTORY / f"{name}.inshi", FIXTURE_DIRECTORY / f"{name}.json"
        if path.exists() or record_path.exists():
            continue
        model.save(path, **options)
        if "dtype" in options:  # which rounds the factors
            model = inshi.load(path)
        outputs = {
            key: values.tolist()
            for key, values in compute_predictions(model, rows[columns]).items()
        }
        record = {"class": type(model).__name__, "rows": rows[columns].to_dict("list")}
        record_path.write_text(json.dumps(record | {"answers": outputs}) + "\n")
        print("added", name)


if __name__ == "__main__":
    add_missing_fixtures()
