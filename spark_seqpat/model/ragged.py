"""Lists of lists of numbers, held as two flat arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Index: TypeAlias = Any
"""An integer in a kernel, where Python's int and NumPy's integer types are interchangeable."""
Mask: TypeAlias = NDArray[np.bool_]


def starts_of(lengths: Ints | Mask, dtype: type[np.signedinteger[Any]] = np.int64) -> Ints:
    """Where each run begins, then where the last ends: lengths 2, 0, 3 give 0, 2, 2, 5."""
    starts = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners_of(starts: Ints) -> Ints:
    """The run that each value belongs to: starts 0, 2, 2, 5 give 0, 0, 2, 2, 2."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def changes(*columns: Ints) -> Mask:
    """Mark the first row, and each row that differs from the one before."""
    changed = np.zeros(len(columns[0]), np.bool_)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def places_among_equals(values: Ints) -> Ints:
    """Return how many earlier values equal each value: 7, 3, 7, 7, 3 give 0, 0, 1, 2, 1."""
    order, places = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    places[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return places


def narrowed(values: Ints) -> Ints:
    """Return the values in the smallest type that holds them, for transport."""
    if values.min(initial=0) < 0:
        return values
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def largest_unit(values: Ints) -> int:
    """Return the greatest common divisor, or 0 if all are 0. A few values usually show it."""
    unit, rest = np.uint64(0), np.abs(values).view(np.uint64)
    while len(rest):
        unit = np.gcd.reduce(rest[:1000], initial=unit)
        if unit == 1:
            break
        rest = rest[rest // unit * unit != rest if unit else rest != 0]
    return int(unit)


class Stepped(NamedTuple):
    """Int64 values as `least + unit * steps`, for transport. Dates take two bytes each."""

    least: int
    unit: int
    steps: Ints

    @classmethod
    def of(cls, values: Ints) -> Stepped:
        least = int(values.min()) if len(values) else 0
        if int(values.max(initial=least)) - least >= 2**63:
            return cls(0, 1, values)
        unit = largest_unit(steps := values - least) or 1
        return cls(least, unit, narrowed(steps // unit if unit > 1 else steps))

    @property
    def values(self) -> Ints:
        values = self.steps.astype(np.int64)
        values *= self.unit
        values += self.least
        return values


def batches(weights: Ints, budget: int) -> Iterator[Ints]:
    """Split the row numbers into consecutive batches, each of which weighs about `budget`.

    A row is never cut, so a batch can go over by its last row. The weights 2, 2, 2, 2 and a budget
    of 3 give the rows [0, 1], [2] and [3].
    """
    cuts = np.flatnonzero(changes(starts_of(weights)[:-1] // budget))
    for first, stop in pairwise([*cuts, len(weights)]):
        yield np.arange(first, stop)


@dataclass(frozen=True)
class Ragged:
    """A list of rows of any length. Row i is `values[starts[i]:starts[i + 1]]`.

    The rows [3], [] and [4, 7] have the int64 starts 0, 1, 1, 3 and the int32 values 3, 4, 7.
    """

    starts: Ints
    values: Ints

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]]) -> Ragged:
        rows = list(rows)
        lengths = np.array([len(row) for row in rows], np.int64)
        return cls(starts_of(lengths), np.array([v for row in rows for v in row], np.int32))

    @classmethod
    def of_matrices(cls, matrices: Iterable[Ints]) -> Ragged:
        """The rows of all the matrices, which may differ in width."""
        matrices = list(matrices)
        widths = np.array([matrix.shape[1] for matrix in matrices], np.int64)
        lengths = np.repeat(widths, [len(matrix) for matrix in matrices])
        values = np.concatenate([np.empty(0, np.int32), *(m.ravel() for m in matrices)])
        return cls(starts_of(lengths), values.astype(np.int32, copy=False))

    @classmethod
    def singletons(cls, count: int) -> Ragged:
        """The rows [0], [1], and so on."""
        return cls(np.arange(count + 1), np.arange(count, dtype=np.int32))

    def __reduce__(self) -> tuple[Any, ...]:
        return _widened, (narrowed(self.lengths), narrowed(self.values))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.values[self.starts[row] : self.starts[row + 1]]

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def firsts(self) -> Ints:
        return self.values[self.starts[:-1]]

    @property
    def lasts(self) -> Ints:
        return self.values[self.starts[1:] - 1]

    def take(self, rows: Ints) -> Ragged:
        return self._runs(self.starts[rows], self.starts[rows + 1])

    def places(self, rows: Ints) -> Ints:
        """Return the positions in `values` of these rows' values, one row after another."""
        return _spans(self.starts[rows], self.starts[rows + 1])[1]

    def without_lasts(self) -> Ragged:
        return self._runs(self.starts[:-1], self.starts[1:] - 1)

    def reversed(self) -> Ragged:
        """Each row back to front."""
        mirror = np.repeat(self.starts[:-1] + self.starts[1:] - 1, self.lengths)
        return Ragged(self.starts, self.values[mirror - np.arange(len(self.values))])

    def followed_by(self, other: Ragged) -> Ragged:
        """These rows, then the other's."""
        starts = np.concatenate([self.starts[:-1], other.starts + self.starts[-1]])
        return Ragged(starts, np.concatenate([self.values, other.values]))

    def sums(self, weights: Ints | Mask) -> Ints:
        """For each row, the sum of `weights[value]`."""
        return np.diff(starts_of(weights[self.values].astype(np.int64))[self.starts])

    def _runs(self, first: Ints, stop: Ints) -> Ragged:
        starts, places = _spans(first, stop)
        return Ragged(starts, self.values[places])


def _spans(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Return the ranges `first[i]:stop[i]` as the starts and values of ragged rows.

    The ranges 5:7 and 1:2 give the starts 0, 2, 3 and the values 5, 6, 1.
    """
    starts = starts_of(stop - first)
    return starts, np.repeat(first - starts[:-1], stop - first) + np.arange(starts[-1])


def _widened(lengths: Ints, values: Ints) -> Ragged:
    return Ragged(starts_of(lengths), values.astype(np.int32))
