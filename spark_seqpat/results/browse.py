"""Filtering and sorting a stored result."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Bears, Group, Options, declare
from spark_seqpat.model.ragged import changes, owners_of
from spark_seqpat.model.result_tables import Tables, lengths_of, with_sequences
from spark_seqpat.model.settings import Settings, share_of
from spark_seqpat.model.taxonomy import categories
from spark_seqpat.model.vocabulary import Vocabulary

Sort = Literal["freq", "length", "pattern", "confidence", "lift", "surprise", "wait"]
_FILTER = Group.FILTERS
# Why a column may be null in every row.
_NULL_BECAUSE = {
    "lift": "There is none if a step can come too late; use surprise.",
    "surprise": "It needs a last step of one new item.",
}


@dataclass(frozen=True, kw_only=True)
class Filters(Options):
    """The options of `show`. Items may be named in any way that `ItemLookup` knows."""

    rules: bool = declare(
        None,
        "Take the rules in place of the patterns.",
        _FILTER,
        default=False,
        opposite="--patterns",
    )
    links: bool = declare(None, "Take the links, findings first.", _FILTER, default=False)
    search: str | None = declare("TEXT", "Text anywhere in the pattern, in any case.", _FILTER)
    containing: str | None = declare("ITEM", "Some step has this item.", _FILTER)
    starts_with: str | None = declare("ITEM", "The first step has this item.", _FILTER)
    ends_with: str | None = declare("ITEM", "The last step has this item.", _FILTER)
    min_length: int | None = declare("N", "At least this many steps.", _FILTER)
    max_length: int | None = declare("N", "At most this many steps.", _FILTER)
    min_count: int | None = declare("N", "At least this many customers.", _FILTER)
    min_support: float | str | None = declare("SHARE", "At least this share of them.", _FILTER)
    min_confidence: float | str | None = declare(
        "SHARE", "The least confidence of a rule or link.", _FILTER
    )
    min_lift: float | None = declare("TIMES", "The least lift of a rule or link.", _FILTER)
    min_surprise: float | None = declare(
        "TIMES", "The least ratio of new buyers to those expected.", _FILTER
    )
    cross_category: bool = declare(
        None, "Each step changes category.", _FILTER, default=False, opposite="--any-category"
    )
    sort: Sort | None = declare("KEY", f"One of {', '.join(get_args(Sort))}.", Group.OUTPUT)


def browse(tables: Tables, filters: Filters) -> pa.Table:
    """Return the patterns, rules or links that pass the filters, each with a `sequence` column."""
    if filters.rules and filters.links:
        raise UsageError(f"Give {option('rules', True)} or {option('links', True)}, not both.")
    table = tables.patterns
    if filters.rules or filters.links:
        table = with_sequences(tables.require_rules() if filters.rules else tables.require_links())
    sequences = table["sequence"].combine_chunks()
    lengths = lengths_of(sequences)
    keep = (lengths >= (filters.min_length or 1)) & (lengths <= (filters.max_length or np.inf))
    least = filters.min_count or 1
    if filters.min_support is not None:
        support = Settings(sequence="sequence", min_support=filters.min_support)
        least = max(least, support.minimum_count(tables.manifest.customers))
    keep &= table["freq"].to_numpy() >= least
    if filters.search:
        keep &= pc.match_substring(table["pattern"], filters.search, ignore_case=True).to_numpy()
    for role in Settings.names(Bears.ITEM):
        if (name := getattr(filters, role)) is not None:
            lookup = ItemLookup(tables.items, tables.taxonomy)
            code = lookup.require(name, option(role), "frequent item of this result")
            keep &= _has_item(sequences, tables.items["item"][code], role)
    share = filters.min_confidence and share_of("min_confidence", filters.min_confidence)
    bounds = {"confidence": share, "lift": filters.min_lift, "surprise": filters.min_surprise}
    for name, bound in bounds.items():
        if bound is not None:
            keep &= _column(table, name, option(f"min_{name}")).to_numpy() >= float(bound)
    if filters.cross_category:
        keep &= _crosses_categories(tables, sequences)
    if filters.sort is None:
        return table.filter(keep)
    key = _sort_key(table, filters.sort).filter(keep)
    direction = "ascending" if filters.sort in ("pattern", "wait") else "descending"
    # The sort is stable, so ties keep the stored order.
    return table.filter(keep).take(pc.sort_indices(pa.table({"key": key}), [("key", direction)]))


def _has_item(sequences: pa.Array, item: pa.Scalar, role: str) -> NDArray[np.bool_]:
    """Mark the patterns that have the item in their first, last or any step, as `role` says."""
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


def _crosses_categories(tables: Tables, sequences: pa.Array) -> NDArray[np.bool_]:
    """Mark the patterns of several steps in which no step shares a category with the one before."""
    if tables.taxonomy is None:
        raise UsageError(
            f"{option('cross_category', True)} needs a result that was "
            f"mined with {option('taxonomy')}."
        )
    vocabulary = Vocabulary(tables.items)
    paths = categories(vocabulary.items, tables.taxonomy, tables.settings.mixes_levels)
    names, of_item = np.unique(
        [f"{path} > " if path else "" for path in paths], return_inverse=True
    )
    patterns = vocabulary.encode(sequences)
    steps, owners = patterns.sequences.values, owners_of(patterns.sequences.starts)
    later = np.flatnonzero(~changes(owners))

    @cache
    def are_apart(ours: tuple[int, ...], theirs: tuple[int, ...]) -> bool:
        """Return whether two steps, given as the numbers of their categories, share none.

        A category overlaps with those below it, and an unknown one overlaps with all.
        """
        pairs = ((names[a], names[b]) for a in ours for b in theirs)
        return not any(a.startswith(b) or b.startswith(a) for a, b in pairs)

    of_step = [tuple(of_item[patterns.litemsets[n]]) for n in range(len(patterns.litemsets))]
    pairs = zip(steps[later - 1].tolist(), steps[later].tolist(), strict=True)
    apart = np.array([are_apart(of_step[a], of_step[b]) for a, b in pairs], np.bool_)
    crosses: NDArray[np.bool_] = patterns.lengths > 1
    crosses[owners[later[~apart]]] = False
    return crosses


def _sort_key(table: pa.Table, sort: str) -> pa.ChunkedArray:
    if sort == "length":
        return pc.list_value_length(table["sequence"])
    return _column(table, "wait_median" if sort == "wait" else sort, option("sort", sort))


def _column(table: pa.Table, name: str, asked_by: str) -> pa.ChunkedArray:
    """Return the column that the option `asked_by` needs, or raise UsageError if it is unusable."""
    if name not in table.column_names:
        if "confidence" in table.column_names:
            raise UsageError(f"{asked_by}: this result was stored without {name}. Mine it again.")
        raise UsageError(
            f"{asked_by} is for rules and links; "
            f"add {option('rules', True)} or {option('links', True)}."
        )
    if 0 < len(table) == table[name].null_count:
        raise UsageError(f"{asked_by}: {name} is null in every row. {_NULL_BECAUSE[name]}")
    return table[name]
