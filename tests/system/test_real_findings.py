"""Findings on the public data, without a JVM."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import in_memory
from spark_seqpat.analysis.mining import mine_histories
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.tables import is_finding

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
