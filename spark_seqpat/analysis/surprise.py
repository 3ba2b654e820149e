"""After an antecedent, do more customers start buying an item than expected?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_seqpat.algorithms.blocks import Blocks, Job
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.blocks import first_purchases, with_codes
from spark_seqpat.kernels.surprise import (
    Expectations,
    Visits,
    count_first_purchases,
    count_new_buyers,
)
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, starts_of
from spark_seqpat.model.significance import poisson_tail, q_values
from spark_seqpat.model.timing import DAY, Timing
from spark_seqpat.values.periods import Periods

# Rates are taken by week. A log shorter than this has them by day,
SHORT_LOG = 14 * DAY
# one of more weeks than this by several weeks, and one with numbered times in this many periods.
MOST_WEEKS, NUMBERED_PERIODS = 1040, 52
# Rates that one pass broadcasts.
RATES = 4_000_000


@dataclass(frozen=True)
class Surprises:
    """Measures rules on `visits`, which are blocks of `Visits`."""

    visits: Blocks
    periods: Periods
    timing: Timing
    items: int
    customers: int
    log: PassLog

    def columns(self, rules: Patterns, possible: int) -> dict[str, pa.Array]:
        """Return the four columns. `possible` is how many rules could have been frequent."""
        last = rules.sequences.lasts
        item = rules.litemsets.firsts[last]
        tested = (rules.litemsets.lengths[last] == 1) & ~rules.repeats_at_end()
        # No expectation is more than all customers, so the scaled sums stay within int64.
        scale, sums = 1 << (62 - self.customers.bit_length()), np.zeros((len(rules), 2), np.int64)
        wanted, most = np.unique(item[tested]), RATES // self.periods.count
        for first in range(0, len(wanted), most):
            targets = np.full(self.items, -1, np.int32)
            targets[wanted[first : first + most]] = np.arange(min(most, len(wanted) - first))
            rows = np.flatnonzero(tested & (targets[item] >= 0))
            sums[rows] = self._count(rules.take(rows).without_last(), item[rows], targets, scale)

        new_buyers, expected, q_value = sums[:, 0], sums[:, 1] / scale, np.ones(len(rules))
        q_value[tested] = q_values(poisson_tail(new_buyers[tested], expected[tested]), possible)
        surprise = new_buyers / np.where(expected > 0, expected, 1)
        return {
            "new_buyers": pa.array(new_buyers, mask=~tested),
            "expected": pa.array(expected, mask=~tested),
            "surprise": pa.array(surprise, mask=expected == 0),
            "q_value": pa.array(q_value, mask=~tested),
        }

    def _count(self, antecedents: Patterns, items: Ints, targets: Ints, scale: int) -> Ints:
        rates = self._rates(targets, scale)
        with self.log.record(Pass("new buyers", candidates=len(items))) as step:
            matcher, nodes = Matcher.of(antecedents, self.timing)
            order = np.lexsort((items, nodes))
            starts = starts_of(np.bincount(nodes, minlength=matcher.trie.nodes))
            rules = Expectations(targets, starts, targets[items[order]], rates, scale)
            job = Job(self.log.job_name(step), count_new_buyers, (matcher, rules), 2 * len(items))
            return self._total(job).reshape(-1, 2)[np.argsort(order)]

    def _rates(self, targets: Ints, scale: int) -> Ints:
        shape = int(targets.max()) + 2, self.periods.count, 2
        with self.log.record(Pass("first purchases", candidates=shape[0] - 1)) as step:
            name, keys = self.log.job_name(step), int(np.prod(shape))
            sums = self._total(Job(name, count_first_purchases, (targets, shape[1]), keys))
        firsts, closed = sums.reshape(shape).T
        open_novelty = closed[:, -1:] - closed[:, :-1]
        return np.ascontiguousarray(firsts[:, :-1] * scale // np.maximum(open_novelty, 1))

    def _total(self, job: Job) -> Ints:
        return self.visits.total(job, 1, job.keys).counts.dense(job.keys)


@contextmanager
def surprises_in(
    histories: Histories,
    items: pa.Array,
    timing: Timing,
    log: PassLog,
    remembered: Callable[[Blocks], Blocks],
) -> Iterator[Surprises]:
    size, clock = histories.census.size, histories.clock
    span = size.first_time, size.last_time
    if clock.instants:
        unit = "day" if span[1] - span[0] < SHORT_LOG else "week"
        periods = Periods.of(clock, unit, span, MOST_WEEKS)
    else:
        periods = Periods.of(clock, None, span, NUMBERED_PERIODS)
    with histories.store.blocks(partial(_visits, histories.view, items, periods)) as visits:
        yield Surprises(remembered(visits), periods, timing, len(items), size.customers, log)


def _visits(view: View, items: pa.Array, periods: Periods, stored: Baskets) -> Visits:
    block, every = view.apply(stored).whole()
    novelty = np.diff(starts_of(first_purchases(block), np.int32)[block.baskets])
    return Visits(with_codes(block, places_in(every, items)), novelty, periods.places(block.times))
