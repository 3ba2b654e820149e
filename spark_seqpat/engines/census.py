"""The first pass: how many customers there are, and which items are frequent."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD
from pyspark.sql import Row

from spark_seqpat.engines.exchange import reduce_within
from spark_seqpat.engines.sort_phase import unpack
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.kernels.blocks import first_purchases
from spark_seqpat.model.account import Account
from spark_seqpat.model.census import Census, LogSize
from spark_seqpat.model.errors import LimitError
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import FOREVER

# Rows of item counts that a reducer holds before it adds them up.
HELD = 2_000_000


def take_census(packed: RDD[Row], settings: Settings) -> Census:
    reducers = packed.context.defaultParallelism
    parts = packed.mapPartitions(partial(_count_items, reducers))
    log_sizes, size, tables = reduce_within(
        parts, reducers, partial(_add_up, settings), settings.max_patterns
    )
    log_size: LogSize = log_sizes[0]
    log_size.account.check(settings.skip_bad_rows)
    log_size.account.require_rows()
    min_count = settings.minimum_count(log_size.customers)
    if size > settings.max_patterns:
        raise LimitError(
            f"Stopped at single items: {size:,} reach {min_count:,} customers, which is past "
            f"--max-patterns {settings.max_patterns:,}. Raise --min-support or --min-count."
        )
    # Ties go by the item, so that codes are the same in every run and for a recomputed block.
    items = pa.concat_tables(tables).sort_by([("freq", "descending"), ("item", "ascending")])
    return Census(log_size, min_count, items.combine_chunks())


def _count_items(
    reducers: int, rows: Iterable[Row]
) -> Iterator[tuple[int, tuple[LogSize, pa.Table]]]:
    """Every reducer gets the log_size, since its threshold depends on the number of customers."""
    entries = 0
    for block, dictionary, _, account in map(unpack, rows):
        entries += len(block.items)
        widths = np.diff(block.baskets)
        log_size = LogSize(
            account,
            customers=int(np.count_nonzero(np.diff(block.item_starts))),
            entries=len(block.items),
            largest_partition=entries,
            widest_basket=int(widths.max(initial=0)),
            first_time=int(block.times.min(where=widths > 0, initial=FOREVER)),
            last_time=int(block.times.max(where=widths > 0, initial=-FOREVER)),
            tick=int(np.gcd.reduce(block.times)),
        )
        freq = np.bincount(block.items[first_purchases(block)], minlength=len(dictionary))
        table = pa.table({"item": dictionary, "freq": freq})
        hashes = np.array([zlib.crc32(str(i).encode()) for i in dictionary.to_pylist()], np.int64)
        for reducer in range(reducers):
            yield reducer, (log_size, table.filter(hashes % reducers == reducer))
    speed_up_worker(_count_items)


def _add_up(
    settings: Settings, parts: Iterable[tuple[int, tuple[LogSize, pa.Table]]]
) -> tuple[LogSize, int, pa.Table | None]:
    total, tables, room = LogSize(Account()), [], HELD
    for _, (log_size, table) in parts:
        total = total.plus(log_size)
        tables.append(table)
        if (room := room - len(table)) < 0:
            tables, room = [_sum_by_item(tables)], HELD
    if not tables:
        return total, 0, None
    items = _sum_by_item(tables)
    items = items.filter(pc.field("freq") >= settings.minimum_count(total.customers))
    return total, len(items), items


def _sum_by_item(tables: list[pa.Table]) -> pa.Table:
    sums = pa.concat_tables(tables).group_by("item", use_threads=False).aggregate([("freq", "sum")])
    return pa.table({"item": sums["item"], "freq": sums["freq_sum"]})
