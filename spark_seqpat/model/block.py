"""Customers' histories, packed for the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_seqpat.model.ragged import Ints, Ragged, changes, owners_of, starts_of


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

    def take(self, histories: Ints) -> Block:
        baskets = Ragged(self.histories, np.arange(len(self.times))).take(histories)
        items = Ragged(self.baskets, self.items).take(baskets.values)
        return Block(
            baskets.starts.astype(np.int32),
            items.starts.astype(np.int32),
            items.values,
            self.times[baskets.values],
        )

    def reversed(self) -> Block:
        """The block with time running backwards: its last basket becomes its first."""
        return Block(
            self.histories[-1] - self.histories[::-1],
            self.baskets[-1] - self.baskets[::-1],
            self.items[::-1].copy(),
            -self.times[::-1],
        )
