"""Splitting a log in time: lists are made from what came before, and scored on what came after."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.jobs import Job, dense_counts
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.support import count_buyers
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ids import id_keys, places_in
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.timing import DAY, FOREVER, Duration, Moment, span_of
from spark_seqpat.offers.baselines import Audience, by_buyers
from spark_seqpat.offers.catalogue import Catalogue
from spark_seqpat.offers.predictions import Ranker
from spark_seqpat.offers.ranking import fit_ranking
from spark_seqpat.offers.request import Request, is_product
from spark_seqpat.offers.scoring import SUMS, Score, scores_from, sums_of

BEST_SELLER_PERIOD = 28 * DAY


def score_split(
    result: Tables,
    before: Histories,
    split: Moment,
    horizon: Duration,
    request: Request,
    beside: Frame = None,
    has_list: bool = False,
) -> Iterator[Score]:
    """Make our list and the baselines as of `split`, and score them on the `horizon` after it.

    `before` is the histories up to the split, and `result` was mined from them.

    `beside` has the columns `customer`, `item` and `rank`. Rows with a rank are the user's own
    list, which is scored too if `has_list` is set. Rows without one are offers to exclude.
    """
    clock, census = before.view.clock, before.census
    start, now = clock.time_of(split, "split"), before.clock.time_of(split, "split")
    stop = min(start + span_of("horizon", horizon, clock.instants), FOREVER)
    items, buyers = census.items["item"].combine_chunks(), census.items["freq"].to_numpy()
    recent = buyers
    if clock.instants:
        arguments = before.view, items, now - BEST_SELLER_PERIOD - 1
        job = Job("counting recent buyers", _count_recent_buyers, arguments, len(items))
        recent = dense_counts(before.store, job)
    sellers = {
        "recent best sellers": by_buyers(recent, items),
        "all-time best sellers": by_buyers(buyers, items),
    }

    ranking = fit_ranking(Catalogue.of(result, census.items), before)
    requests = {} if request.new_only or request.new_category else {"any": request}
    requests["new"] = replace(request, new_only=True)
    # One ranker serves both requests. They differ only in what each customer is barred from, and
    # the executors work that out.
    ranker, _ = Ranker.of(ranking, request, before.view, now)
    after = replace(before.view, since=start, until=stop)
    scorer = _Split(ranker, requests, after, items, sellers, has_list)
    sums = before.store.rows(scorer, SUMS, beside)
    return scores_from(before.store.collect(sums), str(split), request.top)


@dataclass(frozen=True)
class _Split:
    """Scores every list for the customers of one bucket.

    `items` has all the items that were bought before the split, and `sellers` has their codes in
    the order of each best-seller list. `after` is the view of the period to score on.
    """

    ranker: Ranker
    requests: dict[str, Request]
    after: View
    items: pa.Array
    sellers: dict[str, Ints]
    has_list: bool

    def __call__(self, stored: Baskets, beside: pa.Table | None) -> Iterator[pa.RecordBatch]:
        view, offered = self.ranker.view, self.ranker.items
        before, after = view.apply(stored), self.after.apply(stored)
        # An item that nobody bought before the split cannot be on our lists. It still needs a code,
        # because a customer who buys it counts as returning.
        later = id_keys(after.items["item"].combine_chunks()).unique()
        unknown = later.filter(places_in(later, self.items) < 0).cast(self.items.type)
        items = pa.concat_arrays([self.items, unknown])
        if beside is not None:
            # The user's own list may name anything, and its ids are text.
            named = id_keys(beside["item"].combine_chunks()).unique()
            unknown = named.filter(places_in(named, items) < 0)
            items = pa.concat_arrays([items.cast(pa.string()), unknown])
        codes, on_offer = places_in(offered, items), is_product(view, items)
        if self.ranker.request.items is not None:
            on_offer = np.isin(np.arange(len(items)), codes[self.ranker.choice.on_offer])
        exclude, brought = (
            None if beside is None else beside.filter(test)
            for test in (pc.field("rank").is_null(), pc.field("rank").is_valid())
        )
        past, bought = before.coded(items), np.unique(after.coded(items).pairs)
        for target, request in self.requests.items():
            barred = request.barred(view, before, items, exclude)
            audience = Audience(before.customers, past, items, on_offer, barred, request.top)
            ranked = replace(self.ranker, request=request).ranked(stored, exclude)
            ours = ((rows.histories << 32) | codes[rows.items] for rows, *_ in ranked)
            lists = {
                "rules": np.concatenate([bought[:0], *ours]),
                **{name: audience.best_sellers(order) for name, order in self.sellers.items()},
                "buy again": audience.buy_again(),
                **({"your list": audience.brought(brought)} if self.has_list else {}),
            }
            wanted = audience.allowed(bought, len(items))
            yield sums_of(target, lists, wanted, np.diff(past.item_starts) > 0, items)


def _count_recent_buyers(
    baskets: Baskets, view: View, items: pa.Array, after: int
) -> Iterator[Counts]:
    return count_buyers(view.apply(baskets).coded(items), after)
