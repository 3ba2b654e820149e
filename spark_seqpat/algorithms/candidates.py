"""apriori-generate, for one cell of the lattice at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.join import NOTHING, LitemsetIndex, join, locate
from spark_seqpat.model.ragged import Ints, Ragged, starts_of


class Cell(NamedTuple):
    """The sequences of `length` elements that have `size` items in all."""

    length: int
    size: int

    def no_rows(self) -> Ints:
        return np.empty((0, self.length), np.int32)


class Litemsets(NamedTuple):
    """The litemset mapping: litemset n is `itemsets[n]`."""

    itemsets: Ragged
    neighbours: LitemsetIndex

    @classmethod
    def of(cls, by_size: list[Ints]) -> Litemsets:
        """`by_size[s - 1]` holds the sorted itemsets of s items; the first lists every item."""
        itemsets, items = Ragged.of_matrices(by_size), len(by_size[0])
        subsets = [np.full((items, 1), NOTHING, np.int32)]
        first_smaller = 0
        for smaller, rows in pairwise(by_size):
            places = [locate(smaller, np.delete(rows, j, axis=1)) for j in range(rows.shape[1])]
            subsets.append(np.column_stack(places) + first_smaller)
            first_smaller += len(smaller)
        deletions = Ragged.of_matrices(subsets)
        prefixes = deletions.lasts[items:]
        supersets = starts_of(np.bincount(prefixes, minlength=len(itemsets))) + items
        return cls(
            itemsets,
            LitemsetIndex(items, itemsets.starts, deletions.values, supersets, itemsets.lasts),
        )


def apriori_generate(
    cell: Cell, known: Mapping[Cell, Ints], index: LitemsetIndex, contiguous: bool, piece: int
) -> Iterator[Ints]:
    """The cell's candidates, in pieces of about `piece` litemset numbers.

    These are the sequences for which deleting any one item leaves a known sequence. That implies
    the 1995 join and prune, and also drops a candidate when a smaller element has already failed.
    """
    shorter, smaller = Cell(cell.length - 1, cell.size - 1), Cell(cell.length, cell.size - 1)
    sources = known.get(shorter, shorter.no_rows()), known.get(smaller, smaller.no_rows())
    for parents, new_element in zip(sources, (True, False), strict=True):
        parent = 0
        while parent < len(parents):
            out = np.empty((piece // cell.length + index.items, cell.length), np.int32)
            parent, size = join(parents, parent, new_element, *sources, index, contiguous, out)
            if size:
                yield out[:size].copy()


def sort_order(rows: Ints) -> Ints:
    return np.lexsort(rows.T[::-1])
