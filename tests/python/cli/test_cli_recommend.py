"""`inshi recommend`: its queries, filters and output formats."""

import io
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import inshi
from interfaces import get_command_error, get_command_json, run_command
from planted import make_sequences, make_tag_assignments

#: Ids that a careless reader or writer would merge, round or run as a formula.
IDS = ["007", "7", "=1+1", "-5", str(2**64 + 1), 'a,"b"', "1e3", "1000"]


@pytest.fixture
def saved_model():
    """Each user has interacted with every item but the one that precedes the user's id in IDS."""
    pairs = [(user, item) for i, user in enumerate(IDS) for item in IDS if item != IDS[i - 1]]
    pd.DataFrame(pairs, columns=["user", "item"]).to_csv("it's; data.csv", index=False)
    run_command("""fit "it's; data.csv" --model implicit-als --n-factors 2 --out m""")


def list_recommendations(arguments):
    return [(row["item"], row["fallback"]) for row in get_command_json(f"recommend m {arguments}")]


def get_recommended_items(arguments):
    return {item for item, _ in list_recommendations(arguments)}


def test_ids_are_exact_in_json_and_parquet_and_escaped_in_csv(saved_model):
    expected = dict(zip(IDS, IDS[-1:] + IDS[:-1], strict=True))
    rows = get_command_json("recommend m --all-users")
    assert {row["user"]: row["item"] for row in rows} == expected
    run_command("recommend m --all-users --out top.parquet")
    assert dict(pd.read_parquet("top.parquet")[["user", "item"]].to_numpy()) == expected
    table = pd.read_csv(io.StringIO(run_command("recommend m --all-users").stdout), dtype=str)
    assert set(table["user"]) == set(table["item"]) == set(IDS) - {"=1+1"} | {"'=1+1"}


def test_query_is_users_a_history_or_an_item(saved_model):
    assert list_recommendations("--user 7") == [("007", False)]
    Path("users.txt").write_text("7\n07\n")
    fallback_item = inshi.load("m").item_ids_[0]
    assert list_recommendations("--users users.txt -n 1") == [("007", False), (fallback_item, True)]
    Path("line.txt").write_text("7,1000\n")
    assert "on one line" in get_command_error("recommend m --users line.txt")
    assert get_recommended_items("--history 7 --history 007") == set(IDS[2:])
    assert len(get_command_json("recommend m --similar-to 007 -n 3")) == 3
    assert get_command_json("info m")["holds_histories"]


def test_filter_files_allow_and_block_items(saved_model):
    Path("items.csv").write_text("Item ID\n1e3\n007\n")
    assert list_recommendations("--user 7 --blocked items.csv") == []
    assert get_recommended_items("--user 7 --include-seen --allowed items.csv") == {"007", "1e3"}
    for text, expected in (("007\tFoo\n7\tBar\n", []), ("", [("007", False)])):
        Path("blocked.txt").write_text(text)
        assert list_recommendations("--user 7 --blocked blocked.txt") == expected


@pytest.mark.parametrize("flag", ["--basket", "--item"])
def test_query_flag_of_another_model_is_rejected(saved_model, flag):
    message = get_command_error(f"recommend m --user 7 {flag} 007")
    assert f"{flag} does not apply to implicit-als" in message


def test_basket_belongs_to_a_known_or_a_new_user():
    orders = make_sequences().rename(columns={"user": "Customer No", "time": "order_date"})
    orders.to_csv("orders.csv", index=False)
    run_command("fit orders.csv --model fpmc --n-factors 8 --out m")
    assert get_command_json("info m")["columns"] == {"user": "Customer No", "item": "item"}
    model = inshi.load("m")
    basket = model.item_ids_[:2].tolist()
    command = f"recommend m --basket {basket[0]} --basket {basket[1]}"
    for user in (None, model.user_ids_[0]):
        rows = get_command_json(command if user is None else f"{command} --user {user}")
        assert_allclose([row["score"] for row in rows], model.recommend(user, basket=basket).score)
    assert "pass one of" in get_command_error(f"{command} --all-users", exit_code=2)
    assert "--no-header" not in get_command_error("fit orders.csv --model nmf --out m")


def test_tags_are_recommended_for_a_user_and_an_item():
    make_tag_assignments().to_csv("posts.csv", index=False)
    run_command("fit posts.csv --model pitf --out m")
    rows = get_command_json("recommend m --user 8 --item 13 -n 2 --include-seen")
    assert {row["tag"] for row in rows} == {"topic 3", "word 2"}
    Path("queries.csv").write_text("item,user\n13,8\n")
    assert get_command_json("recommend m --users queries.csv -n 2 --include-seen") == rows


def test_model_without_factors_is_served_and_compared():
    events = pd.DataFrame({"user": list("aabbccdde"), "item": list("xyxzxyxwv")})
    events.to_csv("events.csv", index=False)
    log = run_command("fit events.csv --model popularity --out m").stderr
    assert log.endswith("Saved popularity of 9 rows to m\n")
    assert list_recommendations("--user e -n 2") == [("x", False), ("y", False)]
    assert list_recommendations("--history x -n 1") == [("y", False)]
    assert "--similar-to does not apply" in get_command_error("recommend m --similar-to x")
    Path("new.csv").write_text("user,item\na,z\nc,z\nd,z\n")
    rows = get_command_json("compare events.csv --model popularity --test new.csv")
    assert [row["model"] for row in rows] == ["popularity", "buy again"]
    run_command("fit new.csv --warm-start m --out m")
    assert get_recommended_items("--user e -n 2") == {"x", "z"}
