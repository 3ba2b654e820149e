"""The first pass over sorted histories: how large they are, and who buys each item."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.histories.baskets import Baskets, distinct_ids, summed_by_item
from spark_seqpat.histories.parcels import by_place
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.block_arrays import first_purchases
from spark_seqpat.kernels.grouping import grouped, numbered
from spark_seqpat.kernels.hashes import hashes_of, places_of
from spark_seqpat.model.account import Account, is_outsized
from spark_seqpat.model.ids import id_keys
from spark_seqpat.model.naming import option
from spark_seqpat.model.ragged import changes, largest_unit, starts_of
from spark_seqpat.model.taxonomy import groups_of, is_group
from spark_seqpat.model.timing import FOREVER

# Items that the driver is told of. A log with more has only its commonest listed.
MOST_ITEMS = 5_000_000
# Rows of item counts that a reducer holds before it adds them up.
HELD = 2_000_000


@dataclass(frozen=True)
class LogSize:
    """The size of a log and the range of its times. Those of two buckets add up with `plus`."""

    account: Account = field(default_factory=Account)
    customers: int = 0
    widest_basket: int = 0  # in entries, so an item that is listed twice counts twice
    first_time: int = FOREVER
    last_time: int = -FOREVER - 1
    tick: int = 0  # the largest unit that divides all times
    largest_customer: tuple[int, str] = (0, "")  # their rows, and their id
    buckets: int = field(default=0, compare=False)

    def describe_outsized(self) -> str | None:
        """Return a warning if one id has so many rows that it is hardly a person."""
        rows, customer = self.largest_customer
        if not is_outsized(rows, self.account.used, self.customers):
            return None
        return (
            f"Customer {customer!r} has {rows:,} rows, {rows / self.account.used:.0%} of those "
            f"used. If that id stands for all guests, leave it out with {option('where')}."
        )

    def plus(self, other: LogSize) -> LogSize:
        return LogSize(
            self.account.plus(other.account),
            self.customers + other.customers,
            max(self.widest_basket, other.widest_basket),
            min(self.first_time, other.first_time),
            max(self.last_time, other.last_time),
            math.gcd(self.tick, other.tick),
            max(self.largest_customer, other.largest_customer),
            self.buckets + other.buckets,
        )


class Census(NamedTuple):
    """What the first pass learns: the log's size, and the number of buyers of each item.

    `items` has the columns `item`, `freq` and `label`. It lists every item with a freq of `floor`
    or more, and `floor` is above 1 only if there were too many items to list.

    The commonest items come first, and ties are sorted by id. So an item's row number can serve as
    its code: it is the same in every run, and the frequent items are always the first rows.
    """

    size: LogSize
    items: pa.Table
    floor: int = 1
    items_without_group: int = 0


def count_items(
    view: View, reducers: int, baskets: Baskets
) -> Iterator[tuple[int, tuple[LogSize, pa.Table]]]:
    """Count the items of one bucket, and yield each reducer's share of the counts.

    Items are shared out by a hash of their id. The bucket's size goes to reducer 0 alone, so that
    it is added once.
    """
    baskets = view.apply(baskets)
    ids = baskets.items["item"].combine_chunks()
    codes, keys = numbered(id_keys(ids))
    block = baskets.as_block()
    if len(keys) < len(ids):
        block = block._replace(items=codes[block.items])
    rows = np.diff(starts_of(baskets.rows)[block.histories])
    size = LogSize(replace(baskets.skipped, used=int(rows.sum())), buckets=1)
    if len(block.times):
        size = replace(
            size,
            customers=int(np.count_nonzero(np.diff(block.histories))),
            widest_basket=int(np.diff(block.baskets).max()),
            first_time=int(block.times.min()),
            last_time=int(block.times.max()),
            tick=largest_unit(block.times),
            largest_customer=(int(rows.max()), str(baskets.customers[rows.argmax()].as_py())),
        )

    # An item with several labels has a table row for each. Its buyers go on the first of those rows
    # that is in use, so that adding up the rows counts each buyer once.
    entries = np.bincount(baskets.contents.values, minlength=len(ids))
    used = np.flatnonzero(entries)
    buyers = np.bincount(block.items[first_purchases(block)], minlength=len(keys))
    order, distinct, starts = by_place(codes[used])
    freq = np.zeros(len(used), np.int64)
    freq[order[starts[:-1]]] = buyers[distinct]
    table = baskets.items.take(used).append_column("rows", [entries[used]])
    table = table.append_column("freq", [freq])
    shares = grouped(places_of(hashes_of(table["item"]), reducers), reducers)
    for reducer in range(reducers):
        yield reducer, (LogSize() if reducer else size, table.take(shares[reducer]))


def add_up_items(view: View, most: int, parts: Iterable[tuple[LogSize, pa.Table]]) -> Census:
    """Add up what one reducer was sent, and return its share of the census.

    If the share has more than `most` items, its floor is raised until no more than that are left.
    """
    size, tables, held = LogSize(), [], 0
    for part, table in parts:
        size = size.plus(part)
        tables.append(table)
        if (held := held + len(table)) > HELD:
            tables, held = [summed_by_item(tables)], 0
    items = _with_commonest_labels(summed_by_item(tables))
    ids, freq = items["item"].combine_chunks(), items["freq"].to_numpy()
    alone = 0
    if view.taxonomy is not None:
        alone = groups_of(ids.filter(~is_group(ids)), view.taxonomy).null_count
    floor = int(np.sort(freq)[-most - 1]) + 1 if len(freq) > most else 1
    return Census(size, items.filter(freq >= floor), floor, alone)


def join_shares(shares: Sequence[Census]) -> Census:
    """Join the reducers' shares into one census, which has the highest of their floors."""
    floor = max(share.floor for share in shares)
    items = pa.concat_tables(share.items for share in shares).filter(pc.field("freq") >= floor)
    size = reduce(LogSize.plus, (share.size for share in shares))
    return Census(size, commonest_first(items), floor, sum(s.items_without_group for s in shares))


def commonest_first(items: pa.Table) -> pa.Table:
    return items.sort_by([("freq", "descending"), ("item", "ascending")]).combine_chunks()


def _with_commonest_labels(counts: pa.Table) -> pa.Table:
    """Return one row for each item, with its commonest label. A tie goes to the first in order."""
    places, ids = distinct_ids(counts["item"].combine_chunks())
    freq = np.bincount(places, counts["freq"].to_numpy(), len(ids)).astype(np.int64)
    labelled = pa.table({"item": places, "label": counts["label"], "rows": counts["rows"]})
    order = [("item", "ascending"), ("rows", "descending"), ("label", "ascending")]
    ranked = summed_by_item([labelled.drop_null()]).sort_by(order)
    best = ranked.filter(changes(ranked["item"].to_numpy()))
    rows = np.full(len(ids), -1)
    rows[best["item"].to_numpy()] = np.arange(len(best))
    label = best["label"].take(pa.array(rows, mask=rows < 0))
    return pa.table({"item": ids, "freq": freq, "label": label})
