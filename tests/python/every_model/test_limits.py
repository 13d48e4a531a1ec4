"""Input beyond each limit of docs/limits.md is rejected, in a process with little free memory.

Run as a script, this file is that process.
"""

import json
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import inshi
from inshi import FFMRegressor, FMRegressor
from inshi.encoding._vocabulary import IdVocabulary

SPARE_BYTES = 1 << 30
#: Long enough to distinguish a hang from a slow host.
TIMEOUT_SECONDS = 120

X, Y = np.eye(3), np.arange(3.0)
EVENTS = {"user": [0, 0, 1], "item": [0, 1, 2], "rating": [1, 2, 3], "time": [1, 2, 3], "tag": "a"}
LARGEST_INT = "2147483647"


def make_single_cell_matrix(rows, columns):
    return sparse.coo_array(([1.0], ([rows - 1], [columns - 1])), (rows, columns))


def write_file(data):
    Path("file").write_bytes(data)
    return "file"


def write_header(size):
    return write_file(size.to_bytes(8, "little") + b"{}")


def make_fit_call(class_name, *data, **options):
    return lambda: getattr(inshi, class_name)(**options).fit(*data)


def make_encode_call(feature):
    return lambda: inshi.Encoder([feature]).fit(EVENTS)


def fit_recommender(**options):
    return inshi.BiasedMF(max_iter=1, **options).fit(EVENTS)


RATING_MODELS = ("BiasedMF", "SVDpp")
OTHER_RECOMMENDERS = ("NMF", "ImplicitALS", "FMRanker", "FPMC", "PITF", "HybridRecommender")
MATRIX_RECOMMENDERS = ("BiasedMF", "NMF", "ImplicitALS", "FMRanker")

#: Each call, and the limit that its ValueError must state.
LIMIT_CASES = {
    **{
        f"rank of {class_name}": (make_fit_call(class_name, X, Y, n_factors=4097), "4096")
        for class_name in ("FMRegressor", "FFMRegressor")
    },
    **{
        f"rank of {class_name}": (make_fit_call(class_name, EVENTS, n_factors=4097), "4096")
        for class_name in RATING_MODELS
    },
    **{
        f"rank of {class_name}": (make_fit_call(class_name, EVENTS, n_factors=1025), "1024")
        for class_name in OTHER_RECOMMENDERS
    },
    "rank by ALS": (make_fit_call("FMRegressor", X, Y, n_factors=1025, solver="als"), "1024"),
    "rank by MCMC": (make_fit_call("BiasedMF", EVENTS, n_factors=1025, solver="mcmc"), "1024"),
    "rank to fold in": (lambda: fit_recommender(n_factors=1025, solver="sgd").fold_in([1]), "1024"),
    "degree": (make_fit_call("FMRegressor", X, Y, degree=33), "32"),
    "given fields": (
        make_fit_call("FFMRegressor", np.eye(3, 1025), Y, fields=np.arange(1025)),
        "1024",
    ),
    "a frame's fields": (
        make_fit_call("FFMRegressor", {str(i): Y / 4 for i in range(1025)}, Y),
        "1024",
    ),
    "inferred fields": (make_fit_call("FFMRegressor", np.ones((3, 257)), Y), "256"),
    "classes": (make_fit_call("FMClassifier", np.ones((2002, 1)), [*range(1001)] * 2), "1,000"),
    "negatives": (make_fit_call("FMRanker", EVENTS, n_negatives=4097), "4096"),
    "alphas": (make_fit_call("LassoCV", X, Y, alphas=10**6 + 1, cv=2), "1000000"),
    "alphas of a path": (lambda: inshi.ridge_path(X, Y, alphas=10**12), "1000000"),
    "bins": (make_encode_call(inshi.Bins("time", 2**16 + 1)), "65536"),
    "threads": (make_fit_call("FMRegressor", X, Y, n_jobs=1025), "1024"),
    "threads to read": (lambda: inshi.read_libsvm(write_file(b"1 0:1"), n_jobs=1025), "1024"),
    "seed": (make_fit_call("FMRegressor", X, Y, random_state=2**64), str(2**64 - 1)),
    "epochs": (make_fit_call("FMRegressor", X, Y, max_iter=2**31), LARGEST_INT),
    "draws": (make_fit_call("FMRegressor", X, Y, n_draws=2**31), LARGEST_INT),
    "buckets": (make_encode_call(inshi.OneHot("user", hash_buckets=2**31)), LARGEST_INT),
    "top n": (lambda: fit_recommender().recommend(0, 2**31), LARGEST_INT),
    "neighbors": (lambda: fit_recommender().similar_items(0, 2**31), LARGEST_INT),
    **{
        f"columns for {class_name}": (
            make_fit_call(class_name, make_single_cell_matrix(3, 2**31), Y),
            LARGEST_INT,
        )
        for class_name in ("FMRegressor", "FFMRegressor", "Lasso", "Ridge")
    },
    **{
        f"columns of CSR for {class_name}": (
            make_fit_call(class_name, make_single_cell_matrix(3, 2**31).tocsr(), Y),
            LARGEST_INT,
        )
        for class_name in ("FMRegressor", "FFMRegressor", "Lasso")
    },
    "encoded columns": (
        make_fit_call("Encoder", EVENTS, features=[inshi.OneHot("user", hash_buckets=2**30)] * 2),
        LARGEST_INT,
    ),
    "rows": (make_fit_call("FMRegressor", make_single_cell_matrix(2**32, 3), Y), "4294967295"),
    **{
        f"{shape} for {class_name}": (
            make_fit_call(class_name, make_single_cell_matrix(*shape)),
            "the limit is",
        )
        for class_name in MATRIX_RECOMMENDERS
        for shape in ((2**32 + 2, 3), (3, 2**32 + 2), (2**30, 2**30))
    },
    "a value": (make_fit_call("FMRegressor", 2e30 * X, Y), "1e+30"),
    "a target": (make_fit_call("FMRegressor", X, 2e30 * Y), "1e+30"),
    "a weight": (make_fit_call("FMRegressor", X, Y, 2e30 * Y), "1e+30"),
    "a rating": (make_fit_call("BiasedMF", EVENTS | {"rating": 2e30}), "1e+30"),
    "a linear model's value": (make_fit_call("Ridge", 1e200 * X, Y), "1e+60"),
    "a linear model's target": (make_fit_call("Lasso", X, 2e60 * Y), "1e+60"),
    "a linear model's weight": (make_fit_call("Lasso", X, Y, 2e60 * Y), "1e+60"),
    "an id": (make_fit_call("BiasedMF", EVENTS | {"user": 2.0**53 + 2}), "too large to be exact"),
    "features to explain": (
        lambda: FMRegressor(1, max_iter=1).fit(np.eye(3, 2001), Y).explain(np.ones((1, 2001))),
        "2000",
    ),
    "an index": (lambda: inshi.read_libsvm(write_file(b"1 2147483647:1")), LARGEST_INT),
    "an index in a field": (
        lambda: inshi.read_libffm(write_file(b"1 0:5000000000:1")),
        LARGEST_INT,
    ),
    "an index times the fields": (
        lambda: inshi.read_libffm(write_file(b"1 0:1073741824:1"), n_fields=2),
        LARGEST_INT,
    ),
    "a streamed index": (lambda: inshi.read_stream(write_file(b"1 5000000000:1")), LARGEST_INT),
    "a field's number": (lambda: inshi.read_libffm(write_file(b"1 65536:0:1")), "65536"),
    "a header": (lambda: inshi.load(write_header(10**8 + 1)), "not an inshi model"),
    "a header of any size": (
        lambda: inshi.load(write_header(2**63), mmap=True),
        "not an inshi model",
    ),
}


def make_identity_rows(count):
    return sparse.eye_array(count, format="csr"), np.arange(count) % 2


#: Within the limits, but beyond the memory of any host that runs the tests.
MEMORY_CASES = {
    **{
        solver: make_fit_call(
            "FMRegressor", make_single_cell_matrix(3, 2 * 10**9), Y, n_factors=1000, solver=solver
        )
        for solver in ("auto", "sgd", "als", "mcmc")
    },
    "degree": make_fit_call(
        "FMRegressor", make_single_cell_matrix(3, 10**7), Y, n_factors=4096, degree=32
    ),
    "fields": lambda: FFMRegressor(4096, fields=np.arange(554_000) % 1000).fit(
        *make_identity_rows(554_000)
    ),
    "draws": make_fit_call(
        "FMRegressor", X, Y, n_factors=1000, solver="mcmc", max_iter=10**9, n_draws=10**9
    ),
    "4 × 10¹⁰ non-zeros": lambda: inshi.Encoder([inshi.History("item", by="user")]).fit_transform(
        {"user": np.arange(400_000) % 4, "item": np.arange(400_000) // 4}
    ),
    "a path": lambda: inshi.lasso_path(make_single_cell_matrix(3, 10**7), Y, alphas=10**6),
    "leave-one-out": lambda: inshi.RidgeCV().fit(*make_identity_rows(10**6)),
}


def capture_error(call):
    try:
        call()
    except Exception as error:
        return type(error).__name__, str(error)
    return "no error", ""


def run_cases():
    # Start the threads before the limit applies.
    inshi.FMRegressor().fit(EVENTS, Y)
    fit_recommender()
    inshi.Ridge().fit(X, Y)
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    limit = pages * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    return {
        "limits": {name: capture_error(call) for name, (call, _) in LIMIT_CASES.items()},
        "memory": {name: capture_error(call) for name, call in MEMORY_CASES.items()},
    }


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("caps memory as Linux does")
    directory = tmp_path_factory.mktemp("limits")
    return json.loads(
        subprocess.check_output([sys.executable, __file__], cwd=directory, timeout=TIMEOUT_SECONDS)
    )


@pytest.mark.parametrize("name", LIMIT_CASES)
def test_error_states_the_exceeded_limit(errors, name):
    class_name, message = errors["limits"][name]
    assert class_name == "ValueError", message
    assert LIMIT_CASES[name][1] in message


@pytest.mark.parametrize("name", MEMORY_CASES)
def test_memory_error_states_the_requirement_before_allocating(errors, name):
    class_name, message = errors["memory"][name]
    assert class_name == "MemoryError", message
    assert re.search(r"needs \d+\.\d GB of memory, and this machine has", message)


@pytest.mark.parametrize(
    "model",
    [
        FMRegressor(4096, solver="sgd"),
        FMRegressor(1024, solver="als"),
        FMRegressor(2, degree=32),
        FMRegressor(random_state=2**64 - 1, n_jobs=1024),
    ],
    ids=repr,
)
def test_extreme_parameters_train_on_extreme_values(model):
    model.set_params(max_iter=3).fit(1e30 * X, [-1e30, 0, 1e30])
    assert model.predict(1e30 * X).argsort().tolist() == [0, 1, 2]


def test_oversized_id_range_is_rejected_before_allocating():
    with pytest.raises(MemoryError, match="naming 10,000,000,000,000 rows or columns needs"):
        IdVocabulary.from_range(10**13)


if __name__ == "__main__":
    print(json.dumps(run_cases()))
