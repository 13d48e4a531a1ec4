"""Frames as Dask's own readers and shuffles make them, which its optimizer rearranges."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import inshi
import planted

X, Y = planted.make_regression(600, 6)
TABLE = pd.DataFrame(X).add_prefix("x").assign(y=Y)


def write_small_files(frame, directory):
    """Dask fuses more of them into a partition, the fewer columns it reads."""
    for i, rows in enumerate(np.array_split(np.arange(len(frame)), 6)):
        frame.iloc[rows].to_parquet(directory / f"{i}.parquet")
    return dd.read_parquet(directory)


@pytest.mark.parametrize("form", ["name", "series", "separate", "shuffled"])
def test_targets_stay_aligned_with_their_rows(client, tmp_path, form):
    table = write_small_files(TABLE, tmp_path)
    if form == "shuffled":
        table = table.shuffle("x0", shuffle_method="disk")
    rows = table.drop(columns="y")
    data = {"name": (table, "y"), "separate": (rows, dd.from_pandas(TABLE["y"], 6))}
    actual = inshi.dask.fit(inshi.Ridge(), *data.get(form, (rows, table["y"])))
    np.testing.assert_allclose(actual.coef_, inshi.Ridge().fit(X, Y).coef_)


def test_columns_may_be_named_by_numbers(client):
    table = dd.from_pandas(TABLE.set_axis(range(7), axis=1), 2)
    actual = inshi.dask.fit(inshi.Ridge(), table, "6")
    np.testing.assert_allclose(actual.coef_, inshi.Ridge().fit(X, Y).coef_)


def test_users_may_be_an_index_and_allowed_items_a_series(client):
    events = planted.make_ratings(100)
    model = inshi.ImplicitALS(max_iter=1).fit(events)
    users, items = events["user"].unique(), events["item"][:5]
    index = dd.from_pandas(pd.DataFrame({"age": 1}, users), 2, sort=False).index
    actual = inshi.dask.recommend(model, index, 2, allowed=dd.from_pandas(items, 2)).compute()
    assert actual["item"].tolist() == model.recommend(users, 2, allowed=items).item.tolist()
