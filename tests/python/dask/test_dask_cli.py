"""`inshi fit --scheduler` gives the model of a local fit."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import inshi
import planted
from interfaces import get_command_error, run_command

FAST_FLAGS = "--max-iter 6 --early-stopping false --seed 0"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit_distributed_and_local(client, arguments):
    input_files = set(os.listdir())
    run_command(f"fit {arguments} --scheduler {client.scheduler.address} --out cluster")
    run_command(f"fit {arguments} --out local")
    assert set(os.listdir()) - input_files == {"cluster", "local"}
    return inshi.load("cluster"), inshi.load("local")


@pytest.mark.parametrize("files", ["part*.parquet", "part*.csv"])
def test_recommender_matches_a_local_fit(client, files):
    events = planted.make_ratings(3000).assign(user=lambda rows: rows["user"].map("{:03}".format))
    for index, part in enumerate((events[:2000], events[:0], events[2000:])):
        part.to_parquet(f"part{index}.parquet", row_group_size=700)
        part.to_csv(f"part{index}.csv", sep=";", decimal=",", index=False)
    distributed, local = fit_distributed_and_local(
        client, f"{files} --model biased-mf --solver als --n-factors 3 {FAST_FLAGS} --max-iter 2"
    )
    assert distributed.user_ids_[0] == "000"
    np.testing.assert_allclose(distributed.predict(events), local.predict(events), atol=2e-3)
    assert distributed.recommend("007").item.tolist() == local.recommend("007").item.tolist()
    assert distributed.training_schema_ == local.training_schema_


def test_parquet_columns_are_named_and_typed_as_in_a_local_fit(client):
    events = planted.make_ratings(2000)
    events[:1000].to_parquet("part0.parquet")
    events[1000:].astype({"user": str}).iloc[:, ::-1].to_parquet("part1.parquet")
    swapped = events.astype({"user": str}).rename(columns={"user": "item", "item": "user"})
    options = f"--names item,user,stars --target stars --solver sgd {FAST_FLAGS}"
    distributed, local = fit_distributed_and_local(client, f"part*.parquet {options}")
    errors = [
        planted.compute_rmse(model.predict(swapped), events["rating"])
        for model in (distributed, local)
    ]
    assert errors[0] < 1.2 * errors[1] < 0.5 * events["rating"].std()


def test_error_in_a_later_file_names_all_the_files(client):
    events = planted.make_ratings(50)
    events.to_csv("a.csv", index=False)
    events.assign(rating=np.nan).to_csv("b.csv", index=False)
    error = get_command_error(
        f"fit a.csv b.csv --model nmf --scheduler {client.scheduler.address} --out m"
    )
    assert "a.csv and 1 more: column 'rating' has no value at row 50" in error


@pytest.mark.usefixtures("two_shards_per_round")
def test_target_selects_the_classifier(client):
    X, y = planted.make_events(20_000)
    X.assign(label=np.where(y > 0, "yes", "no")).to_csv("rows.csv", index=False)
    distributed, local = fit_distributed_and_local(
        client, f"rows.csv --solver sgd --validation rows.csv {FAST_FLAGS}"
    )
    assert type(distributed) is inshi.FMClassifier
    assert (
        distributed.history_[-1]["validation_log_loss"]
        < 1.02 * local.history_[-1]["validation_log_loss"]
    )


def test_linear_model_fits_libsvm_text(client):
    X, y = planted.make_regression(500, 6)
    dump_svmlight_file(X, y, "rows.svm")
    distributed, local = fit_distributed_and_local(client, "rows.svm --model ridge")
    np.testing.assert_allclose(distributed.coef_, local.coef_, rtol=1e-8)


def test_console_script_connects_to_a_cluster(client):
    X, y = planted.make_regression(500, 3)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("rows.parquet")
    command = "fit rows.parquet --model lasso-cv --shuffle false --out m"
    command += f" --scheduler {client.scheduler.address}"
    subprocess.run([sys.executable, "-m", "inshi", *command.split()], check=True)
    assert inshi.load("m").alpha_ == pytest.approx(inshi.LassoCV().fit(X, y).alpha_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model svdpp", "SVDpp cannot train on a cluster"),
        ("--solver mcmc", "must be sgd or auto"),
        ("--stream", "--stream does not apply to a cluster"),
        ("--model nmf", "rows.csv: column 'rating' has no value at row 4"),
    ],
)
def test_rejected_fit_gives_the_reason_and_leaves_no_file(client, options, message):
    events = planted.make_ratings(50)
    events.loc[4, "rating"] = np.nan
    events.to_csv("rows.csv", index=False)
    error = get_command_error(
        f"fit rows.csv {options} --scheduler {client.scheduler.address} --out m"
    )
    assert os.listdir() == ["rows.csv"]
    assert message in error
