"""Problems for the generalized linear models."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfVectorizer

from jobs.glm_problem import GlmProblem
from linear_workloads import make_gaussian_problem
from real_data import get_data_directory


def _load_texts(name: str) -> tuple[sparse.csr_matrix, pd.Series]:
    path = get_data_directory() / f"text/{name}.tsv.gz"
    table = pd.read_csv(path, sep="\t", names=["label", "split", "text"], quoting=3)
    return TfidfVectorizer().fit_transform(table["text"].fillna("")).sorted_indices(), table[
        "label"
    ]


def load_newsgroups() -> GlmProblem:
    X, labels = _load_texts("20ng")
    return GlmProblem("binomial", X, labels.str.startswith("comp.").to_numpy(float))


def load_r8() -> GlmProblem:
    X, labels = _load_texts("R8")
    return GlmProblem("multinomial", X, pd.factorize(labels, sort=True)[0].astype(float))


def load_insurance(family: str) -> GlmProblem:
    """Claims for each year of exposure, from seven categorical and two standardized columns."""
    table = pd.read_parquet(get_data_directory() / "insurance/freMTPL2.parquet")
    table["VehAge"] = table["VehAge"].clip(upper=10)
    table["Density"] = np.log(table["Density"])
    numbers = table[["BonusMalus", "Density"]]
    categories = table[["Area", "VehPower", "VehAge", "DrivAge", "VehBrand", "VehGas", "Region"]]
    frame = ((numbers - numbers.mean()) / numbers.std()).join(categories.astype("category"))
    X = sparse.csr_matrix(
        pd.get_dummies(frame, dtype=pd.SparseDtype(float, 0))
        .astype(pd.SparseDtype(float, 0))
        .sparse.to_coo()
    )
    exposure = table["Exposure"].to_numpy()
    claims = table["ClaimNb" if family == "poisson" else "ClaimAmountCut"].to_numpy()
    return GlmProblem(family, X, claims / exposure, weights=exposure, frame=frame)


def _make_scores(
    rows: int, columns: int, nonzero_count: int, correlation: float = 0.5
) -> tuple[np.ndarray, np.ndarray]:
    X, scores = make_gaussian_problem(rows, columns, nonzero_count, correlation)
    return X, scores / scores.std()


def make_logistic_problem(
    rows: int, columns: int, nonzero_count: int, correlation: float = 0.5
) -> GlmProblem:
    X, scores = _make_scores(rows, columns, nonzero_count, correlation)
    return GlmProblem(
        "binomial", X, np.random.default_rng(1).binomial(1, special.expit(3 * scores)).astype(float)
    )


def make_poisson_problem(rows: int, columns: int, nonzero_count: int) -> GlmProblem:
    X, scores = _make_scores(rows, columns, nonzero_count)
    return GlmProblem("poisson", X, np.random.default_rng(1).poisson(np.exp(scores)).astype(float))


def make_cox_problem(rows: int, columns: int, nonzero_count: int) -> GlmProblem:
    """Exponential times in whole days, so many are tied. About a third are censored."""
    X, scores = _make_scores(rows, columns, nonzero_count)
    random = np.random.default_rng(1)
    event_times = random.exponential(365 * np.exp(-scores))
    censoring_times = random.exponential(730, rows)
    times = np.ceil(np.minimum(event_times, censoring_times))
    return GlmProblem("cox", X, times, events=(event_times <= censoring_times).astype(float))


def make_group_problem() -> GlmProblem:
    """Logistic, with groups of five neighboring columns, of which twenty matter."""
    X, _ = _make_scores(1000, 10_000, 1)
    random = np.random.default_rng(1)
    scores = X[:, :100] @ random.normal(size=100)
    y = random.binomial(1, special.expit(3 * scores / scores.std())).astype(float)
    return GlmProblem("binomial", X, y, group_size=5)


WORKLOADS: dict[str, Callable[[], GlmProblem]] = {
    "newsgroups": load_newsgroups,
    "wide": lambda: make_logistic_problem(1000, 10_000, 100),
    "tall": lambda: make_logistic_problem(100_000, 200, 40),
    "poisson": lambda: load_insurance("poisson"),
    "tweedie": lambda: load_insurance("tweedie"),
    "r8": load_r8,
    "cox": lambda: make_cox_problem(5000, 500, 30),
    "groups": make_group_problem,
    "small": lambda: make_logistic_problem(300, 50, 8),
    # The solver was not tuned on the rest.
    "correlated": lambda: make_logistic_problem(2000, 600, 30, correlation=0.95),
    "flat": lambda: make_logistic_problem(150, 40_000, 10),
    "thin": lambda: make_poisson_problem(300_000, 12, 6),
    "wide cox": lambda: make_cox_problem(300, 5000, 15),
}
