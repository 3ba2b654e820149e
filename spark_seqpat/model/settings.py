"""Every mining option, validated once. Flags, config keys and keywords all end here."""

from __future__ import annotations

import difflib
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.timing import Duration, Span, Timing, span_of

Moment: TypeAlias = str | int | date | datetime

CHOICES = {
    "patterns": ("maximal", "closed", "all"),
    "algorithm": ("auto", "apriori-some", "apriori-all", "dynamic-some", "gsp"),
    "basket": ("day", "week"),
}
TIME_CONSTRAINTS = ("window", "min_gap", "max_gap")
ITEM_FILTERS = ("starts_with", "ends_with", "containing")
_COUNTS = ("min_count", "top_k", "step", "max_patterns", "min_length", "max_length", "max_items")
# The backward phase drops counts that these options need.
_NOT_PLAIN = (*ITEM_FILTERS, "max_items", "no_repeats", "top_k", "min_confidence")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to mine. docs/options.md describes each field."""

    customer: str | None = None
    time: str | None = None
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
    skip_bad_rows: bool = False

    min_support: float | str | None = None
    min_count: int | None = None
    top_k: int | None = None
    patterns: str | None = None
    min_confidence: float | str | None = None

    window: Duration | None = None
    min_gap: Duration | None = None
    max_gap: Duration | None = None
    levels: Sequence[str] = ()
    level: str | None = None

    min_length: int = 1
    max_length: int | None = None
    max_items: int | None = None
    starts_with: str | int | None = None
    ends_with: str | int | None = None
    containing: str | int | None = None
    no_repeats: bool = False

    algorithm: str = "auto"
    step: int = 2
    max_patterns: int = 5_000_000

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        """Settings from keywords, where None means the default and a misspelling is named."""
        known = [field.name for field in fields(cls)]
        refuse_unknown(options, known, "option")
        return cls(**{name: _plain(value) for name, value in options.items() if value is not None})

    def __post_init__(self) -> None:
        levels = self.levels.split(",") if isinstance(self.levels, str) else self.levels
        object.__setattr__(self, "levels", tuple(name.strip() for name in levels))
        self._check_values()
        self._check_columns()
        self._check_goal()
        self._check_algorithm()

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"levels": list(self.levels)}

    @property
    def kind(self) -> str:
        """Which patterns are written: maximal, closed or all."""
        return self.patterns or ("all" if self.top_k else "maximal")

    @property
    def mixes_levels(self) -> bool:
        return bool(self.levels) and self.level is None

    @property
    def speaks_of_dates(self) -> bool:
        """Whether some option makes sense only if times are instants."""
        bounds = [str(bound) for bound in (self.since, self.until) if bound is not None]
        return (
            self.basket is not None
            or any(span.has_unit for span in self._spans().values())
            or any("-" in bound[1:] for bound in bounds)
        )

    @property
    def chosen_algorithm(self) -> str:
        if self.algorithm != "auto":
            return self.algorithm
        return "gsp" if self._beyond("apriori-some") else "apriori-some"

    @property
    def confidence(self) -> Fraction | None:
        given = self.min_confidence
        return None if given is None else _share("min_confidence", given)

    def minimum_count(self, customers: int) -> int:
        """The freq that a pattern needs, in exact arithmetic.

        >>> Settings(sequence="s", min_support=0.07).minimum_count(100)
        7
        """
        if self.min_support is not None:
            return max(1, math.ceil(_share("min_support", self.min_support) * customers))
        return self.min_count or 2

    def timing(self, instants: bool) -> Timing:
        given = {name: getattr(self, name) for name in TIME_CONSTRAINTS}
        return Timing(
            **{name: span_of(flag(name), v, instants) for name, v in given.items() if v is not None}
        )

    def _check_values(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise UsageError(f"{flag(name)} is one of {', '.join(choices)}; got {value!r}.")
        for name in _COUNTS:
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < 1):
                raise UsageError(f"{flag(name)} is a whole number from 1 up; got {value!r}.")
        if self.min_support is not None and _share("min_support", self.min_support) == 0:
            raise UsageError("--min-support must be above 0; for the lowest, use --min-count 1.")
        if self.min_confidence is not None:
            _share("min_confidence", self.min_confidence)
        if self.item_separator == "":
            raise UsageError("--item-separator cannot be empty.")
        spans = self._spans()
        if "max_gap" in spans and spans["max_gap"].amount <= spans.get("min_gap", (0,))[0]:
            raise UsageError(
                f"--max-gap {self.max_gap} must be above --min-gap {self.min_gap or 0}, "
                "or no step could follow another."
            )
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(
                f"--timezone takes a name such as Europe/London; got {self.timezone!r}."
            ) from None

    def _check_columns(self) -> None:
        if self.sequence is None:
            missing = [flag(n) for n in ("customer", "time", "item") if not getattr(self, n)]
            if missing:
                raise UsageError(
                    f"Name the columns: {', '.join(missing)} missing. "
                    "For one history per row, as in MLlib, give --sequence instead."
                )
        else:
            of_events = ("time", "item", "label", "item_separator", "time_format", "basket")
            for name in (*of_events, "since", "until"):
                if getattr(self, name) is not None:
                    raise UsageError(f"{flag(name)} is for rows of events, not whole sequences.")
        if self.label and self.item_separator:
            raise UsageError("--label needs one item per row, so not --item-separator.")
        if len(self.levels) == 1:
            raise UsageError("--levels names the item column, then at least one broader level.")
        levels = [name.casefold() for name in self.levels]
        if self.level is not None and self.level.strip().casefold() not in levels:
            raise UsageError(f"--level {self.level} must be one of --levels {list(self.levels)}.")

    def _check_goal(self) -> None:
        if self.min_support is not None and self.min_count is not None:
            raise UsageError("Give --min-support or --min-count, not both.")
        if self.min_support is None and self.min_count is None and self.top_k is None:
            raise UsageError(
                "Say how common a pattern must be: --min-support 2%, --min-count 50 or --top-k 100."
            )
        if self.top_k and self.kind != "all":
            raise UsageError(f"--top-k ranks all patterns, so not --patterns {self.kind}.")
        for name in "max_length", "max_items":
            if (most := getattr(self, name)) and most < self.min_length:
                raise UsageError(f"{flag(name)} {most} is below --min-length {self.min_length}.")

    def _check_algorithm(self) -> None:
        if self.algorithm not in ("auto", "gsp") and (option := self._beyond(self.algorithm)):
            raise UsageError(
                f"--algorithm {self.algorithm} cannot serve {option}. Use --algorithm gsp."
            )

    def _beyond(self, algorithm: str) -> str | None:
        """The first option that one of the 1995 algorithms cannot serve."""
        options = [flag(name) for name, span in self._spans().items() if span.amount]
        if self.mixes_levels:
            options.append("--levels without --level")
        if algorithm != "apriori-all":
            for name in _NOT_PLAIN:
                if (value := getattr(self, name)) is not None and value is not False:
                    options.append(flag(name))
            if self.kind != "maximal":
                options.append(f"--patterns {self.kind}")
        return options[0] if options else None

    def _spans(self) -> dict[str, Span]:
        given = {name: getattr(self, name) for name in TIME_CONSTRAINTS}
        return {name: Span.parse(flag(name), v) for name, v in given.items() if v is not None}


def refuse_unknown(given: Mapping[str, Any], known: Sequence[str], what: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise UsageError(f"There is no {what} {name!r}.{hint}")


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


def _share(name: str, given: float | str) -> Fraction:
    """A share written as 0.02 or 2%, taken as the decimal that was written."""
    text = str(given).strip()
    try:
        number = Fraction(Decimal(text.removesuffix("%").replace(",", ".")))
    except (InvalidOperation, ValueError, OverflowError):
        number = Fraction(-1)
    share = number / 100 if text.endswith("%") else number
    if share > 1 and not text.endswith("%"):
        meanings = [f"{flag(name)} {text}% for a share"] if number <= 100 else []
        if name == "min_support" and number.denominator == 1:
            meanings.append(f"--min-count {number} for a number of customers")
        if meanings:
            raise UsageError(f"{flag(name)} {text} is above 1. Write {', or '.join(meanings)}.")
    if not 0 <= share <= 1:
        raise UsageError(f"{flag(name)} is a share from 0 to 1, as 0.02 or 2%; got {given!r}.")
    return share
