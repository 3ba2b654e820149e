"""The sort phase: one `groupBy` turns events into histories."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType, StringType, StructType

from spark_seqpat.analysis.packing import Packed, pack
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.model.account import Reason


def sort_phase(rows: DataFrame) -> DataFrame:
    """One row per history, from the rows of an `events.log.Log`, and one for each reason.

    `rows` counts a history's rows of the log, and `skipped` those of a reason. Baskets are put in
    order later, while packing.
    """
    usable = F.col("reason").isNull()
    used, skipped = F.when(usable, F.col("weight")), F.when(~usable, F.col("weight"))
    if "sequence" in rows.columns:
        return rows.withColumns({"rows": used, "skipped": skipped}).drop("weight")
    histories = rows.groupBy(*_keys(rows)).agg(
        F.collect_list(F.when(usable, F.struct("time", "item"))).alias("events"),
        F.sum(used).alias("rows"),
        F.sum(skipped).alias("skipped"),
        F.min("reason").alias("reason"),
        F.min("example").alias("example"),
    )
    return histories.drop("apart")


def _keys(rows: DataFrame) -> list[Column]:
    """Spark sorts by one key up to twice as fast as by two, so a reason poses as a customer.

    A real customer with that id shares the reason's row, in columns of their own.
    """
    customer = F.when(F.col("reason").isNull(), F.col("customer"))
    kind = rows.schema["customer"].dataType
    if not isinstance(kind, IntegralType | StringType):
        return [customer.alias("customer"), F.col("reason").alias("apart")]
    number = F.find_in_set(F.col("reason"), F.lit(",".join(Reason)))
    return [F.coalesce(customer, number.cast(kind)).alias("customer")]


def map_blocks(
    histories: DataFrame,
    make: Callable[[Packed], Iterable[pa.RecordBatch]],
    schema: StructType | str,
) -> DataFrame:
    """The lazy DataFrame of what `make` yields for every block of the histories."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for packed in pack(batches):
            yield from make(packed)
        speed_up_worker(map_blocks)

    return histories.mapInArrow(run, schema)


def packed_blocks(histories: DataFrame) -> RDD[Row]:
    """One row per block; `unpack` opens it. Customer ids stay behind, as counting needs none."""
    return map_blocks(histories.drop("customer"), _as_row, "packed binary").rdd


def unpack(row: Row) -> Packed:
    packed: Packed = pickle.loads(row[0])
    return packed


def _as_row(packed: Packed) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([pa.array([pickle.dumps(packed)], pa.binary())], names=["packed"])
