"""Support counting, and striking out the patterns that others contain."""

from collections.abc import Iterator

import numpy as np

from spark_seqpat.kernels.bitmaps import LANES, count_in_tiles, planes_for
from spark_seqpat.kernels.block_arrays import first_purchases, keep_baskets
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import EVERY_ENDING, walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Matcher, Selection
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.timing import Timing

# A block's bitmaps take no more bytes than this, and no history has more planes than this.
BITMAP_BYTES = 64 << 20
MOST_PLANES = 128
# The trie walk spends about as long on one item of a history as it takes to make this many planes.
PLANES_PER_ENTRY = 2


def count_support(block: Block, matcher: Matcher) -> Iterator[Counts]:
    """Count the histories that contain each node of the matcher's trie, keyed by node."""
    counts = np.zeros(matcher.trie.nodes, np.int32)
    tiled, walked = _divide(block, matcher)
    if len(tiled):
        count_in_tiles(block, tiled, matcher, counts)
    if len(walked):
        for hits in walk(block.take(walked) if len(tiled) else block, matcher):
            _add(counts, hits.nodes)
    yield Counts.of_dense(counts)


def count_endings(block: Block, selection: Selection) -> Iterator[Counts]:
    """Count each pattern's histories, and the baskets at which it ends, for CloSpan.

    The first count has the key `2 * pattern`, and the second `2 * pattern + 1`.
    """
    freq, endings = np.zeros((2, selection.matcher.trie.nodes), np.int32)
    nodes = np.flatnonzero(selection.numbers >= 0)
    most = np.where(selection.numbers >= 0, EVERY_ENDING, 0).astype(np.int32)
    for hits in walk(block, selection.matcher, endings=most):
        _add(freq, hits.nodes)
        _add(endings, hits.endings[:, 0].copy())
    counts = np.zeros((selection.patterns, 2), np.int64)
    counts[selection.numbers[nodes]] = np.column_stack([freq[nodes], endings[nodes]])
    yield Counts.of_dense(counts.ravel())


def count_buyers(block: Block, after: int) -> Iterator[Counts]:
    """Count, for each item, the histories that have it later than the time `after`."""
    recent = keep_baskets(block, block.times > after)
    yield Counts.of_dense(np.bincount(recent.items[first_purchases(recent)]))


def _divide(block: Block, matcher: Matcher) -> tuple[Ints, Ints]:
    """Return the histories to count with bitmaps, shortest first, and those to count by walking.

    Bitmaps can check no constraint but `from_first`, and take too much memory for very long
    histories. They also do not pay on very sparse data, because a tile makes one for every
    litemset, whether it occurs or not.
    """
    lengths = np.diff(block.histories)
    order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
    bitmaps = matcher.mapping.trie.nodes + matcher.trie.depth + 1
    most_planes = min(MOST_PLANES, BITMAP_BYTES // (bitmaps * LANES))
    tiled, walked = np.split(order, [np.count_nonzero(lengths[order] <= 8 * most_planes)])
    entries = np.diff(block.item_starts)[tiled].sum()
    pays = planes_for(lengths[tiled]).sum() * bitmaps <= PLANES_PER_ENTRY * entries
    can_check = matcher.timing == Timing(from_first=matcher.timing.from_first)
    return (tiled, walked) if pays and can_check else (order[:0], order)


def cover(block: Block, matcher: Matcher, own: Ints, tags: Ints, uncovered: Ints) -> None:
    """Strike out the trie nodes that some history contains, by setting `uncovered[node]` to -1.

    The histories are themselves patterns. History h is the node `own[h]`, which it never strikes.
    It also strikes only nodes whose `uncovered` equals `tags[h]`. For closed patterns the tag is
    the freq, so that a pattern is struck only by one of equal freq.
    """
    for hits in walk(block, matcher):
        first = hits.first_history
        _cover(uncovered, hits.starts, hits.nodes, own[first:], tags[first:])


@kernel
def _add(counts: Ints, nodes: Ints) -> None:
    """Add 1 to `counts[node]` for each entry of `nodes`."""
    for node in nodes:
        counts[np.uintp(node)] += 1


@kernel
def _cover(uncovered: Ints, starts: Ints, nodes: Ints, own: Ints, tags: Ints) -> None:
    """Do the maximal phase's striking out, for one piece of hits.

    History h contains `nodes[starts[h]:starts[h + 1]]`. The other arguments are as in `cover`.
    """
    for history in range(len(starts) - 1):
        for hit in range(starts[history], starts[history + 1]):
            if nodes[hit] != own[history] and uncovered[nodes[hit]] == tags[history]:
                uncovered[nodes[hit]] = -1
