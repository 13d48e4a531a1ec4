"""`predict` and `evaluate` count, for each column, the ids that an FM did not see."""

import pandas as pd
import pytest

import inshi
from interfaces import get_command_json, run_command

TRAIN = pd.DataFrame(
    {
        "user": [1, 2, 3] * 20,
        "shop": ["rare", *["a"] * 59],
        "tags": ["x|y", "y"] * 30,
        "price": [7, *[5] * 59],
        "y": range(60),
    }
)
TEST = pd.DataFrame(
    {
        "user": [1, 8, 9, None],
        "shop": ["a", "a", "a", "new"],
        "tags": ["x|new|newer", "y", "", "x"],
        "price": [5, 6, 7, 8],
        "y": range(4),
    }
)


@pytest.fixture(autouse=True)
def saved_model(working_directory):
    features = [
        inshi.OneHot("user"),
        inshi.History("shop", by="user"),
        inshi.OneHot("shop", min_count=2),
        inshi.MultiHot("tags"),
        inshi.OneHot("price", min_count=2),
        inshi.Bins("price"),
    ]
    inshi.FMRegressor(max_iter=2, encoder=inshi.Encoder(features)).fit(TRAIN, TRAIN["y"]).save("m")
    TEST.to_csv("test.csv", index=False)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_unknown_ids_are_counted_by_column(command):
    assert run_command(f"{command} m test.csv").stderr.splitlines() == [
        "2 of 4 rows have an unknown value in column 'user'",
        "1 of 4 rows have an unknown or rare value in column 'shop'",
        "1 of 4 rows have an unknown value in column 'tags'",
    ]
    TRAIN[1:].to_csv("known.csv", index=False)
    assert run_command(f"{command} m known.csv").stderr == ""


def test_json_has_the_counts():
    result = get_command_json("evaluate m test.csv")
    assert result["unknown_rows"] == {"user": 2, "shop": 1, "tags": 1}
