"""Settling what a text column holds, for the conditions and expressions that use it.

All the column's values are surveyed, a chunk at a time. Surveys add up in any order, so the reading
never depends on the order of the rows. docs/input.md gives the rules with examples.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pickle import dumps
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ids import cleaned
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.values.settle import settle_clock
from spark_seqpat.values.survey import Survey
from spark_seqpat.values.times import ParsedTimes, is_pattern, read_times
from spark_seqpat.values.zones import to_local

# The rows that are surveyed have a column of this name, and a number, for each text column.
SURVEYED = "surveyed_"
# Stands for a cell that is no time, since null stands for an empty one.
UNREADABLE = -(2**63)

# Arrow surveys numbers and Spark converts them, both with these regular expressions. The first two
# remove signs of currency and grouping, and respell the ways in which accounts write a negative.
DECORATION = "[ \u00a0\u202f'$£€₽]"
NEGATIVE = r"^\((.+)\)$|^(.+)-$|^−(.+)$"
_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}(G\d{3})+)(M\d*)?|M\d+)([eE][+-]?\d\d?)?$"
WITH_MARK = {
    ".": _NUMBER.replace("G", ",").replace("M", r"\."),
    ",": _NUMBER.replace("G", r"\.").replace("M", ","),
}
# The groups are the hour, the minutes, the seconds with their colon, and the A or P of AM or PM.
TIME_OF_DAY = r"^(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?(?:([AaPp])\.?[Mm]\.?)?$"


class Use(enum.IntEnum):
    """What the SQL around a column says about it. Of several uses, the highest counts."""

    AS_WRITTEN = 0  # it is parsed with a format, or is only a part of an id
    ANY = 1
    ORDERED = 2  # it is an operand of arithmetic, or of < or >
    TEXT = 3  # it meets a quoted word
    TIME = 4
    NUMBER = 5


class Reading(NamedTuple):
    """How a text column is read. `marks` has both decimal marks if no value tells which it is."""

    kind: Literal["text", "id", "boolean", "whole number", "number", "date", "time", "time of day"]
    marks: str = "."
    is_plain: bool = False  # whether Spark's own cast reads all its numbers
    clock: Clock | None = None

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "time", "time of day")

    def __str__(self) -> str:
        if self.clock:
            return f"{self.kind}, {self.clock.spelling}"
        marks = " or ".join(map(repr, self.marks))
        return f"number, with the decimal mark {marks}" if self.kind == "number" else self.kind


@dataclass(frozen=True)
class ColumnSurvey:
    """`rows` counts the cells of each kind that `of` tests for. Empty cells are left out."""

    rows: Counter[str] = field(default_factory=Counter)
    times: Survey = field(default_factory=Survey)

    @classmethod
    def of(cls, cells: pa.Array | pa.ChunkedArray, missing: Sequence[str]) -> ColumnSurvey:
        codes, written = numbered(cells.drop_null())
        texts = cleaned(written, missing)
        rows = np.bincount(codes, minlength=len(texts))[texts.is_valid().to_numpy(False)]
        texts = texts.drop_null()
        bare = pc.replace_substring_regex(texts, DECORATION, "")
        bare = pc.replace_substring_regex(bare, NEGATIVE, r"-\1\2\3")

        def fits(pattern: str, these: pa.Array = bare) -> np.ndarray:
            return np.asarray(pc.match_substring_regex(these, pattern))

        by_point, by_comma = fits(WITH_MARK["."]), fits(WITH_MARK[","])
        is_number = by_point | by_comma
        kinds = {
            "all": rows > 0,
            "number": is_number,
            "boolean": fits("(?i)^(true|false)$", texts),
            "time of day": fits(TIME_OF_DAY, texts),
            "whole": fits(r"^-?\d{1,18}(\.0+)?$", texts),
            "plain": by_point & fits(r"^[-+]?[\d.]+([eE].*)?$", texts),
            # 007 and numbers of 19 digits would not stay the same as numbers.
            "code": is_number & fits(r"^[+-]?(0\d|\d{19})"),
            "fraction": is_number & fits(r"[.,]\d*[1-9]"),
            "point": by_point & ~by_comma,
            "comma": by_comma & ~by_point,
            "1.234": by_point & by_comma & fits(r"\."),
            "1,234": by_point & by_comma & fits(","),
        }
        counts = Counter({kind: int(rows[are].sum()) for kind, are in kinds.items()})
        return cls(counts, Survey.of(texts, ParsedTimes(texts), rows))

    def plus(self, other: ColumnSurvey) -> ColumnSurvey:
        return ColumnSurvey(self.rows + other.rows, self.times.plus(other.times))


Surveys = dict[str, ColumnSurvey]


def survey_rows(rows: pa.Table | pa.RecordBatch, missing: Sequence[str]) -> Surveys:
    names = [name for name in rows.column_names if name.startswith(SURVEYED)]
    return {name: ColumnSurvey.of(rows[name], missing) for name in names}


def added(some: Surveys, others: Surveys) -> Surveys:
    return some | others | {name: some[name].plus(others[name]) for name in some.keys() & others}


def survey_task(
    missing: Sequence[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Survey one task's rows, and yield the pickled surveys as a single row."""
    total = Surveys()
    for batch in batches:
        total = added(total, survey_rows(batch, missing))
    yield pa.record_batch({"surveys": pa.array([dumps(total)], pa.binary())})


def settle_column(
    survey: ColumnSurvey, use: Use, is_id: bool, options: ReadingOptions, known: Clock | None
) -> Reading:
    """Return how a column is read. `options` and `known` serve as in `settle_clock`.

    `is_id` says that the column names customers or items, so that no two values may become one.
    """
    rows, text = survey.rows, Reading("id" if is_id else "text")
    if use == Use.AS_WRITTEN:
        return text
    if rows["boolean"] == rows["all"] > 0:
        return Reading("boolean")
    if 2 * rows["time of day"] > rows["all"]:
        return Reading("time of day")
    has_dates = 2 * survey.times.date_rows > rows["all"] or is_pattern(options.time_format)
    if use == Use.TIME or (has_dates and use != Use.NUMBER):
        clock = settle_clock(survey.times, options, True, known)
        is_day = "with clock" not in survey.times.examples and clock.kind == "local"
        is_day &= not is_pattern(clock.spelling) and "fraction" not in survey.times.examples
        if clock.instants:
            return Reading("date" if is_day else "time", clock=clock)

    is_clean = rows["whole" if is_id else "number"] == rows["all"] > 0 and not rows["code"]
    # A few words among prices are faults. A few among whole numbers may well be codes, like
    # C536379.
    is_quantity = use == Use.ORDERED or (rows["fraction"] > 0 and not is_id)
    is_mostly = is_quantity and 2 * rows["number"] > rows["all"]
    if use != Use.NUMBER and (use == Use.TEXT or not (is_clean or is_mostly)):
        return text
    marks = _decimal_marks(rows)
    is_whole = rows["whole"] == rows["number"] and marks == "."
    is_plain = rows["plain"] == rows["number"] and marks == "."
    return Reading("whole number" if is_whole else "number", marks, is_plain)


def local_times(cells: pa.Array, clock: Clock, missing: Sequence[str]) -> pa.Array:
    """Return text as microseconds on the clocks of its time zone, or `UNREADABLE`, or null."""
    texts = cleaned(cells, missing).fill_null("0").dictionary_encode()
    times, placeholder, unreadable = read_times(texts, clock)
    times = np.where(placeholder | unreadable, 0, times)
    local = to_local(times, clock.zone) if clock.kind == "zoned" else times
    return pa.array(np.where(unreadable, UNREADABLE, local), mask=placeholder)


def _decimal_marks(rows: Counter[str]) -> str:
    """A value such as 2,55 tells which mark the column uses, and so what its 1.234 means."""
    if bool(rows["point"]) != bool(rows["comma"]):
        return "." if rows["point"] else ","
    # If every value has a point and three decimals, that point is not one of thousands.
    is_open = rows["point"] or rows["1,234"] or 0 < rows["1.234"] < rows["number"]
    return ".," if is_open else "."
