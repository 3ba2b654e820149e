"""Filtering and sorting a stored result."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.naming import option
from spark_seqpat.model.settings import ITEM_FILTERS, Settings
from spark_seqpat.model.tables import Tables, lengths_of, with_sequences

SORTS = ("freq", "length", "pattern", "confidence", "lift", "wait")


@dataclass(frozen=True)
class View:
    """Items are named as `ItemLookup` finds them. `search` looks for any text in the pattern."""

    rules: bool = False
    search: str | None = None
    containing: str | None = None
    starts_with: str | None = None
    ends_with: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    min_count: int | None = None
    min_support: str | None = None
    sort: str | None = None


def browse(tables: Tables, view: View) -> pa.Table:
    """The patterns or rules in view. Rules gain a `sequence` column."""
    table = with_sequences(tables.require_rules()) if view.rules else tables.patterns
    sequences = table["sequence"].combine_chunks()
    lengths = lengths_of(sequences)
    keep = (lengths >= (view.min_length or 1)) & (lengths <= (view.max_length or np.inf))
    least = view.min_count or 1
    if view.min_support is not None:
        support = Settings(sequence="sequence", min_support=view.min_support)
        least = max(least, support.minimum_count(tables.manifest.customers))
    keep &= table["freq"].to_numpy() >= least
    if view.search:
        keep &= pc.match_substring(table["pattern"], view.search, ignore_case=True).to_numpy()
    for role in ITEM_FILTERS:
        if (name := getattr(view, role)) is not None:
            lookup = ItemLookup(tables.items, tables.taxonomy)
            code = lookup.require(name, option(role), "frequent item of this result")
            keep &= _has_item(sequences, tables.items["item"][code], role)
    return _sorted(table.filter(keep), view.sort)


def _has_item(sequences: pa.Array, item: pa.Scalar, role: str) -> NDArray[np.bool_]:
    elements = sequences.flatten()
    hits = pc.equal(elements.flatten(), item)
    holds = np.zeros(len(elements), np.bool_)
    holds[pc.list_parent_indices(elements).filter(hits).to_numpy()] = True
    lengths = lengths_of(sequences)
    stops = np.cumsum(lengths)
    if role == "containing":
        return np.logical_or.reduceat(holds, stops - lengths)
    found: NDArray[np.bool_] = holds[stops - lengths if role == "starts_with" else stops - 1]
    return found


def _sorted(table: pa.Table, sort: str | None) -> pa.Table:
    """The sort is stable, so ties keep the stored order."""
    if sort is None:
        return table
    column = {"length": "sequence", "wait": "wait_median"}.get(sort, sort)
    if column not in table.column_names:
        raise UsageError(f"--sort {sort} is for rules; add --rules.")
    key = pc.list_value_length(table[column]) if sort == "length" else table[column]
    direction = "ascending" if sort in ("pattern", "wait") else "descending"
    return table.take(pc.sort_indices(pa.table({"key": key}), [("key", direction)]))
