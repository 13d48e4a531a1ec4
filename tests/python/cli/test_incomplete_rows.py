"""With --skip-incomplete, a file with missing values gives the results of its `dropna()`."""

import json

import numpy as np
import pandas as pd
import pytest

from interfaces import get_command_error, get_command_json, run_command
from small_batches import use_small_table_batches

ROW_COUNT = 120


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_small_table_batches(monkeypatch, block_bytes=400)


def make_incomplete_table(column, rows=(41, 42, 119)):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "user": rng.integers(9, size=ROW_COUNT),
            "item": rng.integers(30, size=ROW_COUNT),
            "rating": rng.integers(1, 6, ROW_COUNT),
            "x": rng.normal(size=ROW_COUNT).round(3),
            "label": rng.choice(["yes", "no"], ROW_COUNT),
        }
    ).convert_dtypes()
    table.loc[list(rows), column] = None
    return table


def get_metrics_and_log(command):
    """Return the metrics of `fit`, `evaluate` or `compare`, without times, and standard error."""
    result = run_command(f"{command} --json")
    output = json.loads(result.stdout)
    rows = output if isinstance(output, list) else [output.get("fit", output)]
    metrics = [{key: row[key] for key in row if "seconds" not in key} for row in rows]
    return metrics, result.stderr


LINEAR_FLAGS = "--model ridge --target rating --ignore user,item,label"


@pytest.mark.parametrize(
    ("column", "token", "options"),
    [
        ("user", "", "--model implicit-als --max-iter 2"),
        ("item", "NULL", "--model biased-mf --max-iter 2"),
        ("rating", "NA", "--model biased-mf --max-iter 2"),
        ("label", "NA", "--model fm --target label --max-iter 2"),
        ("rating", "", LINEAR_FLAGS),
    ],
)
def test_every_command_rejects_or_skips_incomplete_rows(column, token, options):
    table = make_incomplete_table(column)
    table.to_csv("incomplete.csv", index=False, na_rep=token)
    table.dropna().to_csv("complete.csv", index=False)
    evaluate_flags = "" if "--target" in options else " --include-seen"
    for command in (
        f"fit {{}} {options} --out m",
        "evaluate m {}" + evaluate_flags,
        f"compare {{}} {options}",
    ):
        error = get_command_error(command.format("incomplete.csv"))
        assert f"incomplete.csv: column {column!r} has no value at row 41" in error
        assert "--skip-incomplete" in error
        metrics, log = get_metrics_and_log(command.format("incomplete.csv --skip-incomplete"))
        assert f"skipped 3 of 120 rows, with no value in {column!r}" in log
        assert metrics == get_metrics_and_log(command.format("complete.csv"))[0]


def test_linear_model_imputes_a_missing_feature_unless_rows_are_skipped():
    table = make_incomplete_table("x")
    table.to_csv("incomplete.csv", index=False, na_rep="?")
    table.dropna().to_csv("complete.csv", index=False)
    summary = get_command_json(f"fit incomplete.csv {LINEAR_FLAGS} --out m")
    assert "x is imputed" in summary["coefficients"]
    for command in (
        f"fit {{}} {LINEAR_FLAGS} --out m",
        "evaluate m {}",
        f"compare {{}} {LINEAR_FLAGS}",
    ):
        metrics, log = get_metrics_and_log(command.format("incomplete.csv --skip-incomplete"))
        assert "skipped 3 of 120 rows, with no value in 'x'" in log
        assert metrics == get_metrics_and_log(command.format("complete.csv"))[0]
    assert "column 'x' has no value at row 41" in get_command_error("evaluate m incomplete.csv")


@pytest.mark.parametrize("name", ["incomplete.csv", "incomplete.parquet"])
def test_stream_reports_skipped_rows_once_and_may_skip_entire_batches(name):
    table = make_incomplete_table("rating", range(30, 90))
    table.to_csv("incomplete.csv", index=False)
    table.to_parquet("incomplete.parquet")
    command = f"fit {name} --stream --target rating --max-iter 2 --out m --json"
    assert "at row 30: fill it in, or pass --skip-incomplete" in get_command_error(command)
    result = run_command(f"{command} --skip-incomplete")
    assert result.stderr.count("skipped 60 of 120 rows") == 1
    assert json.loads(result.stdout)["rows"] == 60


def test_missing_token_among_words_is_kept():
    table = pd.DataFrame({"user": ["NA", "NO"] * 9, "item": [1, 2, 3] * 6, "y": ["+", "-"] * 9})
    table.to_csv("table.csv", index=False)
    for model in ("fm", "implicit-als"):
        command = f"fit table.csv --model {model} --max-iter 2 --skip-incomplete --out m"
        assert get_command_json(command)["rows"] == 18


def test_skipping_every_row_is_an_error():
    make_incomplete_table("user", range(ROW_COUNT)).to_csv("incomplete.csv", index=False)
    error = get_command_error("fit incomplete.csv --model nmf --skip-incomplete --out m")
    assert "every row lacks a value in 'user'" in error


@pytest.mark.parametrize("stream", ["", "--stream"])
def test_missing_label_is_detected_in_a_batch_with_one_class(stream):
    table = make_incomplete_table("label", [3]).sort_values("label", na_position="first")
    table.to_csv("incomplete.csv", index=False, na_rep="NA")
    command = f"fit incomplete.csv --target label --max-iter 2 --out m {stream}"
    assert "'label' has no value at row 0" in get_command_error(command)
    assert "skipped 1 of 120 rows" in get_metrics_and_log(f"{command} --skip-incomplete")[1]

    table[:20].to_csv("one_class.csv", index=False, na_rep="NA")
    for command in (
        f"fit one_class.csv --warm-start m --out n {stream}",
        "evaluate m one_class.csv --metric log_loss",
    ):
        assert "skipped 1 of 20 rows" in get_metrics_and_log(f"{command} --skip-incomplete")[1]


def test_missing_token_is_an_id_if_any_batch_has_words():
    table = pd.DataFrame({"user": ["NA"] * 90 + ["NO"] * 30, "item": range(ROW_COUNT)})
    table.to_csv("table.csv", index=False)
    command = "fit table.csv --model implicit-als --max-iter 2 --skip-incomplete --out m"
    assert get_command_json(command)["rows"] == ROW_COUNT


def test_missing_token_among_integer_basket_ids_means_no_basket():
    table = make_incomplete_table("x", [])[["user", "item"]].assign(time=range(ROW_COUNT))
    table["order"] = table["time"].astype("Int64").mask(table["time"] % 3 > 0)
    outputs = []
    for token in ("", "NULL"):
        table[:80].to_csv("old.csv", index=False, na_rep=token)
        table[80:].to_csv("new.csv", index=False, na_rep=token)
        run_command("fit old.csv --model fpmc --basket order --max-iter 2 --out m")
        run_command("fit new.csv --warm-start m --out m")
        outputs.append(run_command("recommend m --all-users").stdout)
    assert outputs[0] == outputs[1]
