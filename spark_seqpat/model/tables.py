"""A result as plain Arrow tables. Reading, showing and comparing results needs no Spark."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.manifest import Manifest
from spark_seqpat.model.naming import option
from spark_seqpat.model.settings import Settings

# How the `pattern` text joins the items of an element, and the elements.
AND, THEN = " + ", " → "


@dataclass(frozen=True)
class Tables:
    """docs/output.md lists the columns. `max_patterns` bounds the size, not the customers."""

    manifest: Manifest
    patterns: pa.Table
    items: pa.Table
    rules: pa.Table | None = None
    taxonomy: pa.Table | None = None

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def clock(self) -> Clock:
        return self.manifest.clock

    def require_rules(self) -> pa.Table:
        if self.rules is None:
            raise UsageError(
                f"This result has no rules. Mine it with {option('min_confidence', '10%')}, say."
            )
        return self.rules


def lengths_of(lists: pa.Array | pa.ChunkedArray) -> NDArray[np.int32]:
    """A missing list is empty."""
    lengths: NDArray[np.int32] = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lengths


def steps(patterns: pa.Table) -> pa.ChunkedArray:
    return pc.list_value_length(patterns["sequence"])


def in_standard_order(patterns: pa.Table) -> pa.Table:
    """Patterns of several steps first, then by falling freq, then by text."""
    keys = patterns.select(["freq", "pattern"]).append_column(
        "single", pc.equal(steps(patterns), 1)
    )
    order = [("single", "ascending"), ("freq", "descending"), ("pattern", "ascending")]
    return patterns.take(pc.sort_indices(keys, order))


def with_sequences(rules: pa.Table) -> pa.Table:
    """Add each rule's whole pattern, as `sequence`."""
    antecedents, consequents = (
        rules[name].combine_chunks() for name in ("antecedent", "consequent")
    )
    before, lengths = antecedents.flatten(), lengths_of(antecedents)
    order = np.insert(
        np.arange(len(before)), np.cumsum(lengths), len(before) + np.arange(len(rules))
    )
    elements = pa.concat_arrays([before, consequents.cast(before.type)]).take(order)
    starts = np.append(0, np.cumsum(lengths + 1)).astype(np.int32)
    return rules.append_column("sequence", pa.ListArray.from_arrays(starts, elements))
