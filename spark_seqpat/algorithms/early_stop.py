"""Proving that a search will pass `max_patterns`, without listing the patterns.

Every part of a frequent pattern is frequent too. One that goes round eight items three times has
over ten million different parts. So if that one pattern is frequent, a search that holds all the
frequent patterns is sure to stop, and may as well stop at once.
"""

import numpy as np

from spark_seqpat.algorithms.query import Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.model.patterns import Patterns

# The patterns that are tried go round up to this many of the commonest items, in up to so many
# steps.
CYCLE, STEPS = 12, 64


def least_frequent_patterns(counter: SupportCounter, query: Query, min_count: int) -> int:
    """Return a number of frequent patterns that there certainly are. It takes one small pass."""
    timing, settings = query.timing, query.settings
    is_filtered = query.required != RequiredItems() or settings.no_repeats
    if is_filtered or timing.needs_every_step or timing.from_first:
        return 0
    cycles = range(1, min(CYCLE, len(query.item_freq)) + 1)
    tried = [(cycle, n) for cycle in cycles for n in range(1, min(STEPS, query.max_length) + 1)]
    patterns = Patterns.of([[step % cycle] for step in range(n)] for cycle, n in tried)
    frequent = np.flatnonzero(counter.count(patterns, "checking the limit", min_count))
    return max((_parts(*tried[place]) for place in frequent), default=0)


def _parts(cycle: int, steps: int) -> int:
    """Return how many different parts a pattern has that goes round `cycle` items.

    `a → b → a` has `a`, `b`, `a → a`, `a → b`, `b → a` and itself:

    >>> _parts(2, 3), _parts(8, 24)
    (6, 16254719)
    """
    # Each step doubles the parts so far, less those that the item's last step has made already.
    counts = [1]
    for step in range(steps):
        counts.append(2 * counts[-1] - (counts[step - cycle] if step >= cycle else 0))
    return counts[-1] - 1
