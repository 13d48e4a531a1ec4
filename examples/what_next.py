"""Next-basket recommendation: from a file of orders, what will each customer buy next?"""

import generated
import pandas as pd

import inshi

generated.make_orders().to_csv("orders.csv", index=False)

orders = inshi.read_table("orders.csv").to_pandas()
orders = orders.dropna(subset="Customer ID")  # Guests' orders have no customer id.

# Hold out each customer's last order, and compare the model with the baselines on those.
model = inshi.FPMC(basket="Order ID", random_state=0)
train, test = inshi.leave_last_out(orders, basket="Order ID")
comparison = inshi.compare([model, inshi.ImplicitALS(random_state=0)], train, test)
print(comparison)

model.fit(orders)
sold_out = ["SKU-000", "SKU-020"]
recommendations = model.recommend(model.user_ids_, n=3, blocked=sold_out).to_pandas()
recommendations.to_csv("next.csv", index=False)
print(f"\nThe start of next.csv\n{recommendations.head(6).to_string(index=False)}")

customer, product = recommendations.loc[0, ["user", "item"]]
contributions = pd.Series(model.explain(customer, product)).head(3)
print(f"\nWhy {product} for {customer}\n{contributions.round(2).to_string()}")

cart = ["SKU-041", "SKU-042"]
print(f"\nAfter a guest's order of {' and '.join(cart)}:", *model.recommend(basket=cart, n=3).item)
