"""Ranking each customer's next items from the rules that their history triggers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.kernels.walk import Hits, walk
from spark_seqpat.model.block import Block
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Index, Ints, Ragged
from spark_seqpat.model.timing import FOREVER

FILLER = -1


class Offers(NamedTuple):
    """What each rule offers. A history that contains a trie node gets that node's offers."""

    starts: Ints  # node n has the offers starts[n]:starts[n + 1], best first
    items: Ints  # by offer: the item's code
    scores: NDArray[np.float64]  # by offer
    opens: Ints  # by offer: the least time since its trigger at which it applies
    closes: Ints  # by offer: the greatest such time
    fillers: Ints  # the codes of the best sellers that fill the remaining ranks, best first
    alphabet: int  # the number of item codes
    top: int  # ranks per customer
    enough: int  # once this many of a node's offers apply, its others cannot reach the top
    new_only: bool


class Ranked(NamedTuple):
    """One row per customer and rank. `offers` is FILLER, and `triggers` 0, for a best seller."""

    histories: Ints
    ranks: Ints
    items: Ints
    offers: Ints
    triggers: Ints


def rank_offers(
    block: Block, matcher: Matcher, offers: Offers, now: Ints, excluded: Ragged
) -> Iterator[Ranked]:
    """`now` and `excluded` give each history's present time and the item codes to leave out."""
    for hits in walk(block, matcher, trace=1, latest=True):
        history = 0
        while history < len(hits.starts) - 1:
            out = np.empty((len(Ranked._fields), (1 << 17) + offers.top), np.int64)
            history, size = _rank(
                block,
                hits,
                history,
                offers,
                matcher.timing.max_gap,
                now,
                excluded.starts,
                excluded.values,
                out,
            )
            yield Ranked(*out[:, :size])


@kernel
def _rank(
    block: Block,
    hits: Hits,
    local: int,
    offers: Offers,
    max_gap: int,
    now: Ints,
    excluded_starts: Ints,
    excluded: Ints,
    out: Ints,
) -> tuple[int, int]:
    """Rank whole histories of `hits`, from number `local` on, until `out` is nearly full. Return
    the next history and the number of offers written. `out` has a row per field of `Ranked`.
    """
    # By item: the earliest basket that may trigger an offer of it, its best offer so far (-1 for
    # none, -2 if excluded), and that offer's trigger time. `offered` lists the items that have one.
    barred = np.zeros(offers.alphabet, np.int64)
    best = np.full(offers.alphabet, -1, np.int64)
    trigger = np.empty(offers.alphabet, np.int64)
    offered = np.empty(offers.alphabet, np.int64)
    size = 0
    while local < len(hits.starts) - 1 and size + offers.top <= out.shape[1]:
        history = hits.first_history + local
        first, stop = block.histories[history], block.histories[history + 1]
        # Baskets are numbered through the block, so marks left by earlier histories bar nothing.
        for basket in range(first, stop):
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                barred[block.items[entry]] = stop if offers.new_only else basket
        for item in excluded[excluded_starts[history] : excluded_starts[history + 1]]:
            if item >= 0:
                best[item] = -2

        count = 0
        for hit in range(hits.starts[local], hits.starts[local + 1]):
            node, begin, end = hits.nodes[hit], hits.runs[hit, 0, 0], hits.runs[hit, 0, 1]
            if _since(block.times[begin], now[history]) > max_gap:
                continue
            waited, applied = _since(block.times[end], now[history]), 0
            for offer in range(offers.starts[node], offers.starts[node + 1]):
                if applied == offers.enough:
                    break
                item = np.uintp(offers.items[offer])
                if barred[item] > end or not offers.opens[offer] <= waited <= offers.closes[offer]:
                    continue
                applied += best[item] != -2
                if best[item] == -1:
                    offered[count] = item
                    count += 1
                elif best[item] == -2 or not _beats(offers, offer, best[item]):
                    continue
                best[item], trigger[item] = offer, block.times[end]

        # Insertion into the few ranks that are kept.
        items, ranks = out[2, size:], 0
        for item in offered[:count]:
            place = ranks
            while place > 0 and _outranks(offers, best[item], best[items[place - 1]]):
                if place < offers.top:
                    items[place] = items[place - 1]
                place -= 1
            if place < offers.top:
                items[place] = item
                ranks = min(ranks + 1, offers.top)
        for item in offers.fillers:
            if ranks == offers.top:
                break
            if best[item] == -1 and not (offers.new_only and first < stop and barred[item] == stop):
                items[ranks], trigger[item] = item, 0
                ranks += 1
        for rank in range(ranks):
            out[0, size], out[1, size] = history, rank + 1
            out[3, size], out[4, size] = best[items[rank]], trigger[items[rank]]
            size += 1

        for item in offered[:count]:
            best[item] = -1
        for item in excluded[excluded_starts[history] : excluded_starts[history + 1]]:
            if item >= 0:
                best[item] = -1
        local += 1
    return local, size


@kernel
def _since(time: Index, now: Index) -> Index:
    """Return `now - time`, or the greatest int64 if it is more than that."""
    return FOREVER if now >= 0 and time < now - FOREVER else now - time


@kernel
def _beats(offers: Offers, offer: int, other: int) -> bool:
    """Whether this is the better of two offers of one item."""
    ours, theirs = offers.scores[offer], offers.scores[other]
    return bool(ours > theirs or (ours == theirs and offer < other))


@kernel
def _outranks(offers: Offers, offer: int, other: int) -> bool:
    """Whether this offer's item ranks above the other's. Ties go to the commoner item."""
    ours, theirs = offers.scores[offer], offers.scores[other]
    return bool(ours > theirs or (ours == theirs and offers.items[offer] < offers.items[other]))
