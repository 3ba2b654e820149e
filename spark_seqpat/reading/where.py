"""`--where`, made to compare numbers as numbers and times as times when a column holds text.

Left to itself, Spark casts the text to the type of the other side: in `Price > 0` that is an
integer, so 0.5 becomes 0, or an error under ANSI mode.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import sqlglot
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp

from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.settings import Settings
from spark_seqpat.reading.columns import cleaned, find_name, quoted, try_cast
from spark_seqpat.reading.operands import Operands
from spark_seqpat.reading.spellings import ORDERS
from spark_seqpat.reading.times import Times, read_times


class Condition(NamedTuple):
    """Columns of `df`: whether a row is kept, and the value that leaves this open, if any."""

    df: DataFrame
    keeps: Column
    unreadable_number: Column
    unreadable_time: Column
    columns: list[str]


def condition(df: DataFrame, settings: Settings, times: Times | None = None) -> Condition:
    """`times` is the log's time column, where it has one."""
    where, nothing = settings.where, F.lit(None).cast("string")
    if not where:
        return Condition(df, F.lit(True), nothing, nothing, [])
    dated = times if times and times.clock.instants else None
    operands = Operands(df.schema, settings.time if dated else None)

    added: dict[str, Column] = {}
    numbers: dict[str, Column] = {}
    dates: dict[str, Column] = {}
    alternatives: dict[str, Column] = {}
    used: list[str] = []
    # Edits are made in the user's own text, so that Spark still sees all the rest as written.
    edits: list[tuple[int, int, str, str]] = []
    for node in operands.columns(_parse(where)):
        name = find_name(df.columns, node.name, "--where")
        used.append(name)
        first = second = quoted(name)
        text, place = F.col(first), df.columns.index(name)
        if operands.is_text_used_as_time(node):
            first = second = f"_seqpat_time_{place}"
            if first not in dates:
                own = dated if operands.is_time_column(node) else None
                own = own or _other_times(df, name, settings, dated)
                dates[first], added[first] = text, own.wall_clock
        elif operands.is_text_used_as_number(node):
            first, second = (f"_seqpat_{comma}_{place}" for comma in "ab")
            numbers[first], added[first] = text, _number(text, decimal_comma=True)
            other = F.when(text.contains(","), _number(text, decimal_comma=False))
            alternatives[second] = other.otherwise(F.col(first))
        edits.append((node.this.meta["start"], node.this.meta["end"] + 1, first, second))

    readings = [where, where]
    for start, stop, *names in sorted(edits, reverse=True):
        readings = [
            sql[:start] + name + sql[stop:] for sql, name in zip(readings, names, strict=True)
        ]
    df = df.withColumns(added).withColumns(alternatives)
    keeps, other_reading = (_checked(df, sql, where) for sql in readings)

    def unread(name: str, text: Column) -> Column:
        return F.when(keeps.isNull() & F.col(name).isNull(), cleaned(text, T.StringType()))

    bad_numbers = (
        unread(name, text).when(text.contains(",") & (keeps != other_reading), text)
        for name, text in numbers.items()
    )
    bad_times = (unread(name, text) for name, text in dates.items())
    faults = F.coalesce(*bad_numbers, nothing), F.coalesce(*bad_times, nothing)
    return Condition(df, F.coalesce(keeps, F.lit(False)), *faults, used)


def columns_in(where: str | None) -> list[str]:
    """The names that are sure to be columns."""
    nodes = Operands(T.StructType(), None).columns(_parse(where)) if where else ()
    return [node.name for node in nodes]


def _parse(where: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(where, dialect="spark")
    except sqlglot.errors.SqlglotError:
        raise UsageError(f"--where is not a SQL condition: {where}") from None


def _other_times(df: DataFrame, name: str, settings: Settings, known: Times | None) -> Times:
    """Read as the time column is. Where day or month could come first, it follows that column."""
    order = settings.time_format if settings.time_format in ORDERS else None
    clock = known.clock if known else Clock("local")
    times = read_times(df, name, replace(settings, time_format=order), clock)
    if not times.clock.instants:
        raise UsageError(f"--where compares {name} with a date, and it holds plain numbers.")
    return times


def _checked(df: DataFrame, sql: str, where: str) -> Column:
    try:
        column = F.expr(sql)
        kind = df.select(column).schema[0].dataType
    except (AnalysisException, ParseException) as error:
        raise UsageError(f"--where {where!r}: {str(error).splitlines()[0]}") from None
    if not isinstance(kind, T.BooleanType):
        raise UsageError(f"--where must be true or false for each row, as in Quantity > 0: {where}")
    return column


def _number(text: Column, decimal_comma: bool) -> Column:
    """2.55, 2,55, 1,234.50 or 1.234,50. Only the likes of 1,234 depend on `decimal_comma`."""
    digits = F.regexp_replace(text, r"[ \u00a0\u202f'$£€₽]", "")
    groups = "{2,}" if decimal_comma else "+"
    english = rf"^[+-]?[1-9]\d{{0,2}}((,\d{{3}}){groups}|(,\d{{3}})+\.\d*)$"
    continental = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+$"
    plain = (
        F.when(digits.rlike(english), F.translate(digits, ",", ""))
        .when(digits.rlike(continental), F.translate(digits, ",.", "."))
        .otherwise(digits)
    )
    return F.coalesce(*(try_cast(value, "decimal(32,12)") for value in (text, plain)))
