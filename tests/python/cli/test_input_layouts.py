"""The command line on files in other tools' layouts, and on its own output."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import inshi
from interfaces import get_command_error, get_command_json, run_command
from planted import make_ratings

FAST_FLAGS = "--n-factors 2 --max-iter 2"


def get_predictions(arguments):
    return [row["prediction"] for row in get_command_json(f"predict {arguments}")]


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def test_fit_prints_each_role():
    write_lines("data", (f"P{n % 9},C{n % 31},{n % 5 + 1},{1400000000 + n}" for n in range(99)))
    assert run_command(f"fit data --model nmf {FAST_FLAGS} --out m").stderr.splitlines()[:4] == [
        "Columns of data, which has no header:",
        "  user    column0, such as 'P0', 9 ids",
        "  item    column1, such as 'C0', 31 ids",
        "  rating  column2, such as '1'",
    ]
    pd.DataFrame({"item": ["C1"], "user": [7], "stars": [2]}).to_parquet("new")
    assert (
        "user    'user', such as '7', 1 id\n"
        in run_command("fit new --warm-start m --out m").stderr
    )
    assert run_command(f"fit data --model nmf {FAST_FLAGS} --out m --quiet").stderr == ""


@pytest.mark.parametrize(
    ("format_row", "message"),
    [
        (lambda n: ",".join([str(n % 7)] * 101), "101 columns"),
        (lambda n: f"{n % 2} |user {n % 31} |item {n % 17}", "Vowpal Wabbit"),
        (lambda n: f"{n % 2} | a:{n} b:1 | 1", "Vowpal Wabbit"),
        (lambda n: f"{n % 7},{n % 5 + 0.5},{n % 17}", "column1 would be the item, .* fractions"),
        (lambda n: f"{n % 7},2024-01-{n % 9 + 10},{n % 17}", "the item, but it holds dates"),
        (lambda n: f"{n % 7},{n % 17},{1400000000 + n}", "the rating, but it holds Unix times"),
        (lambda n: f"{n % 7}\t{' '.join('123'[: n % 2 + 2])}\t1", "several values"),
        (lambda n: f"ann {'abc'[n % 3]} {n % 5}\t{n}\t1", "several values"),
        (lambda n: f"{n},{n % 7},{n % 17},1", "60 values all differ"),
        (lambda n: f"{n % 7} {n % 17} 1" if n else "7 17 59", "counts the users"),
    ],
)
def test_implausible_headerless_layout_is_rejected(format_row, message):
    write_lines("data", map(format_row, range(60)))
    assert re.search(message, get_command_error("fit data --model biased-mf --out m"))


def test_remedy_for_a_line_per_user_works():
    for lines in (["ann pen cup", "bob pen", "cy a b c"], ["1 7 8", "2 7", "3 4 5 6"]):
        write_lines("lists", lines)
        command = f"--model implicit-als {FAST_FLAGS} --out m"
        remedy = get_command_error(f"fit lists {command}").split("`")[1]
        subprocess.run(f"{remedy} < lists > pairs", shell=True, check=True)
        assert get_command_json(f"fit pairs {command}")["rows"] == 6


def test_named_columns_are_not_checked_for_plausibility():
    write_lines("data", (",".join([f"{n}.5", *[str(n % 7)] * 9]) for n in range(60)))
    flags = f"--model implicit-als {FAST_FLAGS} --user column0 --item column1"
    assert get_command_json(f"fit data {flags} --out m")["users"] == 60


@pytest.mark.parametrize("model", ["biased-mf", "fm"])
def test_typed_headers_give_the_same_model(model):
    table = make_ratings(300)
    table.to_csv("untyped", index=False)
    typed_names = ["user_id:token", "item_id:token", "rating:float"]
    table.to_csv("typed", sep="\t", header=typed_names, index=False)
    for name in ("untyped", "typed"):
        run_command(f"fit {name} --model {model} {FAST_FLAGS} --out {name}.inshi")
    assert get_predictions("typed.inshi typed") == get_predictions("untyped.inshi untyped")


@pytest.mark.parametrize("label", ["row.names,", "rownames,", "Unnamed: 0,", "...1,", ""])
def test_row_labels_are_not_a_feature(label):
    write_lines("data", [f"{label}a,y", *(f"{n},{n % 3}.5,{n}" for n in range(1, 41))])
    run_command("fit data --model ridge --out m")
    assert list(inshi.load("m").feature_names_in_) == ["a"]
    X = inshi.read_table("data").drop_columns("y")
    assert list(inshi.Encoder().fit(X).get_input_columns()) == ["a"]


@pytest.mark.parametrize(("model", "field"), [("fm", ""), ("ffm", "0:")])
def test_unlabeled_sparse_rows_are_only_predicted(model, field):
    entries = [f"{field}{n % 5}:1 {field}{5 + n % 3}:0.5" for n in range(40)]
    write_lines("train", (f"{n % 2} {row}" for n, row in enumerate(entries)))
    write_lines("commas", (f"{n % 2} {row}".replace(" ", ",") for n, row in enumerate(entries)))
    write_lines("unlabeled", entries)
    run_command(f"fit commas --model {model} {FAST_FLAGS} --out m")
    expected = get_predictions("m train")
    assert get_predictions("m unlabeled") == get_predictions("m commas") == expected
    for command in (
        "fit unlabeled --out n",
        "fit unlabeled --stream --out n",
        "fit train --validation unlabeled --out n",
        "evaluate m unlabeled",
    ):
        assert "unlabeled: line 1: expected a target" in get_command_error(command)


def test_rows_with_an_unknown_index_are_counted():
    inshi.Ridge().fit(np.eye(2), [1, 2]).save("m")
    write_lines("test", ["1 0:1", "1 0:1 2:1 9:1", "1 1:1"])
    result = run_command("predict m test")
    assert result.stderr == "1 of 3 rows have an unknown feature, with an index of 2 or more\n"
    assert result.stdout.split()[1] == result.stdout.split()[2]


def test_libfm_predicts_an_unlabeled_test_file():
    write_lines("train", ["1 0:1", "0 1:1"])
    write_lines("test", ["0:1", "1:1"])
    command = "libfm -task c -iter 2 -seed 1 -train train"
    assert "Test=nan" in run_command(f"{command} -test test -out actual").stdout
    run_command(f"{command} -test train -out expected")
    assert Path("actual").read_text() == Path("expected").read_text()


def test_multi_label_rows_are_named_as_the_cause():
    write_lines("data", ["# labels", "1,0 2:2.5 10:1", "2 5:1"])
    assert "line 2: expected one target (multi-label" in get_command_error("fit data --out m")


FORMULA_IDS = ["-Ab3", "@bob", "=1+1", "'=1+1", "'+x", "'quoted", "-5"]


@pytest.fixture
def formula_events():
    pairs = [(user, item) for user in FORMULA_IDS for item in FORMULA_IDS if user != item]
    events = pd.DataFrame(pairs, columns=["user", "item"]).assign(rating=np.arange(len(pairs)) % 5)
    events.to_csv("events.csv", index=False)
    run_command(f"fit events.csv --model implicit-als {FAST_FLAGS} --out m")
    return events


@pytest.mark.parametrize("name", ["top.csv", "top.tsv.gz"])
def test_csv_output_is_read_back_with_the_same_ids(formula_events, name):
    assert sorted(inshi.load("m").user_ids_) == sorted(FORMULA_IDS)
    run_command(f"recommend m --all-users --out {name}")
    expected = get_command_json("recommend m --all-users")
    assert get_command_json(f"recommend m --users {name}") == expected
    assert inshi.read_table(name)["item"].to_pylist() == [row["item"] for row in expected]
    assert get_command_json(f"fit {name} --warm-start m --out m")["users"] == len(FORMULA_IDS)
    cells = pd.read_csv(name, sep="\t" if "tsv" in name else ",")["user"]
    assert {cell for cell in cells if cell[0] in "-+=@"} == {"-5"}


def test_escaped_id_is_known_outside_the_output(formula_events):
    write_lines("ids", ["'-Ab3", "''+x", "'=1+1"])
    expected = get_command_json("""recommend m --user -Ab3 --user "'+x" --user "'=1+1" """)
    assert [row["user"] for row in expected] == ["-Ab3", "'+x", "'=1+1"]
    assert get_command_json("recommend m --users ids") == expected
    assert get_command_json("""recommend m --user "'-Ab3" """) == expected[:1]
    assert get_command_json("recommend m --user -Ab3 --blocked ids") == []

    run_command(f"fit events.csv {FAST_FLAGS} --out fm")
    write_lines("pairs", ["user,item", "'-Ab3,'@bob", "-Ab3,@bob"])
    for model in ("m", "fm"):
        escaped, unescaped = get_predictions(f"{model} pairs")
        assert escaped == unescaped


@pytest.mark.parametrize("header", [["user,item"], []])
def test_per_user_filter_is_not_merged_across_users(header):
    events = {"user": ["ann", "bob", "cy"], "item": ["a", "b", "c"]}
    inshi.ImplicitALS(n_factors=2, max_iter=1).fit(events).save("m")
    write_lines("pairs", [*header, "ann,b", "ann,c", "bob,a"])
    rows = get_command_json("recommend m --all-users --blocked pairs")
    assert sorted(row["user"] + row["item"] for row in rows) == ["bobc", "cya", "cyb"]
    write_lines("pairs", [*header, "ann,b", "ann,b"])
    assert [row["item"] for row in get_command_json("recommend m --user ann --blocked pairs")] == [
        "c"
    ]
    for mask in (["True", "False", "True"], [1, 0, 1]):
        write_lines("mask", mask)
        assert "holds a mask" in get_command_error("recommend m --user ann --blocked mask")


def test_known_id_keeps_its_decimal_point():
    events = {"user": ["1.0", "1", "2"], "item": ["a", "b", "c"]}
    inshi.ImplicitALS(n_factors=2, max_iter=1).fit(events).save("m")
    write_lines("ids", ["user", "1.0", "2.0"])
    assert [row["user"] for row in get_command_json("recommend m --users ids -n 1")] == ["1.0", "2"]


@pytest.fixture
def durations():
    seconds = np.random.default_rng(0).integers(1, 600, 50)
    X = pd.DataFrame({"wait": pd.to_timedelta(seconds, unit="s").as_unit("ms")})
    X.assign(y=seconds / 60).to_parquet("data.parquet")
    return X, seconds / 60


@pytest.mark.parametrize("flags", ["--model ridge", f"--stream {FAST_FLAGS}"])
def test_parquet_durations_are_read_as_in_python(durations, flags):
    run_command(f"fit data.parquet {flags} --out m")
    assert_allclose(get_predictions("m data.parquet"), inshi.load("m").predict(durations[0]))


def test_model_that_was_trained_on_ticks_still_gets_them(durations):
    X, y = durations
    model = inshi.Ridge().fit(X.astype("int64"), y)
    model.training_schema_ = {"columns": ["wait", "y"], "target": "y", "weight": None}
    model.save("m")
    assert_allclose(get_predictions("m data.parquet"), y, rtol=1e-6)


def test_json_has_no_nan_at_any_depth():
    inshi.Ridge().fit({"x": [1, 2]}, [1, 2]).save("m")
    columns = {
        "list": [[1.5, np.nan], None],
        "nested": [[{"a": [np.inf]}, None], []],
        "map": pa.array([[("a", np.nan)], None], pa.map_(pa.string(), pa.float64())),
        "half": pa.array([np.nan, 1.5], pa.float16()),
    }
    pq.write_table(pa.table(columns | {"x": [1, 2]}), "data")
    rows = get_command_json(f"predict m data --keep {','.join(columns)}")
    assert {name: [row[name] for row in rows] for name in columns} == {
        "list": [[1.5, None], None],
        "nested": [[{"a": [None]}, None], []],
        "map": [{"a": None}, None],
        "half": [None, 1.5],
    }


@pytest.mark.parametrize("flags", ["", "--stream"])
@pytest.mark.parametrize("header", [True, False])
def test_held_out_rows_may_lack_a_unique_id_column(flags, header):
    table = make_ratings(100).assign(request_id=range(100))
    table.to_csv("train.csv", index=False)
    table.drop(columns="request_id").to_csv("short.csv", index=False, header=header)
    command = f"fit train.csv {FAST_FLAGS} {flags} --out m --validation"
    losses = [
        get_command_json(f"{command} {name}.csv")["fit"]["validation_rmse"]
        for name in ("short", "train")
    ]
    assert losses[0] == losses[1]
    assert get_command_json("evaluate m short.csv") == get_command_json("evaluate m train.csv")

    table.drop(columns="item").to_csv("no_item.csv", index=False)
    assert "no_item.csv: there is no column 'item'" in get_command_error(f"{command} no_item.csv")


def test_headerless_file_may_have_a_unique_id_column_or_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"request_id": range(60), "x": rng.random(60), "z": rng.random(60)})
    model = inshi.FMRegressor(max_iter=2, random_state=0).fit(X, X["x"])
    model.save("m")
    for rows in (X, X[["x", "z"]]):
        rows.to_csv("rows.csv", index=False, header=False)
        assert get_predictions("m rows.csv") == pytest.approx(model.predict(X))
