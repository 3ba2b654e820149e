"""Each customer's next items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.significance import Floats
from spark_seqpat.model.timing import FOREVER, Moment
from spark_seqpat.offers.candidate_kernels import Choice, Market, Offers, candidates
from spark_seqpat.offers.catalogue import Catalogue, Reasons
from spark_seqpat.offers.choice_kernels import Candidates, best_rows
from spark_seqpat.offers.ranking import Ranking, choice_of, fit_ranking
from spark_seqpat.offers.request import Request

TIMES = ("triggered_at", "due_from", "due_at", "due_until")
REASONS = pa.array(["buy again", "best seller", "link", "rule"])
# Where the present lies among the usual waits of the offer's rule: before, within or after them.
TIMINGS = pa.array(["earlier than usual", "usual time", "later than usual"])


@dataclass(frozen=True)
class Ranker:
    """All that an executor needs to rank the items for its customers."""

    view: View
    request: Request
    now: int | None  # None where times are positions, and each history's present is its last
    items: pa.Array
    matcher: Matcher
    offers: Offers
    market: Market
    choice: Choice
    weights: Floats

    @classmethod
    def of(
        cls, ranking: Ranking, request: Request, view: View, now: int | None
    ) -> tuple[Ranker, Reasons]:
        catalogue, market = ranking.catalogue, ranking.market
        codes = np.arange(len(market.rows))
        has_rule = np.isin(codes, catalogue.consequents.values)
        sells = np.isin(codes, market.sellers)
        on_offer = request.on_offer(catalogue.vocabulary.table, view, has_rule, sells)
        offers, reasons = catalogue.offers(catalogue.confidences, on_offer, request.due_only)
        choice = choice_of(request, on_offer, market)
        parts = catalogue.vocabulary.items, catalogue.matcher, offers, market, choice
        return cls(view, request, now, *parts, ranking.weights), reasons

    def ranked(
        self, stored: Baskets, exclude: pa.Table | None
    ) -> Iterator[tuple[Candidates, Floats, Ints]]:
        """Yield the best offers for a bucket's customers, by customer and then best first.

        With each piece come the offers' fitted chances, and their customers' present times. A
        customer with no basket in the view gets no offers.
        """
        seen = self.view.apply(stored)
        counts = np.bincount(seen.owners, minlength=len(seen.customers))
        present = np.append(0, seen.times.to_numpy())[np.cumsum(counts)]
        if self.now is not None:
            present[:] = self.now
        block = seen.coded(self.items, self.matcher.timing.counts_baskets)
        barred = self.request.barred(self.view, seen, self.items, exclude)
        given = self.matcher, self.offers, self.market, self.choice
        for rows in candidates(block, *given, present, barred):
            best, scores = best_rows(rows, self.weights, min(self.request.top, len(self.items)))
            has_history = counts[rows.histories[best]] > 0
            chosen = Candidates._make(column[best[has_history]] for column in rows)
            # This is the logistic function, in a form that cannot overflow.
            yield chosen, 0.5 + 0.5 * np.tanh(scores[has_history] / 2), present[chosen.histories]


def predict(
    result: Tables,
    histories: Histories,
    request: Request,
    as_of: Moment | None,
    exclude: Frame = None,
) -> Frame:
    """Return the ranked offers. `exclude` has the text columns `customer` and `item`."""
    histories = histories.within(until=as_of)
    size = histories.census.size
    size.account.require_rows()
    now = size.last_time if as_of is None else histories.clock.time_of(as_of, "as_of")
    ranking = fit_ranking(Catalogue.of(result, histories.census.items), histories)
    present = None if histories.options.sequence else now
    ranker, reasons = Ranker.of(ranking, request, histories.view, present)
    schema = pa.schema(
        {
            "customer": histories.store.customer_type,
            "rank": pa.int32(),
            "item": ranker.items.type,
            "label": pa.string(),
            "score": pa.float64(),
            **dict.fromkeys(("reason", "rule", "rule_id"), pa.string()),
            **dict.fromkeys(TIMES, histories.clock.arrow_type),
            "timing": pa.string(),
        }
    )
    offer_rows = partial(_offer_rows, ranker, reasons, ranking.catalogue.vocabulary.labels)
    return histories.store.rows(offer_rows, schema, beside=exclude)


def _offer_rows(
    ranker: Ranker, reasons: Reasons, labels: pa.Array, stored: Baskets, exclude: pa.Table | None
) -> Iterator[pa.RecordBatch]:
    """Yield the rows of `predict` for one bucket."""
    for rows, scores, present in ranker.ranked(stored, exclude):
        has_rule = rows.offers >= 0
        offer, ruled = pa.array(rows.offers, mask=~has_rule), np.flatnonzero(has_rule)
        times = np.tile(rows.triggers, (len(TIMES), 1))
        # An offer that is overdue is due now.
        due = _later(rows.triggers[ruled], reasons.waits[:, rows.offers[ruled]])
        times[1:, ruled] = np.maximum(due, present[ruled])
        timing = np.zeros(len(scores), np.int64)
        timing[ruled] = np.select([present[ruled] < due[0], present[ruled] <= due[-1]], [0, 1], 2)
        time_type = ranker.view.basket_clock.arrow_type
        typed = (pa.array(t, mask=~has_rule).cast(time_type) for t in times)
        is_link = np.zeros(len(scores), np.bool_)
        is_link[ruled] = reasons.is_link[rows.offers[ruled]]
        reason = np.select([rows.is_own > 0, ~has_rule, is_link], [0, 1, 2], 3)
        ranks = np.arange(1, len(scores) + 1) - np.searchsorted(rows.histories, rows.histories)
        yield pa.record_batch(
            {
                "customer": stored.customers.take(rows.histories),
                "rank": ranks.astype(np.int32),
                "item": ranker.items.take(rows.items),
                "label": labels.take(rows.items),
                "score": scores,
                "reason": REASONS.take(reason),
                "rule": reasons.texts.take(offer).cast(pa.string()),
                "rule_id": reasons.ids.take(offer).cast(pa.string()),
                **dict(zip(TIMES, typed, strict=True)),
                "timing": TIMINGS.take(pa.array(timing, mask=~has_rule)),
            }
        )


def _later(times: Ints, waits: Ints) -> Ints:
    """Add waits to times, stopping at the greatest int64."""
    return np.minimum(times, FOREVER - waits) + waits
