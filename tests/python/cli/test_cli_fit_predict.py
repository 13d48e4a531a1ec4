"""`inshi fit` and `inshi predict` give the results of the Python API."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LassoCV

import inshi
from inshi.registry import Capability, Task, get_specs_by_name, list_command_names
from interfaces import get_command_error, get_command_json, run_command
from planted import (
    NOISE,
    compute_rmse,
    make_events,
    make_fields,
    make_ratings,
    make_regression,
    make_sequences,
    make_tag_assignments,
)
from small_batches import use_small_table_batches


def fit_and_predict(fit_arguments, data_path):
    assert run_command(f"fit {fit_arguments} --seed 0 --out model.inshi").stdout == ""
    output = run_command(f"predict model.inshi {data_path}").stdout
    return pd.read_csv(io.StringIO(output), converters={"prediction": float})


def make_table(spec):
    if "tag" in spec.roles:
        return make_tag_assignments()
    if spec.is_recommender:
        return make_sequences().assign(rating=lambda table: table["item"] % 5 + 1)
    X, y = make_regression(200, 4)
    table = pd.DataFrame(X, columns=list("abcd"))
    if spec.task is Task.SURVIVAL:
        return table.assign(time=np.abs(y), event=np.arange(200) % 3 > 0)
    if spec.supports(Capability.EXPOSURE):
        y = np.abs(y)
    return table.assign(y=y > 2 if spec.task is Task.CLASSIFICATION else y)


@pytest.mark.parametrize("name", list_command_names())
def test_every_model_matches_python_in_every_command(name):
    spec = get_specs_by_name(name)[0]
    table = make_table(spec)
    table.to_csv("data.csv", index=False)
    model = spec.import_class()()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if "shuffle" in model.get_params():
        model.set_params(shuffle=True)
    targets = ["time", "event"] if spec.task is Task.SURVIVAL else "y"
    X = table.drop(columns=targets, errors="ignore")
    if spec.is_recommender:
        model.fit(X)
    else:
        model.fit(X, table[targets])

    assert get_command_json(f"fit data.csv --model {name} --out m")["rows"] == len(table)
    predictions = [row["prediction"] for row in get_command_json("predict m data.csv")]
    is_classifier = spec.task is Task.CLASSIFICATION
    expected = model.predict_proba(X)[:, 1] if is_classifier else model.predict(X)
    assert_allclose(predictions, expected, rtol=1e-9)

    assert get_command_json("info m")["class"] == type(model).__name__
    assert type(model).__name__ in run_command("info m").stdout

    command = "evaluate m data.csv" + (" --include-seen" if spec.is_recommender else "")
    metric, value = next(iter(get_command_json(command).items()))
    printed_value = re.search(rf"{metric} +(\S+)", run_command(command).stdout)[1]
    assert float(printed_value) == pytest.approx(value, 0.01)


def test_csv_file_gives_the_same_fm_as_python():
    X, y = make_events()
    X.assign(Rating=y).to_csv("train.csv", index=False)
    X[["item", "user"]].rename(columns=str.upper).to_csv("pairs.csv", index=False, sep=";")
    output = fit_and_predict("train.csv --n-factors 4", "pairs.csv")
    assert list(output) == ["prediction"]
    expected = inshi.FMRegressor(4, random_state=0).fit(X, y).predict(X)
    assert_array_equal(output["prediction"], expected)
    assert compute_rmse(inshi.load("model.inshi").predict(X), y) < 1.1 * NOISE


def test_libsvm_file_with_two_labels_is_classified():
    X, y = make_fields()
    dump_svmlight_file(X, np.sign(y), "train.txt")
    dump_svmlight_file(X[:1], [0], "narrower.txt")
    output = fit_and_predict("train.txt", "train.txt")
    assert np.mean(output["class"] == np.sign(y)) > 0.9
    assert_array_equal(output["class"] == 1, output["prediction"] > 0.5)
    assert fit_and_predict("train.txt", "narrower.txt").equals(output[:1])


def test_libffm_file_trains_a_field_aware_model():
    X, y = make_fields(600)
    rows = zip(y > 0, X.indices.reshape(-1, 2), strict=True)
    Path("rows.ffm").write_text("".join(f"{label:d} 0:{a}:1 1:{b}:1\n" for label, (a, b) in rows))
    output = fit_and_predict("rows.ffm --model ffm", "rows.ffm")
    expected = inshi.FFMClassifier(random_state=0).fit(X, y > 0).predict_proba(X)[:, 1]
    assert_allclose(output["prediction"], expected, atol=1e-6)


def test_ids_and_labels_stay_strings_in_a_short_file():
    train = pd.DataFrame({"code": ["1.50", "x"] * 9, "label": ["=1+1", "no"] * 9})
    train.to_csv("train.csv", index=False)
    pd.DataFrame({"code": ["1.50"]}).to_csv("test.csv", index=False)
    output = fit_and_predict("train.csv", "test.csv")
    assert output["class"].tolist() == ["'=1+1"]
    assert output["prediction"][0] < 0.3


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("biased-mf", inshi.BiasedMF()),
        ("svdpp --solver als", inshi.SVDpp(solver="als")),
        ("nmf", inshi.NMF()),
        ("implicit-als --weight stars", inshi.ImplicitALS(weight="stars")),
    ],
)
def test_recommender_with_inferred_columns_matches_python(arguments, model):
    X, y = make_events(300)
    table = X.set_axis(["User ID", "film"], axis=1).assign(Stars=(y + 10).round(), note="x")
    table.to_csv("train.csv", index=False)
    X[::-1].to_csv("pairs.csv", index=False)
    output = fit_and_predict(f"train.csv --model {arguments}", "pairs.csv")
    expected = model.set_params(random_state=0).fit(table).predict(X[::-1])
    assert_allclose(output["prediction"], expected)


def test_flags_name_the_columns():
    X, y = make_events(200)
    X.set_axis(["who", "what"], axis=1).assign(stars=y, note="x").to_csv("train.csv", index=False)
    flags = "--user who --rating stars --ignore note --early-stopping false"
    fit_and_predict(f"train.csv {flags}", "train.csv")
    features = inshi.load("model.inshi").encoder_.features_
    assert features == [inshi.OneHot("who"), inshi.OneHot("what")]


@pytest.mark.parametrize(
    "format_csv",
    [
        lambda table: table.to_csv(header=False, index=False).replace(",", "::"),
        lambda table: table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n"),
        lambda table: (
            "\ufeffExport\n\n"
            + table.set_axis(["User ID", "itemId", "RATING"], axis=1).to_csv(index=False)
        ),
        lambda table: table.astype({"user": float}).to_csv(index=False),
    ],
)
@pytest.mark.parametrize("model", ["biased-mf", "fm"])
def test_csv_dialects_give_the_same_model(format_csv, model):
    make_ratings(300).to_csv("standard.csv", index=False)
    Path("dialect.txt").write_bytes(format_csv(make_ratings(300)).encode())
    expected = fit_and_predict(f"standard.csv --model {model}", "standard.csv")
    if model != "fm" or "ID" not in Path("dialect.txt").read_text():  # an FM matches by name
        assert fit_and_predict(f"standard.csv --model {model}", "dialect.txt").equals(expected)
    names = "--names user,item,rating" if model == "fm" else ""
    assert fit_and_predict(f"dialect.txt {names} --model {model}", "standard.csv").equals(expected)


def test_files_with_different_pandas_conventions_are_one_table():
    table = make_ratings(600)
    table.to_csv("all.csv", index=False)
    table[:300].to_csv("day0.csv")
    table[300:].astype({"user": float}).rename(columns=str.title).to_csv("day1.csv")
    Path("day2.csv").touch()
    assert fit_and_predict("day*.csv", "all.csv").equals(fit_and_predict("all.csv", "day*.csv"))


def test_predict_counts_pairs_with_an_unknown_id():
    make_ratings(600).to_csv("train.csv", index=False)
    run_command("fit train.csv --model nmf --out m")
    Path("new.csv").write_text("user,item\n1,x\n")
    assert "1 of 1 rows have an unknown" in run_command("predict m new.csv").stderr


def test_error_in_a_later_batch_gives_the_row_offset(monkeypatch):
    use_small_table_batches(monkeypatch, block_bytes=40)
    inshi.Ridge().fit({"a": [1, 2], "b": [2, 1]}, [1, 2]).save("m")
    Path("rows.csv").write_text("a,b\n" + "1,2\n" * 50 + "1,\n")
    match = re.search(r"from row (\d+): .* at row (\d+)", get_command_error("predict m rows.csv"))
    assert sum(map(int, match.groups())) == 50


def test_json_output_preserves_kept_columns_of_every_type():
    inshi.Ridge().fit({"x": [1, 2]}, [1, 2]).save("m")
    columns = {
        'a "b"': ['\\ "é"\n\x01', None],
        "big": [2**63 - 1, -1],
        "Prediction": [0.1 + 0.2, np.inf],
        "list": [["a"], []],
        "day": pd.to_datetime(["2024-01-31 12:30", None]),
    }
    pd.DataFrame(columns).assign(x=1).to_parquet("rows.parquet")
    rows = get_command_json(f"predict m rows.parquet --keep '{','.join(columns)}'")
    expected = columns | {"Prediction": [0.1 + 0.2, None], "day": ["2024-01-31 12:30:00", None]}
    assert {name: [row[name] for row in rows] for name in columns} == expected


def test_lasso_encodes_string_columns_and_reports_its_cv_error():
    X, y = make_regression(50, 4)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, name="a", league="b")
    table.to_csv("table.csv", index=False)
    summary = get_command_json("fit table.csv --model lasso-cv --shuffle false --out m")
    assert list(summary["coefficients"])[4:] == ["name=a", "league=b"]
    cv_error = summary["fit"]["cv_error"]
    assert cv_error == pytest.approx(LassoCV().fit(X, y).mse_path_.mean(axis=1).min(), rel=1e-3)


def test_attributes_validation_file_and_kept_columns():
    train = make_ratings(3000)
    train[train["user"] > 0].to_csv("train.csv", index=False)
    validation = make_ratings(300, 1)
    validation.to_csv("validation.csv", index=False)
    Path("users.txt").write_text("".join(f"{user}|kind {user % 2}\n" for user in range(30)))
    command = "fit train.csv --validation validation.csv"
    summary = get_command_json(f"{command} --model biased-mf --user-features users.txt --out m")
    assert summary["users"] == 30
    assert "validation_rmse" in summary["fit"]
    assert "validation_rmse" in get_command_json(f"{command} --out fm")["fit"]
    output = run_command("predict m validation.csv --keep User").stdout
    assert output.startswith(f"user,prediction\n{validation['user'][0]},")


def test_failed_prediction_keeps_the_previous_output(tmp_path):
    dump_svmlight_file(*make_fields(100), "rows")
    run_command("fit rows --out m")
    run_command("predict m rows --out scores.csv")
    expected = Path("scores.csv").read_text()
    Path("invalid").write_text("1 0:1\n1 0:x\n")
    assert "invalid: line 2" in get_command_error("predict m rows invalid --out scores.csv")
    assert Path("scores.csv").read_text() == expected
    assert len(list(tmp_path.iterdir())) == 4


def test_quiet_and_thread_count_are_not_saved_in_the_model():
    dump_svmlight_file(*make_fields(100), "rows")
    run_command("fit rows --max-iter 1 --quiet --n-jobs 1 --out m")
    model = inshi.load("m")
    assert (model.verbose, model.n_jobs) == ("auto", None)


def test_info_describes_an_encoder_but_predict_rejects_it():
    make_ratings(50).to_csv("rows.csv", index=False)
    inshi.Encoder([inshi.OneHot("item")]).fit(make_ratings(50)).save("encoder")
    assert get_command_json("info encoder")["encoder"][0].startswith("OneHot('item')")
    assert "holds an Encoder, which is not a model" in get_command_error("predict encoder rows.csv")
