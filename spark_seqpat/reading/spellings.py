"""The ways in which people write dates, each respelt as ISO 8601 for Spark to parse."""

from __future__ import annotations

import re

from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_seqpat.model.errors import UsageError
from spark_seqpat.reading.columns import once

ISO, EITHER = "iso", "either-order"
ORDERS = ("day-first", "month-first", "year-first")
MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"

_ZONE = r"(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)"
_ISO = rf"^\d{{4}}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?{_ZONE}?)?$"
_CLOCK = (
    r"(?:(?:T|,? +| AT )(?<h>\d\d?)(?:[:.](?<n>\d\d)(?:[:.](?<s>\d\d)(?:[.,](?<f>\d+))?)?)?"
    rf" ?(?:(?<p>[AP])\.?M\.?)? ?(?<z>{_ZONE})?)?"
)
_WEEKDAY = r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? )?"
_DAY, _MONTH, _YEAR = r"(?<d>\d\d?)", r"(?<m>\d\d?)", r"(?<y>\d{4}|\d\d)"
_NAME, _NTH, _CUT = r"(?<m>[A-Z]{3,9})\.?", r"(?:ST|ND|RD|TH)?", r"[-/.] ?"
_CERTAIN = (
    rf"(?<y>\d{{4}}){_CUT}{_MONTH}{_CUT}{_DAY}",
    rf"{_DAY}{_NTH}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}{_NTH}[-/, ]+{_YEAR}",
    rf"(?<y>\d{{4}})[-/. ]{_NAME}[-/. ]{_DAY}",
    r"(?<y>\d{4})(?<m>0\d|1[0-2])(?<d>\d\d)",
)
# Without separators, a spreadsheet takes a date for a number and drops its leading zero.
_RUN_ON_YEAR = r"(?<y>(?:19|20)?\d\d)"
_BY_ORDER = {
    "day-first": (
        rf"{_DAY}{_CUT}{_MONTH}{_CUT}{_YEAR}",
        rf"(?=\d{{6}})(?<d>\d\d?)(?<m>\d\d){_RUN_ON_YEAR}",
    ),
    "month-first": (
        rf"{_MONTH}{_CUT}{_DAY}{_CUT}{_YEAR}",
        rf"(?=\d{{6}})(?<m>\d\d?)(?<d>\d\d){_RUN_ON_YEAR}",
    ),
    "year-first": (r"(?<y>\d\d)-?(?<m>\d\d)-?(?<d>\d\d)",),
}
# Numbers that hint at dates: 25062003, 20030625 with or without a clock, and 050603.
YEAR_LAST = r"^\d{3,4}(19|20)\d\d$"
LIKE_A_DATE = YEAR_LAST + r"|^(19|20)\d\d[01]\d[0-3]\d(\d\d){0,3}$|^0[1-9][0-3]\d{3}$"
_STRFTIME = {
    **{"Y": "yyyy", "y": "yy", "m": "MM", "d": "dd", "b": "MMM", "B": "MMMM", "j": "DDD"},
    **{"H": "HH", "I": "hh", "M": "mm", "S": "ss", "f": "SSSSSS", "p": "a", "z": "[XXX][X]"},
}


def as_iso(text: Column, spelling: str) -> Column:
    """The time as `2003-06-25 08:26:00`, with its zone if it has one, or null.

    `spelling` is one of ORDERS, EITHER for a column that they all read alike, or ISO for one that
    needs no respelling.
    """
    padded = F.when(F.length(text) == 10, F.concat(text, F.lit(" 00:00:00"))).otherwise(text)
    iso = F.when(text.rlike(_ISO), padded)
    if spelling == ISO:
        return iso

    def parts(tidy: Column) -> Column:
        groups = "|".join(f"${{{name}}}" for name in "ymdhnsfpz")
        dates = *_CERTAIN, *_BY_ORDER[ORDERS[0] if spelling == EITHER else spelling]
        patterns = [f"^{_WEEKDAY}{date}{_CLOCK}$" for date in dates]
        matches = (F.when(tidy.rlike(p), F.regexp_replace(tidy, p, groups)) for p in patterns)
        return F.split(F.coalesce(*matches), r"\|")

    tidy = F.regexp_replace(F.upper(text), r"[\s\u00a0\u202f]+", " ")
    tidy = F.regexp_replace(tidy, r"^(\d{8})T?(\d\d)(\d\d)?(\d\d)?", "$1 $2:$3:$4")
    tidy = F.regexp_replace(tidy, r":+(?!\d)", "")
    return iso.otherwise(once(once(tidy, parts), _join_parts))


def has_zone(iso: Column) -> Column:
    return iso.rlike(rf":\d\d(?:\.\d*)?{_ZONE}$")


def spark_pattern(time_format: str) -> str:
    """A strftime or Spark pattern as Spark's, made to accept 6/5 for 06/05.

    >>> spark_pattern("%d/%m/%YT%H:%M"), spark_pattern("yyyyMMdd")
    ("d/M/yyyy'T'H:mm", 'yyyyMMdd')
    """

    def respell(match: re.Match[str]) -> str:
        if match[1] is None:
            return f"'{match[0]}'"
        if match[1] not in _STRFTIME:
            raise UsageError(f"--time-format does not know %{match[1]}.")
        return _STRFTIME[match[1]]

    if "%" in time_format:
        time_format = re.sub(r"%(.)|[A-Za-z]+", respell, time_format)
    return re.sub(r"(?<![A-Za-z])([dMHh])\1(?![A-Za-z])", r"\1", time_format)


def _join_parts(parts: Column) -> Column:
    year, month, day, hour, minute, second, fraction, half, zone = (parts[i] for i in range(9))
    century = F.when(F.length(year) == 4, "").when(year < "70", "20").otherwise("19")
    names = ",".join(name[:size] for name in MONTHS.split() for size in (3, 4, None))
    place = F.find_in_set(month, F.lit(names))
    month = F.when(place > 0, F.ceil(place / 3).cast("string")).otherwise(month)
    hours = F.concat(F.lit("0"), hour).cast("int")
    hours = (
        F.when(half == "", hours)
        .when(hours <= 12, hours % 12 + F.when(half == "P", 12).otherwise(0))
        .cast("string")
    )
    date = F.concat(century, year, F.lit("-"), month, F.lit("-"), day)
    minutes, seconds = F.lpad(minute, 2, "0"), F.lpad(second, 2, "0")
    clock = [hours, F.lit(":"), minutes, F.lit(":"), seconds, F.lit("."), F.rpad(fraction, 6, "0")]
    return F.concat(date, F.lit(" "), *clock, zone)
