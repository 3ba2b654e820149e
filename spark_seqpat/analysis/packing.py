"""From Arrow batches of histories to blocks. This runs on the executors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.blocks import keep, recoded
from spark_seqpat.model.account import Account, Reason
from spark_seqpat.model.block import Block
from spark_seqpat.model.ragged import Ints, batches, starts_of
from spark_seqpat.model.tables import lengths_of

# Item entries packed at a time, which bounds a worker's memory whatever the partition's size.
PACK = 2_000_000
ACCOUNT = ["rows", "skipped", "reason", "example"]


class Packed(NamedTuple):
    """Histories whose items are places in `dictionary`, and the other columns of their rows."""

    block: Block
    dictionary: pa.Array
    columns: pa.Table
    account: Account

    def coded(self, items: pa.Array) -> Block:
        """The block with each item's place in `items` as its code, and other items dropped."""
        return recoded(self.block, codes_of(self.dictionary, items))


def codes_of(values: pa.Array, items: pa.Array) -> Ints:
    if values.type != items.type:
        values, items = values.cast(pa.string()), items.cast(pa.string())
    codes: Ints = pc.index_in(values, items).fill_null(-1).to_numpy()
    return codes


def pack(arriving: Iterable[pa.RecordBatch]) -> Iterator[Packed]:
    """Each row of `sort_phase` has a history, as `events` or as a `sequence`, or skipped rows."""
    held: list[pa.RecordBatch] = []
    entries = 0
    for batch in arriving:
        sizes = _entries(batch) + 1
        for rows in batches(sizes, PACK):
            held.append(batch.slice(rows[0], len(rows)))
            entries += int(sizes[rows].sum())
            if entries >= PACK * 0.8:
                yield _pack(pa.Table.from_batches(held))
                held, entries = [], 0
    if held:
        yield _pack(pa.Table.from_batches(held))


def _entries(batch: pa.RecordBatch) -> Ints:
    if "events" in batch.schema.names:
        return lengths_of(batch["events"])
    baskets = starts_of(lengths_of(batch["sequence"].flatten()))
    return np.diff(baskets[starts_of(lengths_of(batch["sequence"]))])


def _pack(table: pa.Table) -> Packed:
    skipped = table.select(ACCOUNT).filter(pc.is_valid(table["reason"]))
    reasons = skipped.group_by("reason").aggregate([("skipped", "sum"), ("example", "min")])
    records = [(f["reason"], f["skipped_sum"], f["example_min"]) for f in reasons.to_pylist()]
    if table["rows"].null_count:
        table = table.filter(pc.is_valid(table["rows"]))

    name = "events" if "events" in table.column_names else "sequence"
    histories, inner = starts_of(lengths_of(table[name])), pc.list_flatten(table[name])
    if name == "events":
        items, dictionary = _encode(pc.struct_field(inner, "item"))
        times = pc.struct_field(inner, "time").fill_null(0).to_numpy()
        block = Block.of_events(histories, times, items)
    else:
        items, dictionary = _encode(pc.list_flatten(inner))
        block = Block.of_sequences(histories, starts_of(lengths_of(inner)), items)
    if (items < 0).any():
        block = keep(block, block.items >= 0)

    rows, empty = table["rows"].to_numpy(), np.diff(block.item_starts) == 0
    records += [
        (None, int(rows[~empty].sum()), None),
        (Reason.NO_ITEM.value, int(rows[empty].sum()), None),
    ]
    columns = table.drop_columns([name, *ACCOUNT])
    return Packed(block, dictionary, columns, Account.of(records))


def _encode(items: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each item's place among the distinct ones, or -1 if it is missing or blank."""
    encoded = items.combine_chunks().dictionary_encode()
    written = encoded.dictionary
    if not pa.types.is_integer(written.type):
        written = pc.utf8_trim(written.cast(pa.string()), " \t\r\n\u00a0\ufeff")
        written = pc.if_else(pc.equal(written, ""), None, written)
    distinct = written.dictionary_encode()
    places = (
        distinct.indices.take(encoded.indices)
        if len(distinct.dictionary) < len(written)
        else encoded.indices
    )
    return places.fill_null(-1).to_numpy(), distinct.dictionary
