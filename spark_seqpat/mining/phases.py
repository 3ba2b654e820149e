"""Agrawal and Srikant's phases after the sort: from histories to a result's tables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np
import pyarrow as pa

from spark_seqpat import __version__
from spark_seqpat.algorithms.jobs import Blocks, Job, dense_counts
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.search import find_frequent, narrowed
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.findings.measures import Measurer
from spark_seqpat.findings.rules import Mined, links_and_rules
from spark_seqpat.findings.surprise import SurpriseCounter
from spark_seqpat.findings.visits import visits_in
from spark_seqpat.histories.census import Census
from spark_seqpat.histories.seam import Histories
from spark_seqpat.kernels.support import count_buyers
from spark_seqpat.model.account import counted
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import LimitError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.manifest import Manifest
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
from spark_seqpat.model.options import Bears
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.result_tables import Tables, in_standard_order
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import DAY
from spark_seqpat.model.vocabulary import Vocabulary

RECENT_BUYERS_PERIOD = 14 * DAY
# Wraps the blocks so that their totals are kept, as a checkpoint does.
Remember = Callable[[Blocks, Query, PassLog], Blocks]


def mine_histories(
    histories: Histories, settings: Settings, passes: PassLog, remember: Remember | None = None
) -> Tables:
    """Return the patterns, and the links and rules if `settings` asks for them."""
    size, clock, taxonomy = histories.census.size, histories.clock, histories.view.taxonomy
    vocabulary, query = plan_search(histories, settings)
    if settings.step != Settings.step and settings.algorithm != "dynamic-some":
        warn(f"{option('step')} has no effect without {option('algorithm', 'dynamic-some')}.")
    rules, links, items = None, None, vocabulary.table

    def remembered(blocks: Blocks) -> Blocks:
        return remember(blocks, query, passes) if remember else blocks

    with histories.blocks(vocabulary.items, query.timing) as blocks:
        counter = counter_for(histories, remembered(blocks), query, passes)
        searcher = narrowed(counter, query)
        # 2 to 4. Litemsets, then sequences, with the transformation on the fly in every pass.
        frequent, min_count = find_frequent(searcher, query)
        if settings.links or settings.confidence is not None:
            mined = Mined(query, frequent, min_count, searcher)
            with visits_in(
                histories, vocabulary.items[: mined.items], passes, remembered
            ) as visits:
                surprises = SurpriseCounter(visits, query.timing)
                links, rules = links_and_rules(
                    mined, Measurer(counter, surprises, vocabulary, clock)
                )
        if rules is not None:
            items = _with_recent_buyers(counter, items, size.last_time, clock)
    frequent = frequent.where(query.wanted(frequent.patterns))

    # 5. Maximal
    with passes.record(Pass("maximal", candidates=len(frequent.freq))) as step:
        answer = maximal_phase(frequent, settings.kind, query.groups, settings.from_first)
        patterns = _pattern_table(answer, vocabulary, size.customers)
        step.frequent = len(patterns)

    manifest = Manifest(
        version=__version__,
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        settings=settings,
        algorithm=settings.chosen_algorithm if passes.changed_course is None else "clospan",
        changed_course=passes.changed_course,
        kind=settings.kind,
        clock=clock,
        period=[clock.spell(size.first_time), clock.spell(size.last_time)],
        rows=replace(size.account, examples={}),
        customers=size.customers,
        min_count=query.min_count,
        passes=passes.passes,
        skipped_lengths=passes.skipped_lengths,
        resumed_passes=passes.resumed,
        patterns=len(patterns),
        rules=None if rules is None else len(rules),
        links=None if links is None else len(links),
        items_without_group=None if taxonomy is None else histories.census.items_without_group,
        input=list(histories.origin.paths),
        columns=dict(histories.origin.columns),
        readings=dict(histories.origin.readings),
        item_separator_seen=_separator_within(histories.census.items),
        not_read=list(histories.origin.not_read),
        largest_customer_rows=size.largest_customer[0],
    )
    return Tables(manifest, patterns, items, rules, taxonomy, links)


def counter_for(histories: Histories, blocks: Blocks, query: Query, log: PassLog) -> SupportCounter:
    size, limit = histories.census.size, query.settings.max_patterns
    return SupportCounter(blocks, query.timing, log, limit, size.customers, size.buckets)


def plan_search(histories: Histories, settings: Settings) -> tuple[Vocabulary, Query]:
    """Return the frequent items, and the search in terms of their codes."""
    census, taxonomy = histories.census, histories.view.taxonomy
    census.size.account.require_rows()
    min_count = settings.minimum_count(census.size.customers)
    vocabulary = Vocabulary.labelled(frequent_items(census, settings))
    return vocabulary, Query(
        settings,
        min_count,
        vocabulary.freq,
        vocabulary.labels,
        settings.timing(histories.clock.instants),
        _required_items(histories, settings, min_count),
        vocabulary.groups(taxonomy) if settings.mixes_levels else None,
        census.size.widest_basket,
    )


def frequent_items(census: Census, settings: Settings) -> pa.Table:
    min_count = settings.minimum_count(census.size.customers)
    count = int(np.count_nonzero(census.items["freq"].to_numpy() >= min_count))
    if count > settings.max_patterns or min_count < census.floor:
        raise LimitError(
            f"Stopped at single items: {count:,} or more reach {min_count:,} customers, which is "
            f"too many to search. Raise {option('min_support')} or {option('min_count')}."
        )
    return census.items.slice(0, count)


def _required_items(histories: Histories, settings: Settings, min_count: int) -> RequiredItems:
    """An item that is in the log, but too rare for any pattern, gets the code -1."""
    names = {role: getattr(settings, role) for role in Settings.names(Bears.ITEM)}
    items, codes = histories.census.items, {}
    for role, name in names.items():
        if name is None:
            continue
        lookup = ItemLookup(items, histories.view.taxonomy)
        codes[role] = lookup.require(name, option(role), "item of the log")
        if (freq := items["freq"][codes[role]].as_py()) < min_count:
            codes[role] = -1
            warn(
                f"{option(role, name)} has {counted(freq, 'customer')}, and a pattern needs "
                f"{min_count:,}, so there are none. Try {option('min_count', freq)} or less."
            )
    return RequiredItems(**codes)


def _with_recent_buyers(
    counter: SupportCounter, items: pa.Table, last_time: int, clock: Clock
) -> pa.Table:
    """Add `recent_freq`: the item's buyers in the last 14 days, or ever if there are no dates."""
    if not clock.instants or not len(items):
        return items.append_column("recent_freq", items["freq"])
    with counter.log.record(Pass("recent buyers", 1, len(items))) as step:
        since = last_time - RECENT_BUYERS_PERIOD
        job = Job(counter.log.job_name(step), count_buyers, (since,), len(items))
        return items.append_column("recent_freq", [dense_counts(counter.blocks, job)])


def _separator_within(items: pa.Table) -> str | None:
    """Return a separator that most of the commonest items hold, as whole baskets would."""
    ids = [str(item) for item in items["item"][:1000].to_pylist()]
    return next((mark for mark in ",;|" if 2 * sum(mark in item for item in ids) > len(ids)), None)


def _pattern_table(answer: Frequent, vocabulary: Vocabulary, customers: int) -> pa.Table:
    patterns, freq = answer
    columns = {
        "sequence": vocabulary.sequences(patterns),
        "freq": freq,
        "support": freq / customers,
        "pattern": vocabulary.texts(patterns),
        "pattern_id": vocabulary.ids(patterns),
    }
    return in_standard_order(pa.table(columns))
