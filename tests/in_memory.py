"""The seam without a JVM. Everything above it, the sort phase included, is the product's own."""

from collections import defaultdict
from contextlib import nullcontext
from functools import reduce
from itertools import pairwise

import pyarrow as pa

from logs import COLUMNS, answer
from spark_seqpat.algorithms.jobs import Total
from spark_seqpat.algorithms.litemsets import litemset_phase
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.histories.fold import fold
from spark_seqpat.histories.seam import Histories, Origin
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.histories.tally import Tally
from spark_seqpat.kernels.sums import add_counts
from spark_seqpat.mining.phases import mine_histories, plan_search
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.settings import Settings
from spark_seqpat.values.settle import settle_clock

PARTITIONS = 3


class MemoryStore:
    reducers = 2

    def __init__(self, values):
        self.values = values

    @property
    def customer_type(self):
        return self.values[0].customers.type

    def total(self, job, threshold, limit):
        parts = [counts for value in self.values for counts in job.kernel(value, *job.arguments)]
        summed = reduce(add_counts, parts, Counts.chained([]))
        assert summed.keys.max(initial=-1) < job.keys
        reached = summed.at_least(threshold)
        listed = reached if len(reached.keys) <= limit else Counts.chained([])
        return Total(listed, len(summed.keys), len(reached.keys))

    def exchange(self, split, add_up):
        return list(map(add_up, grouped(part for value in self.values for part in split(value))))

    def blocks(self, make):
        return nullcontext(MemoryStore(list(map(make, self.values))))

    def rows(self, kernel, schema, beside=None):
        batches = [batch for value in self.values for batch in kernel(value, beside)]
        return pa.Table.from_batches(batches, schema)

    def collect(self, rows):
        return rows


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.values()


def delivered(dealt):
    pairs = (pair for sent in dealt for pair in zip(sent.numbers, sent.cells, strict=True))
    return [pa.array(cells, pa.binary()) for cells in grouped(pairs)]


def prepare(rows, options, taxonomy=None, known=None):
    """The histories of a table that has the reader's columns, cut into three partitions."""
    rows = pa.table(rows)
    cuts = [len(rows) * n // PARTITIONS for n in range(PARTITIONS + 1)]
    chunks = [c for a, b in pairwise(cuts) for c in fold(rows[a:b].to_batches(), options)]
    tally = reduce(Tally.plus, (tally for tally, _ in chunks))
    clock = Clock("number")
    if not options.sequence and pa.types.is_timestamp(rows["time"].type):
        clock = Clock("local")
    elif not options.sequence:
        clock = settle_clock(tally.survey, options, options.needs_dates, known)
    shuffle = Shuffle.of(options, clock, tally, PARTITIONS)
    dealt = [shuffle.deal(chunk, task) for task, (_, chunk) in enumerate(chunks)]
    if shuffle.stripes > 1:
        dealt = [shuffle.deal_again(cells) for cells in delivered(dealt)]
    store = MemoryStore([shuffle.sort(shuffle.opened(cells)) for cells in delivered(dealt)])
    return Histories.of(store, options, tally, clock, taxonomy, Origin())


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
    return prepare(rows, settings, taxonomy_of(groups))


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
        with self.histories.blocks(self.vocabulary.items) as self.blocks:
            self.counter = SupportCounter(
                self.blocks, self.query.timing, self.log, settings.max_patterns
            )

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
