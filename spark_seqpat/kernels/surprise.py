"""How many customers start buying an item after an antecedent, and how many were expected to.

docs/findings.md defines novelty, open and exposed baskets, and rates. Expectations are summed as
integers, in units of `1 / scale`, so that the order of adding cannot change them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.blocks import beyond, first_purchases
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import EVERY_ENDING, walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Ints, Mask


class Visits(NamedTuple):
    """A block that keeps every basket, even one without a frequent item."""

    block: Block
    novelty: Ints  # int32, by basket
    periods: Ints  # int32, by basket

    def as_block(self) -> Block:
        """Return a block to hash, in which a basket's novelty is one more item, below 0."""
        histories, baskets, items, times = self.block
        starts = (baskets + np.arange(len(baskets))).astype(np.int32)
        return Block(histories, starts, np.insert(items, baskets[:-1], ~self.novelty), times)


class Expectations(NamedTuple):
    """Rules by antecedent. A *target* is the place of a consequent among all that are asked for."""

    targets: Ints  # int32, by item: its target, or -1
    starts: Ints  # int64: trie node n is the antecedent of the rules starts[n]:starts[n + 1]
    consequents: Ints  # int32, by rule: its target
    rates: Ints  # int64, (periods, targets), times `scale`
    scale: int


def count_first_purchases(visits: Visits, targets: Ints, periods: int) -> Iterator[Counts]:
    """The keys are those of an array (targets + 1, periods, 2).

    It holds each target's first purchases, and the novelty of the baskets that are not open to it.
    The last row holds the novelty of all baskets.
    """
    sums = np.zeros((targets.max() + 2, periods, 2), np.int64)
    _tally(visits, first_purchases(visits.block), targets, sums)
    yield Counts.of_dense(sums.ravel())


def count_new_buyers(visits: Visits, antecedents: Matcher, rules: Expectations) -> Iterator[Counts]:
    """Under the key `2 * rule`, its new buyers. Under the next key, those expected."""
    block, timing = visits.block, antecedents.timing
    sums, is_first = np.zeros((len(rules.consequents), 2), np.int64), first_purchases(block)
    reach = beyond(block, timing.min_gap), beyond(block, timing.max_gap)
    # Without a maximum gap, the earliest match exposes every basket that any match does.
    most = (np.diff(rules.starts) > 0) * (EVERY_ENDING if timing.has_max_gap else 1)
    for hits in walk(block, antecedents, endings=most.astype(np.int32)):
        _sweep(visits, is_first, hits.first_history, hits.endings, *reach, rules, sums)
    yield Counts.of_dense(sums.ravel())


@kernel
def _tally(visits: Visits, is_first: Mask, targets: Ints, sums: Ints) -> None:
    """Each history is read backwards. `later[:size]` has the periods after a basket, with their
    novelty."""
    block, novelty, periods = visits
    later = np.empty((len(novelty), 2), np.int64)
    for history in range(len(block.histories) - 1):
        size = 0
        for basket in range(block.histories[history + 1] - 1, block.histories[history] - 1, -1):
            if novelty[basket] == 0:
                continue
            period = periods[basket]
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                target = targets[block.items[entry]]
                if is_first[entry] and target >= 0:
                    sums[target, period, 0] += 1
                    for i in range(size):
                        sums[np.uintp(target), np.uintp(later[i, 0]), 1] += later[i, 1]
            sums[-1, period, 1] += novelty[basket]
            if size == 0 or later[size - 1, 0] != period:
                later[size, 0], later[size, 1] = period, 0
                size += 1
            later[size - 1, 1] += novelty[basket]


@kernel
def _sweep(
    visits: Visits,
    is_first: Mask,
    history: int,
    endings: Ints,
    past_min_gap: Ints,
    past_max_gap: Ints,
    rules: Expectations,
    sums: Ints,
) -> None:
    """Add to `sums`, which has a row for each rule, what the histories of these endings give.

    An ending exposes a run of baskets. Going backwards through a history, `bought` and `expected`
    hold each target's sums from the current basket on. So a run adds them at its first basket, and
    takes them away at the one after its last. `edges` has such a row (basket, node, sign) for each.
    """
    block, novelty, periods = visits
    targets, starts, consequents, rates, scale = rules
    width = rates.shape[1]
    bought, expected = np.empty(width, np.int64), np.empty(width, np.int64)
    is_open = np.empty(width, np.int64)
    edges = np.empty((2 * len(endings), 3), np.int32)
    ending = 0
    while ending < len(endings):
        while block.histories[history + 1] <= endings[ending, 1]:
            history += 1
        first, stop, size = block.histories[history], block.histories[history + 1], 0
        while ending < len(endings) and endings[ending, 1] < stop:
            node = endings[ending, 0]
            low, high = past_min_gap[endings[ending, 2]], past_max_gap[endings[ending, 1]]
            ending += 1
            if low >= high:
                continue
            if size and edges[size - 1, 1] == node and edges[size - 1, 0] >= low:
                edges[size - 1, 0] = high
            else:
                edges[size, 0], edges[size, 1], edges[size, 2] = low, node, 1
                edges[size + 1, 0], edges[size + 1, 1], edges[size + 1, 2] = high, node, -1
                size += 2
        if size == 0:
            continue

        bought[:], expected[:], is_open[:] = 0, 0, -1
        for entry in range(block.baskets[first], block.baskets[stop]):
            if targets[block.items[entry]] >= 0:
                is_open[targets[block.items[entry]]] = 0
        basket = stop
        for edge in _latest_first(edges[:size, 0], first, stop):
            while basket > edges[edge, 0]:
                basket -= 1
                if novelty[basket] == 0:
                    continue
                for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                    target = targets[block.items[entry]]
                    if is_first[entry] and target >= 0:
                        bought[target], is_open[target] = 1, -1
                tried, rate = np.int64(novelty[basket]), rates[periods[basket]]
                for target in range(width):
                    expected[target] += min(scale, tried * rate[target]) & is_open[target]
            node, sign = edges[edge, 1], edges[edge, 2]
            for rule in range(np.uintp(starts[node]), np.uintp(starts[node + 1])):
                own = np.uintp(consequents[rule])
                sums[rule, 0] += sign * bought[own]
                sums[rule, 1] += sign * expected[own]


@kernel
def _latest_first(baskets: Ints, first: int, stop: int) -> Ints:
    """Return the places of those baskets that lie before `stop`, in falling order of basket."""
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
