"""The sequences known so far, and the search for the next ones.

A length is counted in waves by number of items, each pruned by the one before. Listing a length
whole, as the 1995 paper does, would mean 140 million pairs on Online Retail at 1%.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms import counting
from spark_seqpat.algorithms.candidates import Cell, Litemsets, apriori_generate, sort_order
from spark_seqpat.algorithms.counting import Counter
from spark_seqpat.algorithms.query import Frequent
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged

# A pass costs about as much as counting this many litemset numbers, however little it counts.
# While a pass is smaller, further waves ride along, generated from its uncounted candidates.
LOOKAHEAD = 150_000
LOOKAHEAD_WAVES = 8

ITEM_PAIRS = Cell(2, 2)
Wave = list[Cell]
Batch = list[tuple[Cell, Ints]]


class Outcome(NamedTuple):
    candidates: int
    frequent: int


class Lattice:
    """`rows[cell]` holds sorted sequences of litemset numbers.

    They are the frequent ones if the cell is also in `freq`, and uncounted candidates if not.
    """

    def __init__(self, counter: Counter, litemsets: Litemsets) -> None:
        self.counter, self.query, self.litemsets = counter, counter.query, litemsets
        self.rows: dict[Cell, Ints] = {}
        self.freq: dict[Cell, Ints] = {}

    def count_length(self, length: int, phase: str) -> Outcome:
        """Find the frequent sequences of a length from what is known of the one before."""
        return self.count_waves(self._waves_of(length), phase)

    def count_waves(self, waves: Iterable[Wave], phase: str) -> Outcome:
        """Find the frequent sequences of each wave, which depends only on earlier ones."""
        passes = self.counter.log.passes
        first_pass, pending, ahead = len(passes), Wave(), 0
        for wave in waves:
            room = LOOKAHEAD - sum(self.rows[cell].size for cell in pending)
            if pending and ahead < LOOKAHEAD_WAVES and self._propose(wave, room):
                pending, ahead = pending + wave, ahead + 1
                continue
            self.settle(pending, phase)
            pending, ahead = self._start(wave, phase), 0
        self.settle(pending, phase)
        made = passes[first_pass:]
        return Outcome(sum(p.candidates or 0 for p in made), sum(p.frequent or 0 for p in made))

    def skip_length(self, length: int, room: int) -> bool:
        """Generate a length's candidates without counting them, unless they outgrow `room`."""
        for wave in self._waves_of(length):
            if not self._propose(wave, room):
                for cell in self.cells(length):
                    del self.rows[cell]
                return False
            room -= sum(self.rows[cell].size for cell in wave)
        return True

    def settle(self, cells: Wave, phase: str) -> None:
        """Count cells that hold candidates."""
        self._count([(cell, self.rows.pop(cell)) for cell in cells], phase)

    def add(self, cell: Cell, rows: Ints, freq: Ints, phase: str) -> None:
        """Keep the counted rows that are frequent."""
        rows, freq = rows[freq > 0], freq[freq > 0]
        before = self.counter.min_count
        self.counter.found(Frequent(self.as_patterns([rows]), freq))
        if cell in self.freq:
            rows, freq = np.vstack([self.rows[cell], rows]), np.concatenate([self.freq[cell], freq])
        self.rows[cell], self.freq[cell] = rows, freq
        for stale in self.freq if self.counter.min_count > before else [cell]:
            keep = self.freq[stale] >= self.counter.min_count
            self.rows[stale], self.freq[stale] = self.rows[stale][keep], self.freq[stale][keep]
        self.counter.check_held(sum(map(len, self.freq.values())), phase, self.length_of(cell))

    def sort(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            order = sort_order(self.rows[cell])
            self.rows[cell] = self.rows[cell][order]
            if cell in self.freq:
                self.freq[cell] = self.freq[cell][order]

    def cells(self, length: int) -> Wave:
        return sorted(cell for cell in self.rows if cell.length == length)

    def is_small(self, cells: Wave) -> bool:
        return sum(self.rows[cell].size for cell in cells) <= LOOKAHEAD

    def has(self, cells: Iterable[Cell]) -> bool:
        return any(len(self.rows.get(cell, ())) for cell in cells)

    def frequent(self, cells: Iterable[Cell] | None = None) -> Frequent:
        """The frequent sequences of some counted cells, or of all."""
        cells = sorted(self.freq if cells is None else cells)
        freq = np.concatenate([np.empty(0, np.int64), *(self.freq[cell] for cell in cells)])
        return Frequent(self.as_patterns([self.rows[cell] for cell in cells]), freq)

    # What a row means. The litemset phase overrides these, to search itemsets in the same way.

    def as_patterns(self, matrices: list[Ints]) -> Patterns:
        return Patterns(self.litemsets.itemsets, Ragged.of_matrices(matrices))

    def length_of(self, cell: Cell) -> int:
        return cell.length

    def count_item_pairs(self, items: int, phase: str) -> tuple[Ints, Ints]:
        return self.counter.count_ordered(items, phase)

    @property
    def contiguous(self) -> bool:
        return self.query.timing.has_max_gap

    @property
    def forbids_repeats(self) -> bool:
        return self.query.settings.no_repeats

    def _waves_of(self, length: int) -> Iterator[Wave]:
        for size in range(length, self.query.max_items + 1):
            if size > length and not self.has([Cell(length, size - 1)]):
                return
            yield [Cell(length, size)]

    def _start(self, wave: Wave, phase: str) -> Wave:
        """Begin a pass with this wave. Return its cells if they are small enough to wait."""
        if wave == [ITEM_PAIRS]:
            rows, freq = self.count_item_pairs(len(self.rows[Cell(1, 1)]), phase)
            self.add(ITEM_PAIRS, rows, freq * self._allowed(rows), phase)
            return []
        batch, weight, whole = Batch(), 0, True
        for cell, rows in self._generate(wave, counting.BATCH // 4):
            if batch and weight + rows.size > counting.BATCH:
                self._count(batch, phase)
                batch, weight, whole = [], 0, False
            batch.append((cell, rows))
            weight += rows.size
        if whole and weight <= LOOKAHEAD:
            self._hold(wave, batch)
            return wave
        self._count(batch, phase)
        self.sort(cell for cell in wave if cell in self.rows)
        return []

    def _propose(self, wave: Wave, room: int) -> bool:
        batch = Batch()
        for cell, rows in self._generate(wave, room + 1):
            if (room := room - rows.size) < 0:
                return False
            batch.append((cell, rows))
        self._hold(wave, batch)
        return True

    def _hold(self, wave: Wave, batch: Batch) -> None:
        for cell in wave:
            self.rows[cell] = np.vstack([cell.no_rows(), *(r for c, r in batch if c == cell)])
        self.sort(wave)

    def _count(self, batch: Batch, phase: str) -> None:
        freq = self.counter.count(self.as_patterns([rows for _, rows in batch]), phase)
        for cell, rows in batch:
            self.add(cell, rows, freq[: len(rows)], phase)
            freq = freq[len(rows) :]

    def _generate(self, wave: Wave, piece: int) -> Iterator[tuple[Cell, Ints]]:
        index = self.litemsets.neighbours
        for cell in wave:
            for rows in apriori_generate(cell, self.rows, index, self.contiguous, piece):
                yield cell, rows[self._allowed(rows)] if self.forbids_repeats else rows

    def _allowed(self, rows: Ints) -> Mask:
        """Without its first item, or its last, a candidate is known: only those two can clash."""
        if not self.forbids_repeats:
            return np.ones(len(rows), np.bool_)
        itemsets = self.litemsets.itemsets
        firsts = itemsets.values[itemsets.starts[rows[:, 0]]]
        return ~self.query.related(firsts, self.litemsets.neighbours.last_items[rows[:, -1]])
