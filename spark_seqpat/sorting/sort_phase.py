"""The sort phase from start to finish: a DataFrame goes in, and stored histories come out."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_seqpat.columns.encoding_check import decodes
from spark_seqpat.columns.rows import Rows, RowSelector
from spark_seqpat.engines.engine import SMALL_BATCHES, SPARK_ERRORS, Engine
from spark_seqpat.engines.session import engine_of
from spark_seqpat.histories.fold import NO_PARTNER
from spark_seqpat.histories.seam import Histories, Origin
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.histories.tally import Tally
from spark_seqpat.model.account import Reason
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import InputError, SeqpatError, UsageError
from spark_seqpat.model.ids import refuse_rounded
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
from spark_seqpat.model.reading_options import Extras, ReadingOptions
from spark_seqpat.sorting import spark_steps
from spark_seqpat.values.settle import settle_clock

logger = logging.getLogger(__name__)
_FAILURES: tuple[type[Exception], ...] = (UsageError, *SPARK_ERRORS)


@contextmanager
def sort_phase(
    df: DataFrame,
    options: ReadingOptions,
    extras: Extras,
    taxonomy: pa.Table | None,
    known: Clock | None,
) -> Iterator[Histories]:
    """Keep the log's histories on the executors for as long as the context lasts.

    `known` is the clock of a stored result that is being applied to this log.
    """
    engine, selector = engine_of(df.sparkSession), RowSelector(df, options, extras, known)
    with ExitStack() as release:
        with engine.described("pass 1: sort"), _scan(engine, selector) as (rows, packed, tally):
            # 1. The scan has packed baskets, counted skipped rows and surveyed the times.
            rows.check(tally.skipped, options.skip_bad_rows)

            # 2. Only now that all times have been seen can their spelling be settled.
            clock = rows.clock or settle_clock(tally.survey, options, options.needs_dates, known)
            times = dict.fromkeys(options.time_columns, f"time, {clock.spelling or clock.kind}")
            origin = replace(rows.origin, readings={**rows.origin.readings, **times})
            for name, reading in origin.readings.items():
                logger.info("Column %s is read as: %s.", name, reading)
            if not tally.entries:
                tally.skipped_under(clock).require_rows()

            # 3. One groupBy brings each customer's baskets together, and the census counts them.
            shuffle = Shuffle.of(options, clock, tally, engine.cores)
            sort = spark_steps.sort(shuffle, packed)
            store = release.enter_context(engine.store(sort, shuffle.buckets, rows.customer_type))
            histories = Histories.of(store, options, tally, clock, taxonomy, origin)
            with engine.batches_of(SMALL_BATCHES):
                size = histories.census.size
        rows.check(size.account, options.skip_bad_rows)
        size.account.require_rows()
        if said := size.describe_outsized():
            warn(said)
        if known is None:
            _warn_of_idle_options(histories, rows)
        yield histories


@contextmanager
def _scan(engine: Engine, selector: RowSelector) -> Iterator[tuple[Rows, DataFrame, Tally]]:
    """Scan the source, and keep the packed baskets. Usually that takes one scan.

    A condition must know how its text columns are read before the scan, and only the scan sees all
    their values. So the readings are guessed from the first rows, and the scan is made again if all
    the rows say otherwise.
    """
    operands, is_valid_text = selector.operands, False
    try:
        readings = operands.settle(operands.survey(sample=True))
    except SeqpatError:
        readings = operands.settle(operands.survey(sample=False))
    # One new start may be for the readings, and one for a U+FFFD that proves to be real.
    for _ in range(4):
        with ExitStack() as attempt:
            try:
                rows = selector.rows(readings, is_valid_text)
                packed = attempt.enter_context(
                    engine.kept(spark_steps.scan(rows.df, operands.options))
                )
                tally = _with_table_names(spark_steps.tally_of(packed), rows.origin)
            except _FAILURES:
                # The guess may be what made the SQL fail.
                guess, readings = readings, operands.settle(operands.survey(sample=False))
                if guess == readings:
                    raise
                continue
            if tally.skipped.skipped[Reason.UNDECODABLE.value]:
                if is_valid_text := decodes(operands.df):
                    continue
                rows.check(tally.skipped, skip_bad_rows=True)
            guess, readings = readings, operands.settle(tally.columns, tally.survey)
            if guess == readings:
                refuse_rounded(tally.rounded_id)
                yield rows, packed, tally
                return
    raise InputError(
        "The source changed while it was read. Run again on a copy that stays the same."
    )


def _warn_of_idle_options(histories: Histories, rows: Rows) -> None:
    options, time = histories.options, next(iter(histories.options.time_columns), "")
    if options.timezone and histories.view.clock.kind != "zoned":
        advice = f""" If they are UTC, give {option("time", f"concat({time}, 'Z')")}."""
        warn(
            f"{option('timezone')} did not change the log's times: they have no zone, and are "
            f"taken as written.{advice if histories.view.clock.instants else ''}"
        )
    has_text_times = any(r.startswith(("date", "time")) for r in rows.origin.readings.values())
    if options.time_format and rows.clock and not has_text_times:
        warn(f"{option('time_format')} has no effect, since {time} is stored as times already.")
    if options.item_separator and histories.tally.entries <= histories.census.size.account.used:
        warn(f"{option('item_separator')} split nothing: no cell lists several items with it.")


def _with_table_names(tally: Tally, origin: Origin) -> Tally:
    """The scan counts rows without a partner by the join's number. Name the tables instead."""
    alone: Counter[str] = Counter()
    for number, name in enumerate(origin.joined):
        alone[name] += tally.skipped.without_partner[f"{NO_PARTNER}{number}"]
    return replace(tally, skipped=replace(tally.skipped, without_partner=alone))
