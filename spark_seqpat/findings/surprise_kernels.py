"""The passes of `surprise.py`, as they run on one block of visits.

A basket is *open* to an item until the customer has had it, and *closed* from the next basket on.
A *target* is an item's place among the consequents that one pass measures.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.findings.visits import Visits
from spark_seqpat.kernels.block_arrays import beyond, first_purchases
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import EVERY_ENDING, walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Ints, Mask
from spark_seqpat.model.significance import Floats


class Weights(NamedTuple):
    """Weights and appetites are held as integers, so that their sums are the same in any order.

    The unit of an appetite does not matter, because it cancels against that of a rate.
    """

    by_item: Ints  # int64
    unit: float  # an appetite is this times the new items, over the weight of the open ones


class Expectations(NamedTuple):
    """The rules that one pass measures, grouped by antecedent."""

    targets: Ints  # int32, by item: its target, or -1
    starts: Ints  # int64: trie node n is the antecedent of the rules starts[n]:starts[n + 1]
    consequents: Ints  # int32, by rule: its target; they rise within an antecedent
    rates: Floats  # by period and target
    scale: int  # what a chance of 1 counts as


def sum_sizes(visits: Visits, items: int) -> Iterator[Counts]:
    """Sum the baskets' sizes as `_tally` describes, with all items as targets and one period."""
    block, sums = visits.block, np.zeros((items + 1, 1, 2), np.int64)
    sizes, every_item = visits.sizes.astype(np.int64), np.arange(items, dtype=np.int32)
    _tally(block, first_purchases(block), sizes, np.zeros_like(visits.days), every_item, sums)
    yield Counts.of_dense(sums.ravel())


def sum_appetites(
    visits: Visits, weights: Weights, targets: Ints, periods: int
) -> Iterator[Counts]:
    """Sum the baskets' appetites as `_tally` describes."""
    block, sums = visits.block, np.zeros((targets.max() + 2, periods, 2), np.int64)
    is_first = first_purchases(block)
    _tally(block, is_first, _appetites(block, is_first, weights), visits.periods, targets, sums)
    yield Counts.of_dense(sums.ravel())


def count_new_buyers(
    visits: Visits, weights: Weights, antecedents: Matcher, rules: Expectations
) -> Iterator[Counts]:
    """Count a rule's new buyers under the key `2 * rule`, and those expected under the next."""
    block, timing = visits.block, antecedents.timing
    sums, is_first = np.zeros((len(rules.consequents), 2), np.int64), first_purchases(block)
    appetites, periods = _appetites(block, is_first, weights), visits.periods
    past_min_gap = beyond(block, timing.min_gap)
    # Unless a step can come too late, the earliest match exposes every basket that any match does.
    most = (np.diff(rules.starts) > 0) * (EVERY_ENDING if timing.is_limited else 1)
    for hits in walk(block, antecedents, endings=most.astype(np.int32)):
        history, endings = hits.first_history, hits.endings
        _sweep(block, is_first, appetites, periods, history, endings, past_min_gap, rules, sums)
    yield Counts.of_dense(sums.ravel())


@kernel
def _appetites(block: Block, is_first: Mask, weights: Weights) -> Ints:
    """Return each basket's appetite. `is_first` marks the entries that are first purchases."""
    appetites, all_weight = np.zeros(len(block.times), np.int64), weights.by_item.sum()
    for history in range(len(block.histories) - 1):
        open_weight = all_weight
        for basket in range(block.histories[history], block.histories[history + 1]):
            new_items = new_weight = 0
            for entry in range(
                np.uintp(block.baskets[basket]), np.uintp(block.baskets[basket + 1])
            ):
                new_items += is_first[entry]
                new_weight += is_first[entry] * weights.by_item[np.uintp(block.items[entry])]
            if new_items:
                appetites[basket] = np.ceil(weights.unit * new_items / open_weight)
                open_weight -= new_weight
    return appetites


@kernel
def _tally(
    block: Block, is_first: Mask, amounts: Ints, periods: Ints, targets: Ints, sums: Ints
) -> None:
    """Add to `sums[target, period]` its first purchases, and the amount in baskets closed to it.

    `amounts` and `periods` are by basket, and `targets` by item. The last row of `sums` gets the
    amount in all baskets. Each history is read backwards, so that `later[:size]` can list the
    periods after the current basket, each with its amount.
    """
    later = np.empty((len(amounts), 2), np.int64)
    for history in range(len(block.histories) - 1):
        size = 0
        for basket in range(block.histories[history + 1] - 1, block.histories[history] - 1, -1):
            if amounts[basket] == 0:
                continue
            period = periods[basket]
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                target = targets[block.items[entry]]
                if is_first[entry] and target >= 0:
                    sums[target, period, 0] += 1
                    for i in range(size):
                        sums[np.uintp(target), np.uintp(later[i, 0]), 1] += later[i, 1]
            sums[-1, period, 1] += amounts[basket]
            if size == 0 or later[size - 1, 0] != period:
                later[size, 0], later[size, 1] = period, 0
                size += 1
            later[size - 1, 1] += amounts[basket]


@kernel
def _sweep(
    block: Block,
    is_first: Mask,
    appetites: Ints,
    periods: Ints,
    history: int,
    endings: Ints,
    past_min_gap: Ints,
    rules: Expectations,
    sums: Ints,
) -> None:
    """Add to `sums`, which has a row for each rule, what the histories of these endings give.

    `endings` are the antecedents' matches, as `Hits` lists them, in the histories from `history`
    on. `past_min_gap` gives, by basket, the first basket that is late enough to follow it. So each
    ending exposes a run of baskets.

    Each history is read backwards, so `bought` and `expected` hold each target's sums from the
    current basket to the end. The sum over the baskets `low:high` is the sum from `low` less the
    sum from `high`. So a run gets two rows (basket, node, sign) in `edges`, one to add and one to
    subtract.
    """
    targets, starts, consequents, rates, scale = rules
    bought, expected = np.empty(rates.shape[1], np.int8), np.empty(rates.shape[1], np.float64)
    # The most that the current basket can add to `expected`: 0 if it is closed to the target, else
    # 1. Read backwards, a target opens at the basket where the customer first had it.
    cap = np.empty(rates.shape[1], np.float64)
    edges = np.empty((2 * len(endings), 3), np.int32)
    ending = 0
    while ending < len(endings):
        while block.histories[history + 1] <= endings[ending, 1]:
            history += 1
        first, stop, size = block.histories[history], block.histories[history + 1], 0
        # Only the targets below `width` are consequents of what this history has matched. They are
        # often few, since rules of rare items lead only to the commonest ones.
        width = 0
        while ending < len(endings) and endings[ending, 1] < stop:
            node = endings[ending, 0]
            low, high = past_min_gap[endings[ending, 1]], endings[ending, 2]
            ending += 1
            if low >= high:
                continue
            width = max(width, consequents[starts[node + 1] - 1] + 1)
            # Runs of one antecedent that overlap are merged, so that no basket counts twice.
            if size and edges[size - 1, 1] == node and edges[size - 1, 0] >= low:
                edges[size - 1, 0] = high
            else:
                edges[size, 0], edges[size, 1], edges[size, 2] = low, node, 1
                edges[size + 1, 0], edges[size + 1, 1], edges[size + 1, 2] = high, node, -1
                size += 2
        if size == 0:
            continue

        for target in range(width):
            bought[target], expected[target], cap[target] = 0, 0, 1
        for entry in range(block.baskets[first], block.baskets[stop]):
            if targets[block.items[entry]] >= 0:
                cap[targets[block.items[entry]]] = 0
        basket = stop
        for edge in _latest_first(edges[:size, 0], first, stop):
            while basket > edges[edge, 0]:
                basket -= 1
                if appetites[basket] == 0:
                    continue
                for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                    target = targets[block.items[entry]]
                    if is_first[entry] and target >= 0:
                        bought[target], cap[target] = 1, 1
                appetite, rate = np.float64(appetites[basket]), rates[periods[basket]]
                for target in range(width):
                    expected[target] += min(cap[target], appetite * rate[target])
            node, sign = edges[edge, 1], edges[edge, 2]
            for rule in range(np.uintp(starts[node]), np.uintp(starts[node + 1])):
                own = np.uintp(consequents[rule])
                sums[rule, 0] += sign * bought[own]
                sums[rule, 1] += sign * np.int64(expected[own] * scale)


@kernel
def _latest_first(baskets: Ints, first: int, stop: int) -> Ints:
    """Return the places of those baskets that lie before `stop`, in falling order of basket.

    This is a counting sort. All the baskets are from `first` up to and including `stop`.
    """
    slots = np.zeros(stop - first + 2, np.int32)
    for basket in baskets:
        slots[stop - basket + 1] += 1
    for i in range(1, len(slots)):
        slots[i] += slots[i - 1]
    order, at_stop = np.empty(len(baskets), np.int32), slots[1]
    for place, basket in enumerate(baskets):
        order[slots[stop - basket]] = place
        slots[stop - basket] += 1
    return order[at_stop:]
