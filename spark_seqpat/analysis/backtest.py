"""Scoring predictions on what customers went on to buy, beside lists that need no mining."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.blocks import Job
from spark_seqpat.analysis.catalogue import Catalogue, Request, catalogue_of
from spark_seqpat.analysis.predict import ranked_offers
from spark_seqpat.analysis.rules import count_buyers
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.blocks import keep
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ids import id_keys, places_in
from spark_seqpat.model.ragged import Ints, Mask, changes, owners_of
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.taxonomy import is_group
from spark_seqpat.model.timing import DAY, FOREVER, Duration, Moment, span_of

TARGETS = ("any", "new")
METHODS = ("rules", "recent best sellers", "all-time best sellers", "buy again")
BEST_SELLER_PERIOD = 28 * DAY
# For each target: the customers mailed and returning, then each method's reached and right.
_SUMS = (len(TARGETS), 2 + 2 * len(METHODS))
_UNLISTED = 2**31 - 1


class Score(NamedTuple):
    """`target` is `any` item or `new` items. `audience` is `mailed`, meaning all with a history, or
    `returning`, meaning those of them who bought such an item within the horizon."""

    split: str
    target: str
    audience: str
    method: str
    customers: int
    hit_rate: float | None
    precision: float | None


class _Split(NamedTuple):
    """What an executor needs to score its customers. `items` are all that were bought before."""

    before: View
    after: View
    now: int
    top: int
    items: pa.Array
    catalogues: list[Catalogue]  # by target
    seller_ranks: list[Ints]  # recent, then all-time: each item's place in that list


def score_split(
    tables: Tables, before: Histories, split: Moment, horizon: Duration, top: int
) -> Iterator[Score]:
    """`tables` were mined from `before`: the histories up to the split."""
    clock, census = before.view.clock, before.census
    start, now = clock.time_of(split, "split"), before.clock.time_of(split, "split")
    stop = min(start + span_of("horizon", horizon, clock.instants), FOREVER)
    items, buyers = census.items["item"].combine_chunks(), census.items["freq"].to_numpy()
    recent = buyers
    if clock.instants:
        arguments = before.view, items, now - BEST_SELLER_PERIOD - 1
        job = Job("counting recent buyers", _count_recent_buyers, arguments, len(items))
        recent = before.store.total(job, 1, job.keys).counts.dense(job.keys)
    plan = _Split(
        before.view,
        replace(before.view, since=start, until=stop),
        now,
        top,
        items,
        [catalogue_of(tables, Request(top, new_only=target == "new")) for target in TARGETS],
        [_ranks(counts * _is_product(before.view, items), items) for counts in (recent, buyers)],
    )
    job = Job(f"scoring the split at {split}", _score_bucket, (plan,), _SUMS[0] * _SUMS[1])
    totals = before.store.total(job, 1, job.keys).counts.dense(job.keys).reshape(_SUMS)
    for target, (mailed, returning, *sums) in zip(TARGETS, totals.tolist(), strict=True):
        for audience, size in ("returning", returning), ("mailed", mailed):
            for method, reached, right in zip(METHODS, sums[::2], sums[1::2], strict=True):
                rates = (reached / size, right / size / top) if size else (None, None)
                yield Score(str(split), target, audience, method, size, *rates)


def _count_recent_buyers(
    baskets: Baskets, view: View, items: pa.Array, after: int
) -> Iterator[Counts]:
    return count_buyers(view.block(items, baskets), after)


def _ranks(buyers: Ints, items: pa.Array) -> Ints:
    """Return each item's place by falling buyers, and then by the item."""
    order = np.lexsort((pc.rank(items).to_numpy(), -buyers))
    return np.where(buyers > 0, np.argsort(order), _UNLISTED)


def _is_product(view: View, items: pa.Array) -> Mask:
    return ~is_group(items) if view.mixes_levels else np.ones(len(items), np.bool_)


def _score_bucket(baskets: Baskets, split: _Split) -> Iterator[Counts]:
    """A customer and an item are held as one number, a *pair*: `history << 32 | code`."""
    before, after = split.before.apply(baskets), split.after.apply(baskets)
    # Items that nobody bought before the split cannot be listed, but their buyers are returning.
    later = id_keys(after.items["item"].combine_chunks()).unique()
    unknown = later.filter(places_in(later, split.items) < 0).cast(split.items.type)
    items = pa.concat_arrays([split.items, unknown])
    is_product = _is_product(split.before, items)
    past, future = (keep(b, is_product[b.items]) for b in (before.coded(items), after.coded(items)))
    mailed = np.diff(past.item_starts) > 0
    owned, habit_ranks = _habits(past, pc.rank(items).to_numpy())
    bought = np.unique(_pairs(future))
    bought = bought[mailed[bought >> 32]]

    sums = np.zeros(_SUMS, np.int64)
    for place, target in enumerate(TARGETS):
        truth = bought if target == "any" else np.setdiff1d(bought, owned, assume_unique=True)
        offers = ranked_offers(split.before, split.catalogues[place], split.now, baskets, None)
        listed = [(ranked.histories << 32) | ranked.items for ranked in offers]
        hits = [np.isin(truth, np.concatenate([truth[:0], *listed]))]
        for ranks in split.seller_ranks:
            ranks = np.append(ranks, np.full(len(unknown), _UNLISTED))
            hits.append(
                _seller_hits(truth, ranks, owned if target == "new" else owned[:0], split.top)
            )
        hits.append(np.isin(truth, owned[habit_ranks < split.top]))
        sums[place, :2] = mailed.sum(), changes(truth >> 32).sum()
        sums[place, 2:] = [n for hit in hits for n in (changes(truth[hit] >> 32).sum(), hit.sum())]
    yield Counts.of_dense(sums.ravel())


def _pairs(block: Block) -> Ints:
    return (owners_of(block.item_starts).astype(np.int64) << 32) | block.items


def _habits(block: Block, item_order: Ints) -> tuple[Ints, Ints]:
    """Return the sorted pairs that were bought, and each one's place in its customer's buy-again
    list: by baskets with the item, then by the last of them, then by the item."""
    pairs, times = _pairs(block)[::-1], np.repeat(block.times, np.diff(block.baskets))[::-1]
    owned, lasts, baskets = np.unique(pairs, return_index=True, return_counts=True)
    order = np.lexsort((item_order[owned & 0xFFFFFFFF], ~times[lasts], -baskets, owned >> 32))
    return owned, np.argsort(order) - np.searchsorted(owned, owned >> 32 << 32)


def _seller_hits(truth: Ints, ranks: Ints, passed_over: Ints, top: int) -> Mask:
    """Mark the pairs that are among the first `top` best sellers, some pairs being passed over."""

    def ranked(pairs: Ints) -> Ints:
        by_rank: Ints = (pairs >> 32 << 32) | ranks[pairs & 0xFFFFFFFF]
        return by_rank

    skipped, rank = np.sort(ranked(passed_over)), ranks[truth & 0xFFFFFFFF]
    above = np.searchsorted(skipped, ranked(truth)) - np.searchsorted(skipped, truth >> 32 << 32)
    hits: Mask = (rank != _UNLISTED) & (rank - above < top)
    return hits
