"""The commands' direct path, which imports no estimator, must write what the general path does."""

import dataclasses
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import dump_svmlight_file

import inshi
import inshi.jobs
from families import make_log, make_model
from inshi.cli import main
from inshi.cli._output import format_json
from inshi.encoding import FEATURE_DEFAULTS
from interfaces import run_command

ROW_COUNT = 120
DECLINED_STATUS = 77
SAVED_MODELS = sorted((Path(__file__).parents[2] / "saved_models").rglob("*.inshi"))
UNUSUAL_CELLS = [
    *("", " ", "NA", "?", "nan", "inf", "7", "007", "7.0", "-0", "+7", "1e3", "1.234", "1.234.567"),
    *(
        "true",
        " u1",
        "u1\u00a0",
        "'=u1",
        "=1",
        '"u1"',
        "a,b",
        "a\tb",
        "a|z",
        "['a']",
        "é",
        "\ufeffu1",
    ),
    *("2024-03-02", "2024-03-02T10:15:00Z", "03/02/2024", "9" * 19, "kg", "Total", "user", "a\\"),
]


def make_table():
    generator = np.random.default_rng(0)
    seconds = pd.to_timedelta(generator.integers(10**7, size=ROW_COUNT), "s")
    return pd.DataFrame(
        {
            "user": [f"u{index}" for index in generator.integers(12, size=ROW_COUNT)],
            "item": generator.integers(15, size=ROW_COUNT),
            "count": generator.integers(40, size=ROW_COUNT),
            "price": generator.random(ROW_COUNT).round(3) + 1,
            "flag": generator.random(ROW_COUNT) < 0.5,
            "tags": generator.choice(["a", "a|b", "New York"], ROW_COUNT),
            "time": pd.Timestamp("2024-01-01") + seconds,
            "page": generator.integers(3, size=ROW_COUNT),
        }
    )


TABLE = make_table()


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    targets = np.arange(ROW_COUNT) % 3
    features = [*inshi.Encoder().fit(TABLE).features_, inshi.MultiHot("tags", min_count=45)]
    log = make_log(TABLE["user"], TABLE["item"]).assign(page=TABLE["page"])
    fits = {
        "fm-sgd": (TABLE, targets),
        "fm-probit": (TABLE, np.where(targets, "yes", "no")),
        "fm-hinge": (TABLE, targets > 0),
        "ffm-classifier": (TABLE, np.sign(targets)),
        "fm-als": (TABLE[["count", "price", "page"]].to_numpy(), targets),
        **dict.fromkeys(("biased-mf-mcmc", "implicit-als", "fpmc", "pitf", "popularity"), (log,)),
    }
    for name, arguments in fits.items():
        encoder = inshi.Encoder(features) if name == "fm-sgd" else None
        make_model(name, max_iter=3, encoder=encoder).fit(*arguments).save(directory / name)
    make_model("ridge").fit(TABLE[["count", "price"]], targets).save(directory / "ridge")
    return directory


def run_both_paths(arguments):
    """Return the direct and the general path's results, or None if the direct path declined."""
    name = f"try_{arguments[0]}"
    try_job = getattr(inshi.jobs, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            inshi.jobs, name, lambda *values: try_job(*values) or sys.exit(DECLINED_STATUS)
        )
        direct = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        if direct.exit_code == DECLINED_STATUS:
            assert direct.output == ""
            return None
        patch.setattr(inshi.jobs, name, lambda *_: False)
        general = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return [(result.exit_code, result.stdout, result.stderr) for result in (direct, general)]


def check_same_output(*arguments):
    """Return whether the direct path took the request."""
    if results := run_both_paths(arguments):
        assert results[0] == results[1], Path("rows").exists() and Path("rows").read_text()
    return results is not None


@pytest.mark.parametrize(
    "name", ["fm-sgd", "fm-probit", "fm-hinge", "ffm-classifier", "biased-mf-mcmc", "pitf"]
)
def test_predictions_of_plain_files(model_directory, name):
    rows = TABLE[:40].replace({"user": {"u1": "new"}, "count": {5: 99}, "tags": {"a": "a|z"}})
    command = "predict", model_directory / name, "rows"
    rows.to_csv("rows", index=False)
    assert check_same_output(*command)
    rows.iloc[:, ::-1].to_csv("rows", sep="\t", lineterminator="\r\n", index=False)
    assert check_same_output(*command, "--keep", "user", "--n-jobs", 2)


@pytest.mark.parametrize("name", ["fm-sgd", "biased-mf-mcmc"])
def test_predictions_of_unusual_files(model_directory, name):
    generator = random.Random(0)
    header, *lines = (line.split(",") for line in TABLE.to_csv(index=False).splitlines())
    accepted_count = 0
    for _ in range(100):
        rows = [list(row) for row in generator.sample(lines, generator.randint(1, 4))]
        column = generator.randrange(len(header))
        for row in rows[generator.randrange(len(rows)) :]:
            row[column] = generator.choice(UNUSUAL_CELLS)
        if generator.random() < 0.3:
            extra_row = generator.choice([header, [], [""] * len(header), rows[0][1:], ["Title"]])
            rows.insert(generator.randint(0, len(rows)), extra_row)
        Path("rows").write_text("\n".join(map(",".join, [header, *rows])), "utf-8")
        accepted_count += check_same_output("predict", model_directory / name, "rows")
    assert accepted_count > 15


def test_predictions_of_a_file_of_many_chunks(model_directory):
    rows = pd.concat([TABLE] * 30, ignore_index=True).astype({"price": object})
    rows.to_csv("rows", index=False)
    assert check_same_output("predict", model_directory / "fm-probit", "rows")
    rows.loc[len(rows) - 1, "price"] = "2024-01-01"
    rows.to_csv("rows", index=False)
    assert not check_same_output("predict", model_directory / "fm-probit", "rows")


def test_predictions_of_libsvm_text(model_directory):
    X = TABLE[["count", "price", "page", "item"]].to_numpy()
    for column_count in (2, 3, 4):
        dump_svmlight_file(X[:, :column_count], X[:, 0], "rows")
        is_direct = check_same_output("predict", model_directory / "fm-als", "rows")
        assert is_direct == (column_count < 4)


def test_linear_predictions_differ_only_in_the_order_of_a_sum(model_directory):
    TABLE.to_csv("rows", index=False)
    direct, general = run_both_paths(["predict", model_directory / "ridge", "rows"])
    numbers = [np.array(result[1].split()[1:], float) for result in (direct, general)]
    np.testing.assert_allclose(*numbers, rtol=1e-14)


@pytest.mark.parametrize("name", ["biased-mf-mcmc", "implicit-als", "fpmc", "pitf", "popularity"])
def test_recommendations(model_directory, name):
    command = "recommend", model_directory / name
    assert check_same_output(*command, "--user", "u1", "--user", "new", "-n", 3)
    assert check_same_output(*command, "--all-users", "--include-seen", "-n", 99)
    assert not check_same_output(*command, "--user", "new", "--item", 1)


def test_recommendations_for_unusual_users(model_directory):
    command = "recommend", model_directory / "implicit-als", "-n", 2
    accepted_count = 0
    for cell in ["u3", *UNUSUAL_CELLS]:
        check_same_output(*command, "--user", cell)
        for text in (f"user\nu1\n{cell}\n", f"{cell}\nu1\nu2"):
            Path("rows").write_text(text, "utf-8")
            accepted_count += check_same_output(*command, "--users", "rows")
    assert accepted_count > 20


@pytest.mark.parametrize("path", SAVED_MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_info_describes_the_loaded_model(path):
    expected = inshi.jobs.summarize_model(inshi.load(path)) | {"bytes": path.stat().st_size}
    assert run_command(["info", str(path), "--json"]).stdout == f"{format_json(expected)}\n"


@pytest.mark.parametrize("type_id", FEATURE_DEFAULTS)
def test_table_of_feature_defaults_matches_the_classes(type_id):
    _, *fields = dataclasses.fields(getattr(inshi, type_id))
    expected = [
        (field.name, ... if field.default is dataclasses.MISSING else field.default)
        for field in fields
    ]
    assert list(FEATURE_DEFAULTS[type_id].items()) == expected
