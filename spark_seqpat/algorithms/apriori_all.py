"""AprioriAll (Agrawal and Srikant, 1995)."""

from spark_seqpat.algorithms.lattice import Lattice


def apriori_all(lattice: Lattice) -> None:
    """Count every length in turn, each from the frequent sequences of the one before."""
    for k in range(2, lattice.query.max_length + 1):
        if not lattice.has(lattice.cells(k - 1)):
            break
        lattice.count_length(k, "sequence")
