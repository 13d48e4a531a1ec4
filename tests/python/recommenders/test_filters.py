"""`allowed` and `blocked` are ids, or ids for each user. Any other layout is rejected."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from families import make_model, make_small_log

PAIRS = pd.DataFrame({"user": [1, 3], "item": [12, 10]})
MASK = np.arange(15) % 2 == 0
PER_USER_FILTERS = {
    "pairs": PAIRS,
    "pairs with other names": pl.DataFrame({"Customer ID": [1, 3], "item": [12, 10]}),
    "pairs in a dict": PAIRS.to_dict("list"),
    "dict of lists": {1: [12], 3: {10, 99}},
}
INVALID_FILTERS = {
    "frame indexed by user": PAIRS.set_index("user"),
    "series indexed by user": PAIRS.set_index("user")["item"],
    "series of lists": PAIRS.groupby("user")["item"].agg(list).rename_axis(None),
    "multi-index": pd.MultiIndex.from_frame(PAIRS),
    "array of pairs": PAIRS.to_numpy(),
    "list of pairs": [(1, 12), (3, 10)],
    "set of pairs": {(1, 12), (3, 10)},
    "ragged lists": [[12], [10, 11]],
    "dict of flags": {12: True, 10: False},
    "sparse matrix": sparse.eye_array(12, 15),
    "mask": MASK,
    "mask as a list": MASK.tolist(),
    "mask as objects": MASK.astype(object),
    "mask as a series": pd.Series(MASK, dtype="boolean"),
    "mask in Arrow": pa.array(MASK),
    "mask of integers": MASK.astype(int),
    "mask of floats": MASK.astype(float),
    "mask for each user": np.ones((2, 15), bool),
    "one flag": True,
}


@pytest.fixture(scope="module")
def model():
    return make_model("fpmc", max_iter=2).fit(make_small_log())


@pytest.mark.parametrize("layout", INVALID_FILTERS)
@pytest.mark.parametrize("name", ["allowed", "blocked"])
def test_masks_and_ambiguous_layouts_are_rejected(model, name, layout):
    for basket in (None, [2]):
        with pytest.raises((TypeError, ValueError), match=f"^{name}: expected"):
            model.recommend([1, 3], basket=basket, **{name: INVALID_FILTERS[layout]})


@pytest.mark.parametrize("layout", PER_USER_FILTERS)
def test_each_user_gets_their_own_filter(model, layout):
    for basket in (None, [2]):
        options = {"basket": basket, "exclude_seen": False}
        top = model.recommend([3, 2, 1], allowed=PER_USER_FILTERS[layout], **options)
        assert (top.user.tolist(), top.item.tolist()) == ([3, 1], [10, 12])
        top = model.recommend([3, 2, 1], 15, blocked=PER_USER_FILTERS[layout], **options)
        assert len(top) == 43
        assert {(3, 10), (1, 12)}.isdisjoint(zip(top.user, top.item, strict=True))


@pytest.mark.parametrize(
    "items",
    [{10, 12}, (10, 12, 99), PAIRS["item"], PAIRS[["item"]].assign(new=True), {"item": [10, 12]}],
    ids=["set", "tuple", "series", "frame", "dict"],
)
def test_ids_in_any_container_are_applied(model, items):
    top = model.recommend([1, 3], allowed=items, exclude_seen=False)
    assert sorted(top.item) == [10, 10, 12, 12]
    assert len(model.recommend(1, 15, blocked=items, exclude_seen=False)) == 13


def test_a_frame_of_only_the_queried_user_is_applied(model):
    rows = PAIRS.assign(user=1)
    assert set(model.recommend(1, allowed=rows, exclude_seen=False).item) == {10, 12}
    assert set(model.recommend(history=[2], allowed=rows).item) == {10, 12}
    assert len(model.recommend(3, allowed=rows)) == 0
    with pytest.raises(ValueError, match="allowed: it has 2 users, but the query has no id"):
        model.recommend(history=[2], allowed=PAIRS)


def test_a_mask_is_not_read_as_ids_elsewhere(model):
    for call in (model.recommend, model.forget, model.fold_in, model.similar_items):
        with pytest.raises(TypeError, match="but got booleans"):
            call(MASK)
