"""The files in tests/saved_models/format-1, which the first release wrote.

They cover every key of that format and every writer: Python, the command line and C++. Beside each
is JSON with query rows and the release's outputs. Run this file, with INSHI_PROBE set, to add those
that are missing. It never replaces one.
"""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from click.testing import CliRunner
from sklearn.base import clone

import inshi
from families import make_model
from inshi.cli import main
from saved_models import (
    EVERY_FEATURE,
    FIXTURE_DIRECTORY,
    compute_predictions,
    fit_table,
    make_table,
)

DIRECTORY = FIXTURE_DIRECTORY / "format-1"
#: Each writes the file "model" in the working directory, and returns its query rows.
RECIPES = {}
TRAIN = make_table(80, 0)
LATER = make_table(30, 1)
QUERIES = make_table(8, 2).assign(time=lambda table: table["time"].map(pd.Timestamp.isoformat))
FEATURES = ["user", "item", "price"]
CPP_MODELS = ["sgd", "fields", "gibbs", "ridge", "net", "ratings", "nmf", "implicit", "ranker"]
#: The Arrow type of each typed category, and two values as text.
CATEGORIES = {
    "seconds": (("timestamp", "s"), ["2024-01-01 00:00:00", "2024-01-02 00:00:00"]),
    "zoned": (
        ("timestamp", "ms", "Asia/Tokyo"),
        ["2024-01-01 09:30:00.000+0900", "2024-01-02 00:00:00.250+0900"],
    ),
    "day": (("date32",), ["2024-01-01", "2024-02-29"]),
    "amount": (("decimal128", 6, 2), ["1.50", "20.00"]),
}


def register_recipe(name, *arguments):
    def add(recipe):
        RECIPES[name] = functools.partial(recipe, *arguments)
        return recipe

    return add


def make_short(name, **options):
    return make_model(name, max_iter=4, early_stopping=False, **options)


def to_input(rows):
    """A stored query as the model takes it: a matrix, or a frame with typed categories."""
    if isinstance(rows, list):
        return np.array(rows)
    if rows.keys() != CATEGORIES.keys():
        return pd.DataFrame(rows)
    types = {
        name: getattr(pa, kind)(*arguments) for name, ((kind, *arguments), _) in CATEGORIES.items()
    }
    return pa.table({name: pa.array(rows[name]).cast(types[name]) for name in rows})


@register_recipe("imputation")
def write_imputation():
    fit_table(make_short("fm-als", encoder=inshi.Encoder(EVERY_FEATURE)), TRAIN).save("model")
    rows = QUERIES.drop(columns="rating").to_dict("list")
    for index, column in enumerate(["item", "tags", "price"]):
        rows[column][index] = None
    return rows


@register_recipe("typed-categories")
def write_typed_categories():
    codes = np.random.default_rng(0).integers(2, size=(60, len(CATEGORIES)))
    columns = zip(CATEGORIES.items(), codes.T, strict=True)
    rows = {name: [values[code] for code in column] for (name, (_, values)), column in columns}
    model = make_short("fm-als", encoder=inshi.Encoder([inshi.OneHot(name) for name in rows]))
    model.fit(to_input(rows), codes @ [1.0, 2, 4, 8]).save("model")
    return {name: values[:8] for name, values in rows.items()}


@register_recipe("grouped-matrix")
def write_grouped_matrix():
    X = TRAIN[["user", "page", "price"]].to_numpy()
    options = {"regularization": [1, 3], "feature_groups": np.array([0, 0, 1])}
    model = make_model("fm-logistic", max_iter=4, class_weight={True: 2}, **options)
    y = TRAIN["rating"] > 4
    model.fit(X, y, eval_set=(X[:20], y[:20])).save("model")
    return X[:8].tolist()


@register_recipe("ffm-without-optimizer")
def write_ffm_without_optimizer():
    fit_table(make_short("ffm-regressor", normalize=True), TRAIN[[*FEATURES, "rating"]]).save(
        "model"
    )
    return QUERIES[FEATURES].to_dict("list")


@register_recipe("fm-continued")
def write_continued_fm():
    first = fit_table(make_short("fm-mcmc"), TRAIN[[*FEATURES, "rating"]])
    model = clone(first).set_params(solver="auto")
    model.fit(LATER[FEATURES], LATER["rating"], init_model=first)
    model.partial_fit(QUERIES[FEATURES], QUERIES["rating"]).save("model")
    return QUERIES[FEATURES].to_dict("list")


@register_recipe("ridge-cv-results")
def write_ridge_with_results():
    model = inshi.RidgeCV(store_cv_results=True, penalty_factor={"price": 2})
    model.fit(TRAIN[["user", "price"]][:12], TRAIN["rating"][:12]).save("model")
    return QUERIES[["user", "price"]].to_dict("list")


@register_recipe("user-attributes")
def write_user_attributes():
    users = pd.DataFrame(
        {"user": range(10), "city": list("abbbccccdd"), "age": np.arange(10.5, 20)}
    )
    make_short("biased-mf-als").fit(TRAIN, user_features=users).save("model")
    return QUERIES.drop(columns="tags").to_dict("list")


def write_recommender(name, is_updated):
    model = make_short(name).fit(TRAIN)
    if is_updated:
        model.update(LATER).forget([3])
    model.save("model", history=is_updated)
    return QUERIES.drop(columns="tags").to_dict("list")


def run_command(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def write_by_command(columns, options):
    table = TRAIN.assign(exposure=1 + TRAIN["page"])
    table[columns].to_csv("train.csv", index=False)
    run_command(f"fit train.csv {options} --out model")
    queries = QUERIES.assign(exposure=1)[columns]
    return queries.to_dict("list")


def write_by_cpp(name):
    items = 30 + TRAIN["item"].str[1:].astype(int)
    lines = (
        f"user=i{user}\titem=sfilm {item}\trating=f{rating + 6}\n"
        for user, item, rating in zip(TRAIN["user"], items, TRAIN["rating"], strict=True)
    )
    command = [os.environ["INSHI_PROBE"], ".", "train"]
    subprocess.run(command, input="".join(lines), text=True, check=True, capture_output=True)
    os.replace(name, "model")
    if name in CPP_MODELS[:5]:
        return (
            np.eye(60, dtype=int)[TRAIN["user"][:3]] + np.eye(60, dtype=int)[items[:3]]
        ).tolist()
    return {"user": QUERIES["user"].tolist(), "item": [f"film {item}" for item in items[:8]]}


for _name in ("biased-mf-mcmc", "implicit-als", "fpmc", "pitf"):
    register_recipe(f"{_name}-updated", _name, True)(write_recommender)
    register_recipe(f"{_name}-without-history", _name, False)(write_recommender)
for _name in CPP_MODELS:
    register_recipe(f"cpp-{_name}", _name)(write_by_cpp)
_SHORT = "--n-factors 2 --max-iter 4"
for _name, _arguments in {
    "fm": (["price", "rating", "item", "exposure", "user"], f"{_SHORT} --weight exposure"),
    "ffm": (["user", "item", "rating"], f"{_SHORT} --model ffm --stream"),
    "lasso": (["price", "rating", "page"], "--model lasso --alpha 0.05"),
    "biased-mf": (["rating", "item", "price", "user"], f"{_SHORT} --model biased-mf"),
}.items():
    register_recipe(f"cli-{_name}", *_arguments)(write_by_command)


def compute_outputs(path, rows):
    """What a model file gives for its query rows, and in what it holds beyond predictions."""
    model, X = inshi.load(path), to_input(rows)
    name = Path(path).stem
    if name.endswith("without-history"):
        top = model.recommend(X, 3, exclude_seen=False)
        return {"predictions": model.predict(X), "top item": top.item, "top score": top.score}
    outputs = compute_predictions(model, X)
    if name == "imputation":  # the imputation rows are means, weighted by their stored row counts
        model.set_params(solver="sgd").partial_fit(TRAIN[:9], TRAIN["rating"][:9])
        outputs["imputed after a batch"] = model.encoder_.transform(X[:2]).toarray().ravel()
    if name == "user-attributes":  # only user 0 has the city "a"
        model.forget([0]).update(user_features={"user": [99], "city": ["a"], "age": [12.5]})
        outputs["cold user after forget"] = model.predict(X.assign(user=99))
    if name == "ridge-cv-results":
        outputs["cv results"] = model.cv_results_.ravel()
    if name.startswith("cli-"):  # matched by position with the training file's columns
        X.to_csv("query.csv", index=False, header=False)
        lines = run_command(["predict", str(path), "query.csv"]).split()
        outputs["headerless predictions"] = np.array(lines[1:], float)
    return outputs


def add_missing_fixtures():
    DIRECTORY.mkdir(exist_ok=True)
    for name, write in RECIPES.items():
        path = DIRECTORY.resolve() / f"{name}.inshi"
        if path.exists():
            continue
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            rows = write()
            shutil.copy("model", path)
            outputs = {key: values.tolist() for key, values in compute_outputs(path, rows).items()}
        path.with_suffix(".json").write_text(json.dumps({"rows": rows, "outputs": outputs}) + "\n")
        print("added", name)


if __name__ == "__main__":
    add_missing_fixtures()
