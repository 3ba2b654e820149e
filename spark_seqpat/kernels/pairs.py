"""Counting pairs straight from the histories, where listing them as candidates would cost more.

The pair (a, b) has the key `a * columns + b`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spark_seqpat.kernels.blocks import beyond, first_purchases, keep, last_purchases
from spark_seqpat.kernels.compiled import kernel, prefetch
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.timing import FOREVER, Timing

# Pairs handed back at a time, which bounds a task's memory however many items there are.
PIECE = 1 << 20


def count_together(block: Block, items: int, window: int) -> Iterator[Counts]:
    """The itemsets (a, b) with a < b < `items`."""
    block = keep(block, block.items < items)
    stop = beyond(block, window)
    first = np.arange(len(stop))
    if window:
        first = np.searchsorted(stop, first, side="right")
    return count_pairs(block, block, (first, stop), (items, items), ascending=True)


def count_ordered(block: Block, items: int, timing: Timing) -> Iterator[Counts]:
    """The sequences <(a) (b)> with a, b < `items`."""
    wanted = block.items < items
    if timing.has_max_gap:
        left = right = keep(block, wanted)
    else:
        # Some a precedes some b exactly if the first a precedes the last b.
        left = keep(block, wanted & first_purchases(block))
        right = keep(block, wanted & last_purchases(block))
    reach = beyond(block, timing.min_gap), beyond(block, timing.max_gap)
    return count_pairs(left, right, reach, (items, items))


def later_baskets(block: Block) -> tuple[Ints, Ints]:
    """The reach from each basket to all that follow it."""
    return beyond(block, 0), beyond(block, FOREVER)


def count_pairs(
    left: Block,
    right: Block,
    reach: tuple[Ints, Ints],
    shape: tuple[int, int],
    ascending: bool = False,
) -> Iterator[Counts]:
    """Count the histories with a in some basket u of `left`, and b in `right` within u's reach.

    The two blocks fill the same baskets differently. The reach of u is the baskets from
    `reach[0][u]` up to `reach[1][u]`; neither bound falls as u rises.
    """
    rows, columns = shape
    row_starts, spans = _spans_by_row(left, right.baskets[reach[0]], right.baskets[reach[1]], rows)
    row = 0
    while row < rows:
        keys, counts = np.empty((2, PIECE + columns), np.int64)
        row, size = _count_rows(
            row, row_starts, spans, right.items, columns, ascending, keys, counts
        )
        yield Counts(keys[:size], counts[:size])


@kernel
def _spans_by_row(left: Block, first: Ints, stop: Ints, rows: int) -> tuple[Ints, Ints]:
    """Return the entries of `left` grouped by item: where each item's begin, and a matrix.

    A row of the int32 matrix holds an entry's history, and the span of the other block's items
    that the entry reaches. `first` and `stop` give that span for each basket.
    """
    starts = np.zeros(rows + 2, np.int32)
    for item in left.items:
        starts[np.uintp(item + 2)] += 1
    for row in range(rows):
        starts[row + 2] += starts[row + 1]
    spans = np.empty((len(left.items), 3), np.int32)
    for history in range(len(left.histories) - 1):
        for basket in range(left.histories[history], left.histories[history + 1]):
            for entry in range(left.baskets[basket], left.baskets[basket + 1]):
                row = left.items[entry] + 1
                slot = np.uintp(starts[np.uintp(row)])
                starts[np.uintp(row)] += 1
                spans[slot, 0], spans[slot, 1], spans[slot, 2] = (
                    history,
                    first[basket],
                    stop[basket],
                )
    return starts[: rows + 1], spans


@kernel
def _count_rows(
    row: int,
    row_starts: Ints,
    spans: Ints,
    values: Ints,
    columns: int,
    ascending: bool,
    keys: Ints,
    counts: Ints,
) -> tuple[int, int]:
    """Write the pairs from `row` on to `keys` and `counts`. Return the next row, and how many.

    One row of the pair matrix is counted at a time, so that the counters stay in cache. `tally`
    holds each column's count, and `counted_for` the last history that added to it, plus one.
    """
    tally = np.zeros(columns, np.int32)
    counted_for = np.zeros(columns, np.int32)
    # One flag for 64 columns lets a sparse row be read out without visiting every column.
    touched = np.zeros((columns + 63) >> 6, np.bool_)
    size = 0
    while row < len(row_starts) - 1 and size < PIECE:
        scanned = 0
        for span in range(row_starts[row], row_starts[row + 1]):
            # A row's spans lie all over the block, and waiting for each would be most of the work.
            coming = spans[min(span + 8, len(spans) - 1), 1]
            prefetch(values, coming)
            prefetch(values, coming + 16)
            history, stop = spans[span, 0] + 1, spans[span, 2]
            for at in range(np.uintp(max(spans[span, 1], scanned)), np.uintp(stop)):
                column = np.uintp(values[at])
                tally[column] += counted_for[column] != history
                counted_for[column] = history
                touched[column >> np.uintp(6)] = True
            scanned = stop
        lowest = row + 1 if ascending else 0
        for group in range(len(touched) if scanned else 0):
            if touched[group]:
                touched[group] = False
                for b in range(group << 6, min((group + 1) << 6, columns)):
                    count = tally[np.uintp(b)]
                    keys[np.uintp(size)], counts[np.uintp(size)] = row * columns + b, count
                    size += (count > 0) & (b >= lowest)
                    tally[np.uintp(b)] = counted_for[np.uintp(b)] = 0
        row += 1
    return row, size
