"""Synthetic data with a planted structure, for the examples that have no public data set."""

import numpy as np
import pandas as pd


def make_orders(customers=1500, aisles=10, aisle_size=20):
    """A shop's export, with a row for each product of an order.

    A customer mostly buys from one aisle, but often adds the complement of a product in the
    previous order. One order in twenty is a guest's, and has no customer id.
    """
    rng = np.random.default_rng(0)
    rows = []
    complements = rng.permutation(aisles * aisle_size)
    for customer in range(customers):
        aisle, basket = rng.integers(aisles), set()
        day = np.datetime64("2024-01-01") + np.timedelta64(rng.integers(200), "D")
        for _ in range(rng.integers(2, 9)):
            from_aisle = aisle * aisle_size + (rng.geometric(0.2, 2) - 1) % aisle_size
            basket = {
                *from_aisle,
                *(complements[product] for product in basket if rng.random() < 0.4),
            }
            day += np.timedelta64(rng.integers(1, 40), "D")
            order = 1000 + len(rows)
            buyer = f"C{customer:04}" if rng.random() > 0.05 else None
            rows += [(order, day, buyer, f"SKU-{product:03}") for product in sorted(basket)]
    table = pd.DataFrame(rows, columns=["Order ID", "Order Date", "Customer ID", "SKU"])
    return table.sort_values("Order Date", kind="stable")


def make_groceries(customers=400, brands=12):
    """A grocer's orders, and its products with their categories and stock.

    A customer has a few favorite meals, and mostly one brand. A meal is two categories.
    """
    rng = np.random.default_rng(0)
    meals = [
        "pasta sauce",
        "tea biscuits",
        "cereal milk",
        "bread butter",
        "chips salsa",
        "rice curry",
    ]
    rows = []
    for customer in range(customers):
        favorites, brand = rng.dirichlet(np.full(len(meals), 0.3)), rng.integers(brands)
        for week in range(rng.integers(3, 12)):
            order, day = len(rows), np.datetime64("2024-01-01") + np.timedelta64(week, "W")
            for category in " ".join(rng.choice(meals, 2, p=favorites)).split():
                product = f"{category} {brand if rng.random() < 0.6 else rng.integers(brands)}"
                rows.append((order, day, f"C{customer:04}", product))
    orders = pd.DataFrame(rows, columns=["order", "date", "customer", "product"])
    products = orders[["product"]].drop_duplicates(ignore_index=True)
    products["category"] = products["product"].str.split().str[0]
    return orders, products.assign(stock=rng.poisson(2, len(products)))


def make_taggings(rows=12_000, users=200, items=200, tags=40):
    """(user, item, tag) triples. A tag's score is its affinity to the user and to the item."""
    rng = np.random.default_rng(0)
    user, item = rng.integers(users, size=rows), rng.integers(items, size=rows)
    user_factors, item_factors, tag_factors = (
        rng.normal(size=(count, 4)) for count in (users, items, tags)
    )
    scores = (user_factors[user] + item_factors[item]) @ tag_factors.T
    tag = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame({"user": user, "item": item, "tag": tag})


def make_clicks(day, rows=20_000, users=300):
    """An ad server's log of one day. Each day 20 ads start, and the 20 oldest of 60 end."""
    user_factors, ad_factors = np.random.default_rng(0).normal(size=(2, 1000, 3))
    rng = np.random.default_rng(day)
    user, ad = rng.integers(users, size=rows), 20 * day + rng.integers(60, size=rows)
    device = rng.choice(["phone", "desktop", ""], rows, p=[0.6, 0.38, 0.02])
    price = rng.lognormal(2, 0.5, rows).round(2)
    seconds = np.sort(rng.integers(86_400, size=rows))
    log_odds = (
        -1.5 + 0.6 * (user_factors[user] * ad_factors[ad]).sum(axis=1) + 0.5 * ad_factors[ad, 0]
    )
    log_odds += (
        0.5 * (device == "phone") - 0.04 * price + 0.3 * np.sin(2 * np.pi * seconds / 86_400)
    )
    return pd.DataFrame(
        {
            "request_id": [f"{number:016x}" for number in rng.integers(2**63, size=rows)],
            "time": np.datetime_as_string(
                np.datetime64(f"2024-03-{day:02}") + seconds.astype("m8[s]")
            ),
            "user_id": [f"u{index}" for index in user],
            "ad_id": ad,
            "device": device,
            "price": price,
            "click": (rng.logistic(size=rows) < log_odds).astype(int),
        }
    )
