"""What the executors make of each block for `predict` and `match`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.analysis.packing import Packed, codes_of
from spark_seqpat.kernels.offers import FILLER, Offers, rank_offers
from spark_seqpat.kernels.walk import find
from spark_seqpat.model.matcher import Matcher, Selection
from spark_seqpat.model.ragged import Ints, Ragged, starts_of
from spark_seqpat.model.tables import lengths_of


class Catalogue(NamedTuple):
    """The offers, with each one's three wait quartiles, rule text and rule id."""

    matcher: Matcher
    offers: Offers
    waits: Ints
    items: pa.Array
    labels: pa.Array
    rules: pa.Array
    rule_ids: pa.Array


class PatternsToMatch(NamedTuple):
    """The patterns to match, with each one's length, id and text."""

    selection: Selection
    items: pa.Array
    lengths: Ints
    ids: pa.Array
    texts: pa.Array


def offer_rows(catalogue: Catalogue, now: int | None, packed: Packed) -> Iterator[pa.RecordBatch]:
    """Without `now`, times are positions, and each history's present is its own last basket."""
    raw, customers = packed.block, packed.columns["customer"].combine_chunks()
    has_items = np.diff(raw.item_starts) > 0
    present = (
        np.append(0, raw.times)[raw.histories[1:]] if now is None else np.full(len(customers), now)
    )
    excluded = Ragged(np.zeros(len(customers) + 1, np.int64), np.empty(0, np.int32))
    if "excluded" in packed.columns.column_names:
        lists = packed.columns["excluded"].combine_chunks()
        starts = starts_of(lengths_of(lists))
        excluded = Ragged(starts, codes_of(lists.flatten(), catalogue.items).copy())

    block = packed.coded(catalogue.items)
    for ranked in rank_offers(block, catalogue.matcher, catalogue.offers, present, excluded):
        histories, ranks, items, offers, triggers = (c[has_items[ranked.histories]] for c in ranked)
        filler = offers == FILLER
        offer, trigger = pa.array(offers, mask=filler), pa.array(triggers, mask=filler)
        due = [pc.add(trigger, pc.take(wait, offer)) for wait in catalogue.waits]
        yield pa.record_batch(
            {
                "customer": customers.take(histories),
                "rank": ranks.astype(np.int32),
                "item": catalogue.items.take(items),
                "label": catalogue.labels.take(items),
                "score": pc.take(catalogue.offers.scores, offer),
                "reason": pc.if_else(filler, "best seller", "rule"),
                "rule": catalogue.rules.take(offer),
                "rule_id": catalogue.rule_ids.take(offer),
                "triggered_at": trigger,
                **dict(zip(("due_from", "due_at", "due_until"), due, strict=True)),
            }
        )


def match_rows(wanted: PatternsToMatch, packed: Packed) -> Iterator[pa.RecordBatch]:
    block, customers = packed.coded(wanted.items), packed.columns["customer"].combine_chunks()
    longest = int(wanted.lengths.max(initial=1))
    for found in find(block, wanted.selection, trace=longest):
        lengths = wanted.lengths[found.patterns]
        # Runs are traced from the last element back.
        runs = found.runs[:, ::-1][np.arange(longest)[::-1] < lengths[:, None]]
        starts = starts_of(lengths, np.int32)
        yield pa.record_batch(
            {
                "customer": customers.take(found.histories),
                "pattern_id": wanted.ids.take(found.patterns),
                "pattern": wanted.texts.take(found.patterns),
                "begins": pa.ListArray.from_arrays(starts, block.times[runs[:, 0]]),
                "times": pa.ListArray.from_arrays(starts, block.times[runs[:, 1]]),
            }
        )
