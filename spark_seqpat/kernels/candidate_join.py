"""Candidate generation: the join and the prune in one step.

A candidate is a known sequence, its *parent*, plus one item. The item is either a new element or
joins the last element. Deleting any one of the parent's items must leave a sequence that the same
item is known to extend. So the parent `a → b` gets the new element `c` only if `a → c` and `b → c`
are both known.

Sorted rows keep each sequence's known extensions together. The items to add are therefore the
intersection of a few sorted runs, and no pruned candidate is ever built.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.ragged import Index, Ints

NOTHING = -1


class LitemsetIndex(NamedTuple):
    """Each litemset's neighbours: those with one item less, and those with one more.

    Litemsets are numbered by size, then by items, so litemset i < `items` is item i alone.
    """

    items: int
    starts: Ints  # int64: litemset n has starts[n + 1] - starts[n] items
    subsets: Ints  # int32: without its j-th item, n becomes subsets[starts[n] + j], or NOTHING
    supersets: Ints  # int64: with an item above its last, n becomes supersets[n]:supersets[n + 1]
    last_items: Ints  # int32, by litemset: its highest item


@kernel
def join(
    parents: Ints,
    parent: int,
    new_element: bool,
    shorter: Ints,
    smaller: Ints,
    index: LitemsetIndex,
    contiguous: bool,
    anchored: bool,
    pairs: Ints,
    out: Ints,
) -> tuple[int, int]:
    """Write the candidates that extend `parents[parent:]` to `out`, until that is nearly full.

    This is apriori-generate (1995), and GSP's join and prune phases (1996). Return the next parent
    to extend, and the number of candidates written.

    Every matrix is int32, with a sequence of litemset numbers in each row. Say that the candidates
    have k elements and w items. `shorter` then holds the known sequences of k - 1 elements, and
    `smaller` those of k elements. Both are sorted, and their sequences have w - 1 items. `parents`
    is `shorter` if the added item is a `new_element`, and otherwise `smaller`. `index` gives each
    litemset's subsets and supersets.

    With `contiguous`, a middle element is never deleted whole. Under a maximum gap, `a → b → c` can
    be frequent although `a → c` is not.

    If patterns are `anchored` in the first basket, the first element is never deleted whole. In its
    place, a new element must follow the parent's last item in `pairs`. That sorted matrix has the
    pairs of items that are frequent wherever they begin.
    """
    length = out.shape[1]
    head = np.empty(max(length, 2), np.int32)
    size = 0
    while parent < len(parents) and size + index.items <= len(out):
        row = parents[parent]
        parent += 1
        base = NOTHING if new_element else np.int64(row[length - 1])
        # `choices[:count]` are the litemsets that the candidate's last element may be. A new
        # element may at first be any single item, and a count of -1 stands for that.
        count = -1
        choices = out[size:, length - 1]
        if not new_element:
            count = index.supersets[base + 1] - index.supersets[base]
            for i in range(count):
                choices[i] = index.supersets[base] + i
        elif anchored:
            head[0], head[1] = index.last_items[row[length - 2]], 0
            first = _lower_bound(pairs, head, np.int64(0), len(pairs))
            head[1] = index.items
            stop = _lower_bound(pairs, head, first, len(pairs))
            count = _intersect(choices, count, pairs[first:stop, 1], index.last_items)

        # Delete each of the parent's items in turn, and keep the choices that extend the rest.
        for position in range(parents.shape[1]):
            for at in range(index.starts[row[position]], index.starts[row[position] + 1]):
                if count == 0:
                    break
                rest, known, last, width = np.int64(index.subsets[at]), smaller, base, 0
                if position == length - 1:
                    last = rest
                elif rest == NOTHING:
                    if contiguous if position > 0 else anchored:
                        continue
                    known = shorter
                for i in range(length - 1):
                    if i != position or rest != NOTHING:
                        head[width] = rest if i == position else row[i]
                        width += 1
                low, high = np.int64(0), np.int64(index.items)
                if last != NOTHING:
                    low, high = np.int64(index.supersets[last]), np.int64(index.supersets[last + 1])
                head[width] = low
                first = _lower_bound(known, head, 0, len(known))
                head[width] = high
                stop = _lower_bound(known, head, first, min(first + high - low, len(known)))
                count = _intersect(choices, count, known[first:stop, width], index.last_items)

        for i in range(count):
            for position in range(length - 1):
                out[size + i, position] = row[position]
        size += count
    return parent, size


@kernel
def locate(rows: Ints, wanted: Ints) -> Ints:
    """Return the place of each row of the matrix `wanted` in `rows`, which is sorted and has it."""
    places = np.empty(len(wanted), np.int32)
    for i in range(len(wanted)):
        places[i] = _lower_bound(rows, wanted[i], np.int64(0), len(rows))
    return places


@kernel
def _lower_bound(rows: Ints, key: Ints, first: Index, stop: Index) -> Index:
    """Return the first place in `first:stop` where the sorted matrix `rows` is not below `key`."""
    while first < stop:
        middle, column = (first + stop) >> 1, 0
        while column < rows.shape[1] - 1 and rows[middle, column] == key[column]:
            column += 1
        if rows[middle, column] < key[column]:
            first = middle + 1
        else:
            stop = middle
    return first


@kernel
def _intersect(choices: Ints, count: int, run: Ints, last_items: Ints) -> int:
    """Keep those of `choices[:count]` that end with the same item as some litemset in `run`.

    Both hold litemset numbers, in rising order of `last_items[litemset]`. A count of -1 means that
    nothing is ruled out yet, so all of `run` is copied. Return the new count.
    """
    if count < 0:
        for i in range(len(run)):
            choices[i] = run[i]
        return len(run)
    i = j = kept = 0
    while i < count and j < len(run):
        choice = choices[np.uintp(i)]
        ours, theirs = last_items[np.uintp(choice)], last_items[np.uintp(run[np.uintp(j)])]
        if ours == theirs:
            choices[np.uintp(kept)] = choice
            kept += 1
        i, j = i + (ours <= theirs), j + (theirs <= ours)
    return kept
