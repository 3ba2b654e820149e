"""GSP (Srikant and Agrawal, 1996)."""

from collections.abc import Iterator

from spark_seqpat.algorithms.lattice import Cell
from spark_seqpat.algorithms.waves import Search, Wave


def gsp(search: Search) -> None:
    """Count level by level, where level k holds the sequences of k items, of whatever length.

    The sequences of one element are the litemsets, and are known already. Time constraints act in
    the counting, and a maximum gap also limits the prune to contiguous subsequences.
    """
    search.count_waves(_levels(search), "sequence")


def _levels(search: Search) -> Iterator[Wave]:
    for k in range(2, search.query.max_items + 1):
        below = [cell.length for cell in search.lattice.cells() if cell.size == k - 1]
        if not below:
            return
        longest = min(max(below) + 1, search.query.max_length)
        if longest < 2:
            return
        yield [Cell(length, k) for length in range(2, longest + 1)]
