"""Unusual and invalid input, for every model and every entry point."""

import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import inshi
from families import (
    MODELS,
    RANKERS,
    RATING_MODELS,
    RECOMMENDERS,
    SUPERVISED,
    compute_scores,
    fit_supervised,
    make_log,
    make_model,
    make_queries,
    make_small_log,
)
from inshi.cli import main
from planted import make_regression

X, Y = make_regression(40, 5)
LOG = make_small_log()
MATRIX_RECOMMENDERS = [name for name in RECOMMENDERS if name not in ("fpmc", "pitf")]
NOT_FINITE = [np.nan, np.inf]


def replace_value(array, index, value):
    array = np.array(array, float)
    array[index] = value
    return array


@pytest.mark.parametrize("name", MODELS)
def test_unfitted_model_raises_not_fitted_error(name, tmp_path):
    calls = {
        "predict": [X],
        "predict_proba": [X],
        "decision_function": [X],
        "interactions": [X],
        "explain": [1, 1] if name in RECOMMENDERS else [X[:1]],
        "score": [LOG] if name in RECOMMENDERS else [X, Y],
        "update": [LOG],
        "ranking_vectors": [],
        "save": [tmp_path / "model"],
        **{
            method: [1]
            for method in ("recommend", "similar_items", "similar_users", "fold_in", "forget")
        },
    }
    model = make_model(name)
    for method in filter(lambda method: hasattr(model, method), calls):
        with pytest.raises(NotFittedError):
            getattr(model, method)(*calls[method])


@pytest.mark.parametrize("name", RECOMMENDERS)
@pytest.mark.parametrize(
    "ids",
    [
        [1, 2**32 + 1, 2**53, 2**53 + 1],
        [1, 2**63, 2**64 - 2, 2**64 - 1],
        ["007", "7", "7.0", " 7"],
    ],
    ids=["signed", "unsigned", "text"],
)
def test_ids_round_trip_through_update_and_save(name, ids, tmp_path):
    log = make_log(ids[:3] + ids[:1] * 2 + ids[3:], ids[:3] + ids[1:2] + ids[3:] + ids[:1])
    make_model(name).fit(log[:4]).update(log[4:]).save(tmp_path / "model")
    top = inshi.load(tmp_path / "model").recommend(make_queries(ids), exclude_seen=False)
    assert sorted(zip(top.user.tolist(), top.item.tolist(), strict=True)) == sorted(
        (user, item) for user in ids for item in ids
    )
    assert not top.fallback.any()


def call_id_methods(model, user, item):
    """Yield the result of each method that takes ids. The last two modify the model."""
    new = make_log([user], [item]).assign(time=999)
    yield model.predict(new)
    yield model.recommend(make_queries([user])).score
    yield model.recommend(make_queries([user]), exclude_seen=False, allowed=[item]).score
    yield model.recommend(make_queries([user]), exclude_seen=False, blocked=[item]).score
    yield model.recommend(history=[item]).score
    has_factors = hasattr(model, "user_factors_")
    if has_factors:
        yield model.similar_items(item).score
        yield model.explain(user, item).score
    yield inshi.evaluate(model, new, "auc", exclude_seen=False)["auc"]
    model.update(new)
    yield model.user_factors_ if has_factors else model.predict(new)
    model.forget(user)
    yield model.user_factors_ if has_factors else model.predict(new)


@pytest.mark.parametrize("name", RECOMMENDERS)
@pytest.mark.parametrize(("fit_type", "query_type"), [(str, int), (int, str), (int, float)])
def test_an_id_of_another_type_is_the_same_id_everywhere(name, fit_type, query_type):
    model = make_model(name).fit(LOG.astype({"user": fit_type, "item": fit_type}))
    expected = call_id_methods(pickle.loads(pickle.dumps(model)), fit_type(7), fit_type(3))
    for actual, reference in zip(
        call_id_methods(model, query_type(7), query_type(3)), expected, strict=True
    ):
        assert_array_equal(actual, reference)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_a_number_for_padded_text_is_an_error_and_no_fallback(name):
    padded = {role: LOG[role].map("{:03}".format) for role in ("user", "item")}
    model = make_model(name).fit(LOG.assign(**padded))
    for call in (
        lambda: model.recommend(7),
        lambda: model.recommend("007", blocked=[3]),
        lambda: model.recommend(history=[3]),
        lambda: model.predict(LOG),
        lambda: model.update(LOG),
        lambda: inshi.evaluate(model, LOG),
    ):
        with pytest.raises(ValueError, match="fitted on strings such as '0"):
            call()


@pytest.mark.parametrize("name", MODELS)
def test_columns_are_matched_by_name(name):
    if name in RECOMMENDERS:
        table, model = LOG, make_model(name).fit(LOG)
    else:
        table = pd.DataFrame(X, columns=list("abcde"))
        model = fit_supervised(make_model(name), table, Y)
    assert_array_equal(compute_scores(model, table.iloc[:, ::-1]), compute_scores(model, table))
    with pytest.raises(ValueError, match=repr(table.columns[0])):
        model.predict(table.iloc[:, 1:])


def make_noncanonical_csr(cells):
    """Read-only CSR with 64-bit indices that descend, and strided values."""
    canonical = sparse.csr_array(cells[:, ::-1])
    arrays = canonical.data.repeat(2)[::2], cells.shape[1] - 1 - canonical.indices, canonical.indptr
    matrix = sparse.csr_array(arrays, cells.shape)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


@pytest.mark.parametrize("name", SUPERVISED)
def test_every_layout_gives_the_same_model_and_a_transpose_is_rejected(name):
    model = fit_supervised(make_model(name), X, Y)
    expected, strided = compute_scores(model, X), X.repeat(2, axis=0)[::2]
    strided.flags.writeable = False
    for matrix in (make_noncanonical_csr(X), sparse.csc_matrix(X), sparse.lil_array(X), strided):
        before = pickle.dumps(matrix)
        assert_allclose(
            compute_scores(fit_supervised(model, matrix, Y.repeat(2)[::2]), matrix),
            expected,
            atol=1e-8,
        )
        assert pickle.dumps(matrix) == before
    for transposed in (X.T, sparse.csr_array(X).T):
        with pytest.raises(ValueError, match="X has 40 features"):
            model.predict(transposed)


@pytest.mark.parametrize("name", MATRIX_RECOMMENDERS)
def test_every_layout_gives_the_same_top_n_and_a_transpose_is_rejected(name):
    cells = LOG.pivot_table("rating", "user", "item", fill_value=0).to_numpy()
    model = make_model(name).fit(sparse.csr_array(cells))
    for matrix in (make_noncanonical_csr(cells), sparse.csc_matrix(cells), sparse.dok_array(cells)):
        other = make_model(name).fit(matrix)
        top = other.recommend(range(len(cells)), 99)
        assert sorted(zip(top.user, top.item, strict=True)) == sorted(
            map(tuple, np.argwhere(cells == 0))
        )
        if not hasattr(model, "item_factors_"):
            assert_array_equal(top.score, model.recommend(range(len(cells)), 99).score)
        elif model.solver_ not in ("sgd", "mcmc"):  # whose paths follow the order of the cells
            assert_allclose(other.item_factors_, model.item_factors_, atol=1e-3)
    with pytest.raises(ValueError, match="the matrix has shape"):
        model.predict(sparse.csr_array(cells).T)


@pytest.mark.parametrize("name", [*SUPERVISED, *MATRIX_RECOMMENDERS])
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("index", [-1, 10**9])
def test_out_of_range_index_is_rejected_by_fit_and_predict(name, layout, index):
    valid, bad = layout(abs(X)), layout(abs(X))
    (bad.coords[0] if bad.format == "coo" else bad.indices)[3] = index

    def fit_matrix(cells):
        return (
            fit_supervised(make_model(name), cells, Y)
            if name in SUPERVISED
            else make_model(name).fit(cells)
        )

    for call in (fit_matrix, fit_matrix(valid).predict):
        with pytest.raises(ValueError, match=rf"ind(ex|ices)|column {index}"):
            call(bad)


@pytest.mark.parametrize("name", SUPERVISED)
@pytest.mark.parametrize("bad", NOT_FINITE)
def test_error_locates_a_non_finite_value_or_weight(name, bad):
    model, invalid = fit_supervised(make_model(name), X, Y), replace_value(X, (7, 2), bad)
    for matrix in (invalid, sparse.csc_array(invalid)):
        with pytest.raises(ValueError, match="row 7, column 2"):
            fit_supervised(model, matrix, Y)
        with pytest.raises(ValueError, match="row 7, column 2"):
            model.predict(matrix)
    with pytest.raises(ValueError, match=r"sample_weight .* row 7"):
        fit_supervised(model, X, Y, replace_value(np.ones(len(Y)), 7, bad))


@pytest.mark.parametrize("name", SUPERVISED)
def test_error_names_the_column_of_an_infinity(name):
    valid, bad = (
        pd.DataFrame(array, columns=list("abcde"))
        for array in (X, replace_value(X, (7, 2), np.inf))
    )
    model = fit_supervised(make_model(name), valid, Y)
    for call in (model.predict, lambda rows: fit_supervised(model, rows, Y)):
        with pytest.raises(ValueError, match=r"'c'.*row 7|row 7.*'c'"):
            call(bad)


@pytest.mark.parametrize(
    "name", [name for name in RECOMMENDERS if name not in (*RANKERS, "hybrid", "popularity")]
)
@pytest.mark.parametrize("bad", NOT_FINITE)
def test_every_method_locates_a_non_finite_rating(name, bad):
    model, invalid = (
        make_model(name).fit(LOG),
        LOG.assign(rating=replace_value(LOG["rating"], 7, bad)),
    )
    for call in (
        model.fit,
        model.update,
        lambda log: model.recommend(history=log.drop(columns="user")),
        lambda log: inshi.evaluate(model, log, "auc", min_rating=2, exclude_seen=False),
    ):
        with pytest.raises(ValueError, match=r"'rating'.* row 7"):
            call(invalid)


@pytest.mark.parametrize(
    ("name", "bad"),
    [(name, bad) for name in [*RATING_MODELS, *RANKERS] for bad in NOT_FINITE]
    + [(name, -1) for name in RATING_MODELS],  # to a ranker, a negative weight is a return
)
def test_error_locates_a_recommenders_invalid_weight(name, bad):
    with pytest.raises(ValueError, match=r"sample_weight .* row 7"):
        make_model(name).fit(LOG, sample_weight=replace_value(np.ones(len(LOG)), 7, bad))


@pytest.mark.parametrize("name", [*RATING_MODELS, *RANKERS])
def test_error_locates_an_infinite_attribute(name):
    ages = replace_value(np.arange(12) / 4, 7, np.inf)
    for table in ({"user": range(12), "age": ages}, ages[:, None]):
        with pytest.raises(ValueError, match=r"user_features: .*row 7"):
            make_model(name).fit(LOG, user_features=table)


@pytest.mark.parametrize("name", ["fm-ranker", "pitf"])
def test_ranker_counts_each_repeated_event(name):
    """Each user has items 0 and 1 and no other, but has 0 five times."""
    users = np.arange(40).repeat(6)
    log = make_log([*users, *[40] * 8], [*np.tile([0, 0, 0, 0, 0, 1], 40), *range(2, 10)])
    top = make_model(name).fit(log).recommend(make_queries(range(40)), 2, exclude_seen=False)
    assert top.item.tolist() == [0, 1] * 40


@pytest.mark.parametrize(
    "read", [inshi.read_table, inshi.read_libsvm, inshi.read_libffm, inshi.read_stream, inshi.load]
)
def test_a_missing_or_empty_file_is_an_error_that_names_it(read, tmp_path):
    with pytest.raises(FileNotFoundError, match="the-file"):
        read(tmp_path / "the-file")
    for text in ("", "\n\n"):
        (tmp_path / "the-file").write_text(text)
        with pytest.raises(ValueError, match="the-file"):
            read(tmp_path / "the-file")


@pytest.mark.parametrize(
    "command",
    [
        "predict the-model log.csv",
        "recommend the-model --user 1",
        "evaluate the-model log.csv",
        "info the-model",
        "export the-model --onnx --out new",
        "fit log.csv --warm-start the-model --out new",
    ],
)
@pytest.mark.parametrize(
    "byte_count", [None, 0, 100, -1], ids=["missing", "empty", "truncated", "one byte short"]
)
def test_every_command_fails_on_a_missing_or_truncated_model(
    command, byte_count, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    if byte_count is not None:
        make_model("nmf").fit(LOG).save(path := tmp_path / "the-model")
        path.write_bytes(path.read_bytes()[:byte_count])
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert (result.exit_code != 0, result.stdout, "the-model" in result.stderr) == (True, "", True)
    assert not (tmp_path / "new").exists()
