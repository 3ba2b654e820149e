"""`mine`: the five phases of Agrawal and Srikant, from a DataFrame to a result."""

from __future__ import annotations

from contextlib import ExitStack
from datetime import datetime, timezone
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_seqpat import __version__
from spark_seqpat.algorithms.counting import SupportCounter
from spark_seqpat.algorithms.histories import Histories
from spark_seqpat.algorithms.maximal import maximal_phase
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.search import find_frequent
from spark_seqpat.analysis.rules import find_rules, with_recent_buyers
from spark_seqpat.api.result import Result
from spark_seqpat.engines.classic import persisted_histories
from spark_seqpat.engines.files import Files
from spark_seqpat.engines.frames import to_frame, to_table
from spark_seqpat.engines.session import check_executors, described
from spark_seqpat.engines.sort_phase import sort_phase
from spark_seqpat.model.account import Account
from spark_seqpat.model.census import Census
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.manifest import Manifest
from spark_seqpat.model.passes import Pass, PassLog, Progress
from spark_seqpat.model.settings import ITEM_FILTERS, Settings
from spark_seqpat.model.tables import Tables, in_standard_order
from spark_seqpat.model.timing import Timing
from spark_seqpat.model.vocabulary import Vocabulary
from spark_seqpat.reading.labels import commonest_labels
from spark_seqpat.reading.log import Log, read_log
from spark_seqpat.reading.taxonomy import apply_taxonomy, count_unplaced, read_taxonomy
from spark_seqpat.results.checkpoint import Checkpointed


def mine(
    df: DataFrame,
    *,
    taxonomy: DataFrame | None = None,
    checkpoint: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Find what many customers buy in the same order.

    Name the columns with `customer`, `time` and `item`, or give `sequence` for MLlib's input. Say
    how common a pattern must be with `min_support`, `min_count` or `top_k`. docs/options.md has
    the other options, which are named as on the command line::

        mine(df, customer="CustomerID", time="InvoiceDate", item="StockCode", min_support=0.02)

    The session is left as it was found. Raises a `SeqpatError` that says what to change.
    """
    settings, spark, passes = Settings.of(options), df.sparkSession, PassLog(progress)
    if (taxonomy is None) == bool(settings.levels):
        raise UsageError("--taxonomy and --levels go together: the product table and its columns.")
    check_executors(spark)

    with ExitStack() as release:
        # 1. Sort: rows become histories. The same job counts the items.
        with passes.record(Pass("sort")) as step, described(spark, passes.job_name(step)):
            log = read_log(df, settings)
            timing = settings.timing(log.clock.instants)
            log, groups, unplaced = _with_taxonomy(log, taxonomy, settings)
            persisted = release.enter_context(persisted_histories(sort_phase(log.rows), settings))
            census = persisted.census
            vocabulary = _vocabulary(log, census, settings)
            step.frequent = len(census.items)
        query = _query(settings, census, vocabulary, timing, groups)
        histories: Histories = persisted
        if checkpoint is not None:
            histories = Checkpointed(persisted, Files(spark), str(checkpoint), query, passes)

        # 2 to 4. Litemsets, then sequences, with the transformation on the fly in every pass.
        frequent = find_frequent(histories, query, passes)

        rules, items = None, vocabulary.table
        if settings.confidence is not None:
            exact, log_size = (
                SupportCounter(histories, timing, passes, settings.max_patterns),
                census.log_size,
            )
            rules = find_rules(exact, query, frequent, vocabulary, log_size, log.clock)
            items = with_recent_buyers(exact, items, log_size.last_time, log.clock)

    # 5. Maximal
    with passes.record(Pass("maximal", candidates=len(frequent.freq))) as step:
        answer = maximal_phase(frequent, settings.kind, query.groups)
        patterns = _pattern_table(answer, vocabulary, census.log_size.customers)
        step.frequent = len(patterns)

    log_size = census.log_size
    manifest = Manifest(
        version=__version__,
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        settings=settings,
        algorithm=settings.chosen_algorithm,
        kind=settings.kind,
        clock=log.clock,
        period=[log.clock.spell(log_size.first_time), log.clock.spell(log_size.last_time)],
        rows=Account.from_json(log_size.account.as_json()),
        customers=log_size.customers,
        min_count=census.min_count,
        passes=passes.passes,
        skipped_lengths=passes.skipped_lengths,
        resumed_passes=passes.resumed,
        patterns=len(patterns),
        rules=None if rules is None else len(rules),
        items_without_group=unplaced,
    )
    return Result(spark, Tables(manifest, patterns, items, rules, groups), source=df)


def _with_taxonomy(
    log: Log, products: DataFrame | None, settings: Settings
) -> tuple[Log, pa.Table | None, int | None]:
    if products is None:
        return log, None, None
    groups = to_table(read_taxonomy(products, settings))
    frame = to_frame(products.sparkSession, groups)
    return apply_taxonomy(log, frame, settings), groups, count_unplaced(log, frame)


def _vocabulary(log: Log, census: Census, settings: Settings) -> Vocabulary:
    if not settings.label:
        return Vocabulary.labelled(census.items, {})
    items = to_frame(log.rows.sparkSession, census.items.select(["item"]))
    return Vocabulary.labelled(census.items, commonest_labels(log, items))


def _query(
    settings: Settings,
    census: Census,
    vocabulary: Vocabulary,
    timing: Timing,
    groups: pa.Table | None,
) -> Query:
    names = {name: getattr(settings, name) for name in ITEM_FILTERS}
    required = RequiredItems(
        **{name: vocabulary.code(i) for name, i in names.items() if i is not None}
    )
    codes = vocabulary.groups(groups) if settings.mixes_levels else None
    widest = census.log_size.widest_basket
    return Query(settings, census.min_count, vocabulary.freq, timing, required, codes, widest)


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
