"""Top-k: search at falling thresholds until K patterns turn up."""

import math
from collections.abc import Callable

import numpy as np

from spark_seqpat.algorithms.query import Frequent, Query

# Patterns multiply several times over with each such step, so all the early rounds together cost
# less than the last. That one cannot overshoot far: its threshold rises as it finds patterns.
DESCENT = 0.6


def top_k(search: Callable[[int], Frequent], query: Query, k: int) -> tuple[Frequent, int]:
    """Return the patterns that are as frequent as the K-th wanted one, and that freq."""
    # About √K items are needed to form K pairs. Any other start would give the same answer.
    threshold = int(query.item_freq[: math.isqrt(k) + 1].min())
    while True:
        threshold = max(query.min_count, int(threshold * DESCENT))
        found = search(threshold)
        if len(wanted := found.freq[query.wanted(found.patterns)]) >= k:
            least = int(np.sort(wanted)[-k])
            return found.where(found.freq >= least), least
        if threshold == query.min_count:
            return found, threshold
