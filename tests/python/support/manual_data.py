"""The variables and files that the manual's pages assume. All are small and generated."""

import gzip

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import inshi
from planted import make_fields

ROWS = 800
FIELD_SIZE = 30
FILMS = ["Heat", "Ronin", "Casino", *(f"Film {number}" for number in range(27))]
GROCERIES = ["tea", "milk", *(f"product {number}" for number in range(28))]

#: In C++ they are a function's parameters.
CPP_VARIABLES = """std::chrono::sys_seconds now, int columns, std::span<const std::int64_t> offsets,
  std::span<const std::int32_t> indices, std::span<const float> values,
  std::span<const double> targets"""


def make_variables():
    """Every call gives new objects, so that no page sees another's changes."""
    random = np.random.default_rng(0)
    X, scores = make_fields(ROWS, size=FIELD_SIZE)
    y = (scores > 0).astype(int)
    users, items = (X.indices.reshape(-1, 2) % FIELD_SIZE).T
    films = pd.DataFrame({"item": FILMS, "year": random.integers(1990, 2000, len(FILMS))})
    ratings = pd.DataFrame(
        {"user": users + 180, "item": np.take(FILMS, items), "rating": (scores + 3).clip(1, 5)}
    )
    time = np.arange(ROWS)
    orders = ratings[["user"]].assign(item=np.take(GROCERIES, items), time=time // 50)
    return {
        "inshi": inshi,
        "X": X,
        "y": y,
        "X_valid": X[:100],
        "y_valid": y[:100],
        "X_test": X[:10],
        "table": pd.DataFrame(random.normal(y[:, None], size=(ROWS, 3)), columns=list("abc")),
        "ratings": ratings,
        "pairs": ratings[["user", "item"]][:10],
        "users": [196, 197],
        "films": films,
        "out_of_stock": ["Ronin"],
        "todays_events": pd.DataFrame({"user": [196, 7], "item": "Alien", "rating": [5, 4]}),
        "new_films": pd.DataFrame({"item": ["Alien"], "year": [1979]}),
        "user_items": sparse.csr_array((np.ones(ROWS), (users, items))),
        "events": ratings.assign(
            genres=random.choice(["crime", "crime|drama"], ROWS),
            price=random.random(ROWS),
            time=time,
        ),
        "orders": orders.assign(order=orders.groupby(["user", "time"]).ngroup()),
        "customers": [196, 197],
        "clicks": ratings[["user"]].assign(
            item=items,
            device=random.choice(["phone", "laptop"], ROWS),
            hour=random.integers(24, size=ROWS),
            click=y,
        ),
        "products": pd.DataFrame({"item": range(FIELD_SIZE), "price": random.random(FIELD_SIZE)}),
        "taggings": pd.DataFrame({"user": users, "item": items + 40, "tag": (users + items) % 9}),
    }


def write_files(directory):
    variables_by_name = make_variables()
    X, y, ratings, clicks = (variables_by_name[name] for name in ("X", "y", "ratings", "clicks"))
    for name in ("clicks", "logs", "scratch"):
        (directory / name).mkdir()

    tables = {
        "ratings.csv": ratings[100:],
        "test.csv": ratings[:100],
        "pairs.csv": variables_by_name["pairs"],
    }
    tables |= dict.fromkeys(["clicks.csv", "clicks/today-1.gz", "clicks/today-2.gz"], clicks)
    for name, table in tables.items():
        table.to_csv(directory / name, index=False)
    for name in ("clicks/1.parquet", "logs/2024-01.parquet", "logs/2024-02.parquet"):
        clicks.to_parquet(directory / name)
    (directory / "movies.dat").write_text("1::Amélie::Comedy|Romance\n2::Heat::Crime\n", "latin-1")

    for name in ("train.libsvm", "test.libsvm", "train.libfm", "test.libfm"):
        dump_svmlight_file(X, y, str(directory / name))
    rows = zip(y, X.indices.reshape(-1, 2), strict=True)
    libffm = "".join(f"{label} 0:{user}:1 1:{item}:1\n" for label, (user, item) in rows).encode()
    for name in ("train.ffm", "valid.ffm", "test.ffm"):
        (directory / name).write_bytes(libffm)
    (directory / "train.ffm.gz").write_bytes(gzip.compress(libffm))

    previous_model = inshi.FMClassifier(solver="sgd", random_state=0)
    previous_model.fit(clicks.drop(columns="click"), y).save(directory / "clicks.inshi")
