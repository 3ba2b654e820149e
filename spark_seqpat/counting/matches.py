"""Which customers support which patterns, and with which baskets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_seqpat.counting.named_patterns import Named
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.walk import Found, can_go_on, find
from spark_seqpat.model.block import Block
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.naming import option
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Ragged, starts_of
from spark_seqpat.model.timing import FOREVER, Timing

# Why a customer has not taken the next step. docs/counting.md defines each.
STATUSES = "together", "waiting", "stalled"


class Wanted(NamedTuple):
    """Which customers to list: those who match `taken`, unless they also match `not_taken`.

    `ids` and `texts` name the patterns as the user gave them, and `items` has the item of each
    code.
    """

    taken: Selection
    not_taken: Selection | None
    items: pa.Array
    lengths: Ints  # by pattern: the steps that are taken
    ids: pa.Array
    texts: pa.Array
    choices: pa.Table | None  # as in `Named`
    at_once: Selection | None  # `taken`, with the items of the next step added to its last

    @classmethod
    def of(cls, named: Named, timing: Timing, stalled_at: int | None = None) -> Wanted:
        """Ask for the customers who match the patterns.

        With `stalled_at`, there must be one pattern. Those customers are then wanted who took that
        many of its steps, but not the next.
        """
        vocabulary, patterns, choices = named
        taken, further, at_once = patterns, None, None
        if stalled_at is not None:
            if len(patterns) != 1 or stalled_at not in range(1, int(patterns.lengths[0])):
                raise UsageError(
                    f"{option('stalled_at')} needs one pattern, and the number of a step "
                    "before its last, counted from 1."
                )
            taken, longer = (
                Patterns(patterns.litemsets, Ragged.of([patterns.sequences[0][:steps].tolist()]))
                for steps in (stalled_at, stalled_at + 1)
            )
            further = Selection.of(longer, timing)
            *before, last, following = (patterns.litemsets[n].tolist() for n in longer.sequences[0])
            at_once = Selection.of(Patterns.of([[*before, [*{*last, *following}]]]), timing)
        names = vocabulary.ids(patterns), vocabulary.texts(patterns)
        return cls(
            Selection.of(taken, timing),
            further,
            vocabulary.items,
            taken.lengths,
            *names,
            choices,
            at_once,
        )

    def seen(self, view: View, stored: Baskets) -> tuple[Baskets, Block]:
        """Return a bucket's baskets as the view sees them, and as a block of the wanted items."""
        baskets = replace(view, choices=self.choices).apply(stored)
        return baskets, baskets.coded(self.items, self.taken.matcher.timing.counts_baskets)

    def statuses(self, block: Block, log_end: int) -> Ints:
        """Return, for each history that stalled, the place of its status in `STATUSES`."""
        timing, statuses = self.taken.matcher.timing, np.full(len(block.histories), 2)
        if min(timing.max_gap, timing.max_span) < FOREVER:
            # Their time is up only once that of their latest match is. A basket that comes after
            # the log's end is at least one unit later.
            for histories, _, runs in find(block, self.taken, trace=2, latest=True):
                now = np.full(len(histories), min(log_end + 1, FOREVER))
                statuses[histories[can_go_on(block, histories, runs, now, timing)]] = 1
        for found in find(block, self.at_once) if self.at_once else ():
            statuses[found.histories] = 0
        return statuses

    def matches(self, block: Block) -> Iterator[Found]:
        """Yield the earliest matches, with every step traced."""
        went_on = np.zeros(len(block.histories), np.bool_)
        for found in find(block, self.not_taken) if self.not_taken else ():
            went_on[found.histories] = True
        for found in find(block, self.taken, trace=int(self.lengths.max(initial=1))):
            yield Found(*(c[~went_on[found.histories]] for c in found)) if self.not_taken else found


def match(histories: Histories, wanted: Wanted) -> Frame:
    """Return a row for each customer and pattern that they support."""
    (size := histories.census.size).account.require_rows()
    times = pa.list_(histories.clock.arrow_type)
    columns = {"pattern_id": pa.string(), "pattern": pa.string(), "begins": times, "times": times}
    columns |= {"status": pa.string()} if wanted.not_taken else {}
    schema = pa.schema({"customer": histories.store.customer_type, **columns})
    return histories.store.rows(
        partial(_match_rows, histories.view, wanted, size.last_time), schema
    )


def _match_rows(
    view: View, wanted: Wanted, log_end: int, baskets: Baskets, _: pa.Table | None
) -> Iterator[pa.RecordBatch]:
    """Yield the rows of `match` for one bucket."""
    block, longest = wanted.seen(view, baskets)[1], int(wanted.lengths.max(initial=1))
    times = pa.array(block.times).cast(view.basket_clock.arrow_type)
    statuses = (
        pa.array(STATUSES).take(wanted.statuses(block, log_end)) if wanted.not_taken else None
    )
    for found in wanted.matches(block):
        lengths = wanted.lengths[found.patterns]
        # Runs are traced from the last element back.
        runs = found.runs[:, ::-1][np.arange(longest)[::-1] < lengths[:, None]]
        starts = starts_of(lengths, np.int32)
        yield pa.record_batch(
            {
                "customer": baskets.customers.take(found.histories),
                "pattern_id": wanted.ids.take(found.patterns).cast(pa.string()),
                "pattern": wanted.texts.take(found.patterns).cast(pa.string()),
                "begins": pa.ListArray.from_arrays(starts, times.take(runs[:, 0])),
                "times": pa.ListArray.from_arrays(starts, times.take(runs[:, 1])),
                **({} if statuses is None else {"status": statuses.take(found.histories)}),
            }
        )
