"""Patterns as sequences of litemset numbers, and their form for the trie walk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from spark_seqpat.model.block import Block
from spark_seqpat.model.ragged import Ints, Mask, Ragged, starts_of


@dataclass(frozen=True)
class Patterns:
    """Pattern i has the elements `litemsets[n]`, for each n in `sequences[i]`."""

    litemsets: Ragged
    sequences: Ragged

    @classmethod
    def of(cls, patterns: Iterable[Iterable[Sequence[int]]]) -> Patterns:
        numbers: dict[tuple[int, ...], int] = {}
        sequences = Ragged.of(
            [numbers.setdefault(tuple(sorted(element)), len(numbers)) for element in pattern]
            for pattern in patterns
        )
        return cls(Ragged.of(numbers), sequences)

    def __len__(self) -> int:
        return len(self.sequences)

    @property
    def lengths(self) -> Ints:
        """Elements per pattern."""
        return self.sequences.lengths

    @property
    def sizes(self) -> Ints:
        """Items per pattern."""
        return self.sequences.sums(self.litemsets.lengths)

    def take(self, rows: Ints) -> Patterns:
        return Patterns(self.litemsets, self.sequences.take(rows))

    def reversed(self) -> Patterns:
        return Patterns(self.litemsets, self.sequences.reversed())

    def litemsets_with(self, items: Mask) -> Mask:
        """Mark the litemsets that hold a marked item."""
        return self.litemsets.sums(items) > 0

    def compact(self) -> Patterns:
        """The same patterns, without the litemsets that they do not use."""
        used = np.zeros(len(self.litemsets), np.bool_)
        used[self.sequences.values] = True
        numbers = np.cumsum(used, dtype=np.int32) - 1
        sequences = Ragged(self.sequences.starts, numbers[self.sequences.values])
        return Patterns(self.litemsets.take(np.flatnonzero(used)), sequences)

    def as_histories(self, groups: Ragged | None = None) -> Block:
        """Each pattern as a history. With `groups`, an item brings its groups into the basket."""
        elements = self.litemsets.take(self.sequences.values)
        if groups is not None:
            elements = _with_groups(elements, groups)
        return Block.of_sequences(self.sequences.starts, elements.starts, elements.values)


def _with_groups(elements: Ragged, groups: Ragged) -> Ragged:
    added = groups.take(elements.values)
    values = np.insert(added.values, added.starts[:-1], elements.values)
    return Ragged(starts_of(added.lengths + 1)[elements.starts], values)
