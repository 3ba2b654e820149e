"""The options that say how a log is read, validated once."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option, refuse_unknown
from spark_seqpat.model.timing import Moment

Options = TypeVar("Options", bound="ReadingOptions")

BASKETS = ("day", "week", "month")
# The words that mean "no value" by default: in any column, and where no item could be meant.
MISSING = ("NULL", "\\N")
MISSING_UNLESS_ITEM = ("NA", "N/A", "#N/A", "NaN", "None")


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """Columns, rows, times and the taxonomy. docs/options.md describes each field."""

    customer: str | None = None
    time: str | Sequence[str] | None = None
    item: str | None = None
    sequence: str | None = None
    label: str | None = None
    item_separator: str | None = None
    where: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    basket: str | None = None
    since: Moment | None = None
    until: Moment | None = None
    missing: str | Sequence[str] | None = None
    skip_bad_rows: bool = False
    levels: Sequence[str] = ()
    level: str | None = None

    @classmethod
    def of(cls: type[Options], options: Mapping[str, Any]) -> Options:
        """From keywords, where None means the default and a misspelling is named."""
        refuse_unknown(options, cls.names(), "option")
        return cls(**{name: _plain(value) for name, value in options.items() if value is not None})

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def __post_init__(self) -> None:
        levels = self.levels.split(",") if isinstance(self.levels, str) else self.levels
        object.__setattr__(self, "levels", tuple(name.strip() for name in levels))
        times = self.time_columns
        object.__setattr__(self, "time", times[0] if len(times) == 1 else times or None)
        if self.missing is not None:
            object.__setattr__(self, "missing", _as_tuple(self.missing))
        self._check_columns()
        self._check_times()
        self._check_levels()

    def as_json(self) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self).items()}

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

    def refuse_other(self, other: ReadingOptions, names: Iterable[str], whose: str) -> None:
        """Stop if histories that were prepared with these options contradict the other ones."""
        for name in names:
            ours, theirs = getattr(self, name), getattr(other, name)
            if _comparable(name, ours) != _comparable(name, theirs):
                had, has = (option(name, v) if v else f"no {option(name)}" for v in (ours, theirs))
                raise UsageError(
                    f"The histories were prepared with {had}, and {whose} {has}. "
                    "Prepare them again, or give the DataFrame."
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
        check_choice("basket", self.basket, BASKETS)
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


class Extras(NamedTuple):
    """What only `count` reads: the column of segments, and the SQL of a row's value."""

    by: str | None = None
    value: str | None = None

    def require(self, wanted: Extras) -> None:
        """Stop unless histories that were prepared with these have what is wanted."""
        for name, ours, theirs in zip(self._fields, self, wanted, strict=True):
            if theirs and _comparable(name, ours) != _comparable(name, theirs):
                raise UsageError(
                    f"The histories were prepared without {option(name, theirs)}. "
                    "Prepare them again, or give the DataFrame."
                )


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in (None, *choices):
        raise UsageError(f"{option(name)} is one of {', '.join(choices)}; got {value!r}.")


def check_count(name: str, value: object) -> None:
    if value is not None and (type(value) is not int or value < 1):
        raise UsageError(f"{option(name)} is a whole number from 1 up; got {value!r}.")


def _comparable(name: str, value: object) -> object:
    """Columns are named in any letter case, and the default time zone is UTC."""
    if name in ("customer", "time", "item", "sequence", "label", "levels", "level", "by"):
        return " ".join(str(value).split()).casefold()
    return (value or "UTC") if name == "timezone" else value


def _as_tuple(names: str | Sequence[str]) -> tuple[str, ...]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names if several else [names]))


def _plain(value: Any) -> Any:
    """A value as JSON can hold it, so that a stored result keeps its settings."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value
