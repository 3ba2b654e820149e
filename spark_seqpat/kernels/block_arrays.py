"""Filtering, recoding and searching the arrays of a block."""

from __future__ import annotations

import numpy as np

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.ragged import Ints, Mask
from spark_seqpat.model.timing import FOREVER


def keep(block: Block, items: Mask) -> Block:
    """The same histories and baskets, with only the marked entries of `block.items`."""
    return Block(block.histories, *_keep(block.baskets, block.items, items), block.times)


def keep_baskets(block: Block, baskets: Mask) -> Block:
    """The same histories, with every basket emptied that is not marked."""
    return keep(block, np.repeat(baskets, np.diff(block.baskets)))


def recoded(block: Block, codes: Ints, every_basket: bool = False) -> Block:
    """Replace each item with `codes[item]`, and drop whatever is not needed.

    Items with a negative code are dropped, as are repeats within a basket. So are baskets left
    empty, unless `every_basket` is set.
    Empty histories stay, so that all histories keep their numbers.
    """
    alphabet = int(codes.max(initial=0)) + 1
    return Block(*_recode(block, codes.astype(np.int32), alphabet, every_basket))


def with_codes(block: Block, codes: Ints) -> Block:
    """Replace each item with `codes[item]`, or drop it if that is negative. Every basket stays."""
    items = codes.astype(np.int32)[block.items]
    return keep(block._replace(items=items), items >= 0)


def first_purchases(block: Block) -> Mask:
    """Mark the entries where a history has an item for the first time."""
    return _first_seen(block.item_starts, block.items, int(block.items.max(initial=0)) + 1)


def last_purchases(block: Block) -> Mask:
    """Mark the entries where a history has an item for the last time."""
    return first_purchases(block.reversed())[::-1].copy()


def beyond(block: Block, span: int) -> Ints:
    """For each basket, return the first basket of its history that is more than `span` later.

    If there is none, that is the end of the history. The times 1, 3, 9 and a span of 2 give 2, 2,
    3.
    """
    if span == 0:
        return np.arange(1, len(block.baskets), dtype=np.int32)
    if span == FOREVER:
        return np.repeat(block.histories[1:], np.diff(block.histories))
    return _beyond(block.histories, block.times, np.uint64(span))


def past_skip(block: Block, max_skip: int) -> Ints:
    """For each basket, return the first one that has more than `max_skip` baskets in between.

    If there is none, that is the end of the history.
    """
    ends = beyond(block, FOREVER)
    if max_skip >= len(ends):
        return ends
    return np.minimum(np.arange(max_skip + 2, len(ends) + max_skip + 2, dtype=np.int32), ends)


@kernel
def _keep(baskets: Ints, items: Ints, marked: Mask) -> tuple[Ints, Ints]:
    """Return a block's `baskets` and `items` arrays, with only the entries of `items` in `marked`.

    `before[e]` counts the marked entries before entry e.
    """
    kept = np.empty(len(items), np.int32)
    before = np.empty(len(items) + 1, np.int32)
    size = 0
    for entry in range(len(items)):
        before[entry] = size
        kept[np.uintp(size)] = items[entry]
        size += marked[entry]
    before[len(items)] = size
    starts = np.empty(len(baskets), np.int32)
    for basket in range(len(baskets)):
        starts[basket] = before[np.uintp(baskets[basket])]
    return starts, kept[:size]


@kernel
def _recode(
    block: Block, codes: Ints, alphabet: int, every_basket: bool
) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the four arrays of the block that `recoded` describes.

    `codes[item]` is the item's new code, and is below `alphabet`. `seen_in[code]` is the last
    basket that had the code, plus one.
    """
    histories = np.zeros(len(block.histories), np.int32)
    baskets = np.zeros(len(block.baskets), np.int32)
    items = np.empty(len(block.items), np.int32)
    times = np.empty(len(block.times), np.int64)
    seen_in = np.zeros(alphabet, np.int32)
    size = count = 0
    for history in range(len(histories) - 1):
        for basket in range(block.histories[history], block.histories[history + 1]):
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                code = codes[block.items[entry]]
                if code >= 0 and seen_in[code] != basket + 1:
                    seen_in[code] = basket + 1
                    items[size] = code
                    size += 1
            if size > baskets[count] or every_basket:
                times[count] = block.times[basket]
                count += 1
                baskets[count] = size
        histories[history + 1] = count
    return histories, baskets[: count + 1], items[:size], times[:count]


@kernel
def _first_seen(starts: Ints, items: Ints, alphabet: int) -> Mask:
    """Mark the entries of `items` that are the first of their item in their history.

    History h has `items[starts[h]:starts[h + 1]]`, and all codes are below `alphabet`.
    """
    first = np.empty(len(items), np.bool_)
    seen_in = np.zeros(alphabet, np.int32)
    for history in range(1, len(starts)):
        for entry in range(np.uintp(starts[history - 1]), np.uintp(starts[history])):
            item = np.uintp(items[entry])
            first[entry] = seen_in[item] != history
            seen_in[item] = history
    return first


@kernel
def _beyond(histories: Ints, times: Ints, span: np.uint64) -> Ints:
    """Work out `beyond` from a block's `histories` and `times` arrays.

    Differences of times are taken as unsigned, since they may be twice the greatest int64.
    """
    beyond = np.empty(len(times), np.int32)
    for history in range(len(histories) - 1):
        later, stop = histories[history], histories[history + 1]
        for basket in range(histories[history], stop):
            while later < stop and np.uint64(times[later] - times[basket]) <= span:
                later += 1
            beyond[basket] = later
    return beyond
