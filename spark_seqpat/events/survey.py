"""One look at a whole column of times, to settle how they are spelt."""

from __future__ import annotations

from itertools import combinations

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from spark_seqpat.clock import Clock
from spark_seqpat.errors import InputError
from spark_seqpat.events.columns import FAULT, try_cast
from spark_seqpat.events.spellings import ORDERS, as_iso, has_zone
from spark_seqpat.settings import Settings
from spark_seqpat.timing import SECOND

NUMBER = "number"
EPOCH_UNITS = {"epoch": SECOND, "epoch-ms": SECOND // 1000}
# From 1973 to 5138. No visit number is this large, and the two units do not overlap.
_EPOCH_RANGE = 10**8 * SECOND, 10**11 * SECOND


def number_of(text: Column) -> Column:
    return try_cast(text, "decimal(25,6)")


def instant_of(iso: Column) -> Column:
    """A time without a zone counts as UTC, which has no hour that is missing or repeated."""
    return try_cast(F.when(has_zone(iso), iso).otherwise(F.concat(iso, F.lit("Z"))), "timestamp")


def settle_spelling(
    df: DataFrame, text: Column, settings: Settings, needs_dates: bool, known: Clock | None
) -> tuple[str, str]:
    """The spelling, and whether `none`, `some` or `all` of the times have a zone."""
    seen = _survey(df, text)
    if not settings.time_format and (seen.numbers or 0) > (seen.dates or 0):
        if seen.numbers > (seen.compact or 0) * 1.01 or seen.least < 19000101:
            return _numbers(seen, needs_dates), "none"
        if known and not known.instants:
            return NUMBER, "none"
    order = settings.time_format or _order(seen, known)
    if seen.with_zone and seen.without_zone and not settings.timezone:
        raise InputError(
            f"Some times have a zone ({seen.with_zone!r}) and some have none "
            f"({seen.without_zone!r}). Give the zone of the latter with --timezone."
        )
    return order, ("some" if seen.without_zone else "all") if seen.with_zone else "none"


def _survey(df: DataFrame, text: Column) -> Row:
    if FAULT in df.columns:
        df = df.where(F.col(FAULT).isNull())
    # Times repeat, so each distinct one is examined once.
    distinct = df.groupBy(text.alias("text")).count()
    text, rows = F.col("text"), F.col("count")
    isos = F.array(*(as_iso(text, order) for order in ORDERS))
    readings = F.transform(
        isos, lambda iso: F.struct(instant_of(iso).alias("at"), iso.alias("iso"))
    )
    distinct = distinct.select(text, rows, F.explode(F.array(readings)).alias("readings"))
    at = {order: F.col("readings")[i]["at"] for i, order in enumerate(ORDERS)}
    is_date, number = F.coalesce(*at.values()).isNotNull(), number_of(text)
    zoned = has_zone(F.coalesce(*(F.col("readings")[i]["iso"] for i in range(len(ORDERS)))))

    def example(condition: Column, name: str) -> Column:
        return F.min(F.when(condition, text)).alias(name)

    return distinct.agg(
        F.sum(F.when(number.isNotNull(), rows)).alias("numbers"),
        F.sum(F.when(is_date & number.isNull(), rows)).alias("dates"),
        F.sum(F.when(is_date & number.isNotNull(), rows)).alias("compact"),
        F.min(number).alias("least"),
        F.max(number).alias("greatest"),
        F.max(number % 1 != 0).alias("fractions"),
        example(is_date & zoned, "with_zone"),
        example(is_date & ~zoned, "without_zone"),
        *(example(is_date & at[order].isNull(), f"not {order}") for order in ORDERS),
        *(example(at[a] != at[b], f"{a} or {b}") for a, b in combinations(ORDERS, 2)),
    ).collect()[0]


def _numbers(seen: Row, needs_dates: bool) -> str:
    """Whole numbers sort the same whatever they count, so they stay numbers unless dates are due."""
    if needs_dates or seen.fractions:
        for spelling, unit in EPOCH_UNITS.items():
            if _EPOCH_RANGE[0] <= seen.least * unit and seen.greatest * unit < _EPOCH_RANGE[1]:
                return spelling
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
    return fitting[0]
