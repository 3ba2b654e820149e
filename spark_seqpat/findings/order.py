"""Does the order matter? Among the customers who have both items of a finding, which came first?

docs/findings.md defines the test. Time constraints do not bear on it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.findings import order_kernels as kernels
from spark_seqpat.findings.order_kernels import ItemPairs
from spark_seqpat.findings.visits import VisitCounter
from spark_seqpat.model.ragged import Ints, starts_of
from spark_seqpat.model.significance import Floats, binomial_tail, q_values

# A pass that looks for the median waits counts at most this many bins, over all its findings.
BINS = 1 << 23
# An item with this many purchases in a week has a share for each day of it. With fewer, a day's
# share would mostly reflect the very purchase that it is to judge.
DAILY_FROM = 35


class Order(NamedTuple):
    """Arrays by finding, named as the columns of `links`. The wait is in the log's own unit."""

    both: Ints
    in_order: Ints
    in_order_expected: Floats
    order_q_value: Floats
    first_wait: Floats


def measure_order(visits: VisitCounter, firsts: Ints, thens: Ints) -> Order:
    """Test the findings `firsts[i] → thens[i]`, which are given as item codes."""
    sums, waits = np.zeros((len(firsts), 4), np.int64), np.zeros(len(firsts))
    for rows in _batches(
        np.argsort(firsts, kind="stable"), firsts, thens, visits.items_per_pass // 7
    ):
        pairs = ItemPairs.of(firsts[rows], thens[rows], visits.items)
        arguments = pairs, _shares(visits, pairs), visits.scale
        sums[rows] = visits.sums("order", kernels.count_orders, *arguments, shape=(len(rows), 4))
        waits[rows] = _median_waits(visits, pairs, sums[rows, 1])
    both, in_order = sums[:, 0], sums[:, 1]
    # An order must beat both ways of reckoning chance, so the larger of the two sums is taken.
    expected = sums[:, 2:].max(axis=1) / visits.scale
    p_values = binomial_tail(in_order, both, expected / both)
    return Order(both, in_order, expected, q_values(p_values), waits)


def _batches(rows: Ints, firsts: Ints, thens: Ints, most: int) -> Iterator[Ints]:
    """Halve the findings until each part has at most `most` items. A pass holds their shares."""
    if len(rows) > 1 and len(np.union1d(firsts[rows], thens[rows])) > most:
        for half in np.array_split(rows, 2):
            yield from _batches(half, firsts, thens, most)
    elif len(rows):
        yield rows


def _shares(visits: VisitCounter, pairs: ItemPairs) -> Floats:
    """Return, by item and day, the item's purchases as a share of all purchases.

    Shares by week alone would take a product that is launched on a Friday to be on sale from
    Monday, and would then find that it comes second more often than chance explains.
    """
    shape = pairs.items + 1, visits.periods, 7
    daily = visits.sums("shares", kernels.count_purchases, pairs, 7 * visits.periods, shape=shape)
    weekly = daily.sum(axis=2, keepdims=True)
    by_day, by_week = (counts[:-1] / np.maximum(counts[-1], 1) for counts in (daily, weekly))
    shares: Floats = np.where(weekly[:-1] >= DAILY_FROM, by_day, by_week).reshape(pairs.items, -1)
    return shares


def _median_waits(visits: VisitCounter, pairs: ItemPairs, in_order: Ints) -> Floats:
    """Return the mean of each pair's two middle waits, exactly, without collecting the waits.

    A wait is a whole number of ticks, and each pass settles some more of the answer's bits, from
    the highest down. It counts the waits that begin with the bits `known` so far, by their next
    bits. Once few waits are left, a pass takes all the other bits. So two passes are usually
    enough.
    """
    size, tick = visits.size, visits.size.tick or 1
    rank = np.column_stack([(in_order + 1) // 2, in_order // 2 + 1]).ravel()
    unknown_bits = ((size.last_time - size.first_time) // tick).bit_length()
    known, left = np.zeros(len(rank), np.uint64), 2 * int(in_order.sum())
    searches = np.arange(len(rank))
    while unknown_bits and left:
        most_bits = max(1, (BINS // len(rank)).bit_length() - 1)
        bits = min(unknown_bits, 62 - len(rank).bit_length() if left <= BINS else most_bits)
        unknown_bits -= bits
        arguments, shape = (pairs, tick, known, bits, unknown_bits), (len(known), 1 << bits)
        keys, counts = visits.counts(
            "first waits", kernels.count_first_waits, *arguments, shape=shape, volume=left
        )
        before = starts_of(counts)
        rank += before[np.searchsorted(keys >> bits, searches)]
        # A pair that nobody had in order has no waits, and its median means nothing.
        found = np.searchsorted(before, rank).clip(1, len(keys)) - 1
        known = (known << np.uint64(bits)) | (keys[found] % (1 << bits)).astype(np.uint64)
        rank, left = rank - before[found], int(counts[found].sum())
    medians: Floats = known.reshape(-1, 2).mean(axis=1) * tick * (in_order > 0)
    return medians
