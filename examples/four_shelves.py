"""A shop's four shelves from one model: buy again, new for you, bought together, and similar."""

import generated

import inshi

orders, products = generated.make_groceries()
model = inshi.HybridRecommender(item="product", basket="order", random_state=0).fit(orders)
in_stock = model.prepare_rules(allowed=products.loc[products["stock"] > 0, "product"])
customer = "C0007"
cart = ["pasta 1", "tea 2"]

buy_again = model.recommend(customer, 5, only_seen=True, rules=in_stock)

new_for_you = model.recommend(
    customer,
    5,
    exclude_seen=True,
    groups=products[["product", "category"]],
    max_per_group=2,
    popularity_penalty=0.5,
    rules=in_stock,
)

bought_together = model.complete_basket(cart, 5, rules=in_stock)

similar = model.similar_items(cart[0], 5, rules=in_stock)

for title, shelf in {
    f"Buy again, for {customer}": buy_again,
    f"New for {customer}": new_for_you,
    f"Bought with {' and '.join(cart)}": bought_together,
    f"Similar to {cart[0]}": similar,
}.items():
    print(f"{title:<32}{', '.join(shelf.item)}")
