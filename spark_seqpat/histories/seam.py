"""The seam between the analyses and wherever sorted histories are kept.

`engines/` implements `Store` on Spark, and `memory_store.py` does so in one process. Everything
that uses `Histories` is free of PySpark, and runs on both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.jobs import Blocks
from spark_seqpat.histories import census
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.census import (
    Census,
    add_up_items,
    commonest_first,
    count_items,
    join_shares,
)
from spark_seqpat.histories.tally import Tally
from spark_seqpat.histories.view import View
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import InputError, UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.timing import Moment, Timing
from spark_seqpat.values.settle import settle_clock

Part = TypeVar("Part")
Sum = TypeVar("Sum")
RowKernel = Callable[[Baskets, pa.Table | None], Iterable[pa.RecordBatch]]
# An engine's own kind of table: on Spark, a lazy DataFrame.
Frame = Any


class Store(Blocks, Protocol):
    """Sorted baskets on the executors, in buckets. Its `total` runs a kernel on each bucket."""

    @property
    def reducers(self) -> int:
        """How many tasks should share the adding up in `exchange`."""

    @property
    def customer_type(self) -> pa.DataType: ...

    def exchange(
        self,
        split: Callable[[Baskets], Iterator[tuple[int, Part]]],
        add_up: Callable[[Iterable[Part]], Sum],
    ) -> list[Sum]:
        """Combine something other than counts across the buckets, such as tables of items.

        `split` turns a bucket into pairs of a reducer's number and a part. `add_up` then turns all
        the parts of one reducer into one value, and those values are returned.
        """

    def blocks(self, make: Callable[[Baskets], object]) -> AbstractContextManager[Blocks]:
        """Keep what is made of each bucket, such as a `Block`, for as long as the context lasts."""

    def rows(self, kernel: RowKernel, schema: pa.Schema, beside: Frame = None) -> Frame:
        """Return all that the kernel yields for each bucket.

        `beside` is a table with a text column `customer`. The kernel is also given those of its
        rows that may concern the bucket's customers.
        """

    def collect(self, rows: Frame) -> pa.Table:
        """Bring rows to the driver. They must not grow with the number of customers."""


@dataclass(frozen=True)
class Origin:
    """Where a log's rows came from, and how they were read. The manifest records some of it."""

    paths: Sequence[str] = ()
    joined: Sequence[str] = ()  # the tables that were joined to it, in order
    encoding: str = "utf-8"  # of text files
    text_files: Sequence[str] = ()
    is_spmf: bool = False  # SPMF text is parsed later, and its numbered items stay integers
    item_names: Mapping[str, str] = field(default_factory=dict)  # the labels that SPMF text gives
    columns: Mapping[str, str] = field(default_factory=dict)  # by option: "name: type"
    readings: Mapping[str, str] = field(default_factory=dict)  # by column: what it was read as
    not_read: Sequence[str] = ()  # the options that kept some rows from being read at all


@dataclass(frozen=True)
class Histories:
    """Sorted histories in a `store`, and the `view` (period, baskets, taxonomy) to take of them."""

    store: Store
    options: ReadingOptions
    tally: Tally
    view: View
    origin: Origin

    @classmethod
    def of(
        cls,
        store: Store,
        options: ReadingOptions,
        tally: Tally,
        clock: Clock,
        taxonomy: pa.Table | None,
        origin: Origin,
    ) -> Histories:
        """Return the stored histories, with the baskets and the taxonomy that `options` ask for."""
        view = View(
            clock, basket=options.basket, taxonomy=taxonomy, mixes_levels=options.mixes_levels
        )
        return cls(store, options, tally, view, origin)

    def __post_init__(self) -> None:
        if self.view.basket and not self.view.clock.instants:
            raise UsageError(
                f"{option('basket', self.view.basket)} needs dates, and times are plain numbers."
            )

    @property
    def clock(self) -> Clock:
        return self.view.basket_clock

    @cached_property
    def census(self) -> Census:
        """The log's size and each item's buyers. They are counted in one pass, at first use."""
        reducers, skipped = self.store.reducers, self.tally.skipped_under(self.view.clock)
        shares = self.store.exchange(
            partial(count_items, self.view, reducers),
            partial(add_up_items, self.view, census.MOST_ITEMS // reducers),
        )
        whole = join_shares(shares)
        size = replace(whole.size, account=whole.size.account.plus(skipped))
        return whole._replace(size=size, items=self._as_named(whole.items))

    def within(self, since: Moment | None = None, until: Moment | None = None) -> Histories:
        """Return these histories from `since` up to `until`. A bound of None stays as it is.

        Raises UsageError for a wider period than the one that was sorted, whose rows are not there.
        """
        view = self.view
        for name, asked, narrower in ("since", since, max), ("until", until, min):
            if asked in (None, had := getattr(self.options, name)):
                continue
            time = view.clock.time_of(asked, name)
            if had is not None and narrower(time, view.clock.time_of(had, name)) != time:
                raise UsageError(
                    f"The histories were prepared with {option(name, had)}, so they lack the rows "
                    f"that this call needs, {name} {asked}. Prepare them again for the wider "
                    "period, or give the DataFrame."
                )
            # Other histories would take their census again, so an equal bound changes nothing.
            if time != getattr(view, name):
                view = replace(view, since=time) if name == "since" else replace(view, until=time)
        return self if view is self.view else replace(self, view=view)

    def with_dates(self, known: Clock | None = None) -> Histories:
        """Return these histories with dates for times, if their plain numbers can be read so."""
        if self.clock.instants or self.options.sequence:
            return self
        clock = settle_clock(self.tally.survey, self.options, True, known)
        view = replace(self.view, clock=clock, rereads_times=True)
        return replace(self, view=view) if clock.instants else self

    def for_result(self, clock: Clock, taxonomy: pa.Table | None) -> Histories:
        """Return these histories as a result with this clock and taxonomy must see them."""
        seen = self.with_dates(clock) if clock.instants else self
        if seen.clock.instants != clock.instants:
            ours, theirs = ("dates" if c.instants else "plain numbers" for c in (seen.clock, clock))
            raise InputError(f"This log's times are {ours}, and the result's were {theirs}.")
        if taxonomy == seen.view.taxonomy:
            return seen
        return replace(seen, view=replace(seen.view, taxonomy=taxonomy))

    def blocks(self, items: pa.Array, timing: Timing) -> AbstractContextManager[Blocks]:
        """Keep the histories as blocks for many passes. An item's code is its place in `items`."""
        return self.store.blocks(partial(self.view.block, items, timing))

    def _as_named(self, items: pa.Table) -> pa.Table:
        """Give items the names and the type that their file format has for them."""
        ids = items["item"].combine_chunks()
        if names := self.origin.item_names:
            labels = pa.array([names.get(item) for item in ids.to_pylist()], pa.string())
            items = items.set_column(2, "label", labels)
        are_numbers = self.origin.is_spmf and self.view.taxonomy is None
        if are_numbers and pc.all(pc.match_substring_regex(ids, r"^(0|[1-9]\d{0,17})$")).as_py():
            numbers = ids.cast(pa.int64())
            kind = pa.int32() if pc.max(numbers).as_py() < 2**31 else pa.int64()
            return commonest_first(items.set_column(0, "item", numbers.cast(kind)))
        return items
