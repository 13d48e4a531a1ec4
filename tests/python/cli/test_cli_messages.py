"""Error messages and help, which spell each parameter as its flag."""

import re
from pathlib import Path

import pytest

from inshi.registry import HYPERPARAMETERS, MODEL_SPECS, Task
from interfaces import get_command_error, run_command

FILES = {
    "data.csv": b"a,b,c\n1,1,1\n2,oops,2\n3,3,\n",
    "amounts.csv": b"a,y\n1,0.5\n2,1.5\n3,2.5\n",
    "latin.csv": b"a,y\ncaf\xe9,1\n",
    "dates.csv": b"day,y\n03/04/2024,1\n",
    "prices.csv": b"price,y\n" + b"1.5,1\n" * 30 + b"about 4,2\n",
    "headerless.txt": b"1 1 5\n1 2 3\n",
    "utf16.txt": "a,y\n1,2\n".encode("utf-16-le"),
    "stars.csv": b"user,item,rating\n1,1,5\n1,2,good\n",
    "infinite.csv": b"x,y\n1.5,1\ninf,2\n",
    "rows.svm": b"1 0:1\n0 1:1\n",
}
#: Parameters that have a general flag, take Python objects, or have no effect.
LOGISTIC_COMPATIBILITY = {"C", "Cs", "dual", "intercept_scaling", "refit", "use_legacy_attributes"}
NON_HYPERPARAMETERS = {
    *("user", "item", "rating", "weight", "n_jobs", "random_state", "verbose"),
    *("encoder", "fields"),
    *("copy_X", "precompute", "selection", "warm_start", "gcv_mode"),
}


@pytest.fixture(autouse=True)
def input_files(working_directory):
    for name, contents in FILES.items():
        Path(name).write_bytes(contents)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --out m", "absent.csv: No such file"),
        ("fit data.csv --out m", "pass --target to say which to predict of a, b, c"),
        ("fit data.csv --out m --target z", "no column 'z'"),
        ("fit data.csv --out m --target b", "row 1 has 'oops'"),
        ("fit data.csv --out m --target c", "no value at row 2"),
        ("fit data.csv --out m --target a --n-factors many", "n_factors must be an integer"),
        (
            "fit data.csv --out m --target a --class-weight balanced",
            "--class-weight does not apply to fm-regressor",
        ),
        ("fit amounts.csv --out m --loss hinge", "y is continuous"),
        ("fit data.csv --out absent/m --target a", "not a writable directory"),
        ("fit data.csv --out data.csv --target a", "would overwrite the input file"),
        ("fit data.csv --validation d*s.csv --out dates.csv", "would overwrite the input file"),
        ("fit data.csv --out m --model ridge --n-factors 2", "--n-factors does not apply to ridge"),
        ("fit data.csv --out m --model ridge --stream", "--stream does not apply to ridge"),
        ("fit data.csv --out m --no-save-history", "--no-save-history does not apply to fm"),
        (
            "fit stars.csv --out m --model implicit-als --validation stars.csv",
            "--validation does not apply to implicit-als",
        ),
        ("fit stars.csv --out m --model fm-ranker --rating r", "--rating does not apply"),
        ("fit data.csv --out m --model ridge --target a --event c", "--event does not apply"),
        ("fit data.csv --out m --model nmf", "name it with --user"),
        ("fit data.csv --out m --model nmf", "if the first row is data, pass --no-header"),
        ("fit data.csv --out m --target a --checkpoint latin.csv", "is not a checkpoint"),
        ("fit latin.csv --out m", "pass --encoding latin-1"),
        ("fit utf16.txt --out m", "pass --encoding utf-16"),
        ("fit dates.csv --out m", "--date-order dmy or --date-order mdy"),
        (
            "fit prices.csv --out m",
            "row 30 has 'about 4': correct it or, if they are categories, pass --ids price",
        ),
        ("fit data.csv --out m --target a --n-fields 2", "--n-fields is for libffm"),
        ("fit rows.svm --out m --no-header", "--no-header does not apply to libsvm text"),
        ("fit headerless.txt --out m --model fpmc", "--names user,item,time, or --time none"),
        ("fit stars.csv --out m --model nmf", "stars.csv: column 'rating' must hold numbers"),
        ("fit infinite.csv --out m", "infinite.csv: column 'x' contains infinity at row 1"),
        ("compare data.csv --model fm,nmf", "cannot be compared"),
        ("compare data.csv --model nmf --ids a", "--ids does not apply"),
        ("compare data.csv --model nmf --weight a", "--weight does not apply to nmf"),
        ("compare rows.svm --model ridge --include-seen", "--include-seen applies only to"),
        ("compare data.csv --model absent", "model must be one of"),
        ("predict data.csv data.csv", "data.csv"),
    ],
)
def test_failure_gives_a_short_message_and_no_output(command, message):
    result = run_command(command, exit_code=1)
    assert result.stdout == ""
    assert message in result.stderr


def test_recommend_without_a_query_is_a_usage_error():
    result = run_command("recommend data.csv", exit_code=2)
    assert result.stdout == ""
    assert "pass one of --user" in result.stderr


def test_data_that_looks_like_a_parameter_is_not_rewritten():
    Path("odd.csv").write_text("x,y\n1,1\n2,2\n3,encoding=x eval_set\n")
    assert "'encoding=x eval_set'" in get_command_error("fit odd.csv --out m")


def test_error_after_skipped_rows_says_how_rows_are_counted():
    Path("rows.csv").write_text("x,y\n1.5,\ninf,2\n")
    message = get_command_error("fit rows.csv --skip-incomplete --out m")
    assert "at row 0 (row numbers do not count the incomplete rows)" in message


def list_documented_hyperparameters(help_text):
    flags = re.findall(r"(?m)^  --([\w-]+) ", help_text)
    return {flag.replace("-", "_") for flag in flags} & HYPERPARAMETERS.keys()


@pytest.mark.parametrize("spec", MODEL_SPECS, ids=lambda spec: spec.command_name)
def test_model_help_lists_exactly_its_hyperparameters(spec):
    help_text = run_command(f"fit --model {spec.command_name} --help").stdout
    expected = spec.get_defaults().keys() - NON_HYPERPARAMETERS - LOGISTIC_COMPATIBILITY
    if spec.task is Task.SURVIVAL:
        expected.add("time")
    assert list_documented_hyperparameters(help_text) == expected


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_help_lists_every_hyperparameter_until_a_model_is_named(command):
    help_text = run_command(f"{command} --help").stdout
    assert list_documented_hyperparameters(help_text) == HYPERPARAMETERS.keys()
    help_text = " ".join(run_command(f"{command} --help --model=Implicit-ALS").stdout.split())
    assert "[default: 128]" in help_text
    assert "--alpha" not in help_text
