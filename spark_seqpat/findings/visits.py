"""Histories as findings need them: with every basket, its full size and its day.

The search drops baskets that have no frequent item. Here they stay, because each of them was a
chance to buy something.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_seqpat.algorithms.jobs import Blocks, Job, Kernel, all_counts
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.census import LogSize
from spark_seqpat.histories.seam import Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.block_arrays import with_codes
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.ragged import Ints, narrowed
from spark_seqpat.model.timing import DAY
from spark_seqpat.values.periods import Periods

# Rates are taken by week, but by day in a log that is shorter than this.
SHORT_LOG = 14 * DAY
# In a log of more weeks than this, several weeks make one period.
MOST_WEEKS = 1040
# A log whose times are plain numbers is cut into this many periods at most.
NUMBERED_PERIODS = 52
# A pass broadcasts at most this many figures by item and period. More items take more passes.
RATES = 4_000_000


class Visits(NamedTuple):
    """One block of histories, with two more arrays of int32 that have a value for each basket."""

    block: Block  # only the items that are frequent enough for a link
    sizes: Ints  # how many items the basket had, frequent or not
    days: Ints  # the basket's period times 7, plus its day: the seventh of the period that it is in

    def __reduce__(self) -> tuple[Any, ...]:
        return _widened, (self.block, narrowed(self.sizes), narrowed(self.days))

    @property
    def periods(self) -> Ints:
        return self.days // 7

    def as_block(self) -> Block:
        """Return a block for a checkpoint to hash.

        The sizes must change the hash too, so each is added to its basket as one more item. It is
        made negative, so that it cannot be taken for a real one.
        """
        histories, baskets, items, times = self.block
        starts = (baskets + np.arange(len(baskets))).astype(np.int32)
        return Block(histories, starts, np.insert(items, baskets[:-1], ~self.sizes), times)


def _widened(block: Block, sizes: Ints, days: Ints) -> Visits:
    return Visits(block, sizes.astype(np.int32), days.astype(np.int32))


@dataclass(frozen=True)
class VisitCounter:
    """Makes passes over blocks of `Visits`, which have this many `items` and `periods`."""

    blocks: Blocks
    items: int
    periods: int
    size: LogSize
    log: PassLog

    @property
    def items_per_pass(self) -> int:
        return max(1, RATES // self.periods)

    @property
    def scale(self) -> int:
        """Chances are multiplied by this, and summed as integers.

        Unlike a sum of floats, the result then cannot depend on the partitioning. The scale is as
        large as it can be without overflow when each customer adds a chance of 1.
        """
        return 1 << (62 - self.size.customers.bit_length())

    def sums(self, phase: str, kernel: Kernel, *arguments: object, shape: tuple[int, ...]) -> Ints:
        """Run a kernel whose keys are the places of an array of this shape. Return that array."""
        return (
            self.counts(phase, kernel, *arguments, shape=shape)
            .dense(math.prod(shape))
            .reshape(shape)
        )

    def counts(
        self,
        phase: str,
        kernel: Kernel,
        *arguments: object,
        shape: tuple[int, ...],
        volume: int | None = None,
    ) -> Counts:
        """Do what `sums` does, but leave out the places that are 0. `volume` is as in `Job`."""
        with self.log.record(Pass(phase, candidates=shape[0])) as step:
            job = Job(self.log.job_name(step), kernel, arguments, math.prod(shape), volume)
            return all_counts(self.blocks, job)


@contextmanager
def visits_in(
    histories: Histories, items: pa.Array, log: PassLog, remembered: Callable[[Blocks], Blocks]
) -> Iterator[VisitCounter]:
    """Keep the visits on the executors. `remembered` lets a checkpoint answer the passes."""
    size, clock = histories.census.size, histories.clock
    span = size.first_time, size.last_time
    if clock.instants:
        unit = "day" if span[1] - span[0] < SHORT_LOG else "week"
        periods = Periods.of(clock, unit, span, MOST_WEEKS)
    else:
        periods = Periods.of(clock, None, span, NUMBERED_PERIODS)
    with histories.store.blocks(partial(_visits, histories.view, items, periods)) as blocks:
        yield VisitCounter(remembered(blocks), len(items), periods.count, size, log)


def _visits(view: View, items: pa.Array, periods: Periods, stored: Baskets) -> Visits:
    block, all_items = view.apply(stored).whole()
    frequent = with_codes(block, places_in(all_items, items))
    return Visits(frequent, np.diff(block.baskets), periods.sevenths(block.times))
