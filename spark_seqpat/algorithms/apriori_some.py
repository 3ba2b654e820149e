"""AprioriSome (Agrawal and Srikant, 1995)."""

from collections.abc import Callable

from spark_seqpat.algorithms.lattice import Lattice, Wave
from spark_seqpat.algorithms.maximal import contained_in

# Litemset numbers that a skipped length's candidates may take. The next length is generated from
# them, so they must stay far below what a pass can count.
SKIP_ROOM = 1_000_000


def next_length(k: int, hit_ratio: float) -> int:
    """The paper's next(k): the more candidates prove frequent, the further it is safe to jump.

    >>> [next_length(2, ratio) for ratio in (0.5, 0.666, 0.75, 0.8, 0.85)]
    [3, 4, 5, 6, 7]
    """
    return k + 1 + sum(hit_ratio >= bound for bound in (0.666, 0.75, 0.80, 0.85))


def apriori_some(lattice: Lattice, next_k: Callable[[int, float], int] = next_length) -> None:
    """Find every maximal sequence, without counting most of what they contain."""
    backward_phase(lattice, forward_phase(lattice, next_k))


def forward_phase(lattice: Lattice, next_k: Callable[[int, float], int]) -> list[int]:
    """Count some lengths, and return the others. Those keep their candidates."""
    skipped = []
    # The first hit ratio is trivially 1, so length 2 is always counted.
    to_count = 2
    for k in range(2, lattice.query.max_length + 1):
        if not lattice.has(lattice.cells(k - 1)):
            break
        if k < to_count and lattice.skip_length(k, SKIP_ROOM):
            skipped.append(k)
        else:
            candidates, frequent = lattice.count_length(k, "forward")
            to_count = next_k(k, frequent / max(candidates, 1))
    return skipped


def backward_phase(lattice: Lattice, skipped: list[int]) -> None:
    """From the longest skipped length down, count the candidates that could still be maximal."""
    skipped = [k for k in skipped if lattice.has(lattice.cells(k))]
    lattice.counter.log.skipped_lengths += skipped
    waiting = Wave()
    for k in reversed(skipped):
        if k < lattice.query.settings.min_length:
            break
        cells = lattice.cells(k)
        # Counting longer leftovers first may spare some of these, but small ones share a pass.
        if not lattice.is_small(waiting + cells):
            lattice.settle(waiting, "backward")
            waiting = []
        longer = lattice.frequent(cell for cell in lattice.freq if cell.length > k).patterns
        contained = contained_in(lattice.as_patterns([lattice.rows[c] for c in cells]), longer)
        for cell in cells:
            rows = lattice.rows[cell]
            lattice.rows[cell], contained = rows[~contained[: len(rows)]], contained[len(rows) :]
        waiting += cells
    lattice.settle(waiting, "backward")
