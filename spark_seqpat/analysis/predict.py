"""Each customer's next items."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.analysis.catalogue import Catalogue
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.offers import FILLER, Ranked, rank_offers
from spark_seqpat.model.ids import numbered, places_in
from spark_seqpat.model.ragged import Ints, Ragged, starts_of
from spark_seqpat.model.timing import FOREVER, Moment

TIMES = ("triggered_at", "due_from", "due_at", "due_until")


def predict(
    catalogue: Catalogue, histories: Histories, as_of: Moment | None, exclude: Frame = None
) -> Frame:
    """Return the ranked offers. `exclude` has the text columns `customer` and `item`."""
    histories = histories.within(until=as_of)
    histories.census.size.account.require_rows()
    now = histories.census.size.last_time
    if as_of is not None:
        now = histories.clock.time_of(as_of, "as_of")
    schema = pa.schema(
        {
            "customer": histories.store.customer_type,
            "rank": pa.int32(),
            "item": catalogue.items.type,
            "label": pa.string(),
            "score": pa.float64(),
            **dict.fromkeys(("reason", "rule", "rule_id"), pa.string()),
            **dict.fromkeys(TIMES, histories.clock.arrow_type),
        }
    )
    present = None if histories.options.sequence else now
    kernel = partial(_offer_rows, histories.view, catalogue, present)
    return histories.store.rows(kernel, schema, beside=exclude)


def ranked_offers(
    view: View, catalogue: Catalogue, now: int | None, baskets: Baskets, exclude: pa.Table | None
) -> Iterator[Ranked]:
    """Yield the offers to those customers who have a basket in view.

    Without `now`, times are positions, and each history's present is its own last basket.
    """
    seen = view.apply(baskets)
    counts = np.bincount(seen.owners, minlength=len(seen.customers))
    present = np.append(0, seen.times.to_numpy())[np.cumsum(counts)]
    if now is not None:
        present[:] = now
    block, excluded = seen.coded(catalogue.items), _excluded(seen, catalogue.items, exclude)
    for ranked in rank_offers(block, catalogue.matcher, catalogue.offers, present, excluded):
        yield Ranked(*(column[counts[ranked.histories] > 0] for column in ranked))


def _offer_rows(
    view: View, catalogue: Catalogue, now: int | None, baskets: Baskets, exclude: pa.Table | None
) -> Iterator[pa.RecordBatch]:
    for ranked in ranked_offers(view, catalogue, now, baskets, exclude):
        histories, ranks, items, offers, triggers = ranked
        filler = offers == FILLER
        offer, rules = pa.array(offers, mask=filler), np.flatnonzero(~filler)
        times = np.tile(triggers, (len(TIMES), 1))
        times[1:, rules] = _later(triggers[rules], catalogue.waits[:, offers[rules]])
        typed = (pa.array(t, mask=filler).cast(view.basket_clock.arrow_type) for t in times)
        yield pa.record_batch(
            {
                "customer": baskets.customers.take(histories),
                "rank": ranks.astype(np.int32),
                "item": catalogue.items.take(items),
                "label": catalogue.labels.take(items),
                "score": pc.take(catalogue.offers.scores, offer),
                "reason": pc.if_else(filler, "best seller", "rule"),
                "rule": catalogue.rules.take(offer).cast(pa.string()),
                "rule_id": catalogue.rule_ids.take(offer).cast(pa.string()),
                **dict(zip(TIMES, typed, strict=True)),
            }
        )


def _later(times: Ints, waits: Ints) -> Ints:
    """Add waits to times, stopping at the greatest int64."""
    return np.minimum(times, FOREVER - waits) + waits


def _excluded(baskets: Baskets, items: pa.Array, pairs: pa.Table | None) -> Ragged:
    """Return, for each history, the codes of the items that it must not be offered."""
    if pairs is None:
        return Ragged(np.zeros(len(baskets.customers) + 1, np.int64), np.empty(0, np.int32))
    # Several sequences may have one customer. Those that have none get an empty list at the end.
    places, customers = numbered(baskets.customers)
    who = places_in(pairs["customer"].combine_chunks(), customers)
    what = places_in(pairs["item"].combine_chunks(), items)[who >= 0]
    starts = starts_of(np.bincount(who[who >= 0], minlength=len(customers) + 1))
    return Ragged(starts, what[np.argsort(who[who >= 0])]).take(places % (len(customers) + 1))
