"""The options that say how a log is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Bears, Group, Options, declare
from spark_seqpat.model.timing import Moment

# By default, these words mean "no value" in any column.
MISSING = ("NULL", "\\N")
# These do too, except as an item or a label: NA may well be a product's code.
MISSING_UNLESS_ITEM = ("NA", "N/A", "#N/A", "NaN", "None")

_COLUMN, _ROWS = (Group.COLUMNS, Bears.EVENTS), (Group.ROWS, Bears.EVENTS)
_PERIOD, _SPELLING = (Group.ROWS, Bears.PERIOD), (Group.ROWS, Bears.SPELLING)
_LEVELS = Group.LEVELS, Bears.EVENTS | Bears.FILTER


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    """Which columns and rows are used, how times are read, and the levels of a taxonomy."""

    customer: str | None = declare("COL", "The column that says who bought.", *_COLUMN)
    time: str | Sequence[str] | None = declare(
        "COL...", "The column that says when, or two with a date and a time of day.", *_COLUMN
    )
    item: str | None = declare(
        "COL", "The column that says what: one item, an array, or a list in one cell.", *_COLUMN
    )
    item_separator: str | None = declare(
        "TEXT", "The text between the items of a cell that lists several.", *_COLUMN
    )
    label: str | None = declare(
        "COL", "A column of readable names for the items.", Group.COLUMNS, Bears.LABELS
    )
    sequence: str | None = declare(
        "COL",
        "In place of the time and the item, a column of whole histories, as MLlib takes them.",
        *_COLUMN,
    )

    where: str | None = declare("SQL", "Keep only these rows, as in 'Quantity > 0'.", *_ROWS)
    since: Moment | None = declare("TIME", "Use rows from this time on.", *_PERIOD)
    until: Moment | None = declare(
        "TIME", "Use rows up to, but not including, this time.", *_PERIOD
    )
    basket: Literal["day", "week", "month"] | None = declare(
        "PERIOD", "Merge each customer's day, week or month into one basket.", *_ROWS
    )
    time_format: str | None = declare(
        "FORMAT",
        "How times are spelt: day-first, month-first, epoch, spreadsheet, or a pattern.",
        *_SPELLING,
    )
    timezone: str | None = declare(
        "ZONE", "Where days begin, for times that have a zone. Default: UTC.", *_ROWS
    )
    missing: str | Sequence[str] | None = declare(
        "WORD...", "A word that means no value, in place of NULL, NA and such.", *_ROWS
    )
    skip_bad_rows: bool = declare(None, "Count unreadable rows and go on.", *_SPELLING, False)

    levels: Sequence[str] = declare("COLS", "The taxonomy's columns, item first.", *_LEVELS, ())
    level: str | None = declare("COL", "Mine at this one level, not across all.", *_LEVELS)

    def __post_init__(self) -> None:
        super().__post_init__()
        levels = self.levels.split(",") if isinstance(self.levels, str) else self.levels
        object.__setattr__(self, "levels", tuple(name.strip() for name in levels))
        times = self.time_columns
        object.__setattr__(self, "time", times[0] if len(times) == 1 else times or None)
        if self.missing is not None:
            object.__setattr__(self, "missing", _as_tuple(self.missing))
        self._check_columns()
        self._check_times()
        self._check_levels()

    @property
    def time_columns(self) -> tuple[str, ...]:
        """One column, or a date and a time of day."""
        return tuple(dict.fromkeys(_as_tuple(self.time or ())))

    @property
    def missing_text(self) -> tuple[str, ...]:
        """The words that mean "no value" as an item, a label or any other text."""
        return MISSING if self.missing is None else _as_tuple(self.missing)

    @property
    def missing_values(self) -> tuple[str, ...]:
        """The words that mean "no value" as a customer, a time or a number."""
        return self.missing_text + (MISSING_UNLESS_ITEM if self.missing is None else ())

    @property
    def mixes_levels(self) -> bool:
        return bool(self.levels) and self.level is None

    @property
    def needs_dates(self) -> bool:
        """Whether some option makes sense only if times are instants."""
        bounds = [str(bound) for bound in (self.since, self.until) if bound is not None]
        return self.basket is not None or any("-" in bound[1:] for bound in bounds)

    def check_taxonomy(self, given: bool) -> None:
        if given != bool(self.levels):
            raise UsageError(
                f"{option('taxonomy')} and {option('levels')} go together: "
                "the product table and its columns."
            )

    def _check_columns(self) -> None:
        if self.sequence is None:
            absent = [option(n) for n in ("customer", "time", "item") if not getattr(self, n)]
            if absent:
                raise UsageError(
                    f"Name the columns: {', '.join(absent)} missing. "
                    f"For one history per row, as in MLlib, give {option('sequence')} instead."
                )
        else:
            of_events = ("time", "item", "label", "item_separator", "time_format", "basket")
            for name in (*of_events, "since", "until"):
                if getattr(self, name) is not None:
                    raise UsageError(f"{option(name)} is for rows of events, not whole sequences.")
        if self.item_separator == "":
            raise UsageError(f"{option('item_separator')} cannot be empty.")
        if self.label and self.item_separator:
            raise UsageError(
                f"{option('label')} needs one item per row, so not {option('item_separator')}."
            )

    def _check_times(self) -> None:
        if len(self.time_columns) > 2:
            raise UsageError(f"{option('time')} is one column, or a date and a time of day.")
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(
                f"{option('timezone')} takes a name such as Europe/London; got {self.timezone!r}."
            ) from None

    def _check_levels(self) -> None:
        if len(self.levels) == 1:
            raise UsageError(
                f"{option('levels')} names the item column, then at least one broader level."
            )
        levels = [name.casefold() for name in self.levels]
        if self.level is not None and self.level.strip().casefold() not in levels:
            raise UsageError(
                f"{option('level', self.level)} must be one of {option('levels')} "
                f"{list(self.levels)}."
            )


@dataclass(frozen=True)
class Extras(Options):
    """The two further things that `count` may read from each row."""

    by: str | None = declare("COL", "Compare the segments of this column.", Group.COUNT)
    value: str | None = declare("SQL", "What a row is worth, as in 'Qty * Price'.", Group.COUNT)


def _as_tuple(names: str | Sequence[str]) -> tuple[str, ...]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names if several else [names]))
