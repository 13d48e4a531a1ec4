"""Linear models on raw frames: their features, options by name, and the table of coefficients."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import inshi
from glm_problems import make_glm, make_glm_cv, make_policies, make_problem

TIGHT = {"tol": 1e-12}
TABLE, COUNTS = make_policies()
NAMES = [
    *(f"town={town}" for town in ("Lima", "Oslo", "Pune")),
    "age",
    *(f"brand={brand}" for brand in (10, 20, 30, 40)),
    "power",
    "power is imputed",
    "is_new",
]


def encode_by_hand(table):
    power = table["power"]
    columns = [
        pd.get_dummies(table["town"]),
        table["age"],
        pd.get_dummies(table["brand"]),
        power.fillna(power.mean()),
        power.isna(),
        table["is_new"],
    ]
    return pd.concat(columns, axis=1).to_numpy(float)


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("gaussian", inshi.Ridge()),
        ("gaussian", inshi.RidgeCV()),
        ("gaussian", inshi.ElasticNetCV(alphas=4, cv=3, **TIGHT)),
        ("multinomial", make_glm("multinomial", **TIGHT)),
        ("poisson", make_glm_cv("poisson", 0.5, alphas=4, cv=3, standardize=True, **TIGHT)),
        ("cox", make_glm("cox", alpha=0.01, **TIGHT)),
    ],
)
def test_a_frame_equals_its_encoding_by_hand_also_after_saving(family, model, tmp_path):
    table, y = make_policies(family)
    X = encode_by_hand(table)
    expected = clone(model).fit(X, y)
    model = clone(model).fit(table, y)
    assert list(model.named_coef_) == NAMES
    assert list(model.feature_names_in_) == list(table.columns)
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    model.save(tmp_path / "model")
    for restored in (inshi.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(
            restored.predict(pl.from_pandas(table.iloc[:, ::-1])), expected.predict(X), atol=1e-4
        )
        pd.testing.assert_frame_equal(restored.get_coef_table(), model.get_coef_table())


def test_numbers_and_dates_need_no_encoder_unless_a_value_is_missing():
    numbers = pd.DataFrame({"user_id": TABLE["age"], "day": pd.to_datetime(TABLE.index, unit="D")})
    model = inshi.Ridge().fit(numbers, COUNTS)
    assert model.encoder_ is None
    numbers.loc[3, "day"] = pd.NaT
    with pytest.raises(ValueError, match="NaN, at row 3, column 'day'"):
        model.predict(numbers)
    assert list(model.fit(numbers, COUNTS).named_coef_) == ["user_id", "day", "day is imputed"]
    assert model.fit(numbers.dropna(), COUNTS[1:]).encoder_ is None


def test_text_is_a_number_only_if_it_has_fractions_or_dates():
    table = {
        "price": ["1.5", "NA", "3"],
        "day": ["2024-01-01", "2024-01-03", "2024-02-01"],
        "model": ["red car 12"] * 3,
        "zip": ["007", "12", "12"],
        "shop_id": ["1.5", "1.5", "2"],
    }
    names = ["price", "price is imputed", "day", "zip=007", "zip=12", "shop_id=1.5", "shop_id=2"]
    assert set(inshi.Ridge().fit(table, [1, 2, 3]).named_coef_) == {*names, "model=red car 12"}
    with pytest.raises(ValueError, match="X has no rows"):
        inshi.LogisticRegression().fit(TABLE[["age"]][:0], [])


def test_a_few_rows_are_predicted_as_in_a_large_frame():
    model = inshi.PoissonRegressor(alpha=0.01).fit(TABLE, COUNTS)
    expected = model.predict(pd.concat([TABLE] * 2))[:12]
    assert_array_equal(model.predict(TABLE[:12]), expected)
    assert_array_equal([model.predict(row)[0] for row in TABLE[:12].to_dict("records")], expected)


def test_an_unseen_level_gets_the_mean_effect():
    model = inshi.Lasso(0.01).fit(TABLE, COUNTS)
    towns = TABLE["town"].value_counts(normalize=True)
    rows = TABLE.loc[[0] * 4].assign(town=[*towns.index, "Rome"])
    predictions = model.predict(rows)
    assert predictions[3] == pytest.approx(predictions[:3] @ towns)


def test_categories_stay_sparse_and_an_encoder_is_respected(monkeypatch):
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    table = pd.DataFrame({"shop": np.arange(40_000) // 2, "x": np.arange(40_000) % 7})
    encoder = inshi.Encoder([inshi.OneHot("shop"), inshi.Bins("x", 2)])
    model = inshi.PoissonRegressor(l1_ratio=1, alpha=0.01, encoder=encoder).fit(table, table["x"])
    assert model.coef_.shape == (20_003,)
    assert not hasattr(encoder, "features_")


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize(
    ("by_name", "by_feature"),
    [
        (
            {"penalty_factor": {"town": 3, "town=Oslo": 0, "power": 2}},
            [3, 0, 3, 1, 1, 1, 1, 1, 2, 2, 1],
        ),
        ({"penalty_factor": [2, 0, 1, 1, 1]}, [2, 2, 2, 0, *[1] * 7]),
        ({"feature_groups": "columns"}, [0, 0, 0, 1, 2, 2, 2, 2, 3, 3, 4]),
        ({"feature_groups": [["age", "is_new"]]}, [0, 0, 0, 1, 2, 2, 2, 2, 3, 3, 1]),
        ({"feature_groups": {"town": "a", "brand": "a"}}, [0, 0, 0, 1, 0, 0, 0, 0, 3, 3, 4]),
        (
            {"bounds": {"town": (0, 0.1), "power": (0, 0)}},
            ([0] * 3 + [-9] * 5 + [0, -9, -9], [0.1] * 3 + [9] * 5 + [0, 9, 9]),
        ),
        ({"bounds": (None, pd.Series({"age": 0}))}, (None, [9, 9, 9, 0, *[9] * 7])),
    ],
)
def test_options_by_name_equal_options_by_feature(family, by_name, by_feature, tmp_path):
    model = make_glm(family, alpha=0.01, l1_ratio=0.7, **TIGHT)
    expected = clone(model).set_params(**dict.fromkeys(by_name, by_feature))
    expected.fit(encode_by_hand(TABLE), COUNTS)
    model.set_params(**by_name).fit(TABLE, COUNTS).save(tmp_path / "model")
    assert_allclose(
        inshi.load(tmp_path / "model").fit(TABLE, COUNTS).coef_, expected.coef_, atol=1e-5
    )


def test_a_factors_levels_enter_together():
    path = inshi.glm_path(
        TABLE, COUNTS, family="poisson", feature_groups="columns", standardize=True, alphas=30
    )
    assert set(np.count_nonzero(path.coefs[:3], axis=0)) == {0, 3}
    assert set(np.count_nonzero(path.coefs[4:8], axis=0)) == {0, 4}
    assert list(path.feature_names) == NAMES


@pytest.mark.parametrize("columns", [["age", "is_new"], ["age", "town"]])
def test_a_named_offset_is_no_feature_and_predictions_read_it(columns):
    table = TABLE[columns].assign(years=np.linspace(0.5, 2, 240), shift=np.sin(np.arange(240)))
    model = inshi.PoissonRegressor().fit(table, COUNTS, offset="shift", exposure="years")
    offsets = table["shift"] + np.log(table["years"])
    expected = inshi.PoissonRegressor().fit(TABLE[columns], COUNTS, offset=offsets)
    assert model.named_coef_ == pytest.approx(expected.named_coef_)
    assert_allclose(model.predict(table), expected.predict(table, offsets))
    assert_allclose(model.predict(TABLE, 0, exposure=1), expected.predict(TABLE))
    with pytest.raises(ValueError, match="no column 'shift'"):
        model.predict(TABLE)


def test_a_warm_start_matches_features_by_name():
    model = inshi.PoissonRegressor(alpha=0.01, warm_start=True, **TIGHT)
    model.fit(TABLE[TABLE["town"] != "Lima"], COUNTS[TABLE["town"] != "Lima"])
    assert_allclose(
        model.fit(TABLE, COUNTS).coef_, clone(model).fit(TABLE, COUNTS).coef_, atol=1e-5
    )


@pytest.mark.parametrize(
    ("model", "distribution"),
    [
        (inshi.Ridge(0), sm.families.Gaussian()),
        (inshi.PoissonRegressor(alpha=0), sm.families.Poisson()),
    ],
)
def test_an_unpenalized_factor_is_relative_to_its_first_level(model, distribution):
    table = model.fit(TABLE, COUNTS).get_coef_table()
    references = ["town=Lima", "brand=10"]
    X = pd.DataFrame(encode_by_hand(TABLE), columns=NAMES).drop(columns=references)
    result = sm.GLM(COUNTS, sm.add_constant(X), distribution).fit()
    assert_allclose(
        table.drop(references)[["coef", "standard_error"]].T, [result.params, result.bse], 1e-3
    )
    assert_array_equal(table.loc[references, ["coef", "standard_error"]], [[0, np.nan]] * 2)


def test_collinear_and_constant_columns_have_no_standard_error():
    X, y = make_problem("gaussian", 50, 3)
    expected = inshi.Ridge(0).fit(X, y).get_coef_table()["standard_error"].to_numpy()
    table = inshi.Ridge(0).fit(np.column_stack([X, 2 * X[:, 0], np.ones(50)]), y).get_coef_table()
    assert_allclose(table["standard_error"], [expected[0], np.nan, *expected[2:], np.nan, np.nan])
    assert "standard_error" not in inshi.Ridge().fit(X, y).get_coef_table()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_table_has_standardized_effects_and_the_order_of_entry(family):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 4))
    y = random.poisson(np.exp(X @ [0.2, 0, -0.6, 0.4]))
    X, weights = X * [100, 1, 0.01, 1], 1 + np.arange(400) % 3
    model = make_glm_cv(family, alphas=20, standardize=True, rule="1se").fit(X, y, weights)
    table = model.get_coef_table()
    stddevs = X.repeat(weights, axis=0).std(axis=0)
    assert table.loc["(intercept)", "coef"] == model.intercept_
    assert_allclose(table["standardized_coef"], [np.nan, *model.coef_ * stddevs])
    assert table.loc[["x2", "x3", "x0"], "entry_order"].tolist() == [1, 2, 3]
    single = make_glm(family, alpha=0.1, l1_ratio=1, standardize=True).fit(X, y, weights)
    assert single.get_coef_table()["entry_order"].isna().all()
    traced = single.get_coef_table(X, y, sample_weight=weights)
    assert traced["entry_order"].tolist() == [pd.NA, 3, pd.NA, 1, 2]
