"""The sort phase: one `groupBy` turns events into histories."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_seqpat.cluster.packing import Packed, pack
from spark_seqpat.cluster.session import settle_worker


def sort_phase(rows: DataFrame) -> DataFrame:
    """One row per history, from the rows of an `events.log.Log`.

    Skipped rows collapse to one row per fate. Baskets are put in order later, while packing.
    """
    if "sequence" in rows.columns:
        return rows.withColumnRenamed("weight", "rows")
    usable = F.col("fate").isNull()
    return rows.groupBy(F.when(usable, F.col("customer")).alias("customer"), "fate").agg(
        F.collect_list(F.when(usable, F.struct("time", "item"))).alias("events"),
        F.sum("weight").alias("rows"),
        F.min("example").alias("example"),
    )


def map_blocks(
    histories: DataFrame,
    make: Callable[[Packed], Iterable[pa.RecordBatch]],
    schema: StructType | str,
) -> DataFrame:
    """The lazy DataFrame of what `make` yields for every block of the histories."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for packed in pack(batches):
            yield from make(packed)
        settle_worker(map_blocks)

    return histories.mapInArrow(run, schema)


def packed_blocks(histories: DataFrame) -> RDD[Row]:
    """One row per block; `unpack` opens it. Customer ids stay behind, as counting needs none."""
    return map_blocks(histories.drop("customer"), _as_row, "packed binary").rdd


def unpack(row: Row) -> Packed:
    packed: Packed = pickle.loads(row[0])
    return packed


def _as_row(packed: Packed) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([pa.array([pickle.dumps(packed)], pa.binary())], names=["packed"])
