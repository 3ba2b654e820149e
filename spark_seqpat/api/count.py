"""`count`: given patterns as a funnel, by segment, by period and in money."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.api.arguments import CountArguments, Takes
from spark_seqpat.api.conversions import Table, as_frame
from spark_seqpat.api.prepare import Events, histories_of, opened, with_reading_of
from spark_seqpat.api.progress import shown
from spark_seqpat.api.result import Result
from spark_seqpat.columns.cells import find_column
from spark_seqpat.counting.funnels import MOST_ROWS, PatternCounts, count_patterns
from spark_seqpat.counting.named_patterns import Named, listed_patterns, patterns_in, patterns_of
from spark_seqpat.engines.frames import to_table
from spark_seqpat.engines.session import to_frame
from spark_seqpat.histories.seam import Histories
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Bears
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.reading_options import Extras
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.settings import MatchingOptions
from spark_seqpat.report.page import counts_html

Given: TypeAlias = "str | Sequence[str] | Result | Table"


@Takes(CountArguments)
def count(df: Events, patterns: Given, **given: Any) -> DataFrame:
    """Count patterns on any log: as a funnel, by segment, by period and in money.

    Args:
        df: A Spark, pandas or Arrow table of events, or what `prepare` made of one.
        patterns: A text such as "a + b -> c | d" or a list of them, a table with a `sequence`
            column, or a `Result`. A result's settings are the defaults, apart from its period.

    Returns:
        A row for each pattern, segment and period. `freq` is its customers, and `steps` the
        customers of its first step, of its first two, and so on. docs/counting.md has the other
        columns. `spark_seqpat.plot` draws it.

    Example:
        >>> count(df, "foundation -> walls -> roof", **columns).first().freq
        47
    """
    result = patterns.tables if isinstance(patterns, Result) else None
    events, source = opened(df, count_arguments(with_reading_of(df, given), result))
    counts = count_table(events, patterns, **given)
    rows = to_frame(source.sparkSession, counts.table)
    # A notebook looks this up on the object, and draws it in place of the schema.
    rows._repr_html_ = partial(counts_html, counts)  # type: ignore[method-assign]
    return rows


def count_table(df: Events, patterns: Given, **given: Any) -> PatternCounts:
    """Do what `count` does, but leave the rows on the driver, where the command line wants them."""
    result = patterns.tables if isinstance(patterns, Result) else None
    arguments = count_arguments(with_reading_of(df, given), result)
    options, extras = arguments.only(MatchingOptions), arguments.only(Extras)
    events, source = opened(df, arguments)
    with ExitStack() as release:
        passes = PassLog(release.enter_context(shown(arguments.progress, source.sparkSession)))
        with passes.record(Pass("sort")):
            kept = histories_of(events, options, arguments.taxonomy, extras, result)
            histories = release.enter_context(kept)
        histories = histories.with_dates() if arguments.period else histories
        named = _named(patterns, histories, source.sparkSession)
        timing = options.timing(histories.clock.instants)
        return count_patterns(histories, named, timing, extras, arguments.period, passes)


def count_arguments(given: Mapping[str, Any], result: Tables | None) -> CountArguments:
    """Fill in what was not given from the result's settings, apart from its period and labels."""
    names = {*MatchingOptions.names()} - {*MatchingOptions.names(Bears.PERIOD | Bears.LABELS)}
    defaults = {name: getattr(result.settings, name) for name in names} if result else {}
    return CountArguments.of(defaults | {n: v for n, v in given.items() if v is not None})


def _named(patterns: Given, histories: Histories, spark: SparkSession) -> Named:
    if isinstance(patterns, Result):
        return patterns_of(patterns.tables)
    if isinstance(patterns, Sequence):
        names = [patterns] if isinstance(patterns, str) else patterns
        if not all(isinstance(name, str) for name in names):
            raise UsageError(f"{option('patterns')} takes texts such as 'a + b -> c'.")
        return patterns_in(histories, names)
    table = as_frame(patterns, spark)
    column, _ = find_column(table, "sequence", option("patterns"))
    sequences = to_table(table.select(column).limit(MOST_ROWS + 1)).column(0).combine_chunks()
    if not (pa.types.is_list(sequences.type) and pa.types.is_list(sequences.type.value_type)):
        raise UsageError(f"{option('patterns')}: sequence must hold lists of lists of items.")
    return listed_patterns(sequences, histories)
