"""GSP (Srikant and Agrawal, 1996)."""

from spark_seqpat.algorithms.waves import Search


def gsp(search: Search) -> None:
    """Count level by level, where level k holds the sequences of k items, of whatever length.

    The sequences of one element are the litemsets, and are known already. Time constraints act in
    the counting, and a maximum gap also limits the prune to contiguous subsequences.
    """
    search.count_waves(search.levels(), "sequence")
