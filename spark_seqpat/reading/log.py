"""A log in the one shape that the sort phase takes, with the reason of each row."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.model.account import Account, Reason
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.settings import Settings
from spark_seqpat.reading.columns import (
    FAULT,
    FILE,
    RAW,
    as_item,
    cleaned,
    find_column,
    find_name,
    quoted,
)
from spark_seqpat.reading.times import read_times
from spark_seqpat.reading.where import Condition, condition

# A reason, when it applies, and the value to show if it stops the run.
Test = tuple[Reason, Column, Column | None]


@dataclass(frozen=True)
class Log:
    """`rows` has `customer`, then `time`, `item` and `label`, or else `sequence`.

    It keeps the rows that cannot be used, so that the job that sorts the log also accounts for it:
    `reason` is null for a usable row, `example` shows a bad one, and `weight` counts each row once.
    """

    rows: DataFrame
    clock: Clock

    @property
    def holds_sequences(self) -> bool:
        return "sequence" in self.rows.columns

    @property
    def usable(self) -> DataFrame:
        return self.rows.where(F.col("reason").isNull())

    def as_events(self) -> Log:
        if not self.holds_sequences:
            return self
        rows = self.rows.select("*", F.posexplode_outer("sequence").alias("place", "items"))
        first = F.coalesce(F.col("place"), F.lit(0)) == 0
        rows = rows.withColumns(
            {"time": F.col("place").cast("long") + 1, "weight": F.when(first, 1).otherwise(0)}
        )
        rows = one_row_per_item(rows.drop("sequence", "place"))
        item = as_item(F.col("item"), rows.schema["item"].dataType, "--sequence")
        return replace(self, rows=rows.withColumn("item", item))

    def audit(self) -> tuple[Account, int | None]:
        """The account and the last usable time, by a job of their own."""
        last = F.lit(None) if self.holds_sequences else F.max("time")
        reasons = self.rows.groupBy("reason").agg(F.sum("weight"), F.min("example"), last).collect()
        end = next((time for reason, _, _, time in reasons if reason is None), None)
        return Account.of(row[:3] for row in reasons), end


def read_log(df: DataFrame, settings: Settings, known: Clock | None = None) -> Log:
    """`known` is the clock of a stored result that is being applied to this log."""
    if settings.sequence is not None:
        return _sequences(df, settings)
    name = find_name(df.columns, str(settings.customer), "--customer")
    customer, items = F.col(quoted(name)), F.col("_seqpat_items")
    df = df.withColumn(name, cleaned(customer, df.schema[name].dataType))
    df = df.withColumn("_seqpat_items", _items(df, settings))
    label = F.lit(None).cast("string")
    if settings.label:
        label = cleaned(
            find_column(df, settings.label, "--label")[0].cast("string"), T.StringType()
        )
    times = read_times(df, str(settings.time), settings, known)

    outside = F.lit(False)
    for option, bound, wanted in (
        ("since", settings.since, True),
        ("until", settings.until, False),
    ):
        if bound is not None:
            time = times.clock.time_of(bound, option)
            outside |= (F.col("_seqpat_at") >= time) != wanted
            if times.at_least:
                late = times.at_least(time)
                df = df.where(times.raw.isNull() | (late if wanted else ~late))

    # Exploding one value keeps Spark from parsing the time again in each expression that uses it.
    df = df.select("*", F.explode(F.array(times.value)).alias("_seqpat_at"))
    times = replace(times, value=F.col("_seqpat_at"))
    where = condition(df, settings, times)
    no_item = (
        items.isNull() if _is_single(df, settings) else F.coalesce(F.size(items), F.lit(0)) < 1
    )
    tests: list[Test] = [
        (Reason.NO_CUSTOMER, customer.isNull(), None),
        (Reason.NO_TIME, times.raw.isNull(), None),
        (Reason.NO_ITEM, no_item, None),
        *_where_tests(where, F.when(times.value.isNull(), times.raw.cast("string"))),
        (Reason.OUTSIDE_PERIOD, outside, None),
    ]
    times = times.in_baskets(settings.basket)
    used = [settings.customer, settings.time, settings.item, settings.label, *where.columns]
    rows = _with_reasons(
        where.df,
        tests,
        [name for name in used if name],
        customer.alias("customer"),
        times.value.alias("time"),
        items.alias("item" if _is_single(df, settings) else "items"),
        label.alias("label"),
    )
    return Log(rows if _is_single(df, settings) else one_row_per_item(rows), times.clock)


def one_row_per_item(rows: DataFrame) -> DataFrame:
    """Turn the array `items` into `item`, keeping a row that has none."""
    rows = rows.select("*", F.posexplode_outer("items").alias("nth", "item"))
    weight = F.when(F.coalesce(F.col("nth"), F.lit(0)) == 0, F.col("weight")).otherwise(0)
    return rows.withColumn("weight", weight).drop("items", "nth")


def _is_single(df: DataFrame, settings: Settings) -> bool:
    kind = find_column(df, str(settings.item), "--item")[1]
    return settings.item_separator is None and not isinstance(kind, T.ArrayType)


def _items(df: DataFrame, settings: Settings) -> Column:
    """The item, or an array of them where a row holds a basket."""
    column, kind = find_column(df, str(settings.item), "--item")
    if _is_single(df, settings):
        return as_item(column, kind, "--item")
    if isinstance(kind, T.ArrayType):
        if settings.label:
            raise InputError("--label needs one item per row, and --item holds arrays.")
        element = kind.elementType
    else:
        separator = re.escape(str(settings.item_separator))
        column, element = F.split(column.cast("string"), separator), T.StringType()
    return F.array_compact(F.transform(column, lambda item: as_item(item, element, "--item")))


def _sequences(df: DataFrame, settings: Settings) -> Log:
    sequence, kind = find_column(df, str(settings.sequence), "--sequence")
    basket = kind.elementType if isinstance(kind, T.ArrayType) else None
    if not isinstance(basket, T.ArrayType):
        raise InputError(
            f"--sequence must be an array of arrays of items, not {kind.simpleString()}."
        )
    if not isinstance(item := basket.elementType, T.IntegralType | T.StringType):
        sequence = F.transform(
            sequence, lambda items: F.transform(items, lambda i: as_item(i, item, "--sequence"))
        )
    customer = F.monotonically_increasing_id()
    if settings.customer:
        customer = cleaned(*find_column(df, settings.customer, "--customer"))
    where = condition(df, settings)
    tests = _where_tests(where, F.lit(None))
    columns = customer.alias("customer"), sequence.alias("sequence")
    return Log(_with_reasons(where.df, tests, where.columns, *columns), Clock("number"))


def _where_tests(where: Condition, unreadable_time: Column) -> list[Test]:
    """A row that --where leaves out need not have a readable time, unless --where needs it."""
    unreadable_time = F.coalesce(where.unreadable_time, unreadable_time)
    return [
        (Reason.UNREADABLE_NUMBER, where.unreadable_number.isNotNull(), where.unreadable_number),
        (Reason.WHERE, ~where.keeps & where.unreadable_time.isNull(), None),
        (Reason.UNREADABLE_TIME, unreadable_time.isNotNull(), unreadable_time),
    ]


def _with_reasons(df: DataFrame, tests: list[Test], used: list[str], *columns: Column) -> DataFrame:
    """Select the columns, with `reason`, `example` and `weight`. The first test to apply wins."""
    source = F.lit("")
    if FILE in df.columns:
        source = F.concat(
            F.lit(" in "), F.url_decode(F.replace(F.col(FILE), F.lit("+"), F.lit("%2B")))
        )
        source = F.regexp_replace(source, "^ in file:(//)?", " in ")
    if FAULT in df.columns:
        # Spark's readers put U+FFFD in place of bytes that do not decode.
        names = [find_name(df.columns, name, "--where") for name in used]
        cells = F.concat_ws(" ", *(F.col(quoted(name)).cast("string") for name in names))
        faults: list[Test] = [
            (reason, F.col(FAULT) == reason.value, F.col(RAW))
            for reason in (Reason.OPEN_QUOTE, Reason.MALFORMED)
        ]
        tests = [(Reason.UNDECODABLE, cells.contains("\ufffd"), cells), *faults, *tests]

    reason = value = F.lit(None).cast("string")
    for name, applies, _ in reversed(tests):
        reason = F.when(applies, name.value).otherwise(reason)
    for name, _, shown in tests:
        if shown is not None:
            value = F.when(F.col("_seqpat_reason") == name.value, shown.cast("string")).otherwise(
                value
            )
    example = F.concat(F.lit("'"), F.substring(value, 1, 200), F.lit("'"), source)
    return df.withColumn("_seqpat_reason", reason).select(
        *columns,
        F.col("_seqpat_reason").alias("reason"),
        example.alias("example"),
        F.lit(1).alias("weight"),
    )
