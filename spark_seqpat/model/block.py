"""Customers' histories, packed for the kernels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from spark_seqpat.model.ragged import Ints, Ragged, Stepped, narrowed, owners_of, starts_of


class Block(NamedTuple):
    """Many customers' histories, held as four flat arrays.

    The histories `3 → 4 + 7` at the times 10 and 25, and `9` at the time 12, are::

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
    def of_sequences(cls, histories: Ints, baskets: Ints, items: Ints) -> Block:
        """Build a block whose times are the baskets' positions in their history, from 1."""
        positions = np.arange(1, len(baskets)) - np.repeat(histories[:-1], np.diff(histories))
        histories, baskets, items = (part.astype(np.int32) for part in (histories, baskets, items))
        return cls(histories, baskets, items, positions.astype(np.int64))

    def __reduce__(self) -> tuple[Any, ...]:
        # Every pass fetches its blocks from the JVM, so they are pickled small. Lengths and item
        # codes mostly fit in a byte or two.
        lengths = (narrowed(np.diff(starts)) for starts in (self.histories, self.baskets))
        return _widened, (*lengths, narrowed(self.items), Stepped.of(self.times))

    @property
    def item_starts(self) -> Ints:
        """Where each history's items begin."""
        return self.baskets[self.histories]

    @property
    def pairs(self) -> Ints:
        """For each entry of `items`, its history and its item as `history << 32 | item`."""
        return (owners_of(self.item_starts).astype(np.int64) << 32) | self.items

    def take(self, histories: Ints) -> Block:
        baskets = Ragged(self.histories, np.arange(len(self.times))).take(histories)
        items = Ragged(self.baskets, self.items).take(baskets.values)
        starts = baskets.starts.astype(np.int32), items.starts.astype(np.int32)
        return Block(*starts, items.values, self.times[baskets.values])

    def between(self, first: int, stop: int) -> Block:
        """Return the histories `first:stop`, without copying their items."""
        histories = self.histories[first : stop + 1]
        baskets = self.baskets[histories[0] : histories[-1] + 1]
        items = self.items[baskets[0] : baskets[-1]]
        times = self.times[histories[0] : histories[-1]]
        return Block(histories - histories[0], baskets - baskets[0], items, times)

    def reversed(self) -> Block:
        """The block with time running backwards: its last basket becomes its first."""
        return Block(
            self.histories[-1] - self.histories[::-1],
            self.baskets[-1] - self.baskets[::-1],
            self.items[::-1].copy(),
            ~self.times[::-1],  # ~t is -t - 1, which cannot overflow as -t can
        )


def _widened(histories: Ints, baskets: Ints, items: Ints, times: Stepped) -> Block:
    starts = starts_of(histories, np.int32), starts_of(baskets, np.int32)
    return Block(*starts, items.astype(np.int32), times.values)
