"""Any time column as whole numbers that sort. Nothing here depends on the session's time zone."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.model.clock import EPOCH, MICROSECOND, Clock
from spark_seqpat.model.errors import InputError, UsageError
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import DAY, SECOND
from spark_seqpat.reading.columns import cleaned, find_column, once, try_cast
from spark_seqpat.reading.spellings import EITHER, ISO, ORDERS, as_iso, has_zone, spark_pattern
from spark_seqpat.reading.survey import (
    EPOCH_UNITS,
    NUMBER,
    SPREADSHEET,
    SPREADSHEET_EPOCH,
    instant_of,
    may_be_year_last,
    number_of,
    settle_spelling,
)


@dataclass(frozen=True)
class Times:
    """`value` is null where `raw` is missing or unreadable.

    `at_least(time)` tests the source's own column, where it is of a type that a source can filter.
    """

    raw: Column
    value: Column
    clock: Clock
    at_least: Callable[[int], Column] | None = None

    def in_baskets(self, basket: str | None) -> Times:
        """Each time as the local date that starts its day or week."""
        if basket is None:
            return self
        if not self.clock.instants:
            raise UsageError(f"--basket {basket} needs dates, and the times are plain numbers.")
        # 1 January 1970 was a Thursday, three days into its week.
        period, lead = (DAY, 0) if basket == "day" else (7 * DAY, 3 * DAY)
        start = once(self.local, lambda time: time - F.pmod(time + lead, period))
        return Times(self.raw, start, replace(self.clock, kind="local"))

    @property
    def local(self) -> Column:
        if self.clock.kind != "zoned":
            return self.value
        return F.unix_micros(F.from_utc_timestamp(F.timestamp_micros(self.value), self.clock.zone))

    @property
    def wall_clock(self) -> Column:
        """As a timestamp without a zone, which means the same in any session."""
        return typed_time(self.local, replace(self.clock, kind="local"))


def typed_time(time: Column, clock: Clock) -> Column:
    """Back from the log's unit: a number, a timestamp, or one without a zone."""
    if clock.kind == "local":
        since = F.expr("INTERVAL '0.000001' SECOND") * time
        return F.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'") + since
    return F.timestamp_micros(time) if clock.instants else time


def read_times(df: DataFrame, name: str, settings: Settings, known: Clock | None = None) -> Times:
    """`known` is the clock of a result that is being applied, or of another column."""
    column, kind = find_column(df, name, "--time")
    column = cleaned(column, kind)
    zone = settings.timezone or "UTC"
    if isinstance(kind, T.DateType):
        value = F.unix_date(column).cast("long") * DAY
        return Times(column, value, Clock("local", zone), lambda t: column >= _date(-(-t // DAY)))
    if isinstance(kind, T.TimestampType):
        value, clock = F.unix_micros(column), Clock("zoned", zone)
        return Times(column, value, clock, lambda t: column >= F.timestamp_micros(F.lit(t)))
    if isinstance(kind, T.TimestampNTZType):
        value, clock = _wall_clock(column), Clock("local", zone)
        return Times(column, value, clock, lambda t: column >= _without_zone(t))
    if not isinstance(kind, T.StringType | T.NumericType):
        raise InputError(f"--time must hold dates, numbers or text, not {kind.simpleString()}.")

    text = column.cast("string")
    needs_dates = known.instants if known else settings.needs_dates
    integers = isinstance(kind, T.IntegralType)
    spelling, zones = settings.time_format, "none"
    if integers and spelling is None and not needs_dates:
        # A known clock has already settled that they are numbers.
        spelling = NUMBER if known or not may_be_year_last(df, column) else None
    if spelling in (None, ISO, EITHER, *ORDERS):
        spelling, zones = settle_spelling(df, text, settings, needs_dates, known)

    if spelling == NUMBER:
        value = column.cast("long") if integers else _whole(text)
        at_least = (lambda t: column >= t) if integers else None
        return Times(column, value, Clock("number", zone, spelling), at_least)
    if spelling in EPOCH_UNITS:
        unit = EPOCH_UNITS[spelling]
        value = try_cast(number_of(text) * F.lit(unit), "long")
        at_least = (lambda t: column >= math.ceil(t / unit)) if integers else None
        return Times(column, value, Clock("zoned", zone, spelling), at_least)
    if spelling == SPREADSHEET:
        # A day's fraction is written with too few digits to hold more than whole seconds.
        seconds = F.round((number_of(text) - SPREADSHEET_EPOCH) * (DAY // SECOND))
        return Times(column, try_cast(seconds * SECOND, "long"), Clock("local", zone, spelling))
    if spelling in (ISO, EITHER, *ORDERS):
        return Times(
            column, _spelt(text, spelling, zones, zone), Clock(_kind(zones), zone, spelling)
        )
    return _formatted(column, text, str(spelling), zone)


def _kind(zones: str) -> Literal["local", "zoned"]:
    return "local" if zones == "none" else "zoned"


def _spelt(text: Column, spelling: str, zones: str, zone: str) -> Column:
    def read(iso: Column) -> Column:
        instant = instant_of(iso)
        return F.when(has_zone(iso), instant).otherwise(F.to_utc_timestamp(instant, zone))

    iso = as_iso(text, spelling)
    if zones == "some":
        return F.unix_micros(once(iso, read))
    return F.unix_micros(
        try_cast(F.concat(iso, F.lit("Z" if zones == "none" else "")), "timestamp")
    )


def _formatted(raw: Column, text: Column, time_format: str, zone: str) -> Times:
    pattern = spark_pattern(time_format)
    letters = re.sub(r"'[^']*'", "", pattern)
    zoned = bool(re.search("[XxZzOV]", letters))
    if not ("y" in letters and re.search("[MD]", letters)) or "Y" in letters:
        raise UsageError(
            "--time-format takes a pattern such as dd/MM/yyyy HH:mm or %d/%m/%Y %H:%M, or one of "
            f"{', '.join([*ORDERS, *EPOCH_UNITS, SPREADSHEET, NUMBER])}; got {time_format!r}."
        )
    if not zoned:
        text, pattern = F.concat(text, F.lit(" +00")), pattern + " x"
    value = F.unix_micros(F.try_to_timestamp(text, F.lit(pattern)))
    return Times(raw, value, Clock("zoned" if zoned else "local", zone, time_format))


def _whole(text: Column) -> Column:
    return F.when(text.rlike(r"^[+-]?\d+(\.0*)?$|^\d\.\d+E\d+$"), _exact(number_of(text)))


def _exact(number: Column) -> Column:
    return F.when(number % 1 == 0, try_cast(number, "long"))


def _wall_clock(column: Column) -> Column:
    minutes = (F.unix_date(column.cast("date")).cast("long") * 24 + F.hour(column)) * 60
    seconds = (F.extract(F.lit("SECOND"), column) * SECOND).cast("long")
    return (minutes + F.minute(column)) * 60 * SECOND + seconds


def _date(days: int) -> Column:
    return F.date_from_unix_date(F.lit(days))


def _without_zone(time: int) -> Column:
    return F.expr(f"TIMESTAMP_NTZ '{(EPOCH + time * MICROSECOND).replace(tzinfo=None)}'")
