"""The trie walk: which patterns does each history contain, and where?

Counting, DynamicSome's on-the-fly step, the maximal phase, waits, matches and predictions all
read its output.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.probe import probe
from spark_seqpat.kernels.walk_loop import Asked, Hits, walk_block
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Matcher, Selection
from spark_seqpat.model.ragged import Ints, Mask, owners_of
from spark_seqpat.model.timing import FOREVER, Timing

# A history with more items than this is searched by `probe` instead. Under a window, so is one with
# more than a tenth as many baskets.
LONG = 50_000
EVERY_ENDING = 2**31 - 1
_NO_ENDINGS = np.empty(0, np.int32)


class Found(NamedTuple):
    """Matches of whole patterns: history `histories[i]` contains pattern `patterns[i]`.

    `runs[i]` says in which baskets, as in `Hits`.
    """

    histories: Ints
    patterns: Ints
    runs: Ints


def walk(
    block: Block,
    matcher: Matcher,
    trace: int = 0,
    latest: bool = False,
    endings: Ints = _NO_ENDINGS,
) -> Iterator[Hits]:
    """Yield the trie nodes that each history contains, for some histories at a time.

    Each piece overwrites the arrays of the one before. Three arguments ask for more than the nodes.

    `trace` is the number of elements, counted from a pattern's end, whose baskets are recorded. The
    traced match is the one that ends earliest, with every element at its earliest valid place.

    `latest` traces the last element alone, at its latest valid place. With a `trace` of 2,
    `runs[hit, 1, 0]` is then the basket in which that match begins.

    `endings[node]`, in int32, is the most endings of that node to list for each history.
    """
    asked = Asked(trace, latest, endings)
    is_long = np.diff(block.item_starts) > LONG
    if matcher.timing.window:
        is_long |= np.diff(block.histories) > LONG // 10
    first = 0
    for stop in [*np.flatnonzero(is_long).tolist(), len(is_long)]:
        for hits in walk_block(block.between(first, stop), matcher, asked) if first < stop else ():
            yield _shifted(hits, first, block.histories[first])
        if stop < len(is_long):
            nodes, *places = probe(block.between(stop, stop + 1), matcher, *asked)
            hits = Hits(0, np.array([0, len(nodes)], np.int32), nodes, *places)
            yield _shifted(hits, stop, block.histories[stop])
        first = stop + 1


def find(
    block: Block, selection: Selection, trace: int = 0, latest: bool = False
) -> Iterator[Found]:
    """Yield every match of a selected pattern, in pieces of whole histories.

    This is `walk`, without the nodes that are only prefixes, and with pattern numbers for nodes.
    """
    for hits in walk(block, selection.matcher, trace, latest):
        numbers = selection.numbers.take(hits.nodes)
        asked = np.flatnonzero(numbers >= 0)
        histories = owners_of(hits.starts).take(asked) + hits.first_history
        yield Found(histories, numbers.take(asked), hits.runs.take(asked, axis=0))


def can_go_on(block: Block, histories: Ints, runs: Ints, now: Ints, timing: Timing) -> Mask:
    """Mark the matches that the customer's next basket, if it came `now`, would be in time for.

    `runs` are those of the latest matches, with a trace of 2. `histories` and `now` are by match.
    """
    # A difference of times is unsigned, since it may be twice the greatest int64.
    gap, span = ((now - block.times[runs[:, step, 0]]).view(np.uint64) for step in (0, 1))
    skipped = block.histories[histories + 1].astype(np.int64) - 1 - runs[:, 0, 1]
    in_time: Mask = skipped <= timing.max_skip
    for waited, most in (gap, timing.max_gap), (span, timing.max_span):
        in_time &= (waited <= np.uint64(most)) | (most == FOREVER)
    return in_time


def _shifted(hits: Hits, histories: int, baskets: int) -> Hits:
    """Renumber hits from a part of a block that starts after so many histories and baskets."""
    if baskets:
        shift = np.array([0, baskets, baskets], np.int32)
        hits = hits._replace(runs=hits.runs + baskets, endings=hits.endings + shift)
    return hits._replace(first_history=hits.first_history + histories)
