"""Counting pairs straight from the histories, where listing them as candidates would cost more.

Think of a matrix with a row for each first item a, and a column for each second item b. The pair
(a, b) has the key `a * columns + b`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.kernels.block_arrays import (
    beyond,
    first_purchases,
    keep,
    keep_baskets,
    last_purchases,
    past_skip,
)
from spark_seqpat.kernels.compiled import kernel, prefetch
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.timing import FOREVER, Timing

# Pairs handed back at a time, which bounds a task's memory however many items there are.
PIECE = 1 << 20
# Counting by rows takes time in proportion to a history's entries times its distinct items. A
# history with more entries than this has its pairs marked in a matrix of bits instead.
LONG = 50_000


def count_together(block: Block, items: int, window: int, waived: float = 0) -> Iterator[Counts]:
    """Count the histories that contain `a + b`, for all item codes a < b < `items`.

    Each count is lowered by `waived` for each history, as `SupportCounter` explains.
    """
    less = _waived_in(block, waived)
    block = keep(block, block.items < items)
    if not window:
        block = keep_baskets(block, np.diff(block.baskets) > 1)
    stop = beyond(block, window)
    first = np.arange(len(stop))
    if window:
        first = np.searchsorted(stop, first, side="right")
    return count_pairs(block, block, (first, stop), (items, items), less, ascending=True)


def count_ordered(block: Block, items: int, timing: Timing, waived: float = 0) -> Iterator[Counts]:
    """Count the histories that contain `a → b`, as `count_together` does for `a + b`.

    If there is a window and the constraints count baskets, the counts may be too high.
    """
    lefts = rights = block.items < items
    past_window = beyond(block, timing.window)
    stop = beyond(block, min(timing.max_gap, timing.max_span))
    if timing.max_skip < FOREVER:
        # Both steps may take up a whole window, with the skipped baskets between them.
        stop = np.minimum(stop, past_window[past_skip(block, timing.max_skip)[past_window - 1] - 1])
    if min(timing.max_gap, timing.max_span, timing.max_skip) == FOREVER:
        # Some a precedes some b exactly if the first a precedes the last b.
        lefts, rights = lefts & first_purchases(block), rights & last_purchases(block)
    left, right = keep(block, lefts), keep(block, rights)
    if timing.from_first:
        firsts = np.repeat(block.histories[:-1], np.diff(block.histories))
        left = keep_baskets(left, np.arange(len(firsts)) < past_window[firsts])
    reach = beyond(block, timing.min_gap), stop
    return count_pairs(left, right, reach, (items, items), _waived_in(block, waived))


def _waived_in(block: Block, waived: float) -> int:
    return int(waived * np.count_nonzero(np.diff(block.histories)))


def later_baskets(block: Block) -> tuple[Ints, Ints]:
    """Return the `reach` for `count_pairs` in which a basket reaches all the later ones."""
    return beyond(block, 0), beyond(block, FOREVER)


def count_pairs(
    left: Block,
    right: Block,
    reach: tuple[Ints, Ints],
    shape: tuple[int, int],
    less: int = 0,
    ascending: bool = False,
) -> Iterator[Counts]:
    """Count, for each pair (a, b), the histories that have b within reach of a.

    `left` and `right` have the same histories and baskets, but `left` holds the a's and `right` the
    b's. Basket u reaches the baskets `reach[0][u]:reach[1][u]`, and neither bound may fall as u
    rises. `shape` is that of the pair matrix. With `ascending`, only pairs with a < b are counted.
    A count may be lowered by up to `less`, and is left out if nothing remains.
    """
    rows, columns = shape
    is_long = np.diff(left.item_starts) > LONG
    for history in np.flatnonzero(is_long):
        baskets = range(left.histories[history], left.histories[history + 1])
        yield from _pairs_of_one(left, right, reach, shape, ascending, baskets)
    if is_long.any():
        left = keep(left, np.repeat(~is_long, np.diff(left.item_starts)))
    row_starts, spans = spans_by_row(left, right, reach, rows)
    row = 0
    while row < rows:
        keys, counts = np.empty((2, PIECE + columns), np.int64)
        row, size = _count_rows(
            row, row_starts, spans, right.items, columns, less, ascending, keys, counts
        )
        yield Counts(keys[:size], counts[:size])


def spans_by_row(
    left: Block, right: Block, reach: tuple[Ints, Ints], rows: int
) -> tuple[Ints, Ints]:
    """Return what `_spans_by_row` does, for the arguments of `count_pairs`."""
    return _spans_by_row(left, right.baskets[reach[0]], right.baskets[reach[1]], rows)


def _pairs_of_one(
    left: Block,
    right: Block,
    reach: tuple[Ints, Ints],
    shape: tuple[int, int],
    ascending: bool,
    baskets: range,
) -> Iterator[Counts]:
    """Yield the pairs of one history, with a count of 1, some rows of the pair matrix at a time."""
    rows, columns = shape
    words = (columns + 63) >> 6
    stripe, step = max(1, PIECE // words), max(1, PIECE >> 6)
    for first_row in range(0, rows, stripe):
        marks = np.zeros((min(stripe, rows - first_row), words), "<u8")
        _mark_pairs(left, right, *reach, baskets.start, baskets.stop, first_row, marks)
        marked = np.flatnonzero(marks)
        for places in (marked[first : first + step] for first in range(0, len(marked), step)):
            row, word = np.divmod(places, words)
            a, b = (row + first_row)[:, None], (word << 6)[:, None] + np.arange(64)
            bits = np.unpackbits(marks.ravel()[places].view(np.uint8), bitorder="little")
            is_pair = bits.view(np.bool_).reshape(-1, 64)
            keys = (a * columns + b)[is_pair & (b > a) if ascending else is_pair]
            yield Counts(keys, np.ones(len(keys), np.int64))


@kernel
def _mark_pairs(
    left: Block,
    right: Block,
    reach_from: Ints,
    reach_to: Ints,
    first: int,
    stop: int,
    first_row: int,
    marks: NDArray[np.uint64],
) -> None:
    """Set bit b of `marks[a - first_row]` for each pair (a, b) in the baskets `first:stop`.

    Those baskets are one history. `left` and `right` are as in `count_pairs`, and basket u reaches
    `reach_from[u]:reach_to[u]`. Pairs whose a has no row in `marks` are left for another call.

    The entries `low:high` of `right` are those within the current basket's reach. `in_reach` has a
    bit for each of their items, and `times` says how often the item is among them.
    """
    in_reach, times = np.zeros(marks.shape[1], np.uint64), np.zeros(marks.shape[1] << 6, np.int32)
    low = high = right.baskets[first]
    for basket in range(first, stop):
        while high < right.baskets[reach_to[basket]]:
            item, high = right.items[high], high + 1
            times[item] += 1
            in_reach[item >> 6] |= np.uint64(1) << np.uint64(item & 63)
        while low < min(high, right.baskets[reach_from[basket]]):
            item, low = right.items[low], low + 1
            times[item] -= 1
            in_reach[item >> 6] ^= np.uint64(times[item] == 0) << np.uint64(item & 63)
        for item in left.items[left.baskets[basket] : left.baskets[basket + 1]]:
            if 0 <= item - first_row < len(marks):
                marks[item - first_row] |= in_reach


@kernel
def _spans_by_row(left: Block, first: Ints, stop: Ints, rows: int) -> tuple[Ints, Ints]:
    """Group the entries of `left` by item, with the span of the right block that each reaches.

    Basket u reaches the entries `first[u]:stop[u]` of the right block, and items are below `rows`.
    Return `starts` and an int32 matrix `spans`. Item a has `spans[starts[a]:starts[a + 1]]`, and
    each of those is (history, first, stop).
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
                spans[slot, 0] = history
                spans[slot, 1], spans[slot, 2] = first[basket], stop[basket]
    return starts[: rows + 1], spans


@kernel
def _count_rows(
    row: int,
    row_starts: Ints,
    spans: Ints,
    values: Ints,
    columns: int,
    less: int,
    ascending: bool,
    keys: Ints,
    counts: Ints,
) -> tuple[int, int]:
    """Count the pair matrix from `row` on, and write its non-zero counts to `keys` and `counts`.

    Stop when those are nearly full. Return the next row, and the number of pairs written.
    `row_starts` and `spans` come from `_spans_by_row`. `values` has the right block's items, which
    are below `columns`. With `ascending`, only pairs with a < b are written. Every count is lowered
    by `less`.

    One row of the pair matrix is counted at a time, so that the counters stay in cache. `tally`
    holds each column's count, and `counted_for` the last history that added to it, plus one.
    """
    tally, counted_for = np.zeros((2, (columns + 63) >> 6 << 6), np.int32)
    # One flag for 64 columns lets a sparse row be read out without visiting every column.
    touched = np.zeros((columns + 63) >> 6, np.bool_)
    size = 0
    while row < len(row_starts) - 1 and size + columns < len(keys):
        scanned = 0
        for span in range(row_starts[row], row_starts[row + 1]):
            # A row's spans lie all over the block. Without fetching them ahead, most of the time
            # would go to waiting for memory.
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
                first, most = np.uintp(group << 6), 0
                for b in range(first, first + np.uintp(64)):
                    most = max(most, tally[b])
                for b in range(group << 6, min((group + 1) << 6, columns) if most > less else 0):
                    count = tally[np.uintp(b)] - less
                    keys[np.uintp(size)], counts[np.uintp(size)] = row * columns + b, count
                    size += (count > 0) & (b >= lowest)
                for b in range(first, first + np.uintp(64)):
                    tally[b] = counted_for[b] = 0
        row += 1
    return row, size
