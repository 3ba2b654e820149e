"""Packed baskets: what the sort phase shuffles, and what prepared histories are kept as."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.kernels.block_arrays import recoded
from spark_seqpat.kernels.grouping import by_owner_and_time, numbered, taken
from spark_seqpat.model.account import Account, Reason
from spark_seqpat.model.block import Block
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ids import id_keys, places_in
from spark_seqpat.model.ragged import Ints, Mask, Ragged, Stepped, changes, narrowed, starts_of
from spark_seqpat.values.time_of_day import JOINER
from spark_seqpat.values.times import read_times


@dataclass(frozen=True)
class Baskets:
    """Some usable rows of a log, packed into baskets. Ids are kept in two tables.

    The rows (ann, 10, tea), (ann, 10, cup) and (bob, 12, tea) are::

        customers  ann bob
        items      tea cup       with a label each, so an item with two labels is listed twice
        owners     0 1           int32, by basket: a place in `customers`
        times      10 12         by basket: the cell as it was, or int64 once it has been read
        rows       2 1           int32, by basket: how many rows of the log it stands for
        contents   [0 1] [0]     by basket: places in `items`

    Until the baskets are sorted, a customer may be listed several times.
    `skipped` counts the rows that were dropped after packing, such as those outside the period.
    `digest` is a hash of a sorted bucket's content, which shows whether it was rebuilt as it was.

    Only `count` uses the last two fields. `segments` has each basket's `--by` value: the least
    among its rows, or null. `values` has a float for each item in `contents`. A row's `--value` is
    put on its first item, and its other items have NaN, so that the row is summed only once.
    """

    customers: pa.Array
    items: pa.Table
    owners: Ints
    times: pa.Array
    rows: Ints
    contents: Ragged
    skipped: Account = field(default_factory=Account)
    digest: int = 0
    segments: pa.Array | None = None
    values: NDArray[np.float64] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Baskets pass through the JVM, so they are pickled small. Nearly always, the steps from one
        # owner to the next and the numbers of rows fit a byte.
        small = {
            "owners": narrowed(np.diff(self.owners, prepend=np.int32(0))),
            "rows": narrowed(self.rows),
        }
        wide = {"customers": self.customers, "times": self.times}
        stepped = {
            name: (cells.type, Stepped.of(cells.view(pa.int64()).to_numpy()))
            for name, cells in wide.items()
            if (cells.type == pa.int64() or pa.types.is_timestamp(cells.type))
            and not cells.null_count
        }
        return _widened, (vars(self) | small | dict.fromkeys(stepped), stepped)

    @property
    def own_types(self) -> dict[str, pa.DataType]:
        """The types of the columns that differ from log to log, or that some logs lack."""
        types = {"customers": self.customers.type, "item": self.items["item"].type}
        types |= {} if self.segments is None else {"segments": self.segments.type}
        return types | ({} if self.values is None else {"values": pa.float64()})

    def by_customer(self) -> Baskets:
        """Return the same baskets with each customer listed once."""
        places, customers = distinct_ids(self.customers)
        return replace(self, customers=customers, owners=places[self.owners])

    def take(self, baskets: Ints) -> Baskets:
        """Return the baskets at these positions. The tables of customers and items stay whole."""
        return replace(
            self,
            owners=self.owners[baskets],
            times=self.times.take(baskets),
            rows=self.rows[baskets],
            contents=taken(self.contents, baskets),
            segments=None if self.segments is None else self.segments.take(baskets),
            values=None if self.values is None else self.values[self.contents.places(baskets)],
        )

    def with_times_read(self, clock: Clock) -> Baskets:
        """Parse the times into int64, and skip the baskets whose time is missing or unreadable."""
        times, placeholder, unreadable = read_times(self.times, clock)
        examples = self.times.filter(unreadable).unique().to_pylist()
        example = str(min(examples)).replace(JOINER, " ")[:200] if examples else None
        read = replace(self, times=pa.array(times))._without(placeholder, Reason.NO_TIME)
        return read._without(unreadable[~placeholder], Reason.UNREADABLE_TIME, example)

    def within(self, since: int | None, until: int | None) -> Baskets:
        """Return the baskets from `since` up to, but not including, `until`."""
        times = self.times.to_numpy()
        outside = np.zeros(len(times), np.bool_)
        if since is not None:
            outside |= times < since
        if until is not None:
            outside |= times >= until
        return self._without(outside, Reason.OUTSIDE_PERIOD)

    def in_order(self) -> Baskets:
        """Sort the baskets by customer and time, and merge those that agree in both."""
        owners, times = self.owners, self.times.to_numpy()
        steps = np.diff(owners)
        if ((steps < 0) | ((steps == 0) & (times[1:] < times[:-1]))).any():
            return self.take(by_owner_and_time(owners, len(self.customers), times))._merged()
        return self._merged()

    def _merged(self) -> Baskets:
        """Merge adjacent baskets that agree in customer and time."""
        owners, times = self.owners, self.times.to_numpy()
        firsts = np.flatnonzero(changes(owners, times))
        if len(firsts) == len(times):
            return self
        bounds = np.append(firsts, len(times))
        return replace(
            self,
            owners=owners[firsts],
            times=self.times.take(firsts),
            rows=np.diff(starts_of(self.rows, np.int32)[bounds]),
            contents=Ragged(self.contents.starts[bounds], self.contents.values),
            segments=None
            if self.segments is None
            else least_of_runs(*numbered(self.segments), firsts),
        )

    def as_block(self) -> Block:
        """Return sorted baskets as a block whose codes are places in `items`."""
        numbers = np.arange(len(self.customers) + 1, dtype=self.owners.dtype)
        histories = np.searchsorted(self.owners, numbers).astype(np.int32)
        baskets, entries = self.contents.starts.astype(np.int32), self.contents.values
        return Block(histories, baskets, entries.astype(np.int32), self.times.to_numpy().copy())

    def coded(self, items: pa.Array, every_basket: bool = False) -> Block:
        """Turn sorted baskets into a block that has only these items. `items[i]` gets the code i.

        History h of the block is customer h, even if none of that customer's items are left. A
        basket that has none of them is left out, unless `every_basket` is set.
        """
        codes = places_in(self.items["item"].combine_chunks(), items)
        return recoded(self.as_block(), codes, every_basket)

    def whole(self) -> tuple[Block, pa.Array]:
        """Return sorted baskets as a block of all their items, and the item of each code."""
        codes, items = numbered(id_keys(self.items["item"].combine_chunks()))
        return recoded(self.as_block(), codes), items

    def _without(self, dropped: Mask, reason: Reason, example: str | None = None) -> Baskets:
        """Drop the marked baskets, and record their rows as skipped for this reason."""
        if not dropped.any():
            return self
        skipped = self.skipped.plus(Account.of(reason, self.rows[dropped].sum(), example))
        return replace(self.take(np.flatnonzero(~dropped)), skipped=skipped)


def distinct_ids(ids: pa.Array) -> tuple[Ints, pa.Array]:
    """Return each id's place among the distinct customers or items, and their ids.

    17850 and 17850.0 are the same, and are shown as 17850.
    """
    places, ids = numbered(ids)
    if (keys := id_keys(ids)) is ids:
        return places, ids
    same, _ = numbered(keys)
    spellings = pa.table({"place": same, "id": ids}).group_by("place", use_threads=False)
    least = spellings.aggregate([("id", "min")]).sort_by("place")
    return same[places], least["id_min"].combine_chunks()


def summed_by_item(tables: Sequence[pa.Table]) -> pa.Table:
    """Return a row for each (item, label) of these tables, with the sums of their other columns."""
    listed = pa.concat_tables(tables)
    codes, sums = distinct_items(*numbered(listed["item"]), listed["label"])
    for name in listed.column_names[2:]:
        counts = np.bincount(codes, listed[name].to_numpy(), len(sums))
        sums = sums.append_column(name, [counts.astype(np.int64)])
    return sums


def distinct_items(
    codes: Ints, ids: pa.Array, labels: pa.Array | pa.ChunkedArray | None
) -> tuple[Ints, pa.Table]:
    """Return each entry's row in a table of the distinct (item, label) pairs, and that table.

    Entry i is the item `ids[codes[i]]`, with the label `labels[i]`.
    """
    if labels is None or labels.null_count == len(labels):
        return codes, pa.table({"item": ids, "label": pa.nulls(len(ids), pa.string())})
    label_codes, names = numbered(labels)
    places, pairs = numbered(pa.array(codes.astype(np.int64) * (len(names) + 1) + label_codes + 1))
    item, label = np.divmod(pairs.to_numpy(), len(names) + 1)
    names = pa.concat_arrays([pa.nulls(1, names.type), names])
    return places, pa.table({"item": ids.take(item), "label": names.take(label)})


def least_of_runs(codes: Ints, values: pa.Array, firsts: Ints) -> pa.Array:
    """Return the least `values[code]` in each run of `codes`. The runs begin at `firsts`.

    A code of -1 has no value, and a run of only such codes gives null.
    """
    order = pc.sort_indices(values).to_numpy()
    ranks = np.append(np.argsort(order), len(values)).astype(np.int32)
    in_order = pa.concat_arrays([values.take(order), pa.nulls(1, values.type)])
    return in_order.take(np.minimum.reduceat(ranks[codes], firsts))


def one_for_each(values: NDArray[np.float64], starts: Ints) -> NDArray[np.float64]:
    """Put each row's value on its first item, and NaN on the others, as `Baskets.values` has it.

    Row r has the items `starts[r]:starts[r + 1]`. The values 5, 7 and starts 0, 2, 3 give 5, NaN,
    7.
    """
    spread = np.full(starts[-1], np.nan)
    spread[starts[:-1]] = values
    return spread


def _widened(fields: dict[str, Any], stepped: dict[str, tuple[pa.DataType, Stepped]]) -> Baskets:
    owners, rows = np.cumsum(fields["owners"], dtype=np.int32), fields["rows"].astype(np.int32)
    wide = {name: pa.array(cells.values).view(kind) for name, (kind, cells) in stepped.items()}
    return replace(Baskets(**fields | wide), owners=owners, rows=rows)
