"""Dates as people write them, read a whole array at a time.

A text's *shape* is the text with every digit made 0, such as `00/00/0000 0:00`. A million dates
have a few shapes. So regular expressions run on the shapes alone, to find where each field lies,
and NumPy then reads the digits.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.ragged import Ints, Mask, starts_of
from spark_seqpat.model.timing import DAY, SECOND

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = "day-first", "month-first", "year-first"
_MONTHS = b"JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_MONTH_NUMBERS = {n[:size]: m for m, n in enumerate(_MONTHS.split(), 1) for size in (3, 4, None)}
_RUSSIAN_MONTHS = (
    "янв",
    "фев",
    "мар",
    "апр",
    "ма[йя]",
    "июн",
    "июл",
    "авг",
    "сен",
    "окт",
    "ноя",
    "дек",
)
_RUSSIAN_WORDS = {r"[\s\x{a0}\x{202f}]*г(ода|\.)?": b"", " в ": b" "}
_SHAPE_OF = bytes.maketrans(b"123456789", b"0" * 9).upper()

# The patterns match shapes, as UTF-8 bytes. A space stands for any run of spaces.
_SPACES = r"(?:\s|\xc2\xa0|\xe2\x80\xaf)+"
ZONE = r"(?: )?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<zh>00)(?::?(?P<zm>00))?)"
_TIME_OF_DAY = (
    r"(?:(?:T|,? | AT )(?P<h>00?)(?:[:.](?P<n>00)(?:[:.](?P<s>00)(?:[.,](?P<f>0+))?)?)?"
    rf"(?:(?: )?(?P<half>[AP])\.?M\.?)?(?:{ZONE})?)?"
)
_WEEKDAY = r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? )?"
_DAY, _MONTH, _YEAR, _FULL_YEAR = "(?P<d>00?)", "(?P<m>00?)", "(?P<y>0000|00)", "(?P<y>0000)"
_NAME, _NTH, _CUT = r"(?P<name>[A-Z]{3,9})\.?", "(?:ST|ND|RD|TH)?", "[-/.](?: )?"
_GAP = "(?:[-/.,]| )"


def _patterns(*dates: str) -> list[bytes]:
    whole = (f"^{_WEEKDAY}{date}{_TIME_OF_DAY}$" for date in dates)
    return [pattern.replace(" ", _SPACES).encode() for pattern in whole]


# Spellings that mean the same in any order.
CERTAIN = [
    *_patterns(
        f"{_FULL_YEAR}{_CUT}{_MONTH}{_CUT}{_DAY}",
        f"{_DAY}{_NTH}{_GAP}*{_NAME}{_GAP}*{_YEAR}",
        f"{_NAME}{_GAP}{_DAY}{_NTH}{_GAP}+{_YEAR}",
        f"{_FULL_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
        f"{_FULL_YEAR}(?P<m>00)(?P<d>00)",
    ),
    rf"^{_FULL_YEAR}(?P<m>00)(?P<d>00)[T ]?(?P<h>00)(?P<n>00)(?P<s>00)?(?:{ZONE})?$".encode(),
]
BY_ORDER = {
    DAY_FIRST: _patterns(f"{_DAY}{_CUT}{_MONTH}{_CUT}{_YEAR}", f"{_DAY}(?P<m>00){_YEAR}"),
    MONTH_FIRST: _patterns(f"{_MONTH}{_CUT}{_DAY}{_CUT}{_YEAR}", f"{_MONTH}(?P<d>00){_YEAR}"),
    YEAR_FIRST: _patterns("(?P<y>00)-?(?P<m>00)-?(?P<d>00)"),
}


class Dates(NamedTuple):
    """Microseconds since 1970, where `valid`. A time without a zone counts as if it were UTC."""

    times: Ints
    valid: Mask
    zoned: Mask

    @classmethod
    def none(cls, count: int) -> Dates:
        return cls(np.zeros(count, np.int64), *np.zeros((2, count), np.bool_))

    def otherwise(self, other: Dates) -> Dates:
        """Return these dates, with the other's in place of those that are not valid."""
        if not other.valid.any():
            return self
        return Dates(*(np.where(self.valid, a, b) for a, b in zip(self, other, strict=True)))


def in_english(texts: pa.Array) -> pa.Array:
    """Respell dates such as "15 января 2023 г. в 10:30", so that the same patterns read them."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    months = zip(_RUSSIAN_MONTHS, _MONTHS.split(), strict=True)
    for russian, english in *((f"{r}[а-я]*", e) for r, e in months), *_RUSSIAN_WORDS.items():
        texts = pc.replace_substring_regex(texts, f"(?i){russian}", english)
    return texts


class Shapes:
    """Some texts, none of them null, grouped by shape."""

    def __init__(self, texts: pa.Array) -> None:
        _, offsets, data = pa.concat_arrays([texts]).buffers()
        self._starts = np.frombuffer(offsets, np.int32, len(texts))
        self._bytes = np.frombuffer(data or b"", np.uint8)
        shaped = pa.py_buffer(bytes(data or b"").translate(_SHAPE_OF))
        shapes = pa.Array.from_buffers(pa.binary(), len(texts), [None, offsets, shaped])
        self._codes, self._shapes = numbered(shapes)
        self._order = np.argsort(self._codes, kind="stable")
        self._groups = starts_of(np.bincount(self._codes, minlength=len(self._shapes)))

    def matching(self, pattern: str) -> Mask:
        """Mark the texts whose shape matches."""
        matches = pc.match_substring_regex(self._shapes, pattern)
        marked: Mask = matches.to_numpy(zero_copy_only=False)[self._codes]
        return marked

    def dates(self, patterns: Sequence[bytes], bare_digits: bool = False) -> Dates:
        """Read each text by the first pattern that makes a date of it.

        Texts of only digits are left for `digit_dates`, unless `bare_digits` is set.
        """
        dates = Dates.none(len(self._codes))
        for pattern in patterns:
            for match, places in self._matches(pattern):
                places = places[~dates.valid[places] & (bare_digits or not match.string.isdigit())]
                dates.times[places], dates.valid[places] = self._read(match, places)
                dates.zoned[places] = bool(match.groupdict().get("zone"))
        return dates

    def _matches(self, pattern: bytes) -> Iterator[tuple[re.Match[bytes], Ints]]:
        # Arrow picks the shapes first, so that a column of free text is not tried text by text.
        fitting = pc.match_substring_regex(self._shapes, pattern)
        for code in pc.indices_nonzero(fitting).to_pylist():
            if match := re.match(pattern, self._shapes[code].as_py()):
                yield match, self._order[self._groups[code] : self._groups[code + 1]]

    def _read(self, match: re.Match[bytes], places: Ints) -> tuple[Ints, Mask]:
        fields, starts = match.groupdict(b""), self._starts[places]

        def number(name: str, digits: int = 6) -> Ints:
            value = np.zeros(len(places), np.int64)
            for offset in range(min(len(fields.get(name, b"")), digits)):
                value = value * 10 + self._bytes[starts + match.start(name) + offset] - ord("0")
            return value

        year = full_year(number("y")) if len(fields["y"]) == 2 else number("y")
        month = number("m") + _MONTH_NUMBERS.get(fields.get("name", b""), 0)
        hour, is_hour = number("h"), np.ones(len(places), np.bool_)
        if half := fields.get("half"):
            hour, is_hour = hour % 12 + (12 if half == b"P" else 0), hour <= 12
        # A pattern may give the day of the year in place of both, or a month without a day.
        month, day = month + ("j" in fields), number("d") + ("d" not in fields)
        times, valid = instants(year, month, day, hour, number("n"), number("s"))
        times += np.maximum(number("j") - 1, 0) * DAY
        fraction = number("f") * 10 ** max(0, 6 - len(fields.get("f", b"")))
        ahead = (number("zh") * 60 + number("zm")) * (-60 if fields.get("sign") == b"-" else 60)
        valid &= is_hour & (np.abs(ahead) <= 18 * 3600)
        if len(fields["y"]) == 4 and b"0" * 7 in match.string[: match.end("y") + 4]:
            valid &= _is_likely(year)
        return times + fraction - ahead * SECOND, valid


def digit_dates(values: Ints, widths: Ints, order: str) -> Dates:
    """Read whole numbers, written with `widths` digits, as dates such as 25062003 or 250603.

    A spreadsheet drops the leading zero, so five digits stand for six, and seven for eight. Those
    that start with a year of four digits, with or without a time of day, read alike in any order.
    """
    dates = Dates.none(len(values))
    for width in 5, 6, 7, 8, 10, 12, 14:
        if not len(places := np.flatnonzero(widths == width)):
            continue
        digits, clock = np.divmod(values[places] * 10 ** (14 - max(width, 8)), 10**6)
        readings = [(digits // 10_000, digits // 100 % 100, digits % 100)] if width >= 8 else []
        if width <= 6 and order == YEAR_FIRST:
            readings.append((full_year(digits // 10_000), digits // 100 % 100, digits % 100))
        elif width <= 8 and order != YEAR_FIRST:
            front, year = np.divmod(digits, 100 if width <= 6 else 10_000)
            day, month = np.divmod(front, 100)[:: 1 if order == DAY_FIRST else -1]
            readings.append((full_year(year) if width <= 6 else year, month, day))
        for year, month, day in readings:
            times, valid = instants(year, month, day, clock // 10_000, *divmod(clock % 10_000, 100))
            valid &= _is_likely(year)
            dates.times[places[valid]], dates.valid[places[valid]] = times[valid], True
    return dates


def instants(year: Ints, month: Ints, day: Ints, *time_of_day: Ints) -> tuple[Ints, Mask]:
    """Return microseconds since 1970, and whether there is such a day and time."""
    hour, minute, second = time_of_day
    months: Any = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, beyond = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= beyond - first)
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    return (first + day - 1) * DAY + ((hour * 60 + minute) * 60 + second) * SECOND, valid


def full_year(year: Ints) -> Ints:
    """A year of two digits lies between 1970 and 2069."""
    return year + np.where(year < 70, 2000, 1900)


def _is_likely(year: Ints) -> Mask:
    """Mark the years for which bare digits count as a date: 1900 to 2099, and the placeholders."""
    likely: Mask = ((year >= 1900) & (year < 2100)) | np.isin(year, (0, 1, 9999))
    return likely
