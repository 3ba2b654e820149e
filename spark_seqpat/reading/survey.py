"""One look at a whole column of times, to settle how they are spelt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import SECOND
from spark_seqpat.reading.columns import FAULT, try_cast
from spark_seqpat.reading.spellings import (
    EITHER,
    ISO,
    LIKE_A_DATE,
    ORDERS,
    YEAR_LAST,
    as_iso,
    has_zone,
)

NUMBER, SPREADSHEET = "number", "spreadsheet"
# Microseconds in each unit.
EPOCH_UNITS = {
    name: Decimal(SECOND) / 1000**power
    for power, name in enumerate(("epoch", "epoch-ms", "epoch-us", "epoch-ns"))
}
# Spreadsheets count days. These are their numbers for 1 January 1970, and for 1990 and 2060.
SPREADSHEET_EPOCH = 25569
_SPREADSHEET_RANGE = 32874, 58441
# From 1973 to 5138. No visit number is this large, and the units do not overlap.
_EPOCH_RANGE = 10**8 * SECOND, 10**11 * SECOND


def number_of(text: Column) -> Column:
    return try_cast(text, "decimal(25,6)")


def instant_of(iso: Column) -> Column:
    """A time without a zone counts as UTC, which has no hour that is missing or repeated."""
    return try_cast(F.when(has_zone(iso), iso).otherwise(F.concat(iso, F.lit("Z"))), "timestamp")


def may_be_year_last(df: DataFrame, integers: Column) -> bool:
    """Whether integers might be dates such as 25062003, which do not sort as numbers.

    A glance at a few rows spares visit numbers and epoch times a scan. Zero is a placeholder.
    """
    first = df.where(integers > 0).select(integers).take(100)
    return any(re.match(YEAR_LAST, str(number)) for (number,) in first)


def settle_spelling(
    df: DataFrame, text: Column, settings: Settings, needs_dates: bool, known: Clock | None
) -> tuple[str, str]:
    """The spelling, and whether `none`, `some` or `all` of the times have a zone."""
    if FAULT in df.columns:
        df = df.where(F.col(FAULT).isNull())
    # Times repeat, so each distinct one is examined once.
    cores = df.sparkSession.sparkContext.defaultParallelism
    distinct = df.groupBy(text.alias("text")).count().coalesce(cores).persist()
    try:
        # Most logs are in ISO or in numbers, and the other spellings are far costlier to try.
        seen = _survey(distinct, [ISO])
        may_be_compact = seen.numbers and (settings.time_format or seen.hints >= seen.numbers / 10)
        if respelt := bool(seen.others or may_be_compact):
            seen = _survey(distinct, ORDERS)
    finally:
        distinct.unpersist(blocking=True)

    if not settings.time_format and (seen.numbers or 0) > (seen.dates or 0):
        are_dates = may_be_compact and (seen.compact or 0) >= 0.99 * seen.numbers
        if not are_dates or (known and not known.instants):
            return _numbers(seen, needs_dates), "none"
    spelling = (settings.time_format or _order(seen, known)) if respelt else ISO
    if seen.with_zone and seen.without_zone and not settings.timezone:
        raise InputError(
            f"Some times have a zone ({seen.with_zone!r}) and some have none "
            f"({seen.without_zone!r}). Give the zone of the latter with --timezone."
        )
    return spelling, ("some" if seen.without_zone else "all") if seen.with_zone else "none"


def _survey(distinct: DataFrame, spellings: Sequence[str]) -> Row:
    text, rows = F.col("text"), F.col("count")
    # Exploding one value keeps Spark from respelling a time again wherever it is used.
    isos = F.explode(F.array(F.array(*(as_iso(text, spelling) for spelling in spellings))))
    distinct = distinct.select(text, rows, isos.alias("isos"))
    readings = {spelling: F.col("isos")[place] for place, spelling in enumerate(spellings)}
    distinct = distinct.select(
        text,
        rows,
        number_of(text).alias("number"),
        has_zone(F.coalesce(*readings.values())).alias("zoned"),
        *(instant_of(iso).alias(spelling) for spelling, iso in readings.items()),
    )
    at, number, zoned = {s: F.col(s) for s in spellings}, F.col("number"), F.col("zoned")
    is_date = F.coalesce(*at.values()).isNotNull()

    def example(condition: Column, name: str) -> Column:
        return F.min(F.when(condition, text)).alias(name)

    return distinct.agg(
        F.sum(F.when(number.isNotNull(), rows)).alias("numbers"),
        F.sum(F.when(is_date & number.isNull(), rows)).alias("dates"),
        F.sum(F.when(is_date & number.isNotNull(), rows)).alias("compact"),
        F.sum(F.when(text.rlike(LIKE_A_DATE), rows).otherwise(0)).alias("hints"),
        F.min(number).alias("least"),
        F.max(number).alias("greatest"),
        F.max(number % 1 != 0).alias("fractions"),
        example(~is_date & number.isNull(), "others"),
        example(is_date & zoned, "with_zone"),
        example(is_date & ~zoned, "without_zone"),
        *(example(is_date & at[spelling].isNull(), f"not {spelling}") for spelling in spellings),
        *(example(at[a] != at[b], f"{a} or {b}") for a, b in combinations(spellings, 2)),
    ).collect()[0]


def _numbers(seen: Row, needs_dates: bool) -> str:
    """Whole numbers sort the same whatever they count, so they stay so unless dates are due."""
    if needs_dates or seen.fractions:
        for spelling, unit in EPOCH_UNITS.items():
            if _EPOCH_RANGE[0] <= seen.least * unit and seen.greatest * unit < _EPOCH_RANGE[1]:
                return spelling
        if _SPREADSHEET_RANGE[0] <= seen.least and seen.greatest < _SPREADSHEET_RANGE[1]:
            return SPREADSHEET
    return NUMBER


def _order(seen: Row, known: Clock | None) -> str:
    fitting = [order for order in ORDERS if seen[f"not {order}"] is None]
    if not fitting:
        raise InputError(
            f"Times mix two orders: {seen['not month-first']!r} and {seen['not day-first']!r}. "
            "Mend the file, or choose one with --time-format day-first or month-first."
        )
    if known and known.spelling in fitting:
        return str(known.spelling)
    for a, b in combinations(fitting, 2):
        if example := seen[f"{a} or {b}"]:
            raise InputError(
                f"Times such as {example!r} can be read {a} or {b}, and no value settles it. "
                f"Give --time-format {a} or --time-format {b}."
            )
    return EITHER if fitting[:2] == list(ORDERS[:2]) else fitting[0]
