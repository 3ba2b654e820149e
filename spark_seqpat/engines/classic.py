"""Histories persisted on the cluster as blocks, and one pass over them."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD, Broadcast, SparkContext, StorageLevel
from pyspark.sql import DataFrame, Row, SparkSession

from spark_seqpat.algorithms.histories import Job, Kernel, Total
from spark_seqpat.engines.census import take_census
from spark_seqpat.engines.exchange import reduce_within
from spark_seqpat.engines.session import described
from spark_seqpat.engines.sort_phase import packed_blocks, unpack
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.kernels.blocks import digests
from spark_seqpat.kernels.sums import add_counts
from spark_seqpat.model.block import Block
from spark_seqpat.model.census import Census
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.settings import Settings

Value = TypeVar("Value")

# Item entries per block, and per task. A larger block sends fewer partial counts; a smaller task
# costs less to redo.
BLOCK = 4_000_000
TASK = 4 * BLOCK
# Partial counts go straight to the driver only if they are this few, from this few blocks.
DIRECT_COUNTS = 16_000_000
DIRECT_BLOCKS = 64
# Otherwise reducers sum them, each for about this many keys.
REDUCER_KEYS = 1 << 24


class SparkHistories:
    """Implements `algorithms.histories.Histories` with one `mapPartitions` job per pass."""

    def __init__(
        self, spark: SparkSession, packed: RDD[Row], census: Census, items: Broadcast[pa.Array]
    ) -> None:
        self.census, self._spark, self._packed = census, spark, packed
        cores, entries = packed.context.defaultParallelism, census.log_size.entries
        self._tasks = cores * math.ceil(entries / TASK / cores)
        self._most_blocks = self._tasks + entries // BLOCK
        is_even = census.log_size.largest_partition <= min(TASK, 1.2 * entries / cores)
        if is_even and packed.getNumPartitions() == self._tasks:
            pieces = packed.flatMap(partial(_deal, items, 1))
        else:
            pieces = packed.flatMap(partial(_deal, items, self._tasks))
            pieces = pieces.partitionBy(self._tasks, int)
        self.blocks = pieces.mapPartitions(_gather).setName("seqpat histories")
        self.blocks.persist(StorageLevel.MEMORY_AND_DISK)

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        context = self.blocks.context
        # Keys travel in slices, so that messages are small and reducers share the work evenly.
        width = max(1 << 17, job.keys >> 13)
        add_up = partial(_add_up, threshold)
        with described(self._spark, job.name), _broadcast(context, job.arguments) as arguments:
            parts = self.blocks.mapPartitions(partial(_count, job.kernel, arguments, width))
            volume = min(self._most_blocks * job.keys, job.volume or math.inf)
            if self._most_blocks <= DIRECT_BLOCKS and volume <= DIRECT_COUNTS:
                counted, reached, slices = add_up(parts.collect())
            else:
                wanted = max(context.defaultParallelism, min(job.keys, volume) // REDUCER_KEYS)
                reducers = int(min(wanted, job.keys // width + 1, max(256, 4 * self._tasks)))
                summaries, reached, sums = reduce_within(parts, reducers, add_up, limit)
                counted, slices = sum(summaries), {k: v for s in sums for k, v in s.items()}
        if self._packed.is_cached:
            self._packed.unpersist()
        return Total(Counts.chained([slices[key] for key in sorted(slices)]), counted, reached)


@contextmanager
def persisted_histories(histories: DataFrame, settings: Settings) -> Iterator[SparkHistories]:
    """Run the sort phase and the census. Everything that is persisted is released on exit."""
    with ExitStack() as release:
        packed = packed_blocks(histories).setName("seqpat histories before recoding")
        release.callback(packed.persist(StorageLevel.MEMORY_AND_DISK).unpersist, blocking=True)
        census = take_census(packed, settings)
        items = release.enter_context(
            _broadcast(packed.context, census.items["item"].combine_chunks())
        )
        persisted = SparkHistories(histories.sparkSession, packed, census, items)
        release.callback(persisted.blocks.unpersist, blocking=True)
        yield persisted


@contextmanager
def _broadcast(context: SparkContext, value: Value) -> Iterator[Broadcast[Value]]:
    variable = context.broadcast(value)
    try:
        yield variable
    finally:
        variable.destroy()


def _deal(items: Broadcast[pa.Array], tasks: int, row: Row) -> Iterator[tuple[int, Block]]:
    """Recode the items, and spread the histories evenly over the tasks.

    A history's task follows from its content. Dealing in turn would lose or double some when a
    partition is recomputed with its rows in another order.
    """
    block = unpack(row).coded(items.value)
    if tasks == 1:
        yield 0, block
    else:
        task_of = (digests(block) % np.uint64(tasks)).astype(np.int64)
        task_of[np.diff(block.histories) == 0] = -1
        for task in np.unique(task_of[task_of >= 0]).tolist():
            yield task, block.take(np.flatnonzero(task_of == task))
    speed_up_worker(_deal)


def _gather(pieces: Iterable[tuple[int, Block]]) -> Iterator[Block]:
    held, entries = [], 0
    for _, piece in pieces:
        held.append(piece)
        if (entries := entries + len(piece.items)) >= BLOCK:
            yield Block.joined(held)
            held, entries = [], 0
    if held:
        yield Block.joined(held)
    speed_up_worker(_gather)


def _count(
    kernel: Kernel, arguments: Broadcast[tuple[object, ...]], width: int, blocks: Iterable[Block]
) -> Iterator[tuple[int, bytes]]:
    for block in blocks:
        for keys, counts in kernel(block, *arguments.value):
            if len(keys):
                slices = np.arange(keys[0] // width, keys[-1] // width + 2)
                cuts = np.searchsorted(keys, slices * width).tolist()
                for number, first, stop in zip(slices.tolist(), cuts, cuts[1:], strict=False):
                    if first < stop:
                        yield number, pickle.dumps(Counts(keys[first:stop], counts[first:stop]))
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
