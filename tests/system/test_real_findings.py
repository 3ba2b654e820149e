"""Findings and comparisons on the public data, without a JVM."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import in_memory
from spark_seqpat.analysis.count import count_patterns
from spark_seqpat.analysis.mining import mine_histories
from spark_seqpat.analysis.named import patterns_of
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.reading_options import Extras
from spark_seqpat.model.tables import is_finding
from spark_seqpat.model.timing import Timing

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def journey():
    if not (folder := os.environ.get("SEQPAT_JOURNEY")):
        pytest.skip("set SEQPAT_JOURNEY to the folder with Complete Journey")
    rows, products = (
        pd.read_parquet(Path(folder, f"{n}.parquet")) for n in ("transactions", "products")
    )
    rows = rows.merge(products, on="product_id")
    return as_log(rows.household_id, rows.transaction_timestamp, rows.product_type)


@pytest.fixture(scope="module")
def retail(data):
    rows = pd.concat(
        pd.read_csv(f, dtype={"StockCode": str}) for f in (data / "online_retail").glob("*.csv")
    )
    rows = rows[rows.Quantity > 0].reset_index()
    return as_log(rows.CustomerID, pd.to_datetime(rows.InvoiceDate), rows.StockCode)


def as_log(customers, times, items):
    days = times.dt.floor("D").astype("datetime64[us]")
    log = pd.DataFrame({"customer": customers, "time": days, "item": items})
    return log.dropna().drop_duplicates().sort_values(["customer", "time", "item"])


def links_of(log, **options):
    settings = in_memory.settings_of(links=True, max_items=1, **options)
    return mine_histories(in_memory.prepare(dict(log), settings), settings, PassLog()).links


def swapped(log):
    """Each basket takes the customer and the day of another of its week and size class."""
    baskets = log.groupby(["customer", "time"]).size().rename("size").reset_index()
    classes = [baskets.time.dt.to_period("W"), np.log2(baskets["size"]).astype(int)]
    random = np.random.default_rng(0)
    others = baskets.groupby(classes)["size"].transform(
        lambda sizes: random.permutation(sizes.index)
    )
    moves = baskets.assign(to=baskets.customer.values[others], at=baskets.time.values[others])
    moved = log.merge(moves, on=["customer", "time"])
    return as_log(moved["to"], moved["at"], moved["item"])


def test_baby_food_leads_and_ordinary_milk_does_not(journey):
    first = links_of(journey, min_support="1%")["pattern"][:50].to_pylist()
    assert "BABY FOOD - BEGINNER → BABY FOOD JUNIOR ALL BRANDS" in first[:10]
    assert not [link for link in first if "FLUID MILK WHITE" in link]


@pytest.mark.parametrize(
    ("log", "options"),
    [("retail", {"min_support": "0.5%"}), ("journey", {"min_support": "1%", "max_gap": "14d"})],
)
def test_swapped_baskets_have_next_to_no_findings(request, log, options):
    links = links_of(swapped(request.getfixturevalue(log)), **options)
    assert is_finding(links).sum() <= len(links) / 1000 > 100


def test_segments_that_differ_only_in_how_much_they_shop_are_not_flagged(journey):
    log = journey[journey.customer % 2 == 0]
    settings = in_memory.settings_of(min_support="30%", patterns="all", max_items=2)
    result = mine_histories(in_memory.prepare(dict(log), settings), settings, PassLog())

    def compared(segments, log=log):
        histories = in_memory.prepare(
            {**log, "by": log.customer.map(segments).astype(str)}, settings
        )
        return count_patterns(
            histories, patterns_of(result), Timing(), Extras("by"), None, PassLog()
        ).table

    items, trips = log.groupby("customer").size(), log.groupby("customer").time.nunique()
    coin = pd.Series(np.random.default_rng(0).random(len(items)) < 0.5, items.index)
    for segments in coin, items > items.median(), trips > trips.median():
        q_values = compared(segments)["q_value"].to_numpy()
        assert np.mean(q_values <= 0.05) <= 0.01 < len(q_values) / 100_000

    spared = log.customer.map(coin) & (log["item"] == "BANANAS") & (log.customer % 3 == 0)
    first = compared(coin, log[~spared]).sort_by("q_value")[:20].to_pylist()
    assert all("BANANAS" in row["pattern"] and row["q_value"] < 0.05 for row in first)
