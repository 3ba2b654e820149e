"""The seam without a JVM. Everything above it, the sort phase included, is the product's own."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from logs import COLUMNS, answer
from spark_seqpat.algorithms.litemsets import litemset_phase
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.histories.memory_store import MemoryStore, sort_in_memory
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.mining.planning import counter_for, plan_search
from spark_seqpat.model.account import Account
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.settings import Settings

PARTITIONS = 3


def prepare(rows, options, taxonomy=None, known=None):
    """The histories of a table that has the reader's columns, cut into three partitions."""
    return sort_in_memory(pa.table(rows), options, PARTITIONS, taxonomy, known)


def read(rows, known=None, **options):
    """The events and the account of rows of (customer, time, item), or of sequences."""
    columns = {"sequence": "sequence"} if "time" not in rows else COLUMNS
    histories = prepare(rows, ReadingOptions.of(columns | options), known=known)
    return events_of(histories, histories.store.values), histories.census.size.account


def events_of(histories, buckets):
    """The sorted (customer, time, item) of some histories, with times spelt unless numbers."""
    events = set()
    for baskets in map(histories.view.apply, buckets):
        items = baskets.items["item"].to_pylist()
        for basket, time in enumerate(baskets.times.to_pylist()):
            customer = baskets.customers[baskets.owners[basket]].as_py()
            time = histories.clock.spell(time) if histories.clock.instants else time
            events |= {(customer, time, items[i]) for i in baskets.contents[basket]}
    return sorted(events)


def rows_of(ragged):
    return [ragged[row].tolist() for row in range(len(ragged))]


def histories_of(histories, settings, groups=None):
    """From the brute-force miner's form. Rows come in time order, as a real log's do."""
    events = sorted(
        (time, customer, item)
        for customer, baskets in enumerate(histories)
        for time, items in baskets
        for item in items
    )
    rows = dict(
        zip(("time", "customer", "item"), map(list, zip(*events, strict=True)), strict=True)
    )
    # Most of a small test's time would go to the shuffle. So one task sorts, and its bucket is cut
    # up.
    log = sort_in_memory(pa.table(rows), settings, 1, taxonomy_of(groups))
    (whole,) = log.store.values
    parts = (np.flatnonzero(whole.owners % PARTITIONS == part) for part in range(PARTITIONS))
    buckets = [whole.take(part) for part in parts]
    buckets[1:] = (replace(bucket, skipped=Account()) for bucket in buckets[1:])
    return replace(log, store=MemoryStore(buckets))


def taxonomy_of(groups):
    return pa.table({"item": list(groups), "groups": list(groups.values())}) if groups else None


def settings_of(groups=None, **options):
    return Settings.of(
        COLUMNS | {"links": False} | ({"levels": ["item", "group"]} if groups else {}) | options
    )


def mine_tables(histories, groups=None, **options):
    settings = settings_of(groups, **options)
    return mine_histories(histories_of(histories, settings, groups), settings, PassLog())


def mine(histories, groups=None, **options):
    tables = mine_tables(histories, groups, **options)
    assert len(answer(tables)) == len(tables.patterns), "a pattern is listed twice"
    return answer(tables)


class Run:
    """The parts of one search, for tests that step through it."""

    def __init__(self, histories, **options):
        settings, self.log = settings_of(**options), PassLog()
        self.histories = histories_of(histories, settings)
        self.vocabulary, self.query = plan_search(self.histories, settings)
        self.items = self.vocabulary.items.to_pylist()
        with self.histories.blocks(self.vocabulary.items, self.query.timing) as self.blocks:
            self.counter = counter_for(self.histories, self.blocks, self.query, self.log)

    def search(self):
        return litemset_phase(self.counter, self.query, self.query.min_count)

    def answer(self, frequent):
        return self.decode(maximal_phase(frequent, self.query.settings.kind))

    def encode(self, patterns):
        return Patterns.of(
            [[self.items.index(i) for i in element] for element in p] for p in patterns
        )

    def names(self, patterns):
        elements = [
            tuple(sorted(self.items[c] for c in row)) for row in rows_of(patterns.litemsets)
        ]
        return [tuple(elements[number] for number in row) for row in rows_of(patterns.sequences)]

    def decode(self, frequent):
        return dict(zip(self.names(frequent.patterns), frequent.freq.tolist(), strict=True))
