"""Customers' histories, packed for the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.ragged import Ints, Mask, Ragged, changes, owners_of, starts_of


class Block(NamedTuple):
    """The histories <(3) (4, 7)> at times 10, 25 and <(9)> at time 12 are::

        histories  0 2 3      int32: history h owns baskets histories[h]:histories[h + 1]
        baskets    0 1 3 4    int32: basket b owns items baskets[b]:baskets[b + 1]
        items      3 4 7 9    int32: item codes, in any order within a basket
        times      10 25 12   int64: one per basket, rising within a history

    Histories and baskets may be empty.
    """

    histories: Ints
    baskets: Ints
    items: Ints
    times: Ints

    @classmethod
    def of_events(cls, histories: Ints, times: Ints, items: Ints) -> Block:
        """The sort phase within a block. History h owns events `histories[h]:histories[h + 1]`."""
        owners = owners_of(histories)
        if np.any((times[1:] < times[:-1]) & (owners[1:] == owners[:-1])):
            order = np.lexsort((times, owners))
            times, items = times[order], items[order]
        opens = np.flatnonzero(changes(owners, times))
        return cls(
            np.searchsorted(opens, histories).astype(np.int32),
            np.append(opens, len(items)).astype(np.int32),
            items.astype(np.int32),
            times[opens].astype(np.int64),
        )

    @classmethod
    def of_sequences(cls, histories: Ints, baskets: Ints, items: Ints) -> Block:
        """Histories whose times are the baskets' positions: 1, 2, and so on."""
        positions = np.arange(1, len(baskets)) - np.repeat(histories[:-1], np.diff(histories))
        histories, baskets, items = (part.astype(np.int32) for part in (histories, baskets, items))
        return cls(histories, baskets, items, positions.astype(np.int64))

    @classmethod
    def joined(cls, blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        return cls(
            starts_of(np.concatenate([np.diff(block.histories) for block in blocks]), np.int32),
            starts_of(np.concatenate([np.diff(block.baskets) for block in blocks]), np.int32),
            np.concatenate([block.items for block in blocks]),
            np.concatenate([block.times for block in blocks]),
        )

    @property
    def item_starts(self) -> Ints:
        """Where each history's items begin."""
        return self.baskets[self.histories]

    def keep(self, items: Mask) -> Block:
        """The same histories and baskets, with only the marked entries of `self.items`."""
        return Block(self.histories, *_keep(self.baskets, self.items, items), self.times)

    def take(self, histories: Ints) -> Block:
        baskets = Ragged(self.histories, np.arange(len(self.times))).take(histories)
        items = Ragged(self.baskets, self.items).take(baskets.values)
        return Block(
            baskets.starts.astype(np.int32),
            items.starts.astype(np.int32),
            items.values,
            self.times[baskets.values],
        )

    def recoded(self, codes: Ints) -> Block:
        """Give items their codes. Items with a negative code go, as do repeats within a basket,
        and baskets left empty. Emptied histories stay, so that histories keep their numbers."""
        return Block(*_recode(self, codes.astype(np.int32), int(codes.max(initial=0)) + 1))

    def reversed(self) -> Block:
        """The block with time running backwards: its last basket becomes its first."""
        return Block(
            self.histories[-1] - self.histories[::-1],
            self.baskets[-1] - self.baskets[::-1],
            self.items[::-1].copy(),
            -self.times[::-1],
        )

    def first_purchases(self) -> Mask:
        """Mark the entries where a history has an item for the first time."""
        return _first_seen(self.item_starts, self.items, int(self.items.max(initial=0)) + 1)

    def last_purchases(self) -> Mask:
        return self.reversed().first_purchases()[::-1].copy()

    def digests(self) -> NDArray[np.uint64]:
        """A hash of each history's events, whatever their order within a basket."""
        return _digests(self)

    def beyond(self, span: int) -> Ints:
        """For each basket, the first one more than `span` later, or else the end of its history."""
        if span == 0:
            return np.arange(1, len(self.baskets), dtype=np.int32)
        return _beyond(self.histories, self.times, span)


@kernel
def _keep(baskets: Ints, items: Ints, marked: Mask) -> tuple[Ints, Ints]:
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
def _recode(block: Block, codes: Ints, alphabet: int) -> tuple[Ints, Ints, Ints, Ints]:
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
            if size > baskets[count]:
                times[count] = block.times[basket]
                count += 1
                baskets[count] = size
        histories[history + 1] = count
    return histories, baskets[: count + 1], items[:size], times[:count]


@kernel
def _first_seen(starts: Ints, items: Ints, alphabet: int) -> Mask:
    first = np.empty(len(items), np.bool_)
    seen_in = np.zeros(alphabet, np.int32)
    for history in range(1, len(starts)):
        for entry in range(np.uintp(starts[history - 1]), np.uintp(starts[history])):
            item = np.uintp(items[entry])
            first[entry] = seen_in[item] != history
            seen_in[item] = history
    return first


@kernel
def _beyond(histories: Ints, times: Ints, span: int) -> Ints:
    beyond = np.empty(len(times), np.int32)
    for history in range(len(histories) - 1):
        later, stop = histories[history], histories[history + 1]
        for basket in range(histories[history], stop):
            while later < stop and times[later] - times[basket] <= span:
                later += 1
            beyond[basket] = later
    return beyond


@kernel
def _digests(block: Block) -> NDArray[np.uint64]:
    digests = np.zeros(len(block.histories) - 1, np.uint64)
    for history in range(len(digests)):
        digest = np.uint64(0)
        for basket in range(block.histories[history], block.histories[history + 1]):
            time = _mix(np.uint64(block.times[basket]))
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                digest += _mix(time + np.uint64(block.items[entry]))
        digests[history] = _mix(digest)
    return digests


@kernel
def _mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
