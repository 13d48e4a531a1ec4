"""Exported graphs, run by onnxruntime and compared with Python's predictions."""

import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import inshi
from inshi import _core
from inshi.cli import main
from inshi.onnx import _graph
from inshi.onnx._links import INVERSE_LINKS
from planted import make_ratings, make_regression
from texts import make_texts

SHORT_FIT = {"max_iter": 8, "early_stopping": False, "random_state": 0}
FM_MODELS = [
    *(
        model_class(rank, solver=solver, **SHORT_FIT)
        for model_class in (inshi.FMRegressor, inshi.FMClassifier)
        for solver in ("sgd", "als", "mcmc")
        for rank in (0, 5)
    ),
    inshi.FMClassifier(3, loss="hinge", **SHORT_FIT),
    inshi.FMRegressor(3, degree=3, **SHORT_FIT),
    inshi.FMRegressor(0, degree=3, **SHORT_FIT),
    inshi.FMClassifier(3, degree=5, **SHORT_FIT),
    inshi.FFMRegressor(3, **SHORT_FIT),
    inshi.FFMClassifier(normalize=True, **SHORT_FIT),
]


def pad_rows(X):
    """Return the inputs of a graph that takes sparse rows."""
    X = sparse.csr_array(X)
    lengths = np.diff(X.indptr)
    is_entry = np.arange(lengths.max(initial=0)) < lengths[:, None]
    indices, values = np.zeros(is_entry.shape, np.int64), np.zeros(is_entry.shape)
    indices[is_entry], values[is_entry] = X.indices, X.data
    return {"indices": indices, "values": values}


def run_graph(exported, inputs):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options).run(None, inputs)[0]


def predict_in_python(model, X):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)[:, 1]
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def assert_agrees(model, X, inputs, **options):
    actual = run_graph(inshi.to_onnx(model, **options), inputs)
    assert_allclose(actual, predict_in_python(model, X), rtol=3e-6, atol=3e-6, strict=True)


def fit_clone(model, X, y):
    model = clone(model)
    return model.fit(X, y > np.median(y) if is_classifier(model) else y)


def make_sparse_regression(row_count=300, seed=0):
    """Return X and y, where the first row is zero except for the last column, a Unix time."""
    X, y = make_regression(row_count, 12, seed)
    days = np.random.default_rng(seed).normal(size=row_count)
    X[0] = 0
    return np.column_stack([X, 1.7e9 + 600 * days]), y + days


def make_table(row_count=400, seed=0):
    random = np.random.default_rng(seed)

    def insert_missing(values, missing):
        return np.where(random.random(row_count) < 0.1, missing, values)

    genres = ["drama", "noir", "comedy", "é", f"only in {seed}"]
    X = pd.DataFrame(
        {
            "user": random.integers(-3, 30 + 9 * seed, row_count),
            "item": insert_missing(
                np.char.add("film ", random.zipf(1.5, row_count).astype(str)), None
            ),
            "shop_id": 2**62 + random.integers(5 + seed, size=row_count),
            "member": random.random(row_count) < 0.5,
            "price": insert_missing(random.normal(1e6, 1e3 + 1e3 * seed, row_count), np.nan),
            "age": insert_missing(random.geometric(0.05, row_count), np.nan),
            "time": insert_missing(
                random.integers(-1e9, 3e9, row_count).astype("M8[s]"), np.datetime64("NaT", "s")
            ),
            "genres": [
                list(random.choice(genres, size)) for size in random.integers(4, size=row_count)
            ],
        }
    )
    return X, X["user"] % 3 * X["member"] + random.normal(size=row_count)


def get_named_inputs(X):
    """Return the inputs of a graph that takes named columns, as docs/onnx.md specifies."""
    max_size = X["genres"].map(len).max()
    return {
        **{name: X[name].to_numpy(float) for name in ("user", "member", "price", "age")},
        "item": X["item"].fillna("").to_numpy(object),
        "shop_id": X["shop_id"].astype(str).to_numpy(object),
        "time": (X["time"] - pd.Timestamp(0)).dt.total_seconds().to_numpy(),
        "genres": np.array(
            [genres + [""] * (max_size - len(genres)) for genres in X["genres"]], object
        ),
    }


@pytest.mark.parametrize("model", FM_MODELS, ids=repr)
def test_an_fm_scores_sparse_rows_as_in_python(model):
    X, y = make_sparse_regression()
    model = fit_clone(model, X, y)
    members, _, normalize_rows, _ = model.get_score_functions()[0]
    assert 12 in members[0].centers[0] or normalize_rows
    X_new, _ = make_sparse_regression(seed=1)
    assert_agrees(model, X_new, pad_rows(X_new))


@pytest.mark.parametrize("model", FM_MODELS[3::2] + FM_MODELS[-2:-1], ids=repr)
def test_a_batch_may_have_no_rows_and_a_row_no_entries(model):
    model = fit_clone(model, *make_regression(100, 6))
    for X in np.zeros((2, 6)), np.eye(6), np.eye(6)[:1]:
        assert_agrees(model, X, pad_rows(X))
    no_rows = {name: array[:0] for name, array in pad_rows(np.ones((1, 6))).items()}
    assert run_graph(inshi.to_onnx(model), no_rows).shape == (0,)


@given(st.sampled_from(FM_MODELS), st.integers(1, 9), st.integers(0, 999))
def test_the_order_of_entries_and_padding_changes_nothing(model, columns, seed):
    X, y = make_regression(60, columns, seed)
    random = np.random.default_rng(seed)
    X[:, 0] += random.choice([0, 1e4])
    model = fit_clone(model, X, y)
    X[random.random(X.shape) < 0.2] = 0  # a centered column too
    inputs = {name: np.pad(array, [(0, 0), (0, 2)]) for name, array in pad_rows(X).items()}
    order = random.random(inputs["values"].shape).argsort()
    inputs = {name: np.take_along_axis(array, order, 1) for name, array in inputs.items()}
    assert_allclose(
        run_graph(inshi.to_onnx(model), inputs), predict_in_python(model, X), rtol=1e-4, atol=1e-5
    )


def test_a_libfm_model_keeps_its_precision_with_a_large_value(tmp_path):
    (tmp_path / "model").write_text(
        "#global bias W0\n0.5\n#unary interactions Wj\n0\n2\n"
        "#pairwise interactions Vj,f\n0.3 0.7\n0.001 0.002\n"
    )
    X = np.array([[12345.0, 1], [54321, 0]])
    assert_agrees(inshi.load(tmp_path / "model"), X, pad_rows(X))


def test_a_large_target_keeps_its_precision():
    X, y = make_regression(200, 6)
    model = fit_clone(inshi.FMRegressor(2, **SHORT_FIT), X, y + 1e9)
    assert_allclose(
        run_graph(inshi.to_onnx(model), pad_rows(X)) - 1e9, model.predict(X) - 1e9, atol=1e-4
    )


def test_small_probabilities_keep_their_precision(solver):
    X, y = make_regression(300, 1)
    model = fit_clone(inshi.FMClassifier(0, solver=solver, **SHORT_FIT), X, y)
    X = np.linspace(-40, 40, 99)[:, None]
    probabilities = predict_in_python(model, X)
    assert probabilities.min() < 1e-9
    assert_allclose(run_graph(inshi.to_onnx(model), pad_rows(X)), probabilities, rtol=1e-4)


@pytest.mark.parametrize("model", [FM_MODELS[5], *FM_MODELS[-5::2]], ids=repr)
def test_an_automatic_encoder_is_in_the_graph(model):
    model = fit_clone(model, *make_table())
    X, _ = make_table(seed=1)
    assert_agrees(model, X, get_named_inputs(X))
    assert_agrees(model, X, pad_rows(model.encoder_.transform(X)), sparse=True)


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize(
    "feature",
    [
        inshi.OneHot("item"),
        inshi.OneHot("item", min_count=3),
        inshi.OneHot("age", min_count=999),
        inshi.MultiHot("genres", norm="l1"),
        inshi.MultiHot("genres", norm="l2", min_count=999),
        inshi.Numeric("price"),
        inshi.Numeric("time"),
        inshi.Bins("price", 1),
        inshi.Bins("price", 3, impute_above=True),
        inshi.Calendar("time"),
    ],
    ids=repr,
)
def test_each_feature_treats_unseen_and_missing_values_as_in_python(feature, complete):
    X, y = make_table()
    keep_mask = X.notna().all(axis=1) | (not complete)
    encoder = inshi.Encoder([inshi.OneHot("user"), feature])
    model = fit_clone(
        inshi.FMRegressor(3, encoder=encoder, **SHORT_FIT), X[keep_mask], y[keep_mask]
    )
    X, _ = make_table(seed=1)
    is_constant = complete and feature.column == "age"
    input_names = ["user"] if is_constant else ["user", feature.name]
    assert_agrees(model, X, {name: get_named_inputs(X)[name] for name in input_names})


def test_values_beyond_the_training_range_are_clipped_and_imputed_as_in_python():
    X = pd.DataFrame({"price": np.linspace(0, 1, 50), "timestamp": 2e9 + np.arange(50) / 2})
    model = fit_clone(inshi.FMRegressor(2, **SHORT_FIT), X, X["price"] ** 2)
    X = X + np.linspace(-40, 40, 50)[:, None]
    assert_agrees(model, X, {name: X[name].to_numpy() for name in X})


def test_columns_may_be_constant_empty_or_named_as_the_output():
    X = pd.DataFrame({"prediction": np.arange(50.0) % 7, "same": 3.0, "none": np.nan})
    model = fit_clone(inshi.FMRegressor(2, **SHORT_FIT), X, X["prediction"])
    assert_agrees(model, X + 1, {name: X[name].to_numpy() + 1 for name in X})


@pytest.mark.parametrize(
    "feature",
    [
        inshi.OneHot("item", hash_buckets=8),
        inshi.OneHot("price"),
        inshi.History("item", by="user"),
        inshi.Calendar("local"),
        inshi.Bins("shop_id"),
    ],
    ids=repr,
)
def test_an_unsupported_feature_is_named_and_its_encoder_omitted(feature):
    X, y = make_table()
    X["local"] = X["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    encoder = inshi.Encoder([inshi.OneHot("shop_id"), feature])
    model = fit_clone(inshi.FMRegressor(3, encoder=encoder, **SHORT_FIT), X, y)
    assert inshi.to_onnx(model).doc_string.startswith("The encoder is not in the graph")
    assert repr(feature.column) in inshi.to_onnx(model).doc_string
    assert_agrees(model, X, pad_rows(model.encoder_.transform(X)))


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
@pytest.mark.parametrize("model", [inshi.Ridge(), inshi.Lasso(0.1), inshi.ElasticNetCV(cv=2)])
def test_a_linear_model_takes_dense_rows_sparse_rows_or_columns(model, shape):
    X, y = make_sparse_regression()
    y = np.multiply.outer(y, 1 + np.arange(np.prod(shape)).reshape(shape))
    assert_agrees(fitted := fit_clone(model, X, y), X, {"X": X})
    assert_agrees(fitted, X, pad_rows(X), sparse=True)
    columns = {f"x{index}": column.copy() for index, column in enumerate(X.T)}
    assert_agrees(fit_clone(model, columns, y), columns, columns)


@pytest.mark.parametrize("model", FM_MODELS[1::4], ids=repr)
@pytest.mark.parametrize("arrangement", ["split", "shuffled", "padded between"])
def test_repeated_indices_are_summed(model, arrangement):
    X, y = make_regression(60, 6)
    model = clone(model).fit(X, y > np.median(y) if is_classifier(model) else y)
    indices, values = pad_rows(X).values()
    parts = [(indices, 0.25 * values), (0 * indices, 0 * values), (indices, 0.75 * values)]
    if arrangement != "padded between":
        del parts[1]
    indices, values = (
        np.stack(arrays, axis=2).reshape(60, -1) for arrays in zip(*parts, strict=True)
    )
    if arrangement == "shuffled":
        order = np.random.default_rng(0).permutation(indices.shape[1])
        indices, values = indices.take(order, axis=1), values.take(order, axis=1)
    assert_agrees(model, X, {"indices": indices, "values": values})


def test_a_wide_linear_model_takes_sparse_rows():
    X = sparse.random_array((40, 100_000), density=1e-4, rng=0)
    assert_agrees(inshi.Ridge().fit(X, np.arange(40)), X, pad_rows(X))


def test_unsupported_models_are_rejected(monkeypatch):
    with pytest.raises(TypeError, match="BiasedMF is a recommender"):
        inshi.to_onnx(inshi.BiasedMF())
    with pytest.raises(TypeError, match="not Encoder"):
        inshi.to_onnx(inshi.Encoder())
    with pytest.raises(NotFittedError):
        inshi.to_onnx(inshi.FMRegressor())
    monkeypatch.setattr(_graph, "MAX_BYTES", 200)
    with pytest.raises(ValueError, match="holds under 2 GB"):
        inshi.to_onnx(fit_clone(FM_MODELS[1], *make_sparse_regression()))


@pytest.fixture
def run_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = make_ratings(200)
    fit_clone(FM_MODELS[1], events[["user", "item"]], events["rating"]).save("fm")
    return lambda arguments: CliRunner().invoke(main, f"export {arguments}", catch_exceptions=False)


@pytest.mark.parametrize("arguments", ["fm --onnx --out out", "fm --onnx out", "--onnx fm out"])
def test_the_command_writes_the_graph_and_lists_its_inputs(run_export, arguments):
    result = run_export(arguments)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "user: double [batch]" in result.stderr
    assert "item: string [batch]" in result.stderr
    assert onnx.load("out") == inshi.to_onnx(inshi.load("fm"))


def test_a_failed_command_reports_the_cause_and_keeps_the_old_file(
    run_export, tmp_path, monkeypatch
):
    (tmp_path / "out").write_text("old")
    inshi.BiasedMF(**SHORT_FIT).fit(make_ratings(200)).save("mf")
    assert "is a recommender" in run_export("mf --onnx out").stderr
    assert "would overwrite the input" in run_export("fm --onnx fm").stderr
    for arguments in "fm --onnx", "fm --out out", "fm --onnx out --out other":
        assert "the format and one file" in run_export(arguments).stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install onnx" in run_export("fm --onnx out").stderr
    assert (tmp_path / "out").read_text() == "old"


def test_every_link_has_an_inverse_in_onnx():
    assert INVERSE_LINKS.keys() == set(_core.Link)


@pytest.mark.parametrize("model_class", [inshi.FMRegressor, inshi.FFMRegressor])
def test_poisson_predictions_agree_also_where_they_saturate(model_class):
    X, y = make_regression(300, 12)
    model = model_class(3, loss="poisson", **SHORT_FIT).fit(X, np.abs(y))
    X[0] = 1e6 * X[1]
    assert abs(np.log(model.predict(X)[0])) == pytest.approx(_core.MAX_LOG_MEAN)
    assert_agrees(model, X, pad_rows(X))


@pytest.mark.parametrize("options", [{}, {"min_count": 3, "norm": None}], ids=str)
def test_free_text_is_split_by_the_graph(options):
    training = [text or "tea" for text in make_texts(80, 0)]
    model = inshi.FMRegressor(2, encoder=inshi.Encoder([inshi.Text("t", **options)]), **SHORT_FIT)
    model.fit({"t": training}, np.random.default_rng(0).normal(size=len(training)))
    for texts in (make_texts(200, 1), [""], ["?"]):
        assert_agrees(model, {"t": texts}, {"t": np.array(texts, object)})
