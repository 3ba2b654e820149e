"""Finding patterns in one very long history, such as that of an id which all guests share.

The trie walk first lists where every litemset occurs, which for millions of rows takes gigabytes.
Here each item's baskets are listed once, and a litemset's next occurrence is looked up only when a
pattern needs it. Where a step can come too late, this is GSP's search, with its forward and
backward phases.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.block_arrays import beyond
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import LitemsetMap, Matcher
from spark_seqpat.model.ragged import Index, Ints, owners_of, starts_of
from spark_seqpat.model.timing import FOREVER, Timing
from spark_seqpat.model.trie import Trie


class _History(NamedTuple):
    """One history, indexed by item, with its constraints as baskets. All arrays are int32."""

    starts: Ints  # item i is in the baskets baskets[starts[i]:starts[i + 1]], in rising order
    baskets: Ints
    window_from: Ints  # by basket: the first basket that can share a window with it
    past_min_gap: Ints  # by basket: the first basket late enough to follow it
    max_gap_from: Ints  # by basket: the first basket that it can follow
    span_from: Ints  # by basket: the first basket in which a match that ends in it can begin
    max_skip: int
    from_first: bool
    is_limited: bool

    @classmethod
    def of(cls, history: Block, alphabet: int, timing: Timing) -> _History:
        def first_within(span: int) -> Ints:
            baskets = np.arange(len(history.times))
            return np.searchsorted(beyond(history, span), baskets, "right").astype(np.int32)

        starts = starts_of(np.bincount(history.items, minlength=alphabet), np.int32)
        baskets = owners_of(history.baskets)[np.argsort(history.items, kind="stable")]
        window_from, max_gap_from = first_within(timing.window), first_within(timing.max_gap)
        gaps = beyond(history, timing.min_gap), max_gap_from, first_within(timing.max_span)
        skip = min(timing.max_skip, len(history.times))
        return cls(starts, baskets, window_from, *gaps, skip, timing.from_first, timing.is_limited)


def probe(
    history: Block, matcher: Matcher, trace: int, latest: bool, most_endings: Ints
) -> tuple[Ints, Ints, Ints]:
    """Return the `nodes`, `runs` and `endings` of `Hits`, for a block of one history."""
    mapping, trie, timing = matcher
    forwards = backwards = _History.of(history, mapping.trie.alphabet, timing)
    if latest:
        unanchored = timing._replace(from_first=False)
        backwards = _History.of(history.reversed(), mapping.trie.alphabet, unanchored)
    nodes, runs = np.empty(trie.nodes, np.int32), np.empty((trie.nodes, trace, 2), np.int32)
    asked = latest, timing.window > 0 and timing.max_skip < FOREVER, most_endings
    size, endings = _probe(forwards, backwards, mapping, trie, *asked, nodes, runs)
    return nodes[:size], runs[:size], endings


@kernel
def _probe(
    history: _History,
    backwards: _History,
    mapping: LitemsetMap,
    trie: Trie,
    latest: bool,
    stretches: bool,
    most_endings: Ints,
    nodes: Ints,
    runs: Ints,
) -> tuple[int, Ints]:
    """Find the nodes of `trie` that the history contains, depth first.

    Write them to `nodes`, and their matches to `runs`, as in `Hits`. Return their number, and the
    endings. `mapping` gives each litemset's items. `latest` and `most_endings` are `walk`'s
    `latest` and `endings`. `backwards` is the history reversed, and is used only for `latest`.
    `stretches` is as in `walk_loop.py`.

    `path` holds the current node's litemsets, and `matches[d]` the earliest match of its first
    d + 1 of them: the first and last basket of each. A child's search goes on from its parent's.
    The last row of `matches` is spare, for the reversed search.
    """
    path = np.empty(trie.depth, np.int32)
    matches = np.empty((trie.depth + 1, trie.depth, 2), np.int32)
    cursors, stops = np.zeros(trie.depth, np.int64), np.full(trie.depth, trie.alphabet)
    is_present = np.empty(trie.alphabet, np.bool_)
    for litemset in range(trie.alphabet):
        is_present[litemset] = (
            _next_run(history, mapping, litemset, np.int64(0), np.int64(0))[0] >= 0
        )
    endings = np.empty((1, 3), np.int32)
    size, depth, listed, baskets = 0, np.int64(0), 0, len(history.window_from)
    while depth >= 0:
        node = cursors[depth]
        if node == stops[depth]:
            depth -= 1
            continue
        cursors[depth] += 1
        path[depth], match = trie.symbols[node], matches[depth]
        for step in range(depth):
            match[step, 0] = matches[depth - 1, step, 0]
            match[step, 1] = matches[depth - 1, step, 1]
        match[depth] = 0
        if not (is_present[path[depth]] and _settle(history, mapping, path, depth, depth, match)):
            continue
        _tighten(history, mapping, path, depth, match)

        nodes[size] = node
        for back in range(min(runs.shape[1], depth + 1)):
            runs[size, back, 0] = match[depth - back, 0]
            runs[size, back, 1] = match[depth - back, 1]
        if len(most_endings):
            later = match.copy()
            for _ in range(most_endings[node]):
                if listed == len(endings):
                    endings = np.concatenate((endings, endings))
                # The next step may begin one basket later, plus those that it may skip.
                too_late = min(
                    later[depth, 1] + history.max_skip + 2,
                    _first_from(history.max_gap_from, np.int64(0), baskets, later[depth, 0] + 1),
                    _first_from(history.span_from, np.int64(0), baskets, later[0, 0] + 1),
                )
                endings[listed, 0] = node
                endings[listed, 1], endings[listed, 2] = later[depth, 1], too_late
                listed += 1
                if not history.is_limited:
                    later[depth, 0] += 1
                elif too_late == baskets:
                    break
                else:
                    # Only a match that can be followed by a later basket is of further use.
                    later[depth, 0] = max(later[depth, 0], history.max_gap_from[too_late])
                    later[depth, 1] = max(later[depth, 1], too_late - 1 - history.max_skip)
                    later[0, 0] = max(later[0, 0], history.span_from[too_late])
                if not _settle(history, mapping, path, np.int64(0), depth, later):
                    break
                _tighten(history, mapping, path, depth, later)
        if latest:
            # The match that ends last is the earliest of the reversed pattern, in reversed time.
            reverse, mirrored = path[: depth + 1][::-1].copy(), matches[trie.depth]
            mirrored[:] = 0
            mirrored[depth, 1] = baskets - 1 if history.from_first else 0
            _settle(backwards, mapping, reverse, np.int64(0), depth, mirrored)
            # Tightening would cut off the baskets that the last step runs on over.
            if not stretches:
                _tighten(backwards, mapping, reverse, depth, mirrored)
            runs[size, -1, 0] = baskets - 1 - mirrored[depth, 1]
            runs[size, 0, 0] = baskets - 1 - mirrored[0, 1]
            runs[size, 0, 1] = baskets - 1 - mirrored[0, 0]
        size += 1
        if trie.children[node] < trie.children[node + 1]:
            depth += 1
            cursors[depth], stops[depth] = trie.children[node], trie.children[node + 1]
    return size, endings[:listed]


@kernel
def _settle(
    history: _History, mapping: LitemsetMap, path: Ints, step: Index, last: Index, match: Ints
) -> bool:
    """Move `match` on to the earliest match of `path[:last + 1]`, and return whether there is one.

    `path` holds litemset numbers. `match[i]` holds the earliest that the first and last basket of
    element i may be, and is updated in place. The elements before `step` are a match already.

    This is GSP's test of whether a history contains a sequence (1996). Its forward phase finds each
    element's next occurrence. If that is too far from an earlier element, its backward phase moves
    that element on, and the search goes on from there. No element ever moves to an earlier basket.
    """
    while step <= last:
        earliest = np.int64(match[step, 0])
        if step:
            earliest = max(earliest, history.past_min_gap[match[step - 1, 1]])
        begin, end = _next_run(history, mapping, path[step], earliest, np.int64(match[step, 1]))
        if begin < 0 or (history.from_first and step == 0 and begin > 0):
            return False
        match[step, 0], match[step, 1] = begin, end
        least_begin, least_end = history.max_gap_from[end], begin - 1 - history.max_skip
        if match[0, 0] < history.span_from[end]:
            match[0, 0], step = history.span_from[end], 0
        elif step and (match[step - 1, 0] < least_begin or match[step - 1, 1] < least_end):
            step -= 1
            match[step, 0] = max(match[step, 0], least_begin)
            match[step, 1] = max(match[step, 1], least_end)
        else:
            step += 1
    return True


@kernel
def _tighten(history: _History, mapping: LitemsetMap, path: Ints, last: Index, match: Ints) -> None:
    """Let each element of a match begin as late as it can. That matters only under a window."""
    for step in range(int(history.from_first), last + 1):
        begin = end = np.int64(match[step, 1])
        if match[step, 0] == end:
            continue
        for item in mapping.items[mapping.starts[path[step]] : mapping.starts[path[step] + 1]]:
            first, stop = np.int64(history.starts[item]), np.int64(history.starts[item + 1])
            begin = min(
                begin, history.baskets[_first_from(history.baskets, first, stop, end + 1) - 1]
            )
        match[step, 0] = min(begin, match[step - 1, 1] + 1 + history.max_skip) if step else begin


@kernel
def _next_run(
    history: _History, mapping: LitemsetMap, litemset: Index, begin: Index, end: Index
) -> tuple[int, int]:
    """Find the earliest run of baskets that holds the litemset, from `begin` and to `end` or later.

    Return its first and last basket, which differ only under a window, or (-1, -1) if there is
    none. This is GSP's search for a single element (1996): take each item's next basket, and if
    those do not fit in one window, try again from where the last one's window begins.
    """
    items = mapping.items[mapping.starts[litemset] : mapping.starts[litemset + 1]]
    starts, baskets = history.starts, history.baskets
    while True:
        for item in items:
            place = _first_from(baskets, np.int64(starts[item]), np.int64(starts[item + 1]), begin)
            if place == starts[item + 1]:
                return -1, -1
            end = max(end, np.int64(baskets[place]))
        if begin >= history.window_from[end]:
            return int(begin), int(end)
        begin = np.int64(history.window_from[end])


@kernel
def _first_from(values: Ints, first: Index, stop: Index, least: Index) -> Index:
    """Return the first place in `first:stop` where the sorted `values` are `least` or more."""
    low, high = np.int64(first), np.int64(stop)
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low
