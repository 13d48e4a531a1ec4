"""Outcome columns, returns, invalid ratings and per-user filters, on the command line."""

import pandas as pd
import pytest

import inshi
from interfaces import run_command
from planted import make_positives

CLICKS = make_positives(20, 20, 3)
SKIPS = CLICKS.assign(item=(CLICKS["item"] + 1) % 20)
IMPRESSIONS = pd.concat([CLICKS.assign(click=1), SKIPS.assign(click=0)])


def run_on_table(command, table, exit_code=0, **csv_options):
    table.to_csv("table.csv", index=False, **csv_options)
    return run_command(command, exit_code)


def count_interactions():
    return inshi.load("model").interactions_.to_matrix().sum()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("model", ["implicit-als", "fm-ranker"])
def test_negative_outcomes_are_not_fitted_or_folded_in(model, header):
    fit_command = f"fit table.csv --model {model} --max-iter 2 --out model"
    run_on_table(fit_command, IMPRESSIONS, header=header)
    assert count_interactions() == len(CLICKS)
    run_on_table("fit table.csv --warm-start model --out model", IMPRESSIONS[50:], header=header)
    assert count_interactions() == len(CLICKS) + 10


def test_negative_outcomes_are_not_evaluated():
    run_on_table("fit table.csv --model implicit-als --out model", CLICKS[::2])
    result, expected = (
        run_on_table("evaluate model table.csv", log) for log in (IMPRESSIONS, CLICKS)
    )
    assert result.stdout == expected.stdout


@pytest.mark.parametrize(("options", "expected"), [("", 55), ("--weight Quantity", 110)])
def test_returns_net_against_purchases(options, expected):
    orders = pd.concat([CLICKS.assign(Quantity=2), CLICKS[:5].assign(Quantity=-2)])
    run_on_table(f"fit table.csv --model implicit-als {options} --out model", orders)
    assert count_interactions() == expected


def test_invalid_ratings_are_rejected():
    fit_command = "fit table.csv --model biased-mf --max-iter 2 --out model"
    assert "--model implicit-als" in run_on_table(fit_command, CLICKS.assign(rating=1), 1).stderr
    run_on_table(fit_command, CLICKS.assign(rating=1 + CLICKS.index % 5))
    update_command = "fit table.csv --warm-start model --out model"
    message = run_on_table(update_command, CLICKS[:2].assign(rating=[5, 50]), 1).stderr
    assert "rating 50 at row 1 is far outside the training range, 1 to 5" in message


@pytest.mark.parametrize("header", [True, False])
def test_per_user_filter_is_applied_to_each_user(header):
    run_on_table("fit table.csv --model implicit-als --out model", CLICKS)
    command = "recommend model --all-users --include-seen -n 999 --allowed table.csv"
    lines = run_on_table(command, CLICKS, header=header).stdout.split()[1:]
    expected = {f"{user},{item}" for user, item in CLICKS[["user", "item"]].to_numpy()}
    assert {",".join(line.split(",")[:2]) for line in lines} == expected
