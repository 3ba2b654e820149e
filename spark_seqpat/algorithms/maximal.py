"""The maximal phase. Whether one pattern contains another is asked of the trie walk."""

import numpy as np

from spark_seqpat.algorithms.query import Frequent
from spark_seqpat.kernels.support import cover
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, batches
from spark_seqpat.model.timing import Timing

# Items per block of patterns that are walked as histories.
BLOCK = 4_000_000


def maximal_phase(frequent: Frequent, kind: str, groups: Ragged | None = None) -> Frequent:
    """Keep the patterns that no other contains; for `closed`, no other of the same freq.

    Looking only one item up would be wrong under gaps and filters, where the nearest container may
    be several items larger.
    """
    patterns = frequent.patterns
    if kind == "all" or not len(patterns):
        return frequent
    tags = frequent.freq if kind == "closed" else np.zeros(len(patterns), np.int64)
    matcher, nodes = Matcher.of(patterns, Timing())
    uncovered = np.full(matcher.trie.nodes, -1, np.int64)
    uncovered[nodes] = tags
    sizes = patterns.sizes
    # Largest first: whatever a covered pattern contains, its container has covered already.
    for size in np.flatnonzero(np.bincount(sizes))[::-1]:
        rows = np.flatnonzero((sizes == size) & (uncovered[nodes] >= 0))
        _cover(patterns.take(rows), groups, matcher, nodes[rows], tags[rows], uncovered)
    return frequent.where(uncovered[nodes] >= 0)


def contained_in(
    patterns: Patterns, containers: Patterns, tags: tuple[Ints, Ints] | None = None
) -> Mask:
    """Mark the patterns that some container contains: with `tags` for both, one of the same tag."""
    matcher, nodes = Matcher.of(patterns, Timing())
    ours, theirs = tags or (np.zeros(len(p), np.int64) for p in (patterns, containers))
    uncovered = np.full(matcher.trie.nodes, -1, np.int64)
    uncovered[nodes] = ours
    _cover(containers, None, matcher, np.full(len(containers), -1), theirs, uncovered)
    return uncovered[nodes] < 0


def _cover(
    containers: Patterns,
    groups: Ragged | None,
    matcher: Matcher,
    own: Ints,
    tags: Ints,
    uncovered: Ints,
) -> None:
    for rows in batches(containers.sizes, BLOCK):
        block = containers.take(rows).as_histories(groups)
        cover(block, matcher, own[rows], tags[rows], uncovered)
