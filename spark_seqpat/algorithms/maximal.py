"""The maximal phase.

To learn which patterns a pattern contains, we treat it as a customer's history and search it with
the trie walk.
"""

import numpy as np

from spark_seqpat.algorithms.query import Frequent
from spark_seqpat.kernels.support import cover
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, batches
from spark_seqpat.model.timing import Timing

# Items per block of patterns that are walked as histories.
BLOCK = 4_000_000


def maximal_phase(
    frequent: Frequent, kind: str, groups: Ragged | None = None, from_first: bool = False
) -> Frequent:
    """Keep the patterns that no other contains, or for `closed`, no other of the same freq.

    Every larger pattern is considered, and not only those with one more item. Under gaps and
    filters, the smallest pattern that contains this one may be several items larger.

    Under `from_first`, a first step can be contained only in a first step. That customers began
    with `a → b` does not say that any began with `b`.
    """
    patterns = frequent.patterns
    if kind == "all" or not len(patterns):
        return frequent
    tags = frequent.freq if kind == "closed" else np.zeros(len(patterns), np.int64)
    matcher, nodes = Matcher.of(patterns, Timing(from_first=from_first))
    uncovered = np.full(matcher.trie.nodes, -1, np.int64)
    uncovered[nodes] = tags
    sizes = patterns.sizes
    # The largest patterns go first. One that is already struck out need not be searched, because
    # the pattern that contains it has struck out all that it contains.
    for size in np.flatnonzero(np.bincount(sizes))[::-1]:
        rows = np.flatnonzero((sizes == size) & (uncovered[nodes] >= 0))
        _cover(patterns.take(rows), groups, matcher, nodes[rows], tags[rows], uncovered)
    return frequent.where(uncovered[nodes] >= 0)


def contained_in(
    patterns: Patterns,
    containers: Patterns,
    tags: tuple[Ints, Ints] | None = None,
    groups: Ragged | None = None,
    timing: Timing | None = None,
) -> Mask:
    """Mark the patterns that one of the `containers` contains.

    `tags` has a number for each pattern and one for each container. If it is given, only a
    container with the pattern's own tag counts. With `groups`, an item contains its groups too.
    """
    matcher, nodes = Matcher.of(patterns, timing or Timing())
    ours, theirs = tags or (np.zeros(len(p), np.int64) for p in (patterns, containers))
    uncovered = np.full(matcher.trie.nodes, -1, np.int64)
    uncovered[nodes] = ours
    _cover(containers, groups, matcher, np.full(len(containers), -1), theirs, uncovered)
    return uncovered[nodes] < 0


def _cover(
    containers: Patterns,
    groups: Ragged | None,
    matcher: Matcher,
    own: Ints,
    tags: Ints,
    uncovered: Ints,
) -> None:
    """Run `kernels.support.cover` on the containers, one block of them at a time."""
    for rows in batches(containers.sizes, BLOCK):
        block = containers.take(rows).as_histories(groups)
        cover(block, matcher, own[rows], tags[rows], uncovered)
