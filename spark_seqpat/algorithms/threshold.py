"""The minimum count during a search, and the limit on how many patterns may reach it."""

import numpy as np

from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.model.account import counted
from spark_seqpat.model.errors import TooManyPatterns
from spark_seqpat.model.naming import option
from spark_seqpat.model.ragged import Ints, changes

# All the parts of a long pattern tend to have the same freq. A *tie* is a pattern of three items or
# more that has the same freq as the one before it. A search is taken to be listing such parts once
# a batch has this many ties, and they make up this share of its frequent patterns.
TIES, TIED_SHARE = 10_000, 0.8
# The most items that a message about a long pattern names.
NAMED = 8


class LongPatternsAhead(Exception):
    """Ends a search that CloSpan should take over. The message says why."""


class Threshold:
    """Holds a search's minimum count, and stops the search if too many patterns reach it.

    `min_count` starts as given, and rises during a top-k search or one that has a `Budget`.
    """

    def __init__(self, query: Query, min_count: int, can_rise: bool = True) -> None:
        self.min_count, self._query, self._can_rise = min_count, query, can_rise
        self._best = np.empty(0, np.int64)
        self._cause: str | None = None

    def raise_for(self, found: Frequent) -> None:
        """Raise the minimum count to the K-th best freq so far, or until the budget is kept."""
        if budget := self._query.budget:
            self._best = np.sort(np.concatenate([self._best, found.freq]))[-budget.most - 1 :]
            if len(self._best) > budget.most:
                higher = (count for count in budget.counts if count > self._best[0])
                self.min_count = max(self.min_count, next(higher, budget.counts[-1] + 1))
        if self._can_rise and (k := self._query.settings.top_k):
            wanted = found.freq[self._query.wanted(found.patterns)]
            self._best = np.sort(np.concatenate([self._best, wanted]))[-k:]
            if len(self._best) == k:
                self.min_count = max(self.min_count, int(self._best[0]))

    def watch(self, rows: Ints, found: Frequent) -> None:
        """Look for signs of a long pattern among the frequent patterns just found in one slot.

        `rows` are those patterns as the lattice holds them. If they have many ties, note which
        items always come together. Then raise LongPatternsAhead if CloSpan may take over.
        """
        settings, ties = self._query.settings, np.count_nonzero(found.freq[1:] == found.freq[:-1])
        if ties < max(min(TIES, settings.max_patterns // 8), TIED_SHARE * len(rows), 1):
            return
        # To name the items, take the longest run of patterns that have the same freq and differ
        # only at their end.
        runs = np.cumsum(changes(found.freq, *rows.T[:-1]))
        alike = found.where(runs == np.bincount(runs).argmax())
        items, freq = np.unique(alike.patterns.as_histories().items), int(alike.freq[0])
        names = ", ".join(str(self._query.labels[item]) for item in items[:NAMED])
        more = f" and {len(items) - NAMED:,} more" if len(items) > NAMED else ""
        self._cause = f"For {counted(freq, 'customer')}, these always come together: {names}{more}."
        if settings.algorithm == "auto" and not settings.beyond("clospan"):
            raise LongPatternsAhead(self._cause)

    def check(self, held: int, phase: str, length: int) -> None:
        """Stop the search if it holds too many frequent patterns."""
        limit = self._query.settings.max_patterns
        if held > limit:
            raise TooManyPatterns(
                f"Stopped in the {phase} phase, at length {length}: {held:,} patterns or more "
                f"reach {self.min_count:,} customers, which is past the {limit:,} of "
                f"{option('max_patterns')}. {self._about_long_patterns()}"
                f"Raise {option('min_support')} or "
                f"{option('min_count')}, narrow the search with {option('max_gap')}, "
                f"{option('max_length')} or {option('max_items')}, "
                "or raise that limit if memory allows."
            )

    def _about_long_patterns(self) -> str:
        if self._cause is None:
            return ""
        beyond = self._query.settings.beyond("clospan")
        return (
            f"{self._cause} Every part of their pattern is frequent too. "
            f"{option('algorithm', 'clospan')} finds long patterns without listing their parts"
            + (f", but cannot serve {beyond}. " if beyond else ". ")
        )
