"""Durations, and the constraints on when a pattern's steps may lie."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option

# Instants are held as microseconds since 1970.
SECOND = 1_000_000
DAY = 86_400 * SECOND
UNITS = {"s": SECOND, "m": 60 * SECOND, "h": 3_600 * SECOND, "d": DAY, "w": 7 * DAY}
FOREVER = 2**63 - 1

Duration: TypeAlias = str | int | timedelta
Moment: TypeAlias = str | int | date | datetime


class Timing(NamedTuple):
    """The constraints, in the log's own unit. docs/constraints.md defines them.

    The first three are GSP's. `max_skip` counts baskets. The defaults constrain nothing.
    """

    window: int = 0
    min_gap: int = 0
    max_gap: int = FOREVER
    max_span: int = FOREVER
    max_skip: int = FOREVER
    from_first: bool = False

    @property
    def is_limited(self) -> bool:
        """Whether a step can come too late, so that its earliest place need not be the best."""
        return self != Timing(self.window, self.min_gap)

    @property
    def needs_every_step(self) -> bool:
        """Whether `a → b → c` can fit where `a → c` does not."""
        return min(self.max_gap, self.max_skip) < FOREVER

    @property
    def counts_baskets(self) -> bool:
        """Whether baskets that have none of the pattern's items matter, and so must be kept."""
        return self.max_skip < FOREVER or self.from_first


class Span(NamedTuple):
    """A duration as the user gave it: microseconds if it had a unit, else a plain number."""

    amount: int
    has_unit: bool

    @classmethod
    def parse(cls, name: str, duration: Duration) -> Span:
        """Read the duration that was given for the option `name`.

        >>> Span.parse("max_gap", "1.5s"), Span.parse("max_gap", 3)
        (Span(amount=1500000, has_unit=True), Span(amount=3, has_unit=False))
        """
        text = str(duration).strip().lower()
        if text.isascii() and text.isdigit():
            return cls(min(int(text), FOREVER), has_unit=False)
        if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text)):
            raise UsageError(
                f"{option(name)} takes a duration such as 90s, 15m, 12h, 30d or 2w, or a whole "
                f"number when times are numbers; got {duration!r}."
            )
        return cls(min(int(Decimal(match[1]) * UNITS[match[2]]), FOREVER), has_unit=True)


def span_of(name: str, duration: Duration, instants: bool) -> int:
    """Return a duration in the log's unit. `instants` is false if its times are plain numbers."""
    amount, has_unit = Span.parse(name, duration)
    if amount and instants and not has_unit:
        raise UsageError(f"Times are dates, so {option(name)} needs a unit, as in {duration}d.")
    if amount and has_unit and not instants:
        raise UsageError(
            f"Times are plain numbers, so {option(name)} takes a plain number, not {duration}. "
            f"If they count seconds since 1970, add {option('time_format', 'epoch')}."
        )
    return amount


def spell(amount: float, instants: bool) -> str:
    """Return a measured duration as text for people to read.

    >>> spell(36 * UNITS["h"], True), spell(90 * SECOND, True), spell(3, False)
    ('36 hours', '90 seconds', '3')
    """
    if not instants:
        return f"{amount:.0f}"
    for unit, name in ("d", "days"), ("h", "hours"), ("m", "minutes"):
        if amount >= 2 * UNITS[unit]:
            return f"{amount / UNITS[unit]:.0f} {name}"
    return f"{amount / SECOND:.0f} seconds"
