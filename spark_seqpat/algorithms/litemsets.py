"""The litemset phase: find the frequent itemsets, counted once per customer, and number them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spark_seqpat.algorithms.candidates import Cell, Litemsets
from spark_seqpat.algorithms.counting import Counter
from spark_seqpat.algorithms.lattice import Lattice, Wave
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Ragged

PHASE = "litemset"


class _Itemsets(Lattice):
    """Apriori. An itemset is a sequence of rising items, so the same join and prune find it."""

    def as_patterns(self, matrices: list[Ints]) -> Patterns:
        itemsets = Ragged.of_matrices(matrices)
        return Patterns(itemsets, Ragged.singletons(len(itemsets)))

    def length_of(self, cell: Cell) -> int:
        return 1

    def count_item_pairs(self, items: int, phase: str) -> tuple[Ints, Ints]:
        return self.counter.count_together(items, phase)

    @property
    def contiguous(self) -> bool:
        return False

    @property
    def forbids_repeats(self) -> bool:
        return self.query.groups is not None

    def sizes(self) -> Iterator[Wave]:
        for size in range(2, self.query.largest_litemset + 1):
            if len(self.rows.get(Cell(size - 1, size - 1), ())) < size:
                return
            yield [Cell(size, size)]


def litemset_phase(counter: Counter) -> Lattice:
    """The lattice for the sequence phase, holding the litemsets as its 1-sequences."""
    item_freq = counter.query.item_freq
    item_freq = item_freq[item_freq >= counter.min_count]
    items = np.arange(len(item_freq), dtype=np.int32).reshape(-1, 1)
    search = _Itemsets(counter, Litemsets.of([items]))
    search.add(Cell(1, 1), items, item_freq, PHASE)
    search.count_waves(search.sizes(), PHASE)

    cells = sorted(search.freq)
    lattice = Lattice(counter, Litemsets.of([search.rows[cell] for cell in cells]))
    first = 0
    for cell in cells:
        freq = search.freq[cell]
        numbers = np.arange(first, first + len(freq), dtype=np.int32).reshape(-1, 1)
        lattice.rows[Cell(1, cell.size)], lattice.freq[Cell(1, cell.size)] = numbers, freq
        first += len(freq)
    return lattice
