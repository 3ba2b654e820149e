"""The litemset phase: find the frequent itemsets, counted once per customer, and number them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spark_seqpat.algorithms.candidates import Litemsets
from spark_seqpat.algorithms.lattice import CountedRows, Slot
from spark_seqpat.algorithms.query import Query
from spark_seqpat.algorithms.spaces import Itemsets, Sequences
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.algorithms.threshold import Threshold
from spark_seqpat.algorithms.waves import ITEMS, Search, Wave
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ragged

PHASE = "litemset"


def litemset_phase(counter: SupportCounter, query: Query, min_count: int) -> Search:
    """Find the litemsets with Apriori, and return a search that is ready for the sequence phase.

    That search starts with the litemsets as its frequent sequences of length 1.
    """
    item_freq = query.item_freq[query.item_freq >= min_count]
    items = np.arange(len(item_freq), dtype=np.int32).reshape(-1, 1)
    threshold = own_threshold = Threshold(query, min_count)
    anywhere, pairs = counter, None
    if query.timing.from_first:
        # A later step may lie in any basket, so litemsets are counted in all of them. Those counts
        # are not of patterns, and must not raise the threshold of top-k.
        anywhere = replace(counter, timing=query.timing._replace(from_first=False))
        own_threshold = Threshold(query, min_count, can_rise=False)
    itemsets = Search(Itemsets(query, Litemsets.of([items])), anywhere, own_threshold)
    itemsets.keep(ITEMS, CountedRows(items, item_freq), PHASE)
    itemsets.count_waves(_sizes(itemsets), PHASE)

    threshold.min_count = own_threshold.min_count
    found = itemsets.lattice.frequent
    litemsets = Litemsets.of([counted.rows for counted in found.values()])
    freq = np.concatenate([counted.freq for counted in found.values()])
    if query.timing.from_first:
        freq = counter.count(
            Patterns(litemsets.itemsets, Ragged.singletons(len(freq))), "first steps"
        )
        if query.max_length > 1:
            later = anywhere.count_ordered(
                litemsets.neighbours.items, "later steps", threshold.min_count
            )
            threshold.check(later.frequent, "sequence", 2)
            pairs = later.rows
    sequences = Search(Sequences(query, litemsets, pairs), counter, threshold)
    for size in range(1, len(found) + 1):
        numbers = np.flatnonzero(litemsets.itemsets.lengths == size).astype(np.int32)
        counted = CountedRows(numbers.reshape(-1, 1), freq[numbers])
        if query.timing.from_first:
            sequences.keep(Slot(1, size), counted, "sequence")
        else:
            sequences.lattice.add_frequent(Slot(1, size), counted)
    return sequences


def _sizes(itemsets: Search) -> Iterator[Wave]:
    """Yield a wave for each size of itemset, for as long as one of that size can be frequent.

    A frequent itemset of k items has k frequent subsets of k - 1 items, so fewer than k end the
    search.
    """
    for size in range(2, itemsets.query.largest_litemset + 1):
        if len(itemsets.lattice.known(Slot(size - 1, size - 1))) < size:
            return
        yield [Slot(size, size)]
