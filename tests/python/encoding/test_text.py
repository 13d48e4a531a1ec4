"""The `Text` feature, and its automatic choice."""

import re

import numpy as np
import pandas as pd
import pytest

import inshi
from inshi import Text, _core
from inshi.encoding import MISSING_TOKENS
from named_rows import encode_named_rows
from texts import make_texts


def split_words(text):
    if text in MISSING_TOKENS:
        return set()
    lowercase = re.sub("[A-Z]", lambda match: match[0].lower(), text)
    return set(re.split(f"[{re.escape(_core.WORD_SEPARATORS)}]", lowercase)) - {""}


def test_words_ignore_case_punctuation_and_repeats():
    frame = {"title": ["Whole Milk, 1L (whole)", "“Crème”—brûlée", None, "NA"]}
    assert encode_named_rows(inshi.Encoder([Text("title", None)]).fit(frame), frame) == [
        {"title=whole": 1, "title=milk": 1, "title=1l": 1},
        {"title=crème": 1, "title=brûlée": 1},
        {},
        {},
    ]


def test_rows_equal_a_regular_expression_split():
    training, texts = make_texts(60, 0), make_texts(200, 1)
    vocabulary = set().union(*map(split_words, training))
    rows = encode_named_rows(inshi.Encoder([Text("t")]).fit({"t": training}), {"t": texts})
    for text, row in zip(texts, rows, strict=True):
        words = split_words(text) & vocabulary
        assert row == pytest.approx({f"t={word}": len(words) ** -0.5 for word in words})


TITLES = [f"Brand {index} oat milk" for index in range(40)]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("title", TITLES, Text),
        ("title", pd.Categorical([*TITLES, None]), Text),
        ("title", TITLES[:10] * 4, inshi.OneHot),
        ("item", TITLES, inshi.OneHot),
        ("page", [f"/shop/milk-{index}" for index in range(40)], inshi.OneHot),
        ("when", [f"2024-01-01T10:00:{index:02} 0" for index in range(40)], inshi.OneHot),
    ],
)
def test_only_free_text_is_split_automatically(name, values, expected):
    [feature] = inshi.Encoder().fit(pd.DataFrame({name: values})).features_
    assert type(feature) is expected


def test_unseen_words_are_not_unknown_ids():
    frame = inshi.data.Frame({"title": ["new words"]}, 1)
    [feature] = inshi.Encoder([Text("title")]).fit({"title": TITLES}).features_
    assert feature.count_unknown_rows(frame) == 0


def test_model_learns_from_the_words_of_new_rows():
    kinds = np.resize(["oat milk", "dog food"], 80)
    X = pd.DataFrame({"title": [f"{kind} {index}" for index, kind in enumerate(kinds)]})
    model = inshi.LogisticRegression().fit(X, kinds)
    assert list(model.predict({"title": ["Fresh MILK", "Puppy food"]})) == ["oat milk", "dog food"]
