"""Numbering, grouping and reordering rows: the inner loops of the sort phase.

With a million distinct ids, these spend their time waiting for memory. So they fetch ahead, which
makes them several times faster than the same steps in Arrow or NumPy.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from spark_seqpat.kernels.compiled import kernel, prefetch
from spark_seqpat.model.ragged import Index, Ints, Ragged

# How many rows ahead memory is fetched.
AHEAD = 16
# An odd number with evenly spread bits. The high bits of a multiple of it make a good hash.
_GOLDEN = 0x9E3779B97F4A7C15
# Runs of this many baskets are sorted by insertion, and then merged.
_RUN = 16


def numbered(values: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Return each value's place among the distinct ones, or -1 for a null, and those values.

    The distinct values are in the order in which they first appear.
    """
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_signed_integer(values.type) and not values.null_count:
        places, distinct = _numbered(values.to_numpy().astype(np.int64))
        return places, pa.array(distinct).cast(values.type)
    encoded = values.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy().copy(), encoded.dictionary


def grouped(groups: Ints, count: int) -> Ragged:
    """Return the positions of each group's rows, in rising order. Groups are below `count`.

    >>> grouped(np.array([2, 0, 2]), 3)
    Ragged(starts=array([0, 1, 1, 3]), values=array([1, 0, 2], dtype=int32))
    """
    return Ragged(*_grouped(groups.astype(np.int32), count))


def by_owner_and_time(owners: Ints, count: int, times: Ints) -> Ints:
    """Return the order that sorts baskets by their owner, who is below `count`, and their time."""
    rows = grouped(owners, count)
    _sort_groups(rows.starts, rows.values, times[rows.values])
    return rows.values


def taken(lists: Ragged, rows: Ints) -> Ragged:
    """Return `lists.take(rows)`, for int32 values."""
    starts = lists.starts.astype(np.int64, copy=False)
    values = np.require(lists.values, np.int32, "W")
    return Ragged(*_taken(starts, values, rows.astype(np.int32, copy=False)))


@kernel
def _numbered(values: Ints) -> tuple[Ints, Ints]:
    """Work out `numbered` for int64 values, with a hash table that is rebuilt as it fills.

    A slot holds a place in `distinct`, or -1. Whenever half of the slots are taken, the table is
    made four times as large. Slots are small, so that more of them stay in cache.
    """
    places, distinct = np.empty(len(values), np.int32), np.empty(len(values), np.int64)
    bits, size, row = 10, 0, 0
    while row < len(values):
        bits += 2
        slots, shift, mask = np.full(1 << bits, -1, np.int32), 64 - bits, (1 << bits) - 1
        for place in range(size):
            slot = _slot(distinct[place], shift)
            while slots[slot] >= 0:
                slot = np.uintp((np.int64(slot) + 1) & mask)
            slots[slot] = place
        while row < len(values) and 2 * size < len(slots):
            # First a coming row's slot is fetched, and later the value that it points to.
            prefetch(slots, _slot(values[min(row + 2 * AHEAD, len(values) - 1)], shift))
            prefetch(
                distinct, np.int64(slots[_slot(values[min(row + AHEAD, len(values) - 1)], shift)])
            )
            value = values[np.uintp(row)]
            slot = _slot(value, shift)
            while slots[slot] >= 0 and distinct[np.uintp(slots[slot])] != value:
                slot = np.uintp((np.int64(slot) + 1) & mask)
            if slots[slot] < 0:
                slots[slot], distinct[np.uintp(size)] = size, value
                size += 1
            places[np.uintp(row)] = slots[slot]
            row += 1
    return places, distinct[:size].copy()


@kernel
def _slot(value: Index, shift: Index) -> Index:
    """Hash a value to `64 - shift` bits. It is mixed twice, or ids in even steps would bunch up."""
    once = np.uint64(value) * np.uint64(_GOLDEN)
    return (once ^ (once >> np.uint64(32))) * np.uint64(_GOLDEN) >> np.uint64(shift)


@kernel
def _grouped(groups: Ints, count: int) -> tuple[Ints, Ints]:
    """Return the two arrays of `grouped`. This is a counting sort.

    A group's size is counted two places on. After summing, `starts[group + 1]` is then the group's
    next free place, and once all rows are placed it has become the start of the next group.
    """
    starts = np.zeros(count + 2, np.int64)
    for group in groups:
        starts[np.uintp(group + 2)] += 1
    for group in range(count):
        starts[group + 2] += starts[group + 1]
    rows = np.empty(len(groups), np.int32)
    for row in range(len(groups)):
        prefetch(rows, starts[np.uintp(groups[min(row + AHEAD, len(groups) - 1)] + 1)])
        group = np.uintp(groups[row] + 1)
        rows[np.uintp(starts[group])] = row
        starts[group] += 1
    return starts[: count + 1], rows


@kernel
def _sort_groups(starts: Ints, rows: Ints, times: Ints) -> None:
    """Sort each `rows[starts[g]:starts[g + 1]]` in place by the `times` that stand beside them.

    This is a merge sort that does little work where rows are in order already, as most are.
    """
    spare_rows, spare_times = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
    for group in range(len(starts) - 1):
        first, stop = starts[group], starts[group + 1]
        for place in range(first, stop):
            row, time, low = rows[place], times[place], place - (place - first) % _RUN
            at = place
            while at > low and times[np.uintp(at - 1)] > time:
                rows[np.uintp(at)], times[np.uintp(at)] = (
                    rows[np.uintp(at - 1)],
                    times[np.uintp(at - 1)],
                )
                at -= 1
            rows[np.uintp(at)], times[np.uintp(at)] = row, time
        run = _RUN
        while run < stop - first:
            for low in range(first, stop - run, 2 * run):
                right, high = low + run, min(low + 2 * run, stop)
                if times[right - 1] <= times[right]:
                    continue
                for left in range(run):
                    spare_rows[left], spare_times[left] = rows[low + left], times[low + left]
                left, at = 0, low
                while left < run:
                    if right < high and times[np.uintp(right)] < spare_times[np.uintp(left)]:
                        row, time = rows[np.uintp(right)], times[np.uintp(right)]
                        right += 1
                    else:
                        row, time = spare_rows[np.uintp(left)], spare_times[np.uintp(left)]
                        left += 1
                    rows[np.uintp(at)], times[np.uintp(at)] = row, time
                    at += 1
            run *= 2


@kernel
def _taken(starts: Ints, values: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the two arrays of `taken`."""
    firsts, new_starts = np.empty(len(rows), np.int64), np.zeros(len(rows) + 1, np.int64)
    for place in range(len(rows)):
        prefetch(starts, np.int64(rows[min(place + AHEAD, len(rows) - 1)]))
        row = np.uintp(rows[place])
        firsts[place] = starts[row]
        new_starts[place + 1] = new_starts[place] + starts[row + np.uintp(1)] - starts[row]
    new_values = np.empty(new_starts[-1], np.int32)
    for place in range(len(rows)):
        prefetch(values, firsts[min(place + AHEAD, len(rows) - 1)])
        shift = firsts[place] - new_starts[place]
        for at in range(new_starts[place], new_starts[place + 1]):
            new_values[np.uintp(at)] = values[np.uintp(at + shift)]
    return new_starts, new_values
