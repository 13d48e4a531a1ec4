"""`inshi fit --warm-start`: which columns, ids and options carry over."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import inshi
from interfaces import get_command_error, get_command_json, run_command
from planted import NOISE, make_ratings


@pytest.mark.parametrize("model", ["biased-mf", "fm", "ffm", "fm --stream"])
def test_warm_start_adds_string_ids_to_numeric_ones(model):
    table = make_ratings(12_000)
    is_new = table["user"] >= 20
    table[~is_new].to_csv("monday.csv", index=False)
    new_rows = table[is_new]
    new_rows.assign(user="x" + new_rows["user"].astype(str)).to_csv("tuesday.csv", index=False)
    run_command(f"fit monday.csv --model {model} --out m")
    assert get_command_json("evaluate m tuesday.csv")["rmse"] > 1
    stream_flag = "--stream" if "--stream" in model else ""
    run_command(f"fit tuesday.csv --warm-start m --out m {stream_flag}")
    assert get_command_json("evaluate m tuesday.csv")["rmse"] < 1.4 * NOISE
    assert get_command_json("evaluate m monday.csv")["rmse"] < 1.2 * NOISE


@pytest.fixture
def weighted_files():
    for name, seed in (("first.csv", 0), ("second.csv", 1)):
        make_ratings(600, seed).assign(w=np.arange(600) % 3, note="x").to_csv(name, index=False)


def test_warm_start_keeps_the_columns_and_the_stopping_options(weighted_files):
    flags = "--weight w --ignore note --max-iter 2 --early-stopping false"
    run_command(f"fit first.csv {flags} --out m")
    command = "fit second.csv --warm-start m"
    run_command(f"{command} --out implicit")
    run_command(f"{command} {flags} --out explicit")
    assert Path("implicit").read_bytes() == Path("explicit").read_bytes()
    assert "cannot change how column 'item'" in get_command_error(
        f"{command} --ignore item --out m"
    )


def test_recommender_update_cannot_change_a_hyperparameter(weighted_files):
    run_command("fit first.csv --model nmf --n-factors 2 --out m")
    command = "fit second.csv --warm-start m --out updated"
    run_command(f"{command} --n-factors 2")
    assert "--n-factors does not apply" in get_command_error(f"{command} --n-factors 3")


@pytest.mark.parametrize("stream_flag", ["", "--stream"])
@pytest.mark.parametrize(
    ("arguments", "is_added"),
    [
        ("new.csv", True),
        ("new.csv --ids visitor", True),
        ("new.csv --ignore visitor", False),
        ("no_visitor.csv", False),
    ],
)
def test_unique_id_column_joins_the_model_once_its_values_repeat(arguments, is_added, stream_flag):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"visitor": range(60), "x": rng.random(60), "y": rng.random(60)})
    table.to_csv("old.csv", index=False)
    table.assign(visitor=table["visitor"] % 3).to_csv("new.csv", index=False)
    table.drop(columns="visitor").to_csv("no_visitor.csv", index=False)
    run_command("fit old.csv --ids visitor --max-iter 2 --out m")
    run_command(f"fit {arguments} --warm-start m --max-iter 2 --out m {stream_flag}")
    assert ("visitor=2" in inshi.load("m").encoder_.get_feature_names_out()) == is_added
