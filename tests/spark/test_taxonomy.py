import pytest

import brute_force
from logs import COLUMNS, answer, assert_patterns, events, frame
from spark_seqpat import UsageError, mine
from strategies import random_histories

LEVELS = ["sku", "category", "department"]
# "misc" sits under two parents, c has two rows, d has no category, and e has no row.
PRODUCTS = [
    ("a", "misc", "food"),
    ("b", "misc", "toys"),
    ("c", "tea", "food"),
    ("c", "misc", "toys"),
    ("d", None, "food"),
]
GROUPS = {
    "a": ["[food > misc]", "[food]"],
    "b": ["[toys > misc]", "[toys]"],
    "c": ["[food > tea]", "[food]", "[toys > misc]", "[toys]"],
    "d": ["[food]"],
    "[food > misc]": ["[food]"],
    "[food > tea]": ["[food]"],
    "[toys > misc]": ["[toys]"],
}
HISTORIES = random_histories(5, customers=(12, 12), baskets=(1, 4))


@pytest.fixture
def products(spark):
    return frame(spark, PRODUCTS, "sku string, category string, department string")


def test_patterns_across_levels(spark, products):
    options = {"min_count": 4, "max_items": 3, "patterns": "closed"}
    result = mine(events(spark, HISTORIES), **COLUMNS, taxonomy=products, levels=LEVELS, **options)
    assert_patterns(result, brute_force.mine(HISTORIES, GROUPS, **options))
    assert result.manifest["items_without_group"] == 1


def test_one_level_replaces_the_items_of_whole_sequences(spark, products):
    df = frame(spark, [([sorted(b) for _, b in h],) for h in HISTORIES], "s array<array<string>>")
    result = mine(df, sequence="s", taxonomy=products, levels=LEVELS, level="category", min_count=3)
    category = {item: [g for g in GROUPS.get(item, ()) if ">" in g] or [item] for item in "abcde"}
    replaced = [[(t, {g for item in b for g in category[item]}) for t, b in h] for h in HISTORIES]
    assert_patterns(result, brute_force.mine(replaced, min_count=3))
    assert (result.manifest["items_without_group"], result.manifest["rows"]["read"]) == (2, 12)


def test_names_that_are_spelt_alike_stay_apart(spark):
    rows = [("a", None, "food"), ("b", "x > y", "z"), ("c", "y", "z > x")]
    products = frame(spark, rows, "sku string, category string, department string")
    df = events(spark, [[(1, {item})] for item in ("a", "[food]", "b", "c")])
    assert answer(mine(df, **COLUMNS, taxonomy=products, levels=LEVELS, min_count=2)) == {}


def test_levels_need_a_product_table(spark):
    with pytest.raises(UsageError, match="go together"):
        mine(events(spark, HISTORIES), **COLUMNS, levels=LEVELS, min_count=2)
