"""Choosing a round support at which a search stays quick, for a run that names none.

Every choice here follows from exact counts, so it depends on the data alone.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms.gsp import gsp
from spark_seqpat.algorithms.litemsets import litemset_phase
from spark_seqpat.algorithms.query import Budget, Frequent, Query
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.histories.census import Census
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.settings import share_of

# The round supports in percent, from the top: 100, 90, … 20, 15, 10, 7, 5, 3, 2, 1.5, 1, 0.7, …
PERCENTS = [
    *map(Decimal, range(100, 10, -10)),
    *(Decimal(digits).scaleb(-place) for place in range(8) for digits in (15, 10, 7, 5, 3, 2)),
]
# A chosen support leaves at most so many frequent items, frequent patterns and links. Steps from
# one item to another may make up a quarter of the patterns, since longer candidates come from them.
ITEMS, PATTERNS, LINKS = 3000, 20_000, 400_000
# It asks for at least this many customers, or for a tenth of them if that is fewer.
CUSTOMERS = 10


class Chosen(NamedTuple):
    """A round support as text and as a count. `frequent` is None if no search was finished."""

    support: str
    min_count: int
    frequent: Frequent | None


def round_supports(census: Census, most_items: int = ITEMS) -> dict[int, str]:
    """Return the supports that may be chosen, by their minimum count, from the lowest up."""
    customers, freq = census.size.customers, census.items["freq"].to_numpy()
    least = max(min(CUSTOMERS, customers // 10), 2, census.floor)
    if len(freq) > most_items:
        least = max(least, int(freq[most_items]) + 1)
    supports = {customers: "100%"}
    for text in (f"{percent.normalize():f}%" for percent in PERCENTS):
        if (count := math.ceil(share_of("min_support", text) * customers)) >= least:
            supports.setdefault(count, text)
    return dict(sorted(supports.items()))


@dataclass(frozen=True)
class Chooser:
    """Chooses among `supports`. `links` has the freq of each link at the lowest of them."""

    counter: SupportCounter
    query: Query
    supports: dict[int, str]
    links: Ints

    @classmethod
    def of(cls, counter: SupportCounter, query: Query, supports: dict[int, str]) -> Chooser:
        """Count the steps from one item to another. The search and the links reuse that pass."""
        links: Ints = np.empty(0, np.int64)
        if items := int(np.count_nonzero(query.item_freq >= min(supports))):
            roomy = counter.with_limit(max(counter.limit, ITEMS**2))
            links = roomy.count_ordered(items, "choosing a threshold", min(supports)).freq
        return cls(counter, query, supports, links)

    def for_links(self, most: int = LINKS) -> int:
        """Return the lowest minimum count that gives no more than `most` links."""
        most = min(most, self.counter.limit)
        fitting = (
            count for count in self.supports if np.count_nonzero(self.links >= count) <= most
        )
        return next(fitting, max(self.supports))

    def for_patterns(self, most: int = PATTERNS) -> Chosen:
        """Return the lowest support with no more than `most` frequent patterns, and those patterns.

        One search is enough. Whenever it holds too many, it moves up to the next support.
        """
        most = min(most, self.counter.limit)
        # Longer candidates are made from the links, so the search starts where those are few.
        start, top = self.for_links(most // 4), max(self.supports)
        settings = replace(self.query.settings, algorithm="gsp", top_k=None)
        query = replace(
            self.query, settings=settings, min_count=start, budget=Budget(most, [*self.supports])
        )
        if query.is_hopeless or query.item_freq[0] < start:
            return Chosen(self.supports[start], start, None)
        gsp(search := litemset_phase(self.counter, query, start))
        if (min_count := search.threshold.min_count) > top:
            return Chosen(self.supports[top], top, None)
        frequent = search.frequent()
        return Chosen(
            self.supports[min_count], min_count, frequent.where(frequent.freq >= min_count)
        )
