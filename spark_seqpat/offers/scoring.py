"""Scoring any list against what customers went on to buy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.ragged import Ints, Mask, changes

# The sums for one list in one bucket. `reached` counts the customers who bought a listed item, and
# `right` the offers that were bought. `products` lists the items that were offered.
SUMS = pa.schema(
    {
        **dict.fromkeys(("target", "method"), pa.string()),
        **dict.fromkeys(("mailed", "returning", "reached", "right"), pa.int64()),
        "products": pa.list_(pa.string()),
    }
)


class Score(NamedTuple):
    """How well one list did at one split.

    `target` is "any" if every item may be offered, and "new" if only those new to the customer may.
    `audience` is "mailed" for all customers with a history, or "returning" for those of them who
    bought such an item within the horizon. `products` is the number of different items that the
    list offers to all who are mailed.

    `method` names the list. Of the audience's `customers`, the share `hit_rate` bought at least one
    of their offers, and `precision` is the share of the places on their lists that they bought.
    """

    split: str
    target: str
    audience: str
    method: str
    customers: int
    hit_rate: float | None
    precision: float | None
    products: int


def sums_of(
    target: str, lists: Mapping[str, Ints], bought: Ints, mailed: Mask, items: pa.Array
) -> pa.RecordBatch:
    """Return a row of `SUMS` for each list, for one bucket.

    The lists and `bought` hold `history << 32 | item` pairs, and `bought` is sorted. `mailed` marks
    the histories that have a basket before the split.
    """
    bought, rows = bought[mailed[bought >> 32]], []
    for method, listed in lists.items():
        right = bought[np.isin(bought, listed)]
        products = items.take(np.unique(listed[mailed[listed >> 32]] & 0xFFFFFFFF))
        counts = mailed.sum(), changes(bought >> 32).sum(), changes(right >> 32).sum(), len(right)
        row = target, method, *map(int, counts), products.cast(pa.string()).to_pylist()
        rows.append(dict(zip(SUMS.names, row, strict=True)))
    return pa.RecordBatch.from_pylist(rows, SUMS)


def scores_from(sums: pa.Table, split: str, top: int) -> Iterator[Score]:
    """Add up the buckets' sums into a score for each target, audience and method."""
    for target in sums["target"].unique().to_pylist():
        for audience in "returning", "mailed":
            for method in sums["method"].unique().to_pylist():
                own = sums.filter((pc.field("target") == target) & (pc.field("method") == method))
                size, reached, right = (
                    pc.sum(own[n]).as_py() for n in (audience, "reached", "right")
                )
                hit_rate, precision = (reached / size, right / size / top) if size else (None, None)
                products = len(pc.list_flatten(own["products"]).unique())
                yield Score(split, target, audience, method, size, hit_rate, precision, products)
