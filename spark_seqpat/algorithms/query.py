"""A search in terms of item codes, and its answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, owners_of
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import Timing

UNLIMITED = 2**31


class Frequent(NamedTuple):
    """Patterns with their freq."""

    patterns: Patterns
    freq: Ints

    def where(self, keep: Mask) -> Frequent:
        rows = np.flatnonzero(keep)
        return Frequent(self.patterns.take(rows), self.freq[rows])


class Budget(NamedTuple):
    """A search that finds more than `most` patterns moves up to the next of the rising `counts`."""

    most: int
    counts: Sequence[int]


@dataclass(frozen=True)
class Query:
    """What to search for: the user's settings, resolved against one log.

    Item codes run from the commonest item down, so the items that reach any threshold are the first
    few codes. `item_freq` and `labels` are indexed by code. When levels are mixed, `groups[code]`
    lists the item's groups. In `required`, -1 stands for an item that is too rare to have a code.
    """

    settings: Settings
    min_count: int
    item_freq: Ints
    labels: Sequence[object]
    timing: Timing = field(default_factory=Timing)
    required: RequiredItems = field(default_factory=RequiredItems)
    groups: Ragged | None = None
    widest_basket: int = UNLIMITED
    budget: Budget | None = None

    @property
    def is_hopeless(self) -> bool:
        """Whether no item is frequent, or a required one is not."""
        return -1 in self.required or not len(self.item_freq)

    @property
    def max_length(self) -> int:
        return min(self.settings.max_length or UNLIMITED, self.max_items)

    @property
    def max_items(self) -> int:
        return self.settings.max_items or UNLIMITED

    @property
    def largest_litemset(self) -> int:
        return min(self.max_items, UNLIMITED if self.timing.window else self.widest_basket)

    def related(self, items: Ints, others: Ints) -> Mask:
        """Mark the pairs (`items[i]`, `others[i]`) that are equal, or an item and its group."""
        related: Mask = items == others
        if self.groups is not None:
            width = np.int64(len(self.groups))
            known = owners_of(self.groups.starts) * width + self.groups.values.astype(np.int64)
            items, others = items.astype(np.int64), others.astype(np.int64)
            related |= np.isin(items * width + others, known)
            related |= np.isin(others * width + items, known)
        return related

    def wanted(self, patterns: Patterns) -> Mask:
        """Mark the patterns that have the minimum length and the required items.

        These filters are applied after counting, because a pattern that fails them may grow into
        one that passes. The other filters stop a candidate before it is counted.
        """
        return (patterns.lengths >= self.settings.min_length) & self.has_required_items(patterns)

    def has_required_items(self, patterns: Patterns) -> Mask:
        has = np.ones(len(patterns), np.bool_)
        for role, item in self.required._asdict().items():
            if item is not None:
                has &= self.holds(patterns, item, role)
        return has

    def holds(self, patterns: Patterns, item: int, role: str = "containing") -> Mask:
        """Mark the patterns that have the item where the filter named `role` asks for it."""
        holds = patterns.litemsets_with(np.arange(len(self.item_freq)) == item)
        rows = patterns.sequences
        if role == "containing":
            return rows.sums(holds) > 0
        return holds[rows.firsts if role == "starts_with" else rows.lasts]
