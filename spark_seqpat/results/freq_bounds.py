"""What a result tells of the freq of patterns that only another result lists."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.maximal import contained_in
from spark_seqpat.model.ragged import Ints, Mask
from spark_seqpat.model.result_tables import Tables, with_long_texts, with_sequences
from spark_seqpat.model.significance import Floats
from spark_seqpat.model.timing import Timing
from spark_seqpat.model.vocabulary import Vocabulary

_TEXT = pa.list_(pa.list_(pa.large_string()))
_COLUMNS = ["pattern_id", "pattern", "freq", "sequence"]


@dataclass(frozen=True)
class FreqBounds:
    """Each pattern's freq in one result lies from `low` to `high`.

    A listed pattern `is_exact`. One that `is_inside` a listed pattern is frequent too, and any
    other is below the threshold.

    A maximum gap makes an exception. If `a → b → c` is listed, `a → c` may be rare, since its gap
    is longer. Or it may be frequent, and unlisted as a part of the other. So it `is_unknown`.
    """

    customers: int
    low: Ints
    high: Ints
    is_exact: Mask
    is_inside: Mask

    @property
    def is_unknown(self) -> Mask:
        unknown: Mask = (self.low == 0) & (self.high == self.customers)
        return unknown

    @property
    def bound(self) -> Floats:
        """The limit that is known on a missing pattern's support."""
        return np.where(self.is_inside, self.low, self.high) / self.customers

    def nearest_to(self, other: FreqBounds) -> Floats:
        """Return the possible freq whose support is nearest to the other result's."""
        return np.clip(other.low * self.customers / other.customers, self.low, self.high)


def freq_bounds(
    old: Tables, new: Tables, link_ids: pa.Array, same_filters: bool
) -> tuple[pa.Table, FreqBounds, FreqBounds]:
    """Return the patterns of both results, and the bounds on their old and their new freq.

    The links with these ids count as patterns too.
    """
    before, after = _listed(old, link_ids), _listed(new, link_ids)
    only_before = pc.invert(pc.is_in(before["pattern_id"], after["pattern_id"].combine_chunks()))
    rows = pa.concat_tables([after, before.filter(only_before)])
    items = pc.unique(pa.chunked_array([_texts(tables.items["item"]) for tables in (old, new)]))
    shared = Vocabulary(pa.table({"item": items, "label": items, "freq": np.zeros(len(items))}))
    was, now = (
        _bounds(tables, listed, rows, shared, same_filters)
        for tables, listed in ((old, before), (new, after))
    )
    return rows, was, now


def _listed(tables: Tables, link_ids: pa.Array) -> pa.Table:
    parts = [tables.patterns]
    if tables.links is not None and len(link_ids):
        ids = tables.links["pattern_id"]
        is_pattern = pc.is_in(ids, tables.patterns["pattern_id"].combine_chunks())
        parts.append(
            with_sequences(tables.links.filter(pc.and_not(pc.is_in(ids, link_ids), is_pattern)))
        )
    parts = [with_long_texts(part.select(_COLUMNS)) for part in parts]
    return pa.concat_tables(p.set_column(3, "sequence", p["sequence"].cast(_TEXT)) for p in parts)


def _bounds(
    tables: Tables, listed: pa.Table, rows: pa.Table, shared: Vocabulary, same_filters: bool
) -> FreqBounds:
    """Bound the freq that `tables` had for each of the `rows`. It knows those that are `listed`."""
    places = pc.index_in(rows["pattern_id"], listed["pattern_id"].combine_chunks())
    freq = listed["freq"].take(places).fill_null(0).to_numpy()
    is_exact, customers = freq > 0, tables.manifest.customers
    is_contained, is_inside = np.zeros((2, len(rows)), np.bool_)
    if tables.manifest.kind != "all" and len(missing := np.flatnonzero(~is_exact)):
        sequences = rows["sequence"].take(missing), tables.patterns["sequence"].cast(_TEXT)
        ours, theirs = (shared.encode(column.combine_chunks()) for column in sequences)
        groups = shared.groups(tables.taxonomy) if tables.settings.mixes_levels else None
        timing = tables.settings.timing(tables.clock.instants)
        anywhere = Timing(from_first=timing.from_first)
        is_contained[missing] = is_inside[missing] = contained_in(
            ours, theirs, groups=groups, timing=anywhere
        )
        if timing.needs_every_step:
            # Only a part that skips no step is sure to be frequent.
            adjacent = anywhere._replace(max_skip=0)
            is_inside[missing] = contained_in(ours, theirs, groups=groups, timing=adjacent)
    is_rare = ~is_contained & same_filters
    low = np.select([is_exact, is_inside & same_filters], [freq, tables.least_freq], 0)
    high = np.select([is_exact, is_rare], [freq, tables.least_freq - 1], customers)
    return FreqBounds(customers, low, high, is_exact, is_inside)


def _texts(ids: pa.ChunkedArray) -> pa.Array:
    return ids.cast(pa.string()).combine_chunks()
