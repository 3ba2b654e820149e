"""The minimum count during a search, and the limit on how many patterns may reach it."""

import numpy as np

from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.model.errors import LimitError
from spark_seqpat.model.naming import option


class Threshold:
    """`min_count` starts as given, and rises during a top-k search."""

    def __init__(self, query: Query, min_count: int) -> None:
        self.min_count, self._query = min_count, query
        self._best = np.empty(0, np.int64)

    def raise_for(self, found: Frequent) -> None:
        """Once top-k has K wanted patterns, nothing rarer than the K-th can enter the answer."""
        if k := self._query.settings.top_k:
            wanted = found.freq[self._query.wanted(found.patterns)]
            self._best = np.sort(np.concatenate([self._best, wanted]))[-k:]
            if len(self._best) == k:
                self.min_count = max(self.min_count, int(self._best[0]))

    def check(self, held: int, phase: str, length: int) -> None:
        """Stop the search if it holds too many frequent patterns."""
        limit = self._query.settings.max_patterns
        if held > limit:
            raise LimitError(
                f"Stopped in the {phase} phase, at length {length}: {held:,} patterns already "
                f"reach {self.min_count:,} customers, which is past the {limit:,} of "
                f"{option('max_patterns')}. Raise {option('min_support')} or "
                f"{option('min_count')}, narrow the search with {option('max_gap')}, "
                f"{option('max_length')}, {option('max_items')} or {option('top_k')}, "
                "or raise that limit if memory allows."
            )
