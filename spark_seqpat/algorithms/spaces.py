"""What the rows of a lattice stand for: sequences of litemsets, or itemsets.

An itemset is a sequence of rising items, so one join, prune and search serves both phases.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spark_seqpat.algorithms.candidates import Litemsets, apriori_generate
from spark_seqpat.algorithms.lattice import Lattice, Slot
from spark_seqpat.algorithms.query import Query
from spark_seqpat.algorithms.support_counter import Pairs, SupportCounter
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, starts_of


@dataclass(frozen=True)
class Sequences:
    """The search space of the sequence phase, in which a row is a sequence of litemset numbers.

    Under `from_first`, `pairs` has the sequences of two items that are frequent from any basket.
    """

    query: Query
    litemsets: Litemsets
    pairs: Ints | None = None

    def candidates(self, slot: Slot, lattice: Lattice, piece: int) -> Iterator[Ints]:
        for rows in apriori_generate(
            slot, lattice, self.litemsets, self._contiguous, piece, self.pairs
        ):
            yield rows[self.allowed(rows)] if self._forbids_repeats else rows

    def allowed(self, rows: Ints) -> Mask:
        """Mark the candidates that repeat no item, where the query forbids repeats.

        Only the first and the last item need comparing. Any other pair also lies in a smaller
        sequence that the candidate was made from, and that one has passed this test.
        """
        if not self._forbids_repeats:
            return np.ones(len(rows), np.bool_)
        itemsets = self.litemsets.itemsets
        lasts = itemsets.lasts[rows[:, -1]]
        if self.pairs is None:
            return ~self.query.related(itemsets.firsts[rows[:, 0]], lasts)
        # Under `from_first` no smaller sequence lacks the first item, so all must be compared.
        items = itemsets.take(rows.ravel())
        others = Ragged(items.starts[:: rows.shape[1]], items.values).without_lasts()
        clashes = self.query.related(others.values, np.repeat(lasts, others.lengths))
        is_allowed: Mask = np.diff(starts_of(clashes)[others.starts]) == 0
        return is_allowed

    def as_patterns(self, matrices: list[Ints]) -> Patterns:
        return Patterns(self.litemsets.itemsets, Ragged.of_matrices(matrices))

    def pattern_length(self, slot: Slot) -> int:
        return slot.length

    def count_item_pairs(
        self, counter: SupportCounter, items: int, phase: str, min_count: int
    ) -> Pairs:
        return counter.count_ordered(items, phase, min_count)

    @property
    def _contiguous(self) -> bool:
        return self.query.timing.needs_every_step

    @property
    def _forbids_repeats(self) -> bool:
        return self.query.settings.no_repeats


class Itemsets(Sequences):
    """The search space of the litemset phase, in which a row is the items of one itemset.

    No itemset holds an item together with one of its own groups.
    """

    def as_patterns(self, matrices: list[Ints]) -> Patterns:
        itemsets = Ragged.of_matrices(matrices)
        return Patterns(itemsets, Ragged.singletons(len(itemsets)))

    def pattern_length(self, slot: Slot) -> int:
        return 1

    def count_item_pairs(
        self, counter: SupportCounter, items: int, phase: str, min_count: int
    ) -> Pairs:
        return counter.count_together(items, phase, min_count)

    @property
    def _contiguous(self) -> bool:
        return False

    @property
    def _forbids_repeats(self) -> bool:
        return self.query.groups is not None
