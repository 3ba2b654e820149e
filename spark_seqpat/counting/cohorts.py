"""Placing every basket in a cohort, by its period and by its customer's segment and band.

A *segment* is the customers with one value of `--by`, such as Germany. A *band* is the customers
who have bought about as many items, on about as many visits.

A *cohort* is the customers of one segment and one band, in one period: say, the German customers
with about 50 items on 4 visits who shopped in March. Patterns are counted by cohort, so that a
segment can be compared with other customers who shop as much.

A *group* is all the cohorts of one segment and period. `count` gives a row for each pattern and
group.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.counting.cohort_kernels import Placed
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.block_arrays import with_codes
from spark_seqpat.model.errors import LimitError, UsageError
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.naming import option
from spark_seqpat.model.ragged import Ints, Ragged
from spark_seqpat.values.periods import Periods, period_starts

MOST_SEGMENTS = 100_000
# The number of bands for each doubling of the items bought, and of the baskets. Items alone would
# not do: of two customers with equally many, the one with more baskets contains more sequences.
ITEM_BANDS, BASKET_BANDS = 3, 2
# A band's number is `item band * _SIDE + basket band`. No history is long enough to reach it.
_SIDE = 128


@dataclass(frozen=True)
class Cohorts:
    """The cohorts of one count. Each has the number `(segment * periods + period) * bands + band`.

    `segments` has the values of `--by`, sorted with null last. Without segments there is only one
    band.
    """

    view: View
    segments: pa.Array | None
    periods: Periods | None

    @classmethod
    def of(cls, histories: Histories, by: str | None, period: str | None) -> Cohorts:
        size, segments, periods = histories.census.size, None, None
        if period:
            if not histories.clock.instants:
                raise UsageError(f"{option('period', period)} needs dates, not plain numbers.")
            periods = Periods.of(histories.clock, period, (size.first_time, size.last_time), 2**31)
        if by:
            (segments,) = histories.store.exchange(partial(_segments_in, histories.view), _united)
            if len(segments) > MOST_SEGMENTS:
                raise LimitError(
                    f"{option('by', by)} has more than {MOST_SEGMENTS:,} values. Name a column "
                    "that sorts customers into groups, such as their country."
                )
        return cls(histories.view, segments, periods)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of segments, of periods and of bands."""
        periods = self.periods.count if self.periods else 1
        return (1, periods, 1) if self.segments is None else (len(self.segments), periods, _SIDE**2)

    @property
    def groups(self) -> int:
        return self.shape[0] * self.shape[1]

    def names(self) -> dict[str, pa.Array]:
        """Return the columns `segment` and `period` by group, or those of them in use."""
        segment, period = np.divmod(np.arange(self.groups), self.shape[1])
        names = {} if self.segments is None else {"segment": self.segments.take(segment)}
        if self.periods and self.periods.unit:
            starts = period_starts(period + self.periods.first, self.periods.unit)
            names["period"] = pa.array(starts, pa.timestamp("us")).cast(pa.date32())
        return names

    def place(self, items: pa.Array, has_values: bool, stored: Baskets) -> Placed:
        """Turn a bucket into a block of only these items, and work out each basket's cohort."""
        baskets = self.view.apply(stored)
        (block, every), (_, periods, bands) = baskets.whole(), self.shape
        cohorts = np.zeros(len(block.times), np.int64)
        if self.segments is not None:
            plain = replace(self.view, taxonomy=None, choices=None).apply(stored)
            bought = np.bincount(plain.owners, plain.contents.lengths, len(plain.customers))
            band = _band(bought, ITEM_BANDS) * _SIDE + _band(np.diff(block.histories), BASKET_BANDS)
            segment = pc.index_in(segment_of(self.view, stored), self.segments).fill_null(0)
            by_customer = segment.to_numpy().astype(np.int64) * periods * bands + band
            cohorts += by_customer[baskets.owners]
        if self.periods:
            cohorts += self.periods.places(block.times) * bands
        placed = Placed(with_codes(block, places_in(every, items)), cohorts, None, None)
        if not has_values:
            return placed
        codes = places_in(baskets.items["item"].combine_chunks(), items)[baskets.contents.values]
        return placed._replace(lines=Ragged(baskets.contents.starts, codes), values=baskets.values)


def _band(counts: Ints, per_doubling: int) -> Ints:
    bands: Ints = (per_doubling * np.log2(np.maximum(counts, 1))).astype(np.int64)
    return bands


def segment_of(view: View, stored: Baskets) -> pa.Array:
    """Return each customer's segment: that of their latest row which has one."""
    rows = replace(view, basket=None, taxonomy=None, choices=None).apply(stored)
    assert rows.segments is not None
    having = np.flatnonzero(rows.segments.is_valid().to_numpy(zero_copy_only=False))
    latest = np.full(len(rows.customers), -1)
    np.maximum.at(latest, rows.owners[having], having)
    return rows.segments.take(pa.array(latest, mask=latest < 0))


def _segments_in(view: View, stored: Baskets) -> Iterator[tuple[int, pa.Array]]:
    """Yield a bucket's distinct segments. One more than the limit is enough to refuse them."""
    present = np.unique(replace(view, taxonomy=None).apply(stored).owners)
    yield 0, segment_of(view, stored).take(present).unique()[: MOST_SEGMENTS + 1]


def _united(parts: Iterable[pa.Array]) -> pa.Array:
    return pa.concat_arrays(list(parts)).unique()[: MOST_SEGMENTS + 1].sort()
