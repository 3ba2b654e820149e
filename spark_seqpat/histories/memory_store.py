"""The sort phase and the `Store` of `seam.py` within one process, without Spark.

The tests run every analysis on this, and `seqpat compile` uses it to call every kernel.
"""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import pyarrow as pa

from spark_seqpat.algorithms.jobs import Job, Total
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.fold import fold
from spark_seqpat.histories.parcels import Parcels
from spark_seqpat.histories.seam import Histories, Origin, Part, RowKernel, Sum
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.histories.tally import Tally
from spark_seqpat.kernels.sums import add_counts
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.values.settle import settle_clock

Value = TypeVar("Value")


@dataclass(frozen=True)
class MemoryStore:
    """Implements `Store` with a list of buckets, or of the blocks that were made of them."""

    values: list[Any]
    reducers = 2

    @property
    def customer_type(self) -> pa.DataType:
        return self.values[0].customers.type

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        arguments = _sent(job.arguments)
        parts = (_sent(part) for value in self.values for part in job.kernel(value, *arguments))
        summed = reduce(add_counts, parts, Counts.chained([]))
        assert summed.keys.max(initial=-1) < job.keys
        reached = summed.at_least(threshold)
        listed = reached if len(reached.keys) <= limit else Counts.chained([])
        return Total(listed, len(summed.keys), len(reached.keys))

    def exchange(
        self,
        split: Callable[[Baskets], Iterator[tuple[int, Part]]],
        add_up: Callable[[Iterable[Part]], Sum],
    ) -> list[Sum]:
        return [*map(add_up, _by_key(part for value in self.values for part in split(value)))]

    def blocks(self, make: Callable[[Baskets], object]) -> AbstractContextManager[MemoryStore]:
        return nullcontext(MemoryStore([_sent(make(value)) for value in self.values]))

    def rows(self, kernel: RowKernel, schema: pa.Schema, beside: Any = None) -> pa.Table:
        batches = [batch for value in self.values for batch in _sent(kernel)(value, beside)]
        return pa.Table.from_batches(batches, schema)

    def collect(self, rows: pa.Table) -> pa.Table:
        return rows


def sort_in_memory(
    rows: pa.Table,
    options: ReadingOptions,
    tasks: int,
    taxonomy: pa.Table | None = None,
    known: Clock | None = None,
) -> Histories:
    """Sort a table that has the columns which `fold.py` lists, as so many tasks would."""
    cuts = pairwise(len(rows) * task // tasks for task in range(tasks + 1))
    chunks = [chunk for a, b in cuts for chunk in fold(rows[a:b].to_batches(), options)]
    tally, clock = reduce(Tally.plus, (tally for tally, _ in chunks)), Clock("number")
    if not options.sequence and pa.types.is_timestamp(rows["time"].type):
        clock = Clock("local")
    elif not options.sequence:
        clock = settle_clock(tally.survey, options, options.needs_dates, known)
    shuffle = Shuffle.of(options, clock, tally, tasks)
    dealt = [shuffle.deal(_sent(chunk), task) for task, (_, chunk) in enumerate(chunks)]
    if shuffle.stripes > 1:
        dealt = [shuffle.deal_again(cells) for cells in _delivered(dealt)]
    buckets = [_sent(shuffle.sort(shuffle.opened(cells))) for cells in _delivered(dealt)]
    return Histories.of(MemoryStore(buckets), options, tally, clock, taxonomy, Origin())


def _sent(value: Value) -> Value:
    """Return the value as another process would receive it, with the same types of arrays."""
    received: Value = pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    return received


def _delivered(dealt: list[Parcels]) -> list[pa.Array]:
    pairs = (pair for numbers, cells in dealt for pair in zip(numbers, cells, strict=True))
    return [pa.array(cells, pa.binary()) for cells in _by_key(pairs)]


def _by_key(pairs: Iterable[tuple[Any, Value]]) -> Iterable[list[Value]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.values()
