"""Patterns as the features of a model: choosing them, and finding which ones each customer has."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from spark_seqpat.counting.cohorts import segment_of
from spark_seqpat.counting.matches import Wanted
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.walk import find
from spark_seqpat.model.ragged import Ints, batches, starts_of

# Customers in a batch of rows, which Spark holds whole.
ROWS = 10_000


def most_telling(freq: Ints, customers: Ints, most: int) -> Ints:
    """Return the `most` patterns that best tell the labels apart, by Pearson's chi-squared.

    `freq` has a row for each pattern and a column for each label. `customers` is by label.

    >>> most_telling(np.array([[9, 9], [1, 8], [5, 3]]), np.array([10, 10]), 2).tolist()
    [1, 2]
    """
    share = freq.sum(axis=1, keepdims=True) / customers.sum()
    variance = np.maximum(customers * share * (1 - share), 1e-12)
    chi_squared = ((freq - customers * share) ** 2 / variance).sum(axis=1)
    return np.argsort(-chi_squared, kind="stable")[:most]


def feature_rows(histories: Histories, wanted: Wanted) -> Frame:
    """Return every `customer`, their `label` as text, and the `places` of their patterns."""
    columns = {"label": pa.string(), "places": pa.list_(pa.int32())}
    schema = pa.schema({"customer": histories.store.customer_type, **columns})
    return histories.store.rows(partial(_rows, histories.view, wanted), schema)


def _rows(view: View, wanted: Wanted, stored: Baskets, _: object) -> Iterator[pa.RecordBatch]:
    seen, block = wanted.seen(view, stored)
    labels = (
        pa.nulls(len(stored.customers)) if stored.segments is None else segment_of(view, stored)
    )
    present = np.unique(seen.owners)
    for rows in batches(np.ones(len(present), np.int64), ROWS):
        found = find(block.take(customers := present[rows]), wanted.taken)
        pairs = ((f.histories.astype(np.int64) << 32) | f.patterns for f in found)
        keys = np.sort(np.concatenate([np.empty(0, np.int64), *pairs]))
        starts = starts_of(np.bincount(keys >> 32, minlength=len(rows)), np.int32)
        yield pa.record_batch(
            {
                "customer": stored.customers.take(customers),
                "label": labels.take(customers).cast(pa.string()),
                "places": pa.ListArray.from_arrays(starts, keys.astype(np.int32)),
            }
        )
