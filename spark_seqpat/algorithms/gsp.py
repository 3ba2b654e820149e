"""GSP (Srikant and Agrawal, 1996)."""

from collections.abc import Iterator

from spark_seqpat.algorithms.candidates import Cell
from spark_seqpat.algorithms.lattice import Lattice, Wave


def gsp(lattice: Lattice) -> None:
    """Count level by level, where level k holds the sequences of k items, of whatever length.

    The sequences of one element are the litemsets, and are known already. Time constraints act in
    the counting, and a maximum gap also limits the prune to contiguous subsequences.
    """
    lattice.count_waves(_levels(lattice), "sequence")


def _levels(lattice: Lattice) -> Iterator[Wave]:
    for k in range(2, lattice.query.max_items + 1):
        below = [cell.length for cell in lattice.rows if cell.size == k - 1 and lattice.has([cell])]
        if not below:
            return
        longest = min(max(below) + 1, lattice.query.max_length)
        if longest < 2:
            return
        yield [Cell(length, k) for length in range(2, longest + 1)]
