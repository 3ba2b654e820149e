"""How stored histories are seen by one analysis: its period, its baskets and its taxonomy.

The stored ones keep their own times and items, so one sort serves any period.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.histories.baskets import Baskets, one_for_each
from spark_seqpat.model.block import Block
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ragged import Ragged, starts_of
from spark_seqpat.model.result_tables import lengths_of
from spark_seqpat.model.taxonomy import escaped, groups_of
from spark_seqpat.model.timing import Timing
from spark_seqpat.values.periods import period_numbers, period_starts


@dataclass(frozen=True)
class View:
    """The period, the basket length and the taxonomy that an analysis applies to stored baskets.

    `clock` says how to read the log's own times, and `since` and `until` are in its unit. `basket`
    is "day", "week" or "month" if baskets are to be merged by that unit. `rereads_times` is set if
    times were stored as plain numbers, and are now needed as dates.

    `choices` is for typed patterns such as `a | b`. It has the columns of a taxonomy, and gives
    each `item` its `groups`: made-up items that a basket has if it has that item.
    """

    clock: Clock
    rereads_times: bool = False
    since: int | None = None
    until: int | None = None
    basket: str | None = None
    taxonomy: pa.Table | None = None
    mixes_levels: bool = False
    choices: pa.Table | None = None

    @property
    def basket_clock(self) -> Clock:
        """The clock of the baskets' times. A day, a week or a month is a local date."""
        return replace(self.clock, kind="local") if self.basket else self.clock

    def apply(self, baskets: Baskets) -> Baskets:
        """Return the stored baskets as this view sees them. Customers keep their numbers."""
        if self.rereads_times:
            baskets = baskets.with_times_read(self.clock)
        baskets = baskets.within(self.since, self.until)
        if self.basket:
            numbers = period_numbers(baskets.times.to_numpy(), self.clock, self.basket)
            baskets = replace(baskets, times=pa.array(period_starts(numbers, self.basket)))
        if self.basket or self.rereads_times:
            baskets = baskets.in_order()
        if self.taxonomy is not None:
            own = escaped(baskets.items["item"].combine_chunks())
            baskets = _with_groups(baskets, own, self.taxonomy, self.mixes_levels)
        if self.choices is not None:
            own = baskets.items["item"].combine_chunks().cast(pa.string())
            baskets = _with_groups(baskets, own, self.choices, beside=True)
        return baskets

    def block(self, items: pa.Array, timing: Timing, baskets: Baskets) -> Block:
        """Return the stored baskets as a block of only these items, coded by their places."""
        return self.apply(baskets).coded(items, timing.counts_baskets)


def _with_groups(baskets: Baskets, own: pa.Array, taxonomy: pa.Table, beside: bool) -> Baskets:
    """Apply a taxonomy to every basket. `own` has the baskets' items as it spells them.

    An item's groups are added `beside` it, or else replace it. An item that has no group always
    stays.
    """
    lists = groups_of(own, taxonomy)
    groups, counts = lists.flatten(), lengths_of(lists)
    labels = baskets.items["label"].combine_chunks()
    labels = pa.concat_arrays([labels, pa.nulls(len(groups), pa.string())])
    items = pa.table({"item": pa.concat_arrays([own, groups]), "label": labels})
    # Each item becomes a list of rows of that table: itself if it stays, then its groups.
    stays = np.flatnonzero(beside | (counts == 0))
    owners = np.append(stays, pc.list_parent_indices(lists).to_numpy())
    rows = np.append(stays, len(own) + np.arange(len(groups)))
    rows = rows[np.argsort(owners, kind="stable")].astype(np.int32)
    becomes = Ragged(starts_of(np.bincount(owners, minlength=len(own))), rows)
    entries = becomes.take(baskets.contents.values)
    contents = Ragged(entries.starts[baskets.contents.starts], entries.values)
    values = None if baskets.values is None else one_for_each(baskets.values, entries.starts)
    return replace(baskets, items=items, contents=contents, values=values)
