"""The seam on a classic Spark session: persisted RDDs, broadcasts and `mapPartitions`."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.sql import DataFrame, Row, SparkSession

from spark_seqpat.algorithms.blocks import Job, Kernel, Total
from spark_seqpat.engines.exchange import reduce_within
from spark_seqpat.engines.frames import map_batches, to_table
from spark_seqpat.engines.session import described
from spark_seqpat.engines.sort_phase import with_rows_beside
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import RowKernel
from spark_seqpat.kernels.sums import add_counts, dense_sum
from spark_seqpat.model.counts import Counts

Value = TypeVar("Value")
Sum = TypeVar("Sum")

# Blocks per task. Fewer tasks send fewer partial counts, and a smaller one costs less to redo.
TASK_BLOCKS = 6
# A task adds up its blocks' counts before it sends them, if they have no more keys than this.
DENSE_KEYS = 1 << 24
# Partial counts go straight to the driver only if they are this few, from this few tasks.
DIRECT_COUNTS = 16_000_000
DIRECT_TASKS = 64
# Otherwise reducers sum them, each for about this many keys.
REDUCER_KEYS = 1 << 24
# The parts of an exchange are few enough for the driver if they come from this few tasks.
DIRECT_EXCHANGE_TASKS = 2


class ClassicBlocks:
    """Implements `Blocks`, with one `mapPartitions` job for each total."""

    def __init__(self, spark: SparkSession, values: RDD[Any]) -> None:
        self._spark, self._values, self._tasks = spark, values, values.getNumPartitions()

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        context = self._values.context
        # Keys travel in slices, so that messages are small and reducers share the work evenly.
        width = max(1 << 17, job.keys >> 13)
        add_up = partial(_add_up, threshold)
        with described(self._spark, job.name), _broadcast(context, job.arguments) as arguments:
            parts = self._values.mapPartitions(
                partial(_count, job.kernel, arguments, job.keys, width)
            )
            senders = self._tasks * (1 if job.keys <= DENSE_KEYS else TASK_BLOCKS)
            volume = min(senders * job.keys, job.volume or math.inf)
            if self._tasks <= DIRECT_TASKS and volume <= DIRECT_COUNTS:
                counted, reached, slices = add_up(parts.collect())
            else:
                wanted = max(context.defaultParallelism, min(job.keys, volume) // REDUCER_KEYS)
                reducers = int(min(wanted, job.keys // width + 1, max(256, 4 * self._tasks)))
                summaries, reached, sums = reduce_within(parts, reducers, add_up, limit)
                counted, slices = sum(summaries), {k: v for s in sums for k, v in s.items()}
        return Total(Counts.chained([slices[key] for key in sorted(slices)]), counted, reached)


class ClassicStore(ClassicBlocks):
    """Implements `Store`, over the rows of `sort_phase.sort`.

    Those are held as an RDD, which remembers its shuffle. So a lazy DataFrame that is used after
    `unpersist` is computed from the shuffle's files, and does not read the source again. Only
    sequences that needed no shuffle are read again then.
    """

    def __init__(self, buckets: DataFrame, customer_type: pa.DataType) -> None:
        self.customer_type = customer_type
        self._buckets = buckets.rdd.mapPartitions(_pieced_together).setName("seqpat histories")
        self._buckets.persist(StorageLevel.MEMORY_AND_DISK)
        self.reducers = self._buckets.context.defaultParallelism
        super().__init__(buckets.sparkSession, self._buckets.map(_unpickled))

    def unpersist(self) -> None:
        self._buckets.unpersist(blocking=True)

    def exchange(
        self,
        split: Callable[[Baskets], Iterator[tuple[int, Value]]],
        add_up: Callable[[Iterable[Value]], Sum],
    ) -> list[Sum]:
        parts = self._values.flatMap(split)
        if self._tasks > DIRECT_EXCHANGE_TASKS:
            shuffled = parts.partitionBy(self.reducers, int)
            return shuffled.mapPartitions(partial(_reduce, add_up)).collect()
        by_reducer = groupby(sorted(parts.collect(), key=itemgetter(0)), itemgetter(0))
        return [add_up(part for _, part in group) for _, group in by_reducer]

    @contextmanager
    def blocks(self, make: Callable[[Baskets], object]) -> Iterator[ClassicBlocks]:
        blocks = self._values.map(make).setName("seqpat blocks")
        blocks.persist(StorageLevel.MEMORY_AND_DISK)
        try:
            tasks = self.reducers * math.ceil(self._tasks / TASK_BLOCKS / self.reducers)
            yield ClassicBlocks(self._spark, blocks.coalesce(tasks))
        finally:
            blocks.unpersist(blocking=True)

    def rows(
        self, kernel: RowKernel, schema: pa.Schema, beside: DataFrame | None = None
    ) -> DataFrame:
        buckets = self._spark.createDataFrame(
            self._buckets, "bucket int, baskets binary", verifySchema=False
        )
        if beside is not None:
            buckets = with_rows_beside(buckets, self._tasks, beside)
        return map_batches(buckets, partial(_rows, kernel), schema)

    def collect(self, rows: DataFrame) -> pa.Table:
        return to_table(rows)


@contextmanager
def _broadcast(context: SparkContext, value: Value) -> Iterator[Broadcast[Value]]:
    variable = context.broadcast(value)
    try:
        yield variable
    finally:
        variable.destroy()


def _pieced_together(rows: Iterable[Row]) -> Iterator[tuple[int, bytes]]:
    for bucket, pieces in groupby(rows, itemgetter(0)):
        yield bucket, b"".join(piece for _, piece in pieces)


def _unpickled(bucket: tuple[int, bytes]) -> Baskets:
    baskets: Baskets = pickle.loads(bucket[1])
    return baskets


def _reduce(
    add_up: Callable[[Iterable[Value]], Sum], received: Iterable[tuple[int, Value]]
) -> Iterator[Sum]:
    parts = (part for _, part in received)
    for first in parts:
        yield add_up(chain([first], parts))
    speed_up_worker("reduce")


def _rows(kernel: RowKernel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for row in (batch.slice(i, 1) for batch in batches for i in range(len(batch))):
        parts = row["parts"].flatten() if "parts" in row.schema.names else ()
        tables = [pa.ipc.open_stream(part.as_buffer()).read_all() for part in parts]
        beside = pa.concat_tables(tables) if tables else None
        yield from kernel(pickle.loads(row["baskets"][0].as_buffer()), beside)


def _count(
    kernel: Kernel,
    arguments: Broadcast[tuple[object, ...]],
    keys: int,
    width: int,
    blocks: Iterable[object],
) -> Iterator[tuple[int, bytes]]:
    """Yield the counts of a task's blocks, cut into numbered slices of `width` keys."""
    parts: Iterable[Counts] = (c for block in blocks for c in kernel(block, *arguments.value))
    if keys <= DENSE_KEYS:
        parts = [dense_sum(parts, keys)]
    for part in (part for part in parts if len(part.keys)):
        slices = np.arange(part.keys[0] // width, part.keys[-1] // width + 2)
        cuts = np.searchsorted(part.keys, slices * width).tolist()
        for number, first, stop in zip(slices.tolist(), cuts, cuts[1:], strict=False):
            if first < stop:
                yield number, pickle.dumps(Counts(part.keys[first:stop], part.counts[first:stop]))
    speed_up_worker(kernel)


def _add_up(
    threshold: int, parts: Iterable[tuple[int, bytes]]
) -> tuple[int, int, dict[int, Counts]]:
    sums: dict[int, Counts] = {}
    for number, part in parts:
        counts = pickle.loads(part)
        sums[number] = add_counts(sums[number], counts) if number in sums else counts
    counted = sum(len(counts.keys) for counts in sums.values())
    reached = {number: sums.pop(number).at_least(threshold) for number in list(sums)}
    return counted, sum(len(counts.keys) for counts in reached.values()), reached
