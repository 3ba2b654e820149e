"""The sequences that a search knows so far. This only stores them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spark_seqpat.model.ragged import Ints


class Cell(NamedTuple):
    """The sequences of `length` elements that have `size` items in all."""

    length: int
    size: int

    def no_rows(self) -> Ints:
        return np.empty((0, self.length), np.int32)


class Counted(NamedTuple):
    rows: Ints
    freq: Ints

    def take(self, places: Ints) -> Counted:
        return Counted(self.rows[places], self.freq[places])


class Lattice:
    """A cell holds either its frequent sequences, or candidates that wait to be counted.

    Either is an int32 matrix with a sequence of litemset numbers in each row, in sorted order.
    """

    def __init__(self) -> None:
        self._frequent: dict[Cell, Counted] = {}
        self._candidates: dict[Cell, Ints] = {}

    def known(self, cell: Cell) -> Ints:
        """The sequences that may be frequent: those that are, or else the candidates."""
        if cell in self._frequent:
            return self._frequent[cell].rows
        return self._candidates.get(cell, cell.no_rows())

    def cells(self, length: int | None = None) -> list[Cell]:
        """The cells of one length, or of all, that hold a sequence."""
        cells = sorted({*self._frequent, *self._candidates})
        return [c for c in cells if length in (None, c.length) and len(self.known(c))]

    def uncounted(self, length: int) -> list[Cell]:
        """The cells of this length in which candidates wait."""
        return [cell for cell in self.cells(length) if cell not in self._frequent]

    def weight(self, cells: Iterable[Cell]) -> int:
        """The litemset numbers in these cells, which is what it costs to hold or count them."""
        return sum(self.known(cell).size for cell in cells)

    @property
    def frequent(self) -> dict[Cell, Counted]:
        return dict(sorted(self._frequent.items()))

    @property
    def frequent_count(self) -> int:
        return sum(len(counted.freq) for counted in self._frequent.values())

    def add_frequent(self, cell: Cell, found: Counted) -> None:
        if cell in self._frequent:
            found = Counted(*map(np.concatenate, zip(self._frequent[cell], found, strict=True)))
        self._frequent[cell] = found.take(_sort_order(found.rows))

    def drop_below(self, min_count: int) -> None:
        for cell, counted in self._frequent.items():
            self._frequent[cell] = counted.take(np.flatnonzero(counted.freq >= min_count))

    def put_candidates(self, cell: Cell, rows: Ints) -> None:
        self._candidates[cell] = rows[_sort_order(rows)]

    def pop_candidates(self, cell: Cell) -> Ints:
        return self._candidates.pop(cell, cell.no_rows())


def _sort_order(rows: Ints) -> Ints:
    return np.lexsort(rows.T[::-1])
