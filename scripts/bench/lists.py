"""The weekly list on both data sets, beside every baseline and plain EASE (Steck, 2019)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from bench.measure import table
from bench.workloads import COLUMNS, Places, events
from spark_seqpat import evaluate, prepare

RECIPE: dict[str, Any] = {"min_support": "0.5%", "max_items": 2, "links": False}
SPLITS = {
    "Retail": ["2011-06-01", "2011-08-01", "2011-10-01"],
    "Journey": ["2017-07-01", "2017-10-01"],
}
METHODS = ["rules", "EASE", "buy again", "recent best sellers", "all-time best sellers"]


def backtest(spark: SparkSession, places: Places) -> None:
    headings = ["Log", "Items", "Ours", "EASE", *map(str.capitalize, METHODS[2:])]
    table(headings, (row for name in SPLITS for row in _rows(spark, places, name)))


def _rows(spark: SparkSession, places: Places, name: str) -> Iterator[list[str]]:
    log = events(spark, places, name)
    log = log.where("item RLIKE '^[0-9]'") if name == "Retail" else log
    rows: pd.DataFrame = log.toPandas()
    scores: dict[tuple[str, str], list[Any]] = defaultdict(list)
    with prepare(log, **COLUMNS, basket="day") as histories:
        for split in SPLITS[name]:
            found = []
            for target, offers in ease(rows[rows.time < split]).items():
                # Only one of the two runs is there for our own list, and the other mines nothing.
                recipe = RECIPE if target == "any" else RECIPE | {"min_support": 1}
                run = evaluate(histories, splits=[split], offers=offers, **recipe)
                found += [
                    s._replace(method="EASE")
                    for s in run
                    if (s.method, s.target) == ("your list", target)
                ]
                found += run if target == "any" else []
            for score in (score for score in found if score.audience == "returning"):
                scores[score.target, score.method].append(score[5:])
    for target in "any", "new":
        means = (np.mean(scores[target, method], axis=0) for method in METHODS)
        yield [
            name,
            target,
            *(f"{hits:.3f}, {right:.3f}, {kinds:,.0f}" for hits, right, kinds in means),
        ]


def ease(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Ten items for each customer, of any kind and new ones, from up to 4,000 with ten buyers."""
    pairs = rows[["customer", "item"]].drop_duplicates()
    buyers = pairs["item"].value_counts()
    items, customers = buyers[buyers >= 10].index[:4000], pd.Index(pairs["customer"].unique())
    has, known = np.zeros((len(customers), len(items))), pairs[pairs["item"].isin(items)]
    has[customers.get_indexer(known["customer"]), items.get_indexer(known["item"])] = 1
    inverse = np.linalg.inv(has.T @ has + 500 * np.eye(len(items)))
    scores = has @ (np.eye(len(items)) - inverse / inverse.diagonal())
    return {
        target: pd.DataFrame(
            {"customer": customers.repeat(10), "item": items[np.argsort(-own)[:, :10].ravel()]}
        )
        for target, own in (("any", scores), ("new", np.where(has > 0, -np.inf, scores)))
    }
