"""The real algorithms and kernels on blocks in this process, so that most tests need no JVM."""

from collections import Counter as Tally
from functools import reduce
from itertools import pairwise

import numpy as np

from brute_force import extended
from spark_seqpat.algorithms.counting import SupportCounter
from spark_seqpat.algorithms.histories import Total
from spark_seqpat.algorithms.litemsets import litemset_phase
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.algorithms.query import Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.search import find_frequent
from spark_seqpat.kernels.sums import add_counts
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ragged, starts_of
from spark_seqpat.model.settings import ITEM_FILTERS, Settings


def rows_of(ragged):
    return [ragged.values[start:stop].tolist() for start, stop in pairwise(ragged.starts)]


def block_of(histories, codes):
    events = [
        [(time, codes[item]) for time, items in baskets for item in sorted(items) if item in codes]
        for baskets in histories
    ]
    flat = np.array([event for history in events for event in history], np.int64).reshape(-1, 2)
    return Block.of_events(starts_of(np.array([len(e) for e in events], np.int64)), *flat.T)


class Run:
    """One search over histories in the brute-force miner's form, cut into three blocks."""

    def __init__(self, histories, groups=None, **options):
        histories = extended(histories, groups or {})
        levels = {"levels": ["item", "group"]} if groups else {}
        settings = Settings.of({"sequence": "sequence", **levels, **options})
        min_count = settings.minimum_count(len(histories))
        tally = Tally(i for baskets in histories for i in set().union(*(b for _, b in baskets)))
        self.items = sorted(
            (i for i in tally if tally[i] >= min_count), key=lambda i: (-tally[i], i)
        )
        self.codes = {item: code for code, item in enumerate(self.items)}
        self.blocks = [block_of(histories[first::3], self.codes) for first in range(3)]
        self.log = PassLog()
        self.query = Query(
            settings,
            min_count,
            np.array([tally[item] for item in self.items], np.int64),
            settings.timing(instants=False),
            RequiredItems(
                **{n: self.codes.get(options[n], -1) for n in ITEM_FILTERS if n in options}
            ),
            Ragged.of([self.codes[g] for g in groups.get(i, ())] for i in self.items)
            if groups
            else None,
        )

    def total(self, job, threshold, limit):
        parts = [counts for block in self.blocks for counts in job.kernel(block, *job.arguments)]
        summed = reduce(add_counts, parts, Counts.chained([]))
        assert summed.keys.max(initial=-1) < job.keys
        reached = summed.at_least(threshold)
        return Total(reached, len(summed.keys), len(reached.keys))

    def counter(self):
        return SupportCounter(self, self.query.timing, self.log, self.query.settings.max_patterns)

    def search(self):
        return litemset_phase(self.counter(), self.query, self.query.min_count)

    def answer(self, frequent=None):
        frequent = frequent or find_frequent(self, self.query, self.log)
        return self.decode(maximal_phase(frequent, self.query.settings.kind, self.query.groups))

    def encode(self, patterns):
        return Patterns.of([[self.codes[i] for i in element] for element in p] for p in patterns)

    def names(self, patterns):
        elements = [
            tuple(sorted(self.items[c] for c in row)) for row in rows_of(patterns.litemsets)
        ]
        return [tuple(elements[number] for number in row) for row in rows_of(patterns.sequences)]

    def decode(self, frequent):
        decoded = dict(zip(self.names(frequent.patterns), frequent.freq.tolist(), strict=True))
        assert len(decoded) == len(frequent.freq), "a pattern is listed twice"
        return decoded


def mine(histories, groups=None, **options):
    return Run(histories, groups, **options).answer()
