"""The steps that all the algorithms are made of: generate some slots, and count them.

A *slot* holds the sequences of one length and one number of items. A *wave* is a list of slots
whose candidates depend only on earlier waves, so that they can be counted together.

A length is searched in waves by number of items, each pruned by the one before: `a → b + c` is a
candidate only if `a → b` and `a → c` may be frequent. Listing a length whole, as the 1995 paper
does, would mean 140 million pairs on Online Retail at 1%.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms import support_counter
from spark_seqpat.algorithms.lattice import CountedRows, Lattice, Slot
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.spaces import Itemsets, Sequences
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.algorithms.threshold import Threshold
from spark_seqpat.model.ragged import Ints

# However little a pass counts, starting it costs about as much as counting this many litemset
# numbers. A smaller wave therefore waits: the next waves are generated from its uncounted
# candidates, and all are counted in one pass.
LOOKAHEAD = 150_000
# The most waves that may join one that waits.
LOOKAHEAD_WAVES = 8
# If the items' freqs add up to more than LARGE_LOG, LOOKAHEAD is multiplied by this factor.
LARGE_LOG, LARGE_LOG_FACTOR = 1_000_000, 3

ITEMS, ITEM_PAIRS = Slot(1, 1), Slot(2, 2)
Wave = list[Slot]
Batch = list[tuple[Slot, Ints]]


class Outcome(NamedTuple):
    """By length: how many candidates were counted, and how many of them proved frequent."""

    candidates: Counter[int]
    frequent: Counter[int]

    @classmethod
    def of(cls, *counts: tuple[int, int, int]) -> Outcome:
        """Add up any number of (length, candidates, frequent) triples."""
        outcome = cls(Counter(), Counter())
        for length, candidates, frequent in counts:
            outcome.candidates[length] += candidates
            outcome.frequent[length] += frequent
        return outcome

    def plus(self, other: Outcome) -> Outcome:
        return Outcome(self.candidates + other.candidates, self.frequent + other.frequent)

    def hit_ratio(self, length: int) -> float:
        return self.frequent[length] / max(self.candidates[length], 1)


@dataclass(frozen=True)
class Search:
    """A search in progress, which fills its lattice wave by wave."""

    space: Sequences
    counter: SupportCounter
    threshold: Threshold
    lattice: Lattice = field(default_factory=Lattice)

    @property
    def query(self) -> Query:
        return self.space.query

    def count_length(self, length: int, phase: str) -> None:
        """Find the frequent sequences of a length from what is known of the one before."""
        self.count_waves(self._waves_of(length), phase)

    def count_waves(self, waves: Iterable[Wave], phase: str) -> None:
        """Find the frequent sequences of each wave."""
        for _ in self.outcomes(waves, phase, may_wait=lambda: True):
            continue

    def outcomes(
        self, waves: Iterable[Wave], phase: str, may_wait: Callable[[], bool]
    ) -> Iterator[Outcome]:
        """Count the waves, and yield an outcome after each round of counting. It may be empty.

        While `may_wait()` is true, a small wave is left uncounted, so that it can share a pass with
        the next.
        """
        waiting, ahead = Wave(), 0
        for wave in waves:
            budget = self._lookahead - self.lattice.weight(waiting)
            if waiting and ahead < LOOKAHEAD_WAVES and self.skip(wave, budget):
                waiting, ahead = waiting + wave, ahead + 1
                continue
            yield self.count_candidates(waiting, phase)
            counted, waiting = self._count_unless_small(wave, phase, self._lookahead * may_wait())
            ahead = 0
            yield counted
        yield self.count_candidates(waiting, phase)

    def levels(self) -> Iterator[Wave]:
        """Yield the slots of two items, then those of three, and so on, whatever their length."""
        for size in range(2, self.query.max_items + 1):
            below = [slot.length for slot in self.lattice.slots() if slot.size == size - 1]
            longest = min(max(below, default=0) + 1, self.query.max_length)
            if longest < 2:
                return
            yield [Slot(length, size) for length in range(2, longest + 1)]

    def skip(self, wave: Wave, budget: int) -> bool:
        """Generate the wave's candidates, store them uncounted, and return True.

        If they hold more than `budget` litemset numbers, store none of them and return False.
        """
        batch = Batch()
        for slot, rows in self._generate(wave, max(budget, 0) + 1):
            if (budget := budget - rows.size) < 0:
                return False
            batch.append((slot, rows))
        self._put(wave, batch)
        return True

    def skip_length(self, length: int, budget: int) -> bool:
        """Skip all the waves of a length. Return False as soon as they outweigh the budget."""
        for wave in self._waves_of(length):
            if not self.skip(wave, budget):
                return False
            budget -= self.lattice.weight(wave)
        return True

    def count_candidates(self, slots: Wave, phase: str) -> Outcome:
        """Count the candidates that wait in these slots."""
        return self._count([(slot, self.lattice.pop_candidates(slot)) for slot in slots], phase)

    def is_small(self, slots: Wave) -> bool:
        return self.lattice.weight(slots) <= self._lookahead

    def keep(self, slot: Slot, counted: CountedRows, phase: str) -> None:
        """Store the counted sequences that are frequent, and show them to the threshold."""
        before = self.threshold.min_count
        found = counted.take(np.flatnonzero(counted.freq >= before))
        self.lattice.add_frequent(slot, found)
        frequent = Frequent(self.space.as_patterns([found.rows]), found.freq)
        self.threshold.raise_for(frequent)
        if slot.size > 2:
            self.threshold.watch(found.rows, frequent)
        if self.threshold.min_count > before:
            self.lattice.drop_below(self.threshold.min_count)
        self.threshold.check(self.lattice.frequent_count, phase, self.space.pattern_length(slot))

    def frequent(self, lengths: range | None = None) -> Frequent:
        """The frequent sequences found so far: of some lengths, or of all."""
        slots = self.lattice.frequent.items()
        parts = [counted for slot, counted in slots if lengths is None or slot.length in lengths]
        freq = np.concatenate([np.empty(0, np.int64), *(part.freq for part in parts)])
        return Frequent(self.space.as_patterns([part.rows for part in parts]), freq)

    @property
    def _lookahead(self) -> int:
        """The number of litemset numbers up to which a wave is too small for a pass of its own.

        It is higher on a large log, where a pass takes longer to start. That does not apply to the
        litemset phase, where each candidate needs a bitmap of its own in every tile, and so costs
        more on a large log too.
        """
        is_large = self.query.item_freq.sum() > LARGE_LOG and not isinstance(self.space, Itemsets)
        return LOOKAHEAD * (LARGE_LOG_FACTOR if is_large else 1)

    def _waves_of(self, length: int) -> Iterator[Wave]:
        """Yield the slots of one length, one to a wave, from the fewest items up."""
        for size in range(length, self.query.max_items + 1):
            if size > length and not len(self.lattice.known(Slot(length, size - 1))):
                return
            yield [Slot(length, size)]

    def _count_unless_small(self, wave: Wave, phase: str, small: int) -> tuple[Outcome, Wave]:
        """Count the wave, or store it uncounted if it holds at most `small` litemset numbers.

        Return the outcome, and the slots that now wait: the whole wave, or none.
        """
        if wave == [ITEM_PAIRS]:
            return self._count_item_pairs(phase), []
        outcome, batch, weight = Outcome.of(), Batch(), 0
        for slot, rows in self._generate(wave, support_counter.BATCH // 4):
            if batch and weight + rows.size > support_counter.BATCH:
                outcome, batch, weight = outcome.plus(self._count(batch, phase)), [], 0
            batch.append((slot, rows))
            weight += rows.size
        if not outcome.candidates and weight <= small:
            self._put(wave, batch)
            return outcome, wave
        return outcome.plus(self._count(batch, phase)), []

    def _count_item_pairs(self, phase: str) -> Outcome:
        """Count all pairs of items straight from the histories. They are too many to list."""
        min_count = self.threshold.min_count
        items = int(np.count_nonzero(self.query.item_freq >= min_count))
        pairs = self.space.count_item_pairs(self.counter, items, phase, min_count)
        self.threshold.check(pairs.frequent, phase, self.space.pattern_length(ITEM_PAIRS))
        allowed = np.flatnonzero(self.space.allowed(pairs.rows))
        self.keep(ITEM_PAIRS, CountedRows(pairs.rows, pairs.freq).take(allowed), phase)
        return Outcome.of((2, pairs.candidates, pairs.frequent))

    def _count(self, batch: Batch, phase: str) -> Outcome:
        candidates = self.space.as_patterns([rows for _, rows in batch])
        freq = self.counter.count(candidates, phase, self.threshold.min_count)
        counts, first = [], 0
        for slot, rows in batch:
            own, first = freq[first : first + len(rows)], first + len(rows)
            self.keep(slot, CountedRows(rows, own), phase)
            counts.append((slot.length, len(own), int(np.count_nonzero(own))))
        return Outcome.of(*counts)

    def _generate(self, wave: Wave, piece: int) -> Iterator[tuple[Slot, Ints]]:
        for slot in wave:
            for rows in self.space.candidates(slot, self.lattice, piece):
                yield slot, rows

    def _put(self, wave: Wave, batch: Batch) -> None:
        for slot in wave:
            pieces = [rows for owner, rows in batch if owner == slot]
            self.lattice.put_candidates(slot, np.vstack([slot.no_rows(), *pieces]))
