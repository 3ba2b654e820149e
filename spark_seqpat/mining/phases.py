"""Agrawal and Srikant's phases after the sort: from histories to a result's tables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone

import pyarrow as pa

from spark_seqpat import __version__
from spark_seqpat.algorithms.jobs import Blocks, Job, dense_counts
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.search import narrowed
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.findings.measures import Measurer
from spark_seqpat.findings.rules import links_and_rules
from spark_seqpat.findings.surprise import SurpriseCounter
from spark_seqpat.findings.visits import visits_in
from spark_seqpat.histories.seam import Histories
from spark_seqpat.kernels.support import count_buyers
from spark_seqpat.mining.planning import counter_for, plan_search, searched, support_that_finishes
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import LimitError, TooManyPatterns
from spark_seqpat.model.manifest import Manifest
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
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
    try:
        return _mined(histories, settings, passes, remember)
    except TooManyPatterns as error:
        raise LimitError(f"{error}{support_that_finishes(histories, settings, passes)}") from None


def _mined(
    histories: Histories, settings: Settings, passes: PassLog, remember: Remember | None
) -> Tables:
    size, clock, taxonomy = histories.census.size, histories.clock, histories.view.taxonomy
    vocabulary, query = plan_search(histories, settings)
    if settings.step != Settings.step and settings.algorithm != "dynamic-some":
        warn(f"{option('step')} has no effect without {option('algorithm', 'dynamic-some')}.")
    rules, links = None, None

    def remembered(blocks: Blocks) -> Blocks:
        return remember(blocks, query, passes) if remember else blocks

    with histories.blocks(vocabulary.items, query.timing) as blocks:
        counter = counter_for(histories, remembered(blocks), query, passes)
        searcher = narrowed(counter, query)
        # 2 to 4. Litemsets, then sequences, with the transformation on the fly in every pass.
        mined, support = searched(searcher, query, histories.census)
        query, frequent, items = mined.query, mined.frequent, vocabulary.table
        items = items if settings.has_threshold else items[: mined.items]
        if settings.links or settings.confidence is not None:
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
        algorithm="clospan" if passes.changed_course else query.settings.chosen_algorithm,
        changed_course=passes.changed_course,
        kind=settings.kind,
        clock=clock,
        period=[clock.spell(size.first_time), clock.spell(size.last_time)],
        rows=replace(size.account, examples={}),
        customers=size.customers,
        min_count=query.min_count,
        chosen_support=support,
        link_min_count=mined.link_min_count if settings.links else None,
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
