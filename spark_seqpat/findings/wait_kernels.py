"""Histograms of waiting times, in bounded memory.

A customer's *wait* for a rule is the time from its last step but one to its last step. Waits are
counted in ticks, the largest unit that divides all of the log's times, such as a day.

A wait's bin is the exponent and the first four mantissa bits of its float, which makes 16 bins for
each doubling. So waits up to 32 ticks are exact, and the middle of any other bin is within 3.2% of
all that it holds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.kernels.block_arrays import beyond, first_purchases, keep
from spark_seqpat.kernels.compiled import kernel, prefetch
from spark_seqpat.kernels.pairs import spans_by_row
from spark_seqpat.kernels.walk import walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.ragged import Index, Ints, Ragged, starts_of
from spark_seqpat.model.timing import FOREVER

MOST_BINS = 1 << 10
# Counts that `count_link_waits` hands back at a time.
PIECE = 1 << 20
# Waits that are held before they are sorted into counts.
HELD = 1 << 23
# Shifting a float64 by this much leaves its exponent and four mantissa bits. For 1.0, that is
# _FIRST_BIN.
_SHIFT = 48
_FIRST_BIN = 1023 << 4


class _Spans(NamedTuple):
    """Each first purchase of a link's first item, and the entries that may follow it."""

    starts: Ints  # item a has the rows[starts[a]:starts[a + 1]]
    rows: Ints  # (its basket, the first entry that may follow, the end of its history)
    times: Ints  # by basket, in ticks


def count_waits(block: Block, rules: Selection, tick: int, bins: int) -> Iterator[Counts]:
    """Count the customers by rule and by binned wait, under the key `rule * bins + bin`."""
    held: list[Ints] = []
    size, times = 0, block.times // min(tick, FOREVER)
    for hits in walk(block, rules.matcher, trace=2):
        held.append(_keys(hits.nodes, hits.runs, rules.numbers, times, bins))
        if (size := size + len(held[-1])) >= HELD:
            yield Counts.of_keys(np.concatenate(held))
            held, size = [], 0
    if size:
        yield Counts.of_keys(np.concatenate(held))


def count_link_waits(
    block: Block, links: Ragged, min_gap: int, tick: int, bins: int
) -> Iterator[Counts]:
    """Do what `count_waits` does, but faster, for links with no constraint except `min_gap`.

    The links from item a lead to the items `links[a]`, and are numbered in that order. A wait then
    runs from a customer's first a to the first b that may follow it.
    """
    items = max(len(links), links.values.max() + 1, block.items.max(initial=0) + 1)
    leads, follows = np.zeros((2, items), np.bool_)
    leads[: len(links)], follows[links.values] = links.lengths > 0, True
    left = keep(block, leads[block.items] & first_purchases(block))
    right = keep(block, follows[block.items])
    times = block.times // min(tick, FOREVER)
    # Each span names the basket of its a, in place of its history.
    left = left._replace(histories=np.arange(len(block.baskets), dtype=np.int32))
    reach = beyond(block, min_gap), beyond(block, FOREVER)
    spans = _Spans(*spans_by_row(left, right, reach, len(links)), times)
    later = right.items, np.repeat(times, np.diff(right.baskets))
    row, room = 0, PIECE + int(links.lengths.max()) * bins
    while row < len(links):
        keys, counts = np.empty((2, room), np.int64)
        row, size = _count_rows(row, spans, *later, links.starts, links.values, bins, keys, counts)
        yield Counts(keys[:size], counts[:size])


def bins_up_to(ticks: int) -> int:
    """Return how many bins there are if no wait is longer than `ticks`."""
    return min(16 * ticks.bit_length() + 1, MOST_BINS)


def quartiles(histograms: Counts, freq: Ints, bins: int) -> NDArray[np.float64]:
    """Return the three quartiles of each rule's waits, in ticks.

    `histograms` is the sum of what `count_waits` yields, and `freq` has each rule's customers.
    """
    ranks = starts_of(freq)[:-1, None] + -(-freq[:, None] * np.arange(1, 4) // 4)
    found = (
        histograms.keys[np.searchsorted(np.cumsum(histograms.counts), ranks)] % bins + _FIRST_BIN
    )
    least, beyond = (np.ceil((edge << _SHIFT).view(np.float64)) for edge in (found, found + 1))
    middle: NDArray[np.float64] = (least + beyond - 1) // 2
    return middle


@kernel
def _keys(nodes: Ints, runs: Ints, rules: Ints, times: Ints, bins: int) -> Ints:
    """Return the histogram key of each hit that is a whole rule.

    `nodes` and `runs` are those of `Hits`, with two elements traced. `rules[node]` is the node's
    rule number, or -1. `times` has each basket's time in ticks.

    A pass has fewer than 2**21 rules, so the keys fit 32 bits, which sort twice as fast as 64.
    """
    keys = np.empty(len(nodes), np.int32)
    size = 0
    for hit in range(len(nodes)):
        rule = rules[np.uintp(nodes[hit])]
        if rule >= 0:
            keys[size] = rule * bins + _bin(times[runs[hit, 0, 1]] - times[runs[hit, 1, 1]])
            size += 1
    return keys[:size]


@kernel
def _count_rows(
    row: int,
    spans: _Spans,
    items: Ints,
    times: Ints,
    starts: Ints,
    thens: Ints,
    bins: int,
    keys: Ints,
    counts: Ints,
) -> tuple[int, int]:
    """Count the waits of the links from item `row` on, and write them to `keys` and `counts`.

    Stop once those hold a piece. Return the next row, and the number of keys written. `items` and
    `times` are by entry. The links from item a lead to `thens[starts[a]:starts[a + 1]]`.

    One item's links are counted at a time, so that their histograms stay in cache. A span's entries
    are first reduced to the `found` ones: those of an item that is `awaited` and not yet seen.
    """
    awaited, link_of = np.zeros((2, thens.max() + 1), np.int32)
    seen_in, found = np.full(len(awaited), -1, np.int32), np.empty(len(awaited) + 1, np.int32)
    histograms = np.zeros((starts[1:] - starts[:-1]).max() * bins, np.int32)
    size = 0
    while row < len(starts) - 1 and size < PIECE:
        for link in range(starts[row], starts[row + 1]):
            awaited[thens[link]], link_of[thens[link]] = 1, link - starts[row]
        for span in range(spans.starts[row], spans.starts[row + 1]):
            coming = spans.rows[min(span + 4, len(spans.rows) - 1), 1]
            prefetch(items, coming)
            prefetch(times, coming)
            count, begin = 0, spans.times[spans.rows[span, 0]]
            for at in range(np.uintp(spans.rows[span, 1]), np.uintp(spans.rows[span, 2])):
                item = np.uintp(items[at])
                found[np.uintp(count)] = at
                count += awaited[item] & (seen_in[item] != span)
                seen_in[item] = span
            for place in range(count):
                entry = np.uintp(found[place])
                histograms[
                    np.uintp(link_of[np.uintp(items[entry])] * bins + _bin(times[entry] - begin))
                ] += 1
        for link in range(starts[row], starts[row + 1]):
            awaited[thens[link]] = 0
        for key in range((starts[row + 1] - starts[row]) * bins):
            keys[np.uintp(size)], counts[np.uintp(size)] = starts[row] * bins + key, histograms[key]
            size += histograms[key] > 0
            histograms[key] = 0
        row += 1
    return row, size


@kernel
def _bin(wait: Index) -> Index:
    """Return the bin of a wait, which is taken as unsigned."""
    return min((np.float64(np.uint64(wait)).view(np.int64) >> _SHIFT) - _FIRST_BIN, MOST_BINS - 1)
