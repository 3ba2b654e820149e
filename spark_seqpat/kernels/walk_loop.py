"""The compiled loop of the trie walk, for histories of ordinary length. Start with `walk.py`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.block_arrays import beyond, past_skip
from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.transform import Transformed, transform
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Index, Ints
from spark_seqpat.model.timing import FOREVER, Timing
from spark_seqpat.model.trie import Trie

# Hits per piece, beyond the room that one history may need.
PIECE = 1 << 16
# One binary search among a node's children costs about as much as testing this many of them.
SEARCH_COST = 48
# Endings per piece, unless one history has more.
ENDINGS = 1 << 18


class Hits(NamedTuple):
    """What the walk found in some consecutive histories. A *hit* is a node that a history contains.

    History `first_history + i` contains the trie nodes `nodes[starts[i]:starts[i + 1]]`.

    `runs[hit, j]` holds the first and last basket that match one element, counted from the
    pattern's end: j = 0 is the last element. Only as many elements are there as were traced. `walk`
    says what `latest` puts there.

    An *ending* is a place where a node's last element can lie in a valid match. `a → b` has two in
    the history `a → b → b`. A node's endings in one history are adjacent, the earliest first.
    """

    first_history: int
    starts: Ints  # int32
    nodes: Ints  # int32, by hit
    runs: Ints  # int32, (hits, traced elements, 2)
    endings: Ints  # int32, (endings, 3): a node, its last basket, and the first too late to follow


class Asked(NamedTuple):
    """The arguments of `walk` that say what is recorded of a hit."""

    trace: int
    latest: bool
    most_endings: Ints


class _Gaps(NamedTuple):
    """The constraints in terms of baskets. The arrays are int32, and all but one are by basket."""

    past_min_gap: Ints  # the first basket late enough to follow it
    past_max_gap: Ints  # the first basket too late to follow it
    past_span: Ints  # the first basket too late for a match that begins in it
    past_skip: Ints  # the first basket that has too many others between
    past_window: Ints  # the first basket too late to share a step with it
    first_baskets: Ints  # by history
    is_limited: bool  # whether a step can come too late, as `Timing.is_limited` says
    from_first: bool
    # Under a window, a step may run on over baskets that lack its items. That leaves fewer baskets
    # between it and the next step, so with `max_skip` those longer runs must be tried too.
    stretches: bool

    @classmethod
    def of(cls, block: Block, timing: Timing) -> _Gaps:
        past = cache(partial(beyond, block))
        skip = past(FOREVER) if timing.max_skip == FOREVER else past_skip(block, timing.max_skip)
        return cls(
            *(past(timing.min_gap), past(timing.max_gap), past(timing.max_span), skip),
            *(past(timing.window), block.histories, timing.is_limited, timing.from_first),
            stretches=timing.window > 0 and timing.max_skip < FOREVER,
        )


class _Scratch(NamedTuple):
    """Working arrays of `_walk`, all int32. They describe the current history."""

    last_begin: Ints  # by litemset: where its last occurrence begins, or -1 if it has none
    entry_of: Ints  # by litemset: its entry in the transformed piece
    valid: Ints  # (depth, width, 3): the places where each prefix of the current node can end


# A place in `valid` has the first and last basket of the prefix's last element, and its *origin*:
# the latest basket in which a match that ends there can begin. All three rise from place to place.
_BEGIN, _END, _ORIGIN = range(3)


def walk_block(block: Block, matcher: Matcher, asked: Asked) -> Iterator[Hits]:
    """Transform and walk a block that has no very long history."""
    trie, timing = matcher.trie, matcher.timing
    gaps = _Gaps.of(block, timing)
    # Unless a step can come too late, the earliest place is the best, and no other needs keeping.
    width = int(np.diff(block.histories).max(initial=1)) if timing.is_limited else 1
    scratch = _Scratch(
        last_begin=np.full(trie.alphabet, -1, np.int32),
        entry_of=np.empty(trie.alphabet, np.int32),
        valid=np.empty((trie.depth, width, 3), np.int32),
    )
    nodes = np.empty(trie.nodes + PIECE + 1, np.int32)
    runs = np.empty((len(nodes), asked.trace, 2), np.int32)
    endings = np.empty((ENDINGS, 3), np.int32)
    for piece in transform(block, matcher.mapping, timing.window):
        history, starts = 0, np.zeros(len(piece.histories), np.int32)
        while history < len(piece.histories) - 1:
            out = Hits(history, starts, nodes, runs, endings)
            done, listed = _walk(piece, trie, gaps, asked, scratch, out)
            if not done:
                endings = np.empty((4 * len(endings), 3), np.int32)
                continue
            first, size = piece.first_history + history, starts[done]
            yield Hits(first, starts[: done + 1], nodes[:size], runs[:size], endings[:listed])
            history += done


@kernel
def _walk(
    piece: Transformed, trie: Trie, gaps: _Gaps, asked: Asked, scratch: _Scratch, out: Hits
) -> tuple[int, int]:
    """Find the nodes of `trie` that each history of `piece` contains, and write them to `out`.

    This is the papers' counting step, with a trie in place of their hash tree. It starts at the
    piece's history `out.first_history`. It returns how many whole histories fitted in `out`, and
    how many endings they have. `gaps` has the time constraints, and `asked` says what to record.

    The walk is depth first, and `out.nodes` is also its stack: the children that may match are
    appended, then visited in turn. A child may match if its litemset's last occurrence begins late
    enough. That is sufficient unless a step can come too late. Then a child that
    turns out to have no valid place is marked -1, and removed when the history is done.
    """
    first_history, starts, nodes, runs, endings = out
    trace, latest, most_endings = asked
    past_min_gap, past_max_gap, past_span, past_skip, past_window = gaps[:5]
    first_baskets, is_limited, from_first, stretches = gaps[5:]
    last_begin, entry_of, valid = scratch
    children, symbols = trie.children, trie.symbols
    litemsets, entries, begins, ends = piece.litemsets, piece.entries, piece.begins, piece.ends
    lists_endings = len(most_endings) > 0
    # At each depth, the hits still to visit and the number of valid occurrences.
    cursors, stops = np.empty(trie.depth, np.int64), np.empty(trie.depth, np.int64)
    counts = np.empty(trie.depth, np.int64)
    size = done = listed = 0

    while first_history + done < len(piece.histories) - 1 and size <= PIECE:
        first_entry = np.uintp(piece.histories[first_history + done])
        stop_entry = np.uintp(piece.histories[first_history + done + 1])
        cursors[0], listed_before = size, listed
        first_basket = first_baskets[piece.first_history + first_history + done]
        for entry in range(first_entry, stop_entry):
            litemset = np.uintp(litemsets[entry])
            entry_of[litemset] = entry
            last_begin[litemset] = begins[np.uintp(entries[entry + np.uintp(1)] - 1)]
            nodes[np.uintp(size)] = litemset
            size += 1
        stops[0] = size
        present = size - cursors[0]

        depth = 0
        while depth >= 0:
            hit, stop_hit = cursors[depth], stops[depth]
            if trace == 0 and not (is_limited or lists_endings):
                # A leaf needs no visit: being listed is all that is asked of it.
                while hit < stop_hit:
                    node = np.uintp(nodes[np.uintp(hit)])
                    if children[node] != children[node + np.uintp(1)]:
                        break
                    hit += 1
            if hit == stop_hit:
                depth -= 1
                continue
            cursors[depth] = hit + 1
            node = np.uintp(nodes[np.uintp(hit)])
            first_child, stop_child = children[node], children[node + np.uintp(1)]
            own = np.uintp(entry_of[np.uintp(symbols[node])])
            occurrence, stop = np.int64(entries[own]), np.int64(entries[own + np.uintp(1)])

            if depth:
                # Binary search for the first occurrence that may follow the parent's earliest.
                earliest = past_min_gap[np.uintp(valid[depth - 1, 0, _END])]
                span = stop - occurrence
                while span > 1:
                    half = span >> 1
                    occurrence += half * (begins[np.uintp(occurrence + half - 1)] < earliest)
                    span -= half
            if is_limited:
                wants_all = first_child < stop_child or latest or lists_endings
                # `before` is the parent's place that the current occurrence follows, and `ahead` is
                # the first of the parent's places that has not been looked at.
                count, before, ahead = 0, -1, 0
                for here in range(np.uintp(occurrence), np.uintp(stop)):
                    begin, end = begins[here], ends[here]
                    # This step may end in any basket from `end` up to, but not including, `end_by`.
                    end_by = np.int32(end + 1)
                    if stretches:
                        end_by = ends[here + 1] if here + 1 < stop else past_window[begin]
                    if depth:
                        # Of the parent's places that can be followed at all, and end early enough,
                        # the last is the best under every constraint.
                        while ahead < counts[depth - 1]:
                            ended = np.uintp(valid[depth - 1, ahead, _END])
                            if past_min_gap[ended] > begin:
                                break
                            # A place is a dead end if waiting out the minimum gap skips too much.
                            before = ahead if past_min_gap[ended] < past_skip[ended] else before
                            ahead += 1
                        if before < 0:
                            continue
                        # Within a window, a step may begin before its items do.
                        begin = min(
                            begin, np.int32(past_skip[np.uintp(valid[depth - 1, before, _END])] - 1)
                        )
                        origin = valid[depth - 1, before, _ORIGIN]
                        gap_ends = past_max_gap[np.uintp(valid[depth - 1, before, _BEGIN])]
                        end_by = min(end_by, gap_ends, past_span[np.uintp(origin)])
                        is_last_chance = ahead == counts[depth - 1]
                    else:
                        begin = origin = first_basket if from_first else begin
                        is_last_chance = from_first
                    end_by = min(end_by, past_window[np.uintp(begin)])
                    for last in range(end, end_by):
                        valid[depth, count, _BEGIN], valid[depth, count, _END] = begin, last
                        valid[depth, count, _ORIGIN] = origin
                        count += 1
                    # If the best place to follow is too long ago, so it is for later occurrences.
                    if (count and not wants_all) or (end_by <= end and is_last_chance):
                        break
                if count == 0:
                    nodes[hit] = -1
                    continue
                counts[depth] = count
            else:
                valid[depth, 0, _BEGIN] = valid[depth, 0, _ORIGIN] = begins[np.uintp(occurrence)]
                valid[depth, 0, _END], count = ends[np.uintp(occurrence)], int(stop - occurrence)

            if lists_endings:
                wanted = min(count, most_endings[node])
                if listed + wanted > len(endings):
                    last_begin[:] = -1
                    return done, listed_before
                for i in range(wanted):
                    end = valid[depth, i, _END] if is_limited else ends[occurrence + i]
                    too_late = past_skip[np.uintp(end)]
                    if is_limited:
                        too_late = min(
                            too_late,
                            past_max_gap[valid[depth, i, _BEGIN]],
                            past_span[valid[depth, i, _ORIGIN]],
                        )
                    ending = np.uintp(listed + i)
                    endings[ending, 0], endings[ending, 1], endings[ending, 2] = node, end, too_late
                listed += wanted

            if latest:
                begin = origin = begins[np.uintp(stop - 1)]
                end = ends[np.uintp(stop - 1)]
                if is_limited:
                    begin, end = valid[depth, count - 1, _BEGIN], valid[depth, count - 1, _END]
                    origin = valid[depth, count - 1, _ORIGIN]
                runs[hit, trace - 1, 0] = origin
                runs[hit, 0, 0], runs[hit, 0, 1] = begin, end
            elif trace and is_limited:
                _trace(valid, depth, gaps, runs, hit)
            else:
                for back in range(min(trace, depth + 1)):
                    runs[hit, back, 0] = valid[depth - back, 0, _BEGIN]
                    runs[hit, back, 1] = valid[depth - back, 0, _END]

            earliest = past_min_gap[np.uintp(valid[depth, 0, _END])]
            first_hit = size
            # Test every child, or search the children for each of the history's litemsets.
            if stop_child - first_child < SEARCH_COST * present:
                for child in range(np.uintp(first_child), np.uintp(stop_child)):
                    nodes[np.uintp(size)] = child
                    size += last_begin[np.uintp(symbols[child])] >= earliest
            else:
                for entry in range(first_entry, stop_entry):
                    symbol = litemsets[entry]
                    if last_begin[np.uintp(symbol)] >= earliest:
                        at, span = np.int64(first_child), np.int64(stop_child - first_child)
                        while span > 1:
                            half = span >> 1
                            at += half * (symbols[np.uintp(at + half - 1)] < symbol)
                            span -= half
                        nodes[np.uintp(size)] = at
                        size += symbols[np.uintp(at)] == symbol
            if size > first_hit:
                depth += 1
                cursors[depth], stops[depth] = first_hit, size

        for entry in range(first_entry, stop_entry):
            last_begin[np.uintp(litemsets[entry])] = -1
        if is_limited:
            size = _drop_marked(nodes, runs, np.int64(starts[done]), size)
        done += 1
        starts[done] = size
    return done, listed


@kernel
def _trace(valid: Ints, depth: Index, gaps: _Gaps, runs: Ints, hit: Index) -> None:
    """Write to `runs[hit]` the match that ends at the first place of `valid[depth]`.

    Going back, each element takes its earliest place that the next one can follow. There is always
    one, since that is how the next one's place came to be valid.
    """
    begin, end, next_end = valid[depth, 0, _BEGIN], valid[depth, 0, _END], -1
    runs[hit, 0, 0], runs[hit, 0, 1], last = begin, end, end
    for back in range(1, min(runs.shape[1], depth + 1)):
        for place in range(valid.shape[1]):
            begun, ended = valid[depth - back, place, _BEGIN], valid[depth - back, place, _END]
            stretched = min(begin, gaps.past_skip[ended] - 1)
            if (
                gaps.past_max_gap[begun] > end
                and gaps.past_span[valid[depth - back, place, _ORIGIN]] > last
                and gaps.past_min_gap[ended] <= stretched
                and gaps.past_window[stretched] > end
                and gaps.past_max_gap[stretched] > next_end
            ):
                break
        runs[hit, back - 1, 0], runs[hit, back, 0], runs[hit, back, 1] = stretched, begun, ended
        begin, end, next_end = begun, ended, end


@kernel
def _drop_marked(nodes: Ints, runs: Ints, first: Index, stop: Index) -> Index:
    """Remove the hits marked -1 from `nodes[first:stop]` and from `runs`. Return the new stop."""
    size = first
    for hit in range(first, stop):
        nodes[size] = nodes[hit]
        for back in range(runs.shape[1]):
            runs[size, back, 0], runs[size, back, 1] = runs[hit, back, 0], runs[hit, back, 1]
        size += nodes[size] >= 0
    return size
