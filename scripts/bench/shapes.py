"""Large logs with the shapes of well-known real ones, from a seeded generator.

Some customers are far more active than others, some items far more popular, and each customer
takes half of their items from a favourite group. The files are in time order, as real logs are.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.enlarged import ROWS_PER_FILE, built
from bench.workloads import Places
from spark_seqpat.model.ragged import Ints

SHAPE_FLAGS = ["--customer", "customer", "--time", "time", "--item", "item"]
GROUPS = 500
SECONDS_A_DAY = 86_400
FIRST_DAY = np.datetime64("2024-01-01")


class Shape(NamedTuple):
    """A generated log. `customer_ids` and `item_ids` are "number", "hex" or "uuid"."""

    name: str
    rows: int
    customers: int
    items: int
    basket: float  # the mean number of items in a basket
    days: int
    has_clock: bool
    customer_ids: str = "number"
    item_ids: str = "number"
    has_labels: bool = False
    file_format: str = "parquet"

    def folder(self, places: Places) -> Path:
        """Return where the log is. It is built at first use."""
        folder = places.out / f"{self.name}-{self.rows}-{self.file_format}"
        return built(folder, self.file_format, self._files())

    def _files(self) -> Iterator[pa.Table]:
        random, files = np.random.default_rng(0), -(-self.rows // ROWS_PER_FILE)
        customer_ids = _ids(random, self.customers, self.customer_ids)
        item_ids = _ids(random, self.items, self.item_ids)
        activity = np.cumsum(random.lognormal(0, 1.2, self.customers))
        favourite = random.integers(GROUPS, size=self.customers)
        # The item of rank r is in group r % GROUPS, and its popularity falls as 1 / (r + 100).
        popularity = np.cumsum(1 / (np.arange(self.items) + 100))
        within_group = np.cumsum(1 / (np.arange(self.items // GROUPS) + 1))
        seconds = self.days * SECONDS_A_DAY // files
        for file in range(files):
            baskets = round(self.rows / files / self.basket)
            sizes = random.geometric(1 / self.basket, baskets)
            who = np.repeat(_draw(random, activity, baskets), sizes)
            when = np.sort(random.integers(file * seconds, (file + 1) * seconds, baskets))
            times = FIRST_DAY + np.repeat(when, sizes).astype("timedelta64[s]")
            liked = _draw(random, within_group, len(who)) * GROUPS + favourite[who]
            what = np.where(
                random.random(len(who)) < 0.5, liked, _draw(random, popularity, len(who))
            )
            columns = {
                "time": times.astype("datetime64[us]" if self.has_clock else "datetime64[D]"),
                "customer": customer_ids.take(who),
                "item": item_ids.take(what),
                "price": (what % 97 + 3) / 2,
                "channel": pa.array(["web", "shop", "app"]).take(who % 3),
            }
            if self.has_labels:
                numbers = pa.array(what).cast(pa.string())
                columns["label"] = pc.binary_join_element_wise("Marketplace listing", numbers, " ")
            yield pa.table(columns)


FASHION = Shape("fashion", 30_000_000, 1_100_000, 100_000, 3.5, 730, False, "hex")
CLICKS = Shape("clicks", 30_000_000, 800_000, 1_000_000, 1, 60, True)
FASHION_CSV = FASHION._replace(rows=10_000_000, customers=370_000, file_format="csv")
# Nothing was tuned to this one.
LISTINGS = Shape("listings", 10_000_000, 2_000_000, 1_000_000, 1.5, 365, True, "uuid", "uuid", True)


def _draw(random: np.random.Generator, cumulative_weights: np.ndarray, count: int) -> Ints:
    drawn: Ints = np.searchsorted(cumulative_weights, random.random(count) * cumulative_weights[-1])
    return drawn


def _ids(random: np.random.Generator, count: int, kind: str) -> pa.Array:
    """Return distinct ids in no order, with gaps between the numbers as a real catalogue has."""
    if kind == "number":
        return pa.array(100_000_000 + random.permutation(count) * 7)
    digits = 64 if kind == "hex" else 32
    text = random.bytes(count * digits // 2).hex()
    ids = pa.array([text[first : first + digits] for first in range(0, len(text), digits)])
    if kind == "hex":
        return ids
    return pc.replace_substring_regex(ids, "^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-")
