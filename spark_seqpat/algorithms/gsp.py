"""GSP (Srikant and Agrawal, 1996)."""

from spark_seqpat.algorithms.early_stop import least_frequent_patterns
from spark_seqpat.algorithms.waves import Search

# A search that holds this share of `max_patterns` checks whether it is sure to pass them.
CHECKED_FROM = 0.01


def gsp(search: Search) -> None:
    """Count level by level, where level k holds the sequences of k items, of whatever length.

    The sequences of one element are the litemsets, and are known already. Time constraints act in
    the counting, and a maximum gap also limits the prune to contiguous subsequences.
    """
    settings, is_checked = search.query.settings, False
    # The search may stop early only if nothing can rescue it: neither CloSpan nor a rising count.
    can_switch = settings.algorithm == "auto" and not settings.beyond("clospan")
    is_fixed = not (can_switch or settings.top_k or search.query.budget)
    for _ in search.outcomes(search.levels(), "sequence", may_wait=lambda: True):
        is_large = search.lattice.frequent_count > settings.max_patterns * CHECKED_FROM
        if is_fixed and is_large and not is_checked:
            certain = least_frequent_patterns(
                search.counter, search.query, search.threshold.min_count
            )
            search.threshold.check(certain, "sequence", max(search.lattice.slots()).length)
            is_checked = True
