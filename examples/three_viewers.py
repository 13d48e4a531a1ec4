"""Why a factorization machine: it can predict for a pair that is not in the data (Rendle 2010).

A never rated Star Trek. But B liked both it and Star Wars, and A disliked Star Wars.
Biases capture only that Star Trek was rated highly; interactions predict that A will dislike it.
Seven rows cannot show which is right: error_against_rank.py tests that on real data.
"""

import pandas as pd

import inshi

# The films are Titanic, Notting Hill, Star Wars and Star Trek.
ratings = pd.DataFrame(
    [
        ("A", "TI", 13, 5),
        ("A", "NH", 14, 3),
        ("A", "SW", 16, 1),
        ("B", "SW", 5, 4),
        ("B", "ST", 8, 5),
        ("C", "TI", 9, 1),
        ("C", "SW", 12, 5),
    ],
    columns=["user", "film", "month", "rating"],
)

ids = [inshi.OneHot("user"), inshi.OneHot("film")]
encoder = inshi.Encoder(
    [
        *ids,
        inshi.History("film", by="user", norm="l1"),
        inshi.Numeric("month"),
        inshi.LastItem("film", by="user", time="month"),
    ]
)
rows = encoder.fit_transform(ratings).toarray()
design = pd.DataFrame(
    rows, ratings["user"] + " " + ratings["film"], encoder.get_feature_names_out()
)
print("The paper's features, with a column for each rating\n")
print(design.T.to_string(float_format="{:.2g}".format))

queries = pd.DataFrame({"user": ["A", "A", "B", "B"], "film": ["SW", "ST", "SW", "ST"]})
table = queries.merge(ratings.drop(columns="month"), how="left")
options = {"encoder": inshi.Encoder(ids), "solver": "als", "regularization": 0.3, "random_state": 0}
for name, model in {
    "biases alone": inshi.FMRegressor(n_factors=0, **options),
    "pairs alone": inshi.FMRegressor(n_factors=2, linear_regularization=1e6, **options),
}.items():
    table[name] = model.fit(ratings, ratings["rating"]).predict(queries)
print("\nPredictions from the user and the film alone\n")
print(table.to_string(index=False, na_rep="?", float_format="{:.1f}".format))
