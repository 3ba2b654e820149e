"""The passes of `order.py`, as they run on one block of visits.

A *case* is a customer who has both items of a pair, and first had them in different baskets.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.findings.visits import Visits
from spark_seqpat.kernels.block_arrays import first_purchases, with_codes
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ragged import Ints, Mask, changes, owners_of, starts_of
from spark_seqpat.model.significance import Floats

Unsigned = NDArray[np.uint64]
# Cases are listed about this many at a time, which bounds a task's memory.
PIECE = 1 << 20


class ItemPairs(NamedTuple):
    """Pairs (x, y), grouped by x. The items that occur in them have new codes, from 0 up."""

    codes: Ints  # by item of the block: its new code, or -1
    starts: Ints  # item x is the first of the pairs starts[x]:starts[x + 1]
    thens: Ints  # by pair: its item y

    @classmethod
    def of(cls, firsts: Ints, thens: Ints, items: int) -> ItemPairs:
        """`firsts` must be in rising order. `items` is the number of the block's item codes."""
        used, codes = np.union1d(firsts, thens), np.full(items, -1, np.int32)
        codes[used] = np.arange(len(used))
        return cls(codes, starts_of(np.bincount(codes[firsts], minlength=len(used))), codes[thens])

    @property
    def items(self) -> int:
        return len(self.starts) - 1


class _Days(NamedTuple):
    """What is needed to sum over a history's later baskets a whole day at a time."""

    days: Ints  # by basket
    next_day: Ints  # by basket: the first basket of another day or history
    size_before: Ints  # by basket: the summed size of all the block's baskets before it


def count_purchases(visits: Visits, pairs: ItemPairs, days: int) -> Iterator[Counts]:
    """Count purchases by item and day. A last row has the purchases of all items."""
    block = with_codes(visits.block, pairs.codes)
    keys = block.items * days + np.repeat(visits.days, np.diff(block.baskets))
    of_items = np.bincount(keys, minlength=pairs.items * days)
    of_all = np.bincount(visits.days, visits.sizes, days).astype(np.int64)
    yield Counts.of_dense(np.concatenate([of_items, of_all]))


def count_orders(visits: Visits, pairs: ItemPairs, shares: Floats, scale: int) -> Iterator[Counts]:
    """Count four figures for each pair, under the keys from `4 * pair` on.

    They are its cases, those with x first, and the sums of the two chances that x comes first.
    """
    block, sums = with_codes(visits.block, pairs.codes), np.zeros((len(pairs.thens), 4), np.int64)
    opens_day = changes(owners_of(block.histories), visits.days)
    day_starts = np.append(np.flatnonzero(opens_day), len(opens_day))
    calendar = _Days(visits.days, day_starts[np.cumsum(opens_day)], starts_of(visits.sizes))
    basket_of, repeats = owners_of(block.baskets), _next_purchases(block, pairs.items)
    for cases in _cases(block, basket_of, pairs):
        _add_orders(block, basket_of, repeats, calendar, cases, shares, scale, sums)
    yield Counts.of_dense(sums.ravel())


def count_first_waits(
    visits: Visits, pairs: ItemPairs, tick: int, known: Unsigned, bits: int, shift: int
) -> Iterator[Counts]:
    """Count the waits from the first x to the first y, under the key `search << bits | digit`.

    A wait is written in ticks, without its lowest `shift` bits. Its last `bits` bits are then the
    digit, and it is counted only if the bits before those equal `known[search]`. A pair has the
    searches `2 * pair` and the next, one for each of its two middle waits.
    """
    block = with_codes(visits.block, pairs.codes)
    basket_of = owners_of(block.baskets)
    # A difference of times is unsigned, since it may be twice the greatest int64.
    times = block.times[basket_of].view(np.uint64)
    for cases in _cases(block, basket_of, pairs):
        digits = np.uint64(bits), np.uint64(shift)
        yield Counts.of_keys(_wait_keys(times, cases, np.uint64(tick), known, *digits))


def _cases(block: Block, basket_of: Ints, pairs: ItemPairs) -> Iterator[Ints]:
    """Yield rows of (pair, history, entry of the first x, entry of the first y), in pieces."""
    is_first, history = first_purchases(block), 0
    cases = np.empty((PIECE + len(pairs.thens), 4), np.int64)
    while history < len(block.histories) - 1:
        history, size = _list_cases(block, basket_of, is_first, pairs, history, cases)
        yield cases[:size]


@kernel
def _list_cases(
    block: Block, basket_of: Ints, is_first: Mask, pairs: ItemPairs, history: int, cases: Ints
) -> tuple[int, int]:
    """Write to `cases` those of whole histories, from `history` on.

    It stops when `cases` might not hold the next history, which has at most one case for each pair.
    `basket_of` and `is_first` are by entry. Return the next history, and the rows written.
    """
    first_entry, size = np.full(len(pairs.starts), -1), 0
    while history < len(block.histories) - 1 and size + len(pairs.thens) <= len(cases):
        start = block.baskets[block.histories[history]]
        stop = block.baskets[block.histories[history + 1]]
        for entry in range(start, stop):
            if is_first[entry]:
                first_entry[block.items[entry]] = entry
        for x in range(start, stop):
            if not is_first[x]:
                continue
            for pair in range(pairs.starts[block.items[x]], pairs.starts[block.items[x] + 1]):
                # An entry before `start` was left by an earlier history.
                y = first_entry[pairs.thens[pair]]
                if y >= start and basket_of[y] != basket_of[x]:
                    cases[size] = pair, history, np.int64(x), y
                    size += 1
        history += 1
    return history, size


@kernel
def _wait_keys(
    times: Unsigned,
    cases: Ints,
    tick: np.uint64,
    known: Unsigned,
    bits: np.uint64,
    shift: np.uint64,
) -> Ints:
    """Return the keys that `count_first_waits` counts for these `cases`. `times` is by entry."""
    keys, size = np.empty(2 * len(cases), np.int64), 0
    for case in range(len(cases)):
        pair, x, y = cases[case, 0], cases[case, 2], cases[case, 3]
        if x < y:
            wait = (times[y] - times[x]) // tick >> shift
            for search in 2 * pair, 2 * pair + 1:
                if wait >> bits == known[search]:
                    keys[size] = (np.uint64(search) << bits) + wait - (known[search] << bits)
                    size += 1
    return keys[:size]


@kernel
def _next_purchases(block: Block, items: int) -> Ints:
    """Return, by entry, the next entry of the same history that has the same item, or -1."""
    following, latest = np.full(len(block.items), -1, np.int32), np.full(items, -1)
    for history in range(len(block.histories) - 1):
        start = block.baskets[block.histories[history]]
        for entry in range(start, block.baskets[block.histories[history + 1]]):
            if latest[block.items[entry]] >= start:
                following[latest[block.items[entry]]] = entry
            latest[block.items[entry]] = entry
    return following


@kernel
def _add_orders(
    block: Block,
    basket_of: Ints,
    repeats: Ints,
    calendar: _Days,
    cases: Ints,
    shares: Floats,
    scale: int,
    sums: Ints,
) -> None:
    """Add the `cases` to `sums`, which has the four figures of `count_orders` for each pair.

    `repeats` is what `_next_purchases` gives, and `shares` is by item and day.
    """
    days, next_day, size_before = calendar
    for case in range(len(cases)):
        pair, history, x, y = cases[case, 0], cases[case, 1], cases[case, 2], cases[case, 3]
        x_shares, y_shares = shares[block.items[x]], shares[block.items[y]]
        earlier, x_later, y_later = basket_of[min(x, y)], 0.0, 0.0
        basket = earlier + 1
        while basket < block.histories[history + 1]:
            size = size_before[next_day[basket]] - size_before[basket]
            x_later += size * x_shares[days[basket]]
            y_later += size * y_shares[days[basket]]
            basket = next_day[basket]
        # A pull is the share now over the sum later. Both pulls are multiplied by both sums, so
        # that a sum of zero is no division by zero. The earlier item's pull is always above zero.
        x_pull, y_pull = x_shares[days[earlier]] * y_later, y_shares[days[earlier]] * x_later
        x_alone, y_alone = _baskets_apart(basket_of, repeats, x, y)
        sums[pair, 0] += 1
        sums[pair, 1] += x < y
        sums[pair, 2] += np.int64(scale * (x_pull / (x_pull + y_pull)))
        x_pull, y_pull = x_pull * x_alone, y_pull * y_alone
        sums[pair, 3] += np.int64(scale * (x_pull / (x_pull + y_pull)))


@kernel
def _baskets_apart(basket_of: Ints, repeats: Ints, x: int, y: int) -> tuple[int, int]:
    """Return how many baskets have x and not y, and y and not x, given their first entries."""
    x_alone = y_alone = 0
    while x >= 0 or y >= 0:
        if x >= 0 and y >= 0 and basket_of[x] == basket_of[y]:
            x, y = repeats[x], repeats[y]
        elif y < 0 or 0 <= x < y:
            x, x_alone = repeats[x], x_alone + 1
        else:
            y, y_alone = repeats[y], y_alone + 1
    return x_alone, y_alone
