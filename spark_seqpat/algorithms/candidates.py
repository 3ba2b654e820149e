"""Candidate generation (the papers' apriori-generate), for one slot of the lattice at a time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms.lattice import Lattice, Slot
from spark_seqpat.kernels.candidate_join import NOTHING, LitemsetIndex, join, locate
from spark_seqpat.model.ragged import Ints, Ragged, starts_of


class Litemsets(NamedTuple):
    """The numbered litemsets. Litemset n has the items `itemsets[n]`."""

    itemsets: Ragged
    neighbours: LitemsetIndex

    @classmethod
    def of(cls, by_size: list[Ints]) -> Litemsets:
        """Number the litemsets, and index their subsets and supersets.

        `by_size[s - 1]` is a matrix with the itemsets of s items as its sorted rows. The first
        matrix lists every item.
        """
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
        index = LitemsetIndex(items, itemsets.starts, deletions.values, supersets, itemsets.lasts)
        return cls(itemsets, index)


def apriori_generate(
    slot: Slot,
    lattice: Lattice,
    litemsets: Litemsets,
    contiguous: bool = False,
    piece: int = 1000,
    pairs: Ints | None = None,
) -> Iterator[Ints]:
    """Yield the slot's candidates, in pieces of about `piece` litemset numbers.

    These are the sequences for which deleting any one item leaves a known sequence. That implies
    the 1995 join and prune, and goes further: `a → b + c` is dropped if `a → b` is not frequent.
    `contiguous` asks for GSP's weaker prune, which a maximum gap needs. `pairs` is given if
    patterns begin in the first basket, and is as in `join`.

    The paper's example has five frequent 3-sequences:

    >>> def candidates(*frequent):
    ...     lattice, items = Lattice(), np.arange(6, dtype=np.int32).reshape(-1, 1)
    ...     lattice.put_candidates(Slot(3, 3), np.array(frequent, np.int32))
    ...     return np.vstack([*apriori_generate(Slot(4, 4), lattice, Litemsets.of([items]))])
    >>> paper = [1, 2, 3], [1, 2, 4], [1, 3, 4], [1, 3, 5], [2, 3, 4]

    The join pairs those that differ only in their last element, which gives 1 2 3 4, 1 2 4 3,
    1 3 4 5 and 1 3 5 4. The prune keeps the one whose 3-subsequences are all frequent:

    >>> candidates(*paper).tolist()
    [[1, 2, 3, 4]]

    1 3 4 5 was pruned for lack of 1 4 5 and 3 4 5. Were those frequent, it would stay:

    >>> candidates(*paper, [1, 4, 5], [3, 4, 5]).tolist()
    [[1, 2, 3, 4], [1, 3, 4, 5]]
    """
    index = litemsets.neighbours
    shorter = lattice.known(Slot(slot.length - 1, slot.size - 1))
    smaller = lattice.known(Slot(slot.length, slot.size - 1))
    anchoring = pairs is not None, Slot(2, 2).no_rows() if pairs is None else pairs
    for parents, new_element in (shorter, True), (smaller, False):
        parent = 0
        while parent < len(parents):
            out = np.empty((piece // slot.length + index.items, slot.length), np.int32)
            parent, size = join(
                parents, parent, new_element, shorter, smaller, index, contiguous, *anchoring, out
            )
            if size:
                yield out[:size].copy()
