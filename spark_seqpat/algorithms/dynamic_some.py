"""DynamicSome (Agrawal and Srikant, 1995)."""

import numpy as np

from spark_seqpat.algorithms.apriori_some import backward_phase
from spark_seqpat.algorithms.candidates import Cell
from spark_seqpat.algorithms.lattice import Lattice

# Litemset numbers that the candidates of all skipped lengths may take together.
INTERMEDIATE_ROOM = 100_000_000


def dynamic_some(lattice: Lattice) -> None:
    """Count every `step`-th length with candidates made on the fly, then fill in the rest."""
    step, longest = lattice.query.settings.step, lattice.query.max_length

    # Initialisation phase
    k = 1
    while k < min(step, longest) and lattice.has(lattice.cells(k)):
        k += 1
        lattice.count_length(k, "initialisation")

    # Forward phase
    while k + step <= longest and lattice.has(lattice.cells(k)):
        _count_on_the_fly(lattice, k, step)
        k += step

    # Intermediate phase
    skipped, room = [], INTERMEDIATE_ROOM
    for length in range(step + 1, min(k + step, longest + 1)):
        if length % step and lattice.has(lattice.cells(length - 1)):
            if not lattice.skip_length(length, room):
                raise lattice.counter.too_many_candidates(length, room // length)
            room -= sum(lattice.rows[cell].size for cell in lattice.cells(length))
            skipped.append(length)

    backward_phase(lattice, skipped)


def _count_on_the_fly(lattice: Lattice, k: int, step: int) -> None:
    heads, tails = (lattice.frequent(lattice.cells(length)).patterns for length in (k, step))
    pairs, freq = lattice.counter.otf_generate(heads, tails)
    head, tail = pairs.T
    rows = np.hstack(
        [
            heads.sequences.values.reshape(-1, k)[head],
            tails.sequences.values.reshape(-1, step)[tail],
        ]
    )
    sizes = heads.sizes[head] + tails.sizes[tail]
    for size in np.unique(sizes).tolist():
        lattice.add(Cell(k + step, size), rows[sizes == size], freq[sizes == size], "forward")
    lattice.sort(lattice.cells(k + step))
