"""The options that say what is mined. A result stores them as its settings."""

import math
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Literal

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.options import Bears, Group, Options, declare
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.timing import FOREVER, Duration, Span, Timing, span_of

Algorithm = Literal["auto", "apriori-some", "apriori-all", "dynamic-some", "gsp", "clospan"]

_EVERY_PATTERN = Bears.ALL_COUNTS | Bears.UNCLOSED
_TIMING, _GOAL = (Group.TIME, Bears.TIMING), (Group.GOAL, Bears.GOAL)
_LENGTH = Group.FILTERS, Bears.FILTER
_ITEM = Group.FILTERS, Bears.FILTER | Bears.ITEM | Bears.ALL_COUNTS
# CloSpan grows a larger pattern in place of a smaller one, and the larger could fail such a filter.
_SIZE = Group.FILTERS, Bears.FILTER | _EVERY_PATTERN


@dataclass(frozen=True, kw_only=True)
class Constraints(Options):
    """When the steps of a pattern may lie, for a history to contain it."""

    max_gap: Duration | None = declare("SPAN", "The longest wait between steps, as 30d.", *_TIMING)
    min_gap: Duration | None = declare("SPAN", "Steps must be further apart than this.", *_TIMING)
    max_span: Duration | None = declare(
        "SPAN",
        "The longest time from the first step to the last, as in a funnel's window.",
        *_TIMING,
    )
    max_skip: int | None = declare(
        "K", "The most baskets between steps. 0 means on the very next visit.", *_TIMING
    )
    from_first: bool = declare(
        None,
        "The first step is in the customer's first basket of the period.",
        *_TIMING,
        False,
    )
    window: Duration | None = declare(
        "SPAN",
        "Baskets this close may serve as one step. This is not a funnel's window: see --max-span.",
        *_TIMING,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        spans = self._spans()
        for name in "max_gap", "max_span":
            if name in spans and spans[name].amount <= spans.get("min_gap", (0,))[0]:
                least = option("min_gap", self.min_gap) if self.min_gap else "0"
                raise UsageError(
                    f"{option(name, getattr(self, name))} must be above "
                    f"{least}, or no step could follow another."
                )

    def timing(self, instants: bool) -> Timing:
        """Return the constraints in the log's unit. `instants` says whether its times are dates."""
        spans = {name: span_of(name, getattr(self, name), instants) for name in self._spans()}
        timing = Timing(**spans, from_first=bool(self.from_first))
        # One step cannot last longer than the whole pattern.
        return timing._replace(
            window=min(timing.window, timing.max_span),
            max_skip=FOREVER if self.max_skip is None else min(self.max_skip, 2**31),
        )

    def _spans(self) -> dict[str, Span]:
        names = (name for name, d in Constraints.declarations().items() if d.value == "SPAN")
        given = {name: getattr(self, name) for name in names}
        return {name: Span.parse(name, v) for name, v in given.items() if v is not None}


@dataclass(frozen=True, kw_only=True)
class MatchingOptions(Constraints, ReadingOptions):
    """How a log is read, and the constraints under which a history contains a pattern."""

    @property
    def needs_dates(self) -> bool:
        return super().needs_dates or any(span.has_unit for span in self._spans().values())


@dataclass(frozen=True, kw_only=True)
class Settings(MatchingOptions):
    """How to read a log, and what to mine from it."""

    min_support: float | str | None = declare(
        "SHARE",
        "The share of customers that a pattern needs: 2% or 0.02. By default one is chosen.",
        *_GOAL,
    )
    min_count: int | None = declare("N", "The number of customers that a pattern needs.", *_GOAL)
    top_k: int | None = declare(
        "N",
        "The N most common patterns and their ties. With a threshold, none is rarer than that.",
        Group.GOAL,
        Bears.GOAL | _EVERY_PATTERN,
    )
    patterns: Literal["maximal", "closed", "all"] | None = declare(
        "KIND", "maximal, closed or all. The default is maximal, or all under --top-k.", *_GOAL
    )
    min_confidence: float | str | None = declare(
        "SHARE", "Also find rules of at least this confidence.", Group.GOAL, _EVERY_PATTERN
    )
    links: bool = declare(None, "Find links and findings.", Group.GOAL, default=True)

    min_length: int = declare("N", "At least this many steps.", *_LENGTH, 1)
    max_length: int | None = declare("N", "At most this many steps.", *_LENGTH)
    starts_with: str | int | None = declare("ITEM", "The first step has this item.", *_ITEM)
    ends_with: str | int | None = declare("ITEM", "The last step has this item.", *_ITEM)
    containing: str | int | None = declare("ITEM", "Some step has this item.", *_ITEM)
    max_items: int | None = declare("N", "At most this many items in all.", *_SIZE)
    no_repeats: bool = declare(
        None, "No item twice, nor with its group.", *_SIZE, False, "--repeats"
    )

    algorithm: Algorithm = declare(
        "NAME",
        "apriori-some, apriori-all, dynamic-some, gsp or clospan.",
        Group.SEARCH,
        default="auto",
    )
    step: int = declare("N", "DynamicSome's step.", Group.SEARCH, default=2)
    max_patterns: int = declare(
        "N", "Stop rather than hold more frequent patterns.", Group.SEARCH, default=5_000_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_goal()
        self._check_algorithm()

    @property
    def kind(self) -> str:
        """Which patterns are written: maximal, closed or all."""
        return self.patterns or ("all" if self.top_k else "maximal")

    @property
    def chosen_algorithm(self) -> str:
        if self.algorithm != "auto":
            return self.algorithm
        return "gsp" if self.beyond("apriori-some") else "apriori-some"

    @property
    def has_threshold(self) -> bool:
        """Whether the user said how common a pattern must be. If not, the run chooses."""
        return (self.min_support, self.min_count, self.top_k) != (None, None, None)

    @property
    def confidence(self) -> Fraction | None:
        given = self.min_confidence
        return None if given is None else share_of("min_confidence", given)

    def minimum_count(self, customers: int) -> int:
        """Return the freq that a pattern needs, in exact arithmetic.

        >>> Settings(sequence="s", min_support=0.07).minimum_count(100)
        7
        """
        if self.min_support is not None:
            return max(1, math.ceil(share_of("min_support", self.min_support) * customers))
        return self.min_count or 2

    def beyond(self, algorithm: str) -> str | None:
        """Return the first given option that this algorithm cannot serve. GSP serves them all."""
        spans = [name for name, span in self._spans().items() if span.amount]
        spans += ["max_skip"] * (self.max_skip is not None) + ["from_first"] * self.from_first
        options = [option(name) for name in spans if (name, algorithm) != ("min_gap", "clospan")]
        if self.mixes_levels:
            options.append(f"{option('levels')} without {option('level')}")
        if algorithm != "apriori-all":
            for name in self.names(Bears.UNCLOSED if algorithm == "clospan" else Bears.ALL_COUNTS):
                if (value := getattr(self, name)) is not None and value is not False:
                    options.append(option(name))
            if self.kind == "all" or (self.kind == "closed" and algorithm != "clospan"):
                options.append(option("patterns", self.kind))
        return options[0] if options else None

    def _check_goal(self) -> None:
        if self.min_support is not None and share_of("min_support", self.min_support) == 0:
            raise UsageError(
                f"{option('min_support')} must be above 0; "
                f"for the lowest, use {option('min_count', 1)}."
            )
        if self.min_confidence is not None:
            share_of("min_confidence", self.min_confidence)
        if self.min_support is not None and self.min_count is not None:
            raise UsageError(f"Give {option('min_support')} or {option('min_count')}, not both.")
        if self.top_k and self.kind != "all":
            raise UsageError(
                f"{option('top_k')} ranks all patterns, so not {option('patterns', self.kind)}."
            )
        for name in "max_length", "max_items":
            if (most := getattr(self, name)) and most < self.min_length:
                raise UsageError(
                    f"{option(name, most)} is below {option('min_length', self.min_length)}."
                )

    def _check_algorithm(self) -> None:
        if self.algorithm not in ("auto", "gsp") and (beyond := self.beyond(self.algorithm)):
            raise UsageError(
                f"{option('algorithm', self.algorithm)} cannot serve {beyond}. "
                f"Use {option('algorithm', 'gsp')}."
            )


def share_of(name: str, given: float | str) -> Fraction:
    """Read a share such as 0.02 or 2% exactly, as the decimal that was written.

    A computed share such as 5 / 6 has been rounded to 16 digits, perhaps upwards, and would then
    demand six customers of six. So one with many digits is lowered by its rounding error.
    """
    text = str(given).strip()
    try:
        number = Fraction(Decimal(text.removesuffix("%").replace(",", ".")))
    except (InvalidOperation, ValueError, OverflowError):
        number = Fraction(-1)
    share = number / 100 if text.endswith("%") else number
    if share > 1 and not text.endswith("%"):
        meanings = [f"{option(name, text + '%')} for a share"] if number <= 100 else []
        if name == "min_support" and number.denominator == 1:
            meanings.append(f"{option('min_count', int(number))} for a number of customers")
        if meanings:
            raise UsageError(f"{option(name, given)} is above 1. Write {', or '.join(meanings)}.")
    if not 0 <= share <= 1:
        raise UsageError(f"{option(name)} is a share from 0 to 1, as 0.02 or 2%; got {given!r}.")
    is_rounded = len(text.replace(",", ".").split("e")[0].replace(".", "").strip("0%")) >= 12
    return share * (1 - Fraction(1, 10**15)) if is_rounded else share
