"""Which customers support which patterns, and with which baskets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Frame, Histories
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.walk import find
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, starts_of
from spark_seqpat.model.tables import AND, THEN, Tables
from spark_seqpat.model.vocabulary import Vocabulary


class _Wanted(NamedTuple):
    """The patterns to match, with each one's length, id and text."""

    selection: Selection
    items: pa.Array
    lengths: Ints
    ids: pa.Array
    texts: pa.Array


def patterns_named(tables: Tables, names: Sequence[str] | None) -> Patterns:
    """Return the patterns with these ids or texts, or else all of the result's."""
    if names is None:
        return Vocabulary(tables.items).encode(tables.patterns["sequence"].combine_chunks())
    lookup = ItemLookup(tables.items, tables.taxonomy)
    named = (_stored(tables, name.strip()) or _typed(lookup, name) for name in names)
    return Patterns.of({tuple(tuple(sorted(set(e))) for e in pattern) for pattern in named})


def match(tables: Tables, histories: Histories, patterns: Patterns) -> Frame:
    """Return a row for each customer and pattern that they support.

    Only the result's own period counts, so that the rows of a pattern add up to its freq.
    """
    histories = histories.within(tables.settings.since, tables.settings.until)
    histories.census.size.account.require_rows()
    vocabulary, times = Vocabulary(tables.items), pa.list_(histories.clock.arrow_type)
    selection = Selection.of(patterns, tables.settings.timing(histories.clock.instants))
    ids, texts = vocabulary.ids(patterns), vocabulary.texts(patterns)
    wanted = _Wanted(selection, vocabulary.items, patterns.lengths, ids, texts)
    columns = {"pattern_id": pa.string(), "pattern": pa.string(), "begins": times, "times": times}
    schema = pa.schema({"customer": histories.store.customer_type, **columns})
    return histories.store.rows(partial(_match_rows, histories.view, wanted), schema)


def _match_rows(
    view: View, wanted: _Wanted, baskets: Baskets, _: pa.Table | None
) -> Iterator[pa.RecordBatch]:
    block, longest = view.block(wanted.items, baskets), int(wanted.lengths.max(initial=1))
    times = pa.array(block.times).cast(view.basket_clock.arrow_type)
    for found in find(block, wanted.selection, trace=longest):
        lengths = wanted.lengths[found.patterns]
        # Runs are traced from the last element back.
        runs = found.runs[:, ::-1][np.arange(longest)[::-1] < lengths[:, None]]
        starts = starts_of(lengths, np.int32)
        yield pa.record_batch(
            {
                "customer": baskets.customers.take(found.histories),
                "pattern_id": wanted.ids.take(found.patterns).cast(pa.string()),
                "pattern": wanted.texts.take(found.patterns).cast(pa.string()),
                "begins": pa.ListArray.from_arrays(starts, times.take(runs[:, 0])),
                "times": pa.ListArray.from_arrays(starts, times.take(runs[:, 1])),
            }
        )


def _stored(tables: Tables, name: str) -> list[list[int]] | None:
    """Return the item codes of the pattern or rule with this id or text."""
    for table in filter(None, (tables.patterns, tables.rules)):
        for column in "pattern_id", "pattern":
            if (place := pc.index(table[column], name).as_py()) >= 0:
                row: dict[str, Any] = table.slice(place, 1).to_pylist()[0]
                elements = row.get("sequence") or [*row["antecedent"], row["consequent"]]
                items = tables.items["item"].combine_chunks()
                return [places_in(pa.array(e, items.type), items).tolist() for e in elements]
    return None


def _typed(lookup: ItemLookup, name: str) -> list[list[int]]:
    """Return the item codes of a pattern that is written as `a + b -> c` or `a b|c`."""

    def codes(text: str, separators: Sequence[str]) -> list[int] | None:
        if (code := lookup.find(text, "In the pattern")) is not None:
            return [code]
        for separator in separators:
            parts = [part for part in text.split(separator) if part.strip()]
            found = [codes(part, separators) for part in parts] if len(parts) > 1 else [None]
            if None not in found:
                return [code for part in found for code in part or ()]
        return None

    elements = []
    for text in re.split(rf"{THEN.strip()}|->|\|", name):
        if (element := codes(text, [AND, ",", " "])) is None:
            unknown = next(part for part in text.split(AND) if not codes(part, [",", " "]))
            raise UsageError(
                f"In the pattern: {lookup.not_found(unknown, 'frequent item of this result')} "
                "Give a pattern's id, or write it as in 'a + b -> c'."
            )
        elements.append(element)
    return elements
