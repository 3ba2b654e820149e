"""Adding up the trie walk's hits."""

from collections.abc import Iterator

import numpy as np

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Ints


def count_support(block: Block, matcher: Matcher) -> Iterator[Counts]:
    """For each node of the matcher's trie, the histories that contain it."""
    counts = np.zeros(matcher.trie.nodes, np.int32)
    for hits in walk(block, matcher):
        _add(counts, hits.nodes)
    yield Counts.of_dense(counts)


def cover(block: Block, matcher: Matcher, own: Ints, tags: Ints, uncovered: Ints) -> None:
    """Strike out the trie nodes that some history contains, by setting `uncovered[node]` to -1.

    The histories are themselves patterns. History h strikes only nodes whose `uncovered` equals
    `tags[h]`, which is how closed patterns compare freq, and never `own[h]`, the node that it is.
    """
    for hits in walk(block, matcher):
        first = hits.first_history
        _cover(uncovered, hits.starts, hits.nodes, own[first:], tags[first:])


@kernel
def _add(counts: Ints, nodes: Ints) -> None:
    for node in nodes:
        counts[np.uintp(node)] += 1


@kernel
def _cover(uncovered: Ints, starts: Ints, nodes: Ints, own: Ints, tags: Ints) -> None:
    for history in range(len(starts) - 1):
        for hit in range(starts[history], starts[history + 1]):
            if nodes[hit] != own[history] and uncovered[nodes[hit]] == tags[history]:
                uncovered[nodes[hit]] = -1
