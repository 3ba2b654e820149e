"""The `Store` of `histories/seam.py` on Spark, as far as classic and Connect sessions share it.

Each task of a pass yields partial counts. If those are few, the driver adds them up. Otherwise
reducers do so on the executors, and the driver receives only the sums that reach the threshold.
"""

from __future__ import annotations

import logging
import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from spark_seqpat.algorithms.jobs import Job, Kernel, Total
from spark_seqpat.engines.buckets import with_rows_beside
from spark_seqpat.engines.frames import map_batches, to_table
from spark_seqpat.engines.partitions import Keyed, Sum
from spark_seqpat.engines.pieces import values_in
from spark_seqpat.engines.snapshot import SOURCE_CHANGED, Snapshot
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.histories import parcels
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import RowKernel
from spark_seqpat.kernels.sums import add_counts, dense_sum
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.errors import InputError

logger = logging.getLogger(__name__)
Value = TypeVar("Value")

# The number of blocks in a task. Larger tasks send fewer partial counts in all, and smaller ones
# cost less to redo.
TASK_BLOCKS = 6
# If a job has no more keys than this, a task adds up its blocks' counts before it sends them.
DENSE_KEYS = 1 << 24
# Partial counts go straight to the driver if neither they nor the tasks exceed these numbers.
DIRECT_COUNTS = 16_000_000
DIRECT_TASKS = 64
# Otherwise reducers add them up, and each reducer takes about this many keys.
REDUCER_KEYS = 1 << 24
# Every task sends something to every reducer. With a reducer for each core, a task's work would
# grow with the cluster, so there are no more than this unless they need the memory.
MOST_REDUCERS = 64
# With no more tasks than this, the parts of an `exchange` go straight to the driver.
DIRECT_EXCHANGE_TASKS = 2


class _Slice(NamedTuple):
    """The summed counts of one numbered range of keys.

    `counted` keys had a count, and `reached` of them reached the threshold. `counts` holds the
    latter, or is None if there were too many to send to the driver.
    """

    number: int
    counted: int
    reached: int
    counts: Counts | None


@dataclass(frozen=True)
class SparkBlocks:
    """Implements `Blocks`, with one job for each total."""

    values: Snapshot
    cores: int

    @property
    def reducers(self) -> int:
        return min(self.cores, MOST_REDUCERS)

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        # Keys travel in slices, so that messages are small and reducers share the work evenly.
        width, tasks = max(1 << 17, job.keys >> 13), self.values.tasks
        logger.info("Running %s, in %s tasks.", job.name, tasks)
        count = partial(_count, job.kernel, job.arguments, job.keys, width)
        # `volume` estimates how many partial counts the tasks will send, at most.
        senders = tasks * (1 if job.keys <= DENSE_KEYS else TASK_BLOCKS)
        volume = min(senders * job.keys, job.volume or math.inf)
        with self.values.split(job.name, count) as parts:
            if tasks <= DIRECT_TASKS and volume <= DIRECT_COUNTS:
                sums = _add_up(threshold, limit, parts.collect())
            else:
                wanted = max(self.reducers, min(job.keys, volume) // REDUCER_KEYS)
                reducers = int(min(wanted, job.keys // width + 1, max(256, 4 * tasks)))
                sums = parts.reduce(reducers, partial(_add_up, threshold, 2 * limit // reducers))
                if sum(s.reached for s in sums) <= limit and any(s.counts is None for s in sums):
                    # The total is within the limit, but some reducer withheld its counts because it
                    # had over twice its share. Ask again, and allow each the whole limit.
                    sums = parts.reduce(reducers, partial(_add_up, threshold, limit))
        counted, reached = sum(s.counted for s in sums), sum(s.reached for s in sums)
        slices = [s.counts for s in sorted(sums, key=itemgetter(0)) if s.counts is not None]
        return Total(Counts.chained(slices if reached <= limit else []), counted, reached)


@dataclass(frozen=True)
class SparkStore(SparkBlocks):
    """Implements `Store`.

    `buckets()` returns the sorted buckets as a DataFrame of pieces.
    """

    buckets: Callable[[], DataFrame]
    customer_type: pa.DataType

    def exchange(
        self,
        split: Callable[[Baskets], Iterator[tuple[int, Value]]],
        add_up: Callable[[Iterable[Value]], Sum],
    ) -> list[Sum]:
        with self.values.split("", partial(_split_each, split)) as parts:
            if self.values.tasks > DIRECT_EXCHANGE_TASKS:
                return parts.reduce(self.reducers, partial(_reduce, add_up))
            by_reducer = groupby(sorted(parts.collect(), key=itemgetter(0)), itemgetter(0))
            return [add_up(part for _, part in group) for _, group in by_reducer]

    @contextmanager
    def blocks(self, make: Callable[[Baskets], object]) -> Iterator[SparkBlocks]:
        tasks = self.cores * math.ceil(self.values.tasks / TASK_BLOCKS / self.cores)
        with self.values.kept(make, min(tasks, self.values.tasks)) as blocks:
            yield SparkBlocks(blocks, self.cores)

    def rows(
        self, kernel: RowKernel, schema: pa.Schema, beside: DataFrame | None = None
    ) -> DataFrame:
        buckets, types = self.buckets(), {}
        if beside is not None:
            buckets = with_rows_beside(buckets, self.values.tasks, beside)
            types = {field.name: field.type for field in to_arrow_schema(beside.schema)}
        return map_batches(buckets, partial(_rows, kernel, set(self.values.digests), types), schema)

    def collect(self, rows: DataFrame) -> pa.Table:
        return to_table(rows)


def _split_each(split: Callable[[Baskets], Keyed], buckets: Iterable[Baskets]) -> Keyed:
    return (part for baskets in buckets for part in split(baskets))


def _reduce(add_up: Callable[[Iterable[Value]], Sum], received: Keyed) -> Iterator[Sum]:
    for _, group in groupby(received, itemgetter(0)):
        yield add_up(part for _, part in group)
    speed_up_worker("reduce")


def _rows(
    kernel: RowKernel,
    digests: set[int],
    types: dict[str, pa.DataType],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Run the kernel on each bucket, with the rows that `with_rows_beside` gave it, if any.

    `types` has the columns of those rows.
    """
    for baskets, cells in values_in(batches):
        joined = cells and parcels.joined(pa.array(map(bytes, cells), pa.binary()), types)
        if baskets.digest not in digests:
            raise InputError(SOURCE_CHANGED)
        yield from kernel(baskets, pa.table(joined) if joined else None)


def _count(
    kernel: Kernel,
    arguments: tuple[object, ...],
    keys: int,
    width: int,
    blocks: Iterable[object],
) -> Iterator[tuple[int, bytes]]:
    """Yield the counts of a task's blocks, cut into numbered slices of `width` keys."""
    parts: Iterable[Counts] = (c for block in blocks for c in kernel(block, *arguments))
    if keys <= DENSE_KEYS:
        parts = [dense_sum(parts, keys)]
    for part in (part for part in parts if len(part.keys)):
        slices = np.arange(part.keys[0] // width, part.keys[-1] // width + 2)
        cuts = np.searchsorted(part.keys, slices * width).tolist()
        for number, first, stop in zip(slices.tolist(), cuts, cuts[1:], strict=False):
            if first < stop:
                yield number, pickle.dumps(Counts(part.keys[first:stop], part.counts[first:stop]))
    speed_up_worker(kernel)


def _add_up(threshold: int, most: int, parts: Keyed) -> list[_Slice]:
    """Add up the partial counts of each slice, and keep the sums that reach the threshold.

    If more than `most` sums reach it in all, the slices say how many but hold no counts.
    """
    sums: dict[int, Counts] = {}
    for number, part in parts:
        counts = pickle.loads(part)
        sums[number] = add_counts(sums[number], counts) if number in sums else counts
    slices = [(n, len(sums[n].keys), sums.pop(n).at_least(threshold)) for n in list(sums)]
    is_small = sum(len(kept.keys) for *_, kept in slices) <= most
    return [_Slice(n, size, len(kept.keys), kept if is_small else None) for n, size, kept in slices]
