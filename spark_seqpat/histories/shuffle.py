"""The rest of the sort phase: deal baskets into buckets by customer, then sort each bucket.

A basket's bucket follows from its content alone. Dealing in turn would lose or double baskets when
a partition is computed again with its rows in another order.

Spark pays for every pair of a sending and a receiving task, and both grow with the log. So a very
large log is dealt in two rounds. Take 6,000 buckets as 100 *groups* of 60. The first round deals
each chunk into the 100 groups only, and the second deals each group's baskets into its 60 buckets.
One task could not hold a whole group. So the senders are split into 60 *stripes*, and what one
stripe sends to one group, which is as much as a bucket, goes to a task of its own.
"""

from __future__ import annotations

import math
import pickle
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from spark_seqpat.histories import parcels, shared_items
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.parcels import Parcels
from spark_seqpat.histories.tally import Tally
from spark_seqpat.kernels.grouping import grouped
from spark_seqpat.kernels.hashes import Hashes, hashes_of, history_hashes, mixed, places_of
from spark_seqpat.model.account import Account
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ragged import Ints, Ragged, changes, largest_unit, owners_of, starts_of
from spark_seqpat.model.reading_options import ReadingOptions

# A bucket has about this many item entries, or fewer if their ids take more than so many bytes. It
# becomes one block, and one task in every pass. A larger block sends fewer partial counts, and a
# smaller one needs less memory and costs less to redo.
BUCKET = 4_000_000
BUCKET_BYTES = 80 << 20
# The most buckets that are dealt to in one round.
ONE_ROUND = 4096
# The columns of small numbers in a parcel.
# By basket: 1 if it has the same customer as the one before, its items beyond the first, and by how
# many its items exceed its rows. Then, by entry, the codes of `shared_items.as_codes`.
_NUMBERS = "follows", "more_items", "fewer_rows", "codes"


@dataclass(frozen=True)
class Shuffle:
    """The plan for sorting a log, made once the scan has found its size and its clock."""

    options: ReadingOptions
    clock: Clock
    buckets: int
    stripes: int  # 1 if one round is enough; it divides `buckets`
    in_place: bool  # whether each chunk can serve as a bucket where it lies
    shared: pa.Table  # the items that travel as numbers
    types: dict[str, pa.DataType]  # of the columns that `Baskets.own_types` lists
    since: int | None
    until: int | None

    @classmethod
    def of(cls, options: ReadingOptions, clock: Clock, tally: Tally, cores: int) -> Shuffle:
        bounds = {"since": options.since, "until": options.until}
        period = [None if at is None else clock.time_of(at, name) for name, at in bounds.items()]
        needed = max(1, tally.entries / BUCKET, tally.id_bytes / BUCKET_BYTES)
        buckets = cores * math.ceil(needed / cores)
        # An input of whole sequences has each history in one row already. It is shuffled only if
        # the work is spread unevenly, or if histories must be found by their customer.
        in_place = not options.customer and tally.tasks >= cores and tally.chunks <= 4 * buckets
        stripes = 1
        if buckets > ONE_ROUND and not in_place:
            # A stripe needs several senders, or the stripes would differ much in size.
            stripes = max(1, min(math.isqrt(buckets), tally.tasks // 4))
            buckets = stripes * math.ceil(buckets / stripes)
        shared = shared_items.commonest(tally.common_items).drop_columns("rows")
        return cls(options, clock, buckets, stripes, in_place, shared, tally.types, *period)

    def deal(self, chunk: Baskets, task: int) -> Parcels:
        """Read the chunk's times, and deal it in the first round. `task` numbers its sender."""
        chunk = chunk.with_times_read(self.clock).within(self.since, self.until)
        groups = self.buckets // self.stripes
        first = task % self.stripes * groups
        return self._cut(chunk, first + self._buckets_of(chunk) // self.stripes, first)

    def deal_again(self, cells: pa.Array) -> Parcels:
        """Deal in the second round what one task has received in the first."""
        baskets = self.opened(cells)
        return self._cut(baskets, self._buckets_of(baskets), 0)

    def opened(self, cells: pa.Array) -> Baskets:
        """Return the baskets in these parcels. A customer may be listed several times."""
        columns = parcels.joined(cells, self._parcel_types)
        follows, more_items, fewer_rows, codes = (columns[name].to_numpy() for name in _NUMBERS)
        lengths, items = more_items + 1, pa.table({n: columns[n] for n in ("item", "label")})
        # Every parcel gives its times in a unit of its own.
        times = columns["times"].to_numpy() * np.repeat(columns["unit"], columns["baskets"])
        baskets = Baskets(
            columns["customers"],
            items,
            owners=np.cumsum(follows == 0, dtype=np.int32) - 1,
            times=pa.array(times),
            rows=lengths - fewer_rows,
            contents=Ragged(starts_of(lengths), codes),
            skipped=reduce(
                Account.plus, map(pickle.loads, columns["skipped"].to_pylist()), Account()
            ),
            segments=columns.get("segments"),
            values=columns["values"].to_numpy() if "values" in columns else None,
        )
        return shared_items.with_items(baskets, self.shared, items)

    def sort(self, baskets: Baskets) -> Baskets:
        """Return the histories of a bucket, from all its baskets."""
        histories = (baskets if self.options.sequence else baskets.by_customer()).in_order()
        hashes = _history_hashes(histories)
        if self.options.customer:
            hashes = mixed(hashes + hashes_of(histories.customers))
        return replace(histories, digest=int(hashes.sum()))

    def _buckets_of(self, baskets: Baskets) -> Ints:
        """Return each customer's bucket."""
        # Spark numbers sequences that have no customer, and may number them differently when a task
        # is retried. So their content chooses the bucket.
        hashes = hashes_of(baskets.customers) if self.options.customer else _history_hashes(baskets)
        return places_of(hashes, self.buckets)

    @property
    def _parcel_types(self) -> dict[str, pa.DataType]:
        fixed = {"label": pa.string(), "skipped": pa.binary()}
        fixed |= dict.fromkeys(["times", "unit", "baskets"], pa.int64())
        return self.types | fixed | dict.fromkeys(_NUMBERS, pa.int32())

    def _cut(self, baskets: Baskets, places: Ints, first: int) -> Parcels:
        """Cut baskets into a parcel for each place. `places` says where each customer goes.

        The account of skipped rows goes to the place numbered `first`, whether or not any basket
        does. In the last round that is bucket 0, so it is counted once whichever buckets are
        computed again.
        """
        # Each customer's baskets are made adjacent, so that their id is sent once.
        ranks = np.empty(len(places), np.int32)
        ranks[grouped(places, self.buckets).values] = np.arange(len(places), dtype=np.int32)
        dealt = baskets.take(grouped(ranks[baskets.owners], len(places)).values)
        of_basket = places[dealt.owners]
        firsts = np.flatnonzero(changes(of_basket))
        numbers, by_basket = of_basket[firsts], np.append(firsts, len(of_basket))
        if first not in numbers[:1]:
            numbers, by_basket = np.append(first, numbers), np.append(0, by_basket)
        is_new, lengths = changes(dealt.owners), dealt.contents.lengths.astype(np.int32)
        codes, others = shared_items.as_codes(dealt, self.shared)
        by_entry = dealt.contents.starts[by_basket]
        by_other = np.searchsorted(np.flatnonzero(codes == 0), by_entry)
        news, by_parcel = np.flatnonzero(is_new), np.arange(len(by_basket))
        # The unit must fit an int64, and is 0 if all times are.
        unit = largest_unit(times := dealt.times.to_numpy()) % 2**63 or 1
        skipped = [pickle.dumps(dealt.skipped)] if dealt.skipped.read else []
        # These are the first three `_NUMBERS`. In many logs they are all 0, and then take no room.
        counts = ~is_new, lengths - 1, lengths - dealt.rows
        columns = {
            "customers": (
                dealt.customers.take(dealt.owners[news]),
                np.searchsorted(news, by_basket),
            ),
            "item": (others["item"].combine_chunks(), by_other),
            "label": (others["label"].combine_chunks(), by_other),
            "times": (pa.array(times // unit), by_basket),
            "unit": (pa.repeat(unit, len(numbers)), by_parcel),
            "baskets": (pa.array(np.diff(by_basket)), by_parcel),
            # Only the first parcel gets the account.
            "skipped": (pa.array(skipped, pa.binary()), by_parcel.clip(max=len(skipped))),
            **{
                name: (pa.array(values.astype(np.int32, copy=False)), by_basket)
                for name, values in zip(_NUMBERS, counts, strict=False)
            },
            "codes": (pa.array(codes), by_entry),
            "segments": (dealt.segments, by_basket),
            "values": (None if dealt.values is None else pa.array(dealt.values), by_entry),
        }
        return Parcels(numbers, parcels.cut({name: columns[name] for name in self._parcel_types}))


def _history_hashes(baskets: Baskets) -> Hashes:
    """Hash each customer's baskets, which must be adjacent. The order of rows plays no part."""
    items = hashes_of(baskets.items["item"]) + np.uint64(3) * hashes_of(baskets.items["label"])
    block = baskets.as_block()
    if baskets.values is not None or baskets.segments is not None:
        # Each entry is then hashed as an item of its own, together with its value and its segment.
        items = items[block.items]
        if baskets.values is not None:
            items = mixed(items + baskets.values.view(np.uint64))
        if baskets.segments is not None:
            items += hashes_of(baskets.segments)[owners_of(block.baskets)]
        block = block._replace(items=np.arange(len(items), dtype=np.int32))
    return history_hashes(block, items)
