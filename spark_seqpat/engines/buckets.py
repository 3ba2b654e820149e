"""Sending each bucket of customers to its own partition, and joining other tables to buckets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_seqpat.engines.frames import map_batches
from spark_seqpat.engines.pieces import BESIDE
from spark_seqpat.histories import parcels
from spark_seqpat.histories.fold import chunks_of
from spark_seqpat.histories.parcels import Parcels
from spark_seqpat.kernels.hashes import hashes_of, places_of
from spark_seqpat.model.ragged import Ints

# The schema of parcels on their way. `key` stands for the bucket: see `keys_of`.
DEALT = "key int, parcel binary"


def as_rows(dealt: Parcels) -> pa.RecordBatch:
    """Return parcels as rows of the schema `DEALT`."""
    return pa.record_batch({"key": keys_of(dealt.numbers), "parcel": dealt.cells})


def keys_of(buckets: Ints) -> Ints:
    """Return, for each bucket, the key that Spark hashes to the bucket's own number.

    Spark partitions by a hash, so with plain numbers two buckets could share a task while a core
    stands idle. Its hash of an int is Murmur3 with the seed 42, whose steps are undone here from
    the last to the first. If Spark changed its hash, the result would be the same, and only the
    tasks uneven.
    """

    def divided(values: Any, factor: int) -> Any:
        return values * np.uint32(pow(factor, -1, 2**32))

    def rotated_right(values: Any, bits: int) -> Any:
        return (values >> np.uint32(bits)) | (values << np.uint32(32 - bits))

    keys = buckets.astype(np.uint32)
    keys = divided(keys ^ (keys >> 16), 0xC2B2AE35)
    keys = divided(keys ^ (keys >> 13) ^ (keys >> 26), 0x85EBCA6B)
    keys = keys ^ (keys >> 16) ^ np.uint32(4)
    keys = rotated_right(divided(keys - np.uint32(0xE6546B64), 5), 13) ^ np.uint32(42)
    keys = divided(rotated_right(divided(keys, 0x1B873593), 15), 0xCC9E2D51)
    return np.asarray(keys).view(np.int32)


def with_rows_beside(buckets: DataFrame, count: int, rows: DataFrame) -> DataFrame:
    """Return the pieces of the `count` buckets, and after each bucket its customers' `rows`."""
    dealt = map_batches(rows, partial(_deal_rows, count), DEALT)
    together = buckets.union(dealt.select("key", F.lit(BESIDE), "parcel"))
    return together.repartition(count, "key").sortWithinPartitions("key", "number")


def _deal_rows(buckets: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for rows in chunks_of(batches):
        order, numbers, starts = parcels.by_place(places_of(hashes_of(rows["customer"]), buckets))
        columns = {n: (rows[n].combine_chunks().take(order), starts) for n in rows.column_names}
        yield as_rows(Parcels(numbers, parcels.cut(columns)))
