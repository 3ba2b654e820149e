"""AprioriSome (Agrawal and Srikant, 1995)."""

from collections.abc import Callable

from spark_seqpat.algorithms.maximal import contained_in
from spark_seqpat.algorithms.query import UNLIMITED
from spark_seqpat.algorithms.waves import Search, Wave

# Litemset numbers that a skipped length's candidates may take. The next length is generated from
# them, so they must stay far below what a pass can count.
SKIP_BUDGET = 1_000_000


def next_length(k: int, hit_ratio: float) -> int:
    """The paper's next(k): the more candidates prove frequent, the further it is safe to jump.

    >>> [next_length(2, ratio) for ratio in (0.5, 0.666, 0.75, 0.8, 0.85)]
    [3, 4, 5, 6, 7]
    """
    return k + 1 + sum(hit_ratio >= bound for bound in (0.666, 0.75, 0.80, 0.85))


def apriori_some(search: Search, next_k: Callable[[int, float], int] = next_length) -> None:
    """Find every maximal sequence, without counting most of what they contain."""
    backward_phase(search, forward_phase(search, next_k))


def forward_phase(search: Search, next_k: Callable[[int, float], int]) -> list[int]:
    """Count some lengths, and return the others. Those keep their candidates."""
    skipped = []
    # The first hit ratio is trivially 1, so length 2 is always counted.
    to_count = 2
    for k in range(2, search.query.max_length + 1):
        if not search.lattice.cells(k - 1):
            break
        if k < to_count and search.skip_length(k, SKIP_BUDGET):
            skipped.append(k)
        else:
            to_count = next_k(k, search.count_length(k, "forward").hit_ratio)
    return skipped


def backward_phase(search: Search, skipped: list[int]) -> None:
    """From the longest skipped length down, count the candidates that could still be maximal."""
    skipped = [k for k in skipped if search.lattice.cells(k)]
    search.counter.log.skipped_lengths += skipped
    waiting = Wave()
    for k in reversed(skipped):
        if k < search.query.settings.min_length:
            break
        cells = search.lattice.cells(k)
        # Counting longer leftovers first may spare some of these, but small ones share a pass.
        if not search.is_small(waiting + cells):
            search.count_candidates(waiting, "backward")
            waiting = []
        _drop_contained(search, k)
        waiting += cells
    search.count_candidates(waiting, "backward")


def _drop_contained(search: Search, length: int) -> None:
    """A candidate that a longer frequent sequence contains is not maximal, and needs no count."""
    cells = search.lattice.cells(length)
    matrices = [search.lattice.pop_candidates(cell) for cell in cells]
    longer = search.frequent(range(length + 1, UNLIMITED)).patterns
    contained, first = contained_in(search.space.as_patterns(matrices), longer), 0
    for cell, rows in zip(cells, matrices, strict=True):
        search.lattice.put_candidates(cell, rows[~contained[first : first + len(rows)]])
        first += len(rows)
