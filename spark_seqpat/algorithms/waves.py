"""The steps that all the algorithms are made of: generate some cells, and count them.

A *wave* is a list of cells whose candidates depend only on earlier waves. A length is searched in
waves by number of items, each pruned by the one before. Listing a length whole, as the 1995 paper
does, would mean 140 million pairs on Online Retail at 1%.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms import counting
from spark_seqpat.algorithms.counting import SupportCounter
from spark_seqpat.algorithms.lattice import Cell, Counted, Lattice
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.spaces import Sequences
from spark_seqpat.algorithms.threshold import Threshold
from spark_seqpat.model.ragged import Ints

# A pass costs about as much as counting this many litemset numbers, however little it counts.
# While a pass is smaller, further waves are generated from its candidates and counted with it.
LOOKAHEAD = 150_000
LOOKAHEAD_WAVES = 8

ITEMS, ITEM_PAIRS = Cell(1, 1), Cell(2, 2)
Wave = list[Cell]
Batch = list[tuple[Cell, Ints]]


class Outcome(NamedTuple):
    """How many candidates were counted, and how many of them proved frequent."""

    candidates: int = 0
    frequent: int = 0

    def plus(self, other: Outcome) -> Outcome:
        return Outcome(self.candidates + other.candidates, self.frequent + other.frequent)

    @property
    def hit_ratio(self) -> float:
        return self.frequent / max(self.candidates, 1)


@dataclass(frozen=True)
class Search:
    """Fills a lattice, wave by wave."""

    space: Sequences
    counter: SupportCounter
    threshold: Threshold
    lattice: Lattice = field(default_factory=Lattice)

    @property
    def query(self) -> Query:
        return self.space.query

    def count_length(self, length: int, phase: str) -> Outcome:
        """Find the frequent sequences of a length from what is known of the one before."""
        return self.count_waves(self._waves_of(length), phase)

    def count_waves(self, waves: Iterable[Wave], phase: str) -> Outcome:
        """Find the frequent sequences of each wave. Small waves wait, and share a pass."""
        outcome, waiting, ahead = Outcome(), Wave(), 0
        for wave in waves:
            budget = LOOKAHEAD - self.lattice.weight(waiting)
            if waiting and ahead < LOOKAHEAD_WAVES and self._generate_within(wave, budget):
                waiting, ahead = waiting + wave, ahead + 1
                continue
            outcome = outcome.plus(self.count_candidates(waiting, phase))
            counted, waiting = self._count_unless_small(wave, phase)
            outcome, ahead = outcome.plus(counted), 0
        return outcome.plus(self.count_candidates(waiting, phase))

    def skip_length(self, length: int, budget: int) -> bool:
        """Generate a length's candidates and leave them uncounted. If they outweigh the budget,
        keep none of them and return False."""
        for wave in self._waves_of(length):
            if not self._generate_within(wave, budget):
                for cell in self.lattice.cells(length):
                    self.lattice.pop_candidates(cell)
                return False
            budget -= self.lattice.weight(wave)
        return True

    def count_candidates(self, cells: Wave, phase: str) -> Outcome:
        """Count the candidates that wait in these cells."""
        return self._count([(cell, self.lattice.pop_candidates(cell)) for cell in cells], phase)

    def is_small(self, cells: Wave) -> bool:
        return self.lattice.weight(cells) <= LOOKAHEAD

    def keep(self, cell: Cell, counted: Counted, phase: str) -> None:
        """Store those of the counted sequences that are frequent."""
        before = self.threshold.min_count
        found = counted.take(np.flatnonzero(counted.freq >= before))
        self.lattice.add_frequent(cell, found)
        self.threshold.raise_for(Frequent(self.space.as_patterns([found.rows]), found.freq))
        if self.threshold.min_count > before:
            self.lattice.drop_below(self.threshold.min_count)
        self.threshold.check(self.lattice.frequent_count, phase, self.space.pattern_length(cell))

    def frequent(self, lengths: range | None = None) -> Frequent:
        """The frequent sequences found so far: of some lengths, or of all."""
        cells = self.lattice.frequent.items()
        parts = [counted for cell, counted in cells if lengths is None or cell.length in lengths]
        freq = np.concatenate([np.empty(0, np.int64), *(part.freq for part in parts)])
        return Frequent(self.space.as_patterns([part.rows for part in parts]), freq)

    def _waves_of(self, length: int) -> Iterator[Wave]:
        for size in range(length, self.query.max_items + 1):
            if size > length and not len(self.lattice.known(Cell(length, size - 1))):
                return
            yield [Cell(length, size)]

    def _count_unless_small(self, wave: Wave, phase: str) -> tuple[Outcome, Wave]:
        """Return what was counted, and the wave itself if it is small enough to wait instead."""
        if wave == [ITEM_PAIRS]:
            return self._count_item_pairs(phase), []
        outcome, batch, weight = Outcome(), Batch(), 0
        for cell, rows in self._generate(wave, counting.BATCH // 4):
            if batch and weight + rows.size > counting.BATCH:
                outcome, batch, weight = outcome.plus(self._count(batch, phase)), [], 0
            batch.append((cell, rows))
            weight += rows.size
        if not outcome.candidates and weight <= LOOKAHEAD:
            self._put(wave, batch)
            return outcome, wave
        return outcome.plus(self._count(batch, phase)), []

    def _count_item_pairs(self, phase: str) -> Outcome:
        """Pairs of items are too many to list as candidates, and are counted directly."""
        items, min_count = len(self.lattice.known(ITEMS)), self.threshold.min_count
        pairs = self.space.count_item_pairs(self.counter, items, phase, min_count)
        self.threshold.check(pairs.frequent, phase, self.space.pattern_length(ITEM_PAIRS))
        allowed = np.flatnonzero(self.space.allowed(pairs.rows))
        self.keep(ITEM_PAIRS, Counted(pairs.rows, pairs.freq).take(allowed), phase)
        return Outcome(pairs.candidates, pairs.frequent)

    def _count(self, batch: Batch, phase: str) -> Outcome:
        candidates = self.space.as_patterns([rows for _, rows in batch])
        freq, first = self.counter.count(candidates, phase, self.threshold.min_count), 0
        for cell, rows in batch:
            self.keep(cell, Counted(rows, freq[first : first + len(rows)]), phase)
            first += len(rows)
        return Outcome(len(freq), int(np.count_nonzero(freq)))

    def _generate(self, wave: Wave, piece: int) -> Iterator[tuple[Cell, Ints]]:
        for cell in wave:
            for rows in self.space.candidates(cell, self.lattice, piece):
                yield cell, rows

    def _generate_within(self, wave: Wave, budget: int) -> bool:
        """Put the wave's candidates in the lattice, or return False if they outweigh the budget."""
        batch = Batch()
        for cell, rows in self._generate(wave, budget + 1):
            if (budget := budget - rows.size) < 0:
                return False
            batch.append((cell, rows))
        self._put(wave, batch)
        return True

    def _put(self, wave: Wave, batch: Batch) -> None:
        for cell in wave:
            pieces = [rows for owner, rows in batch if owner == cell]
            self.lattice.put_candidates(cell, np.vstack([cell.no_rows(), *pieces]))
