"""Every mining option, validated once. Flags, config keys and keywords all end here."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.reading_options import ReadingOptions, check_choice, check_count
from spark_seqpat.model.timing import Duration, Span, Timing, span_of

CHOICES = {
    "patterns": ("maximal", "closed", "all"),
    "algorithm": ("auto", "apriori-some", "apriori-all", "dynamic-some", "gsp", "clospan"),
}
TIME_CONSTRAINTS = ("window", "min_gap", "max_gap")
ITEM_FILTERS = ("starts_with", "ends_with", "containing")
_COUNTS = ("min_count", "top_k", "step", "max_patterns", "min_length", "max_length", "max_items")
# The backward phase drops counts that these options need.
_NOT_PLAIN = (*ITEM_FILTERS, "max_items", "no_repeats", "top_k", "min_confidence")
# A larger pattern, which CloSpan grows in place of a smaller one, could fail the first two.
# The others need patterns that are not closed.
_NOT_CLOSED = ("max_items", "no_repeats", "top_k", "min_confidence")


@dataclass(frozen=True, kw_only=True)
class Settings(ReadingOptions):
    """How to read a log, and what to mine from it. docs/options.md describes each field."""

    min_support: float | str | None = None
    min_count: int | None = None
    top_k: int | None = None
    patterns: str | None = None
    min_confidence: float | str | None = None
    links: bool = True

    window: Duration | None = None
    min_gap: Duration | None = None
    max_gap: Duration | None = None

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

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_values()
        self._check_goal()
        self._check_algorithm()

    @property
    def kind(self) -> str:
        """Which patterns are written: maximal, closed or all."""
        return self.patterns or ("all" if self.top_k else "maximal")

    @property
    def needs_dates(self) -> bool:
        return super().needs_dates or any(span.has_unit for span in self._spans().values())

    @property
    def chosen_algorithm(self) -> str:
        if self.algorithm != "auto":
            return self.algorithm
        return "gsp" if self.beyond("apriori-some") else "apriori-some"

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
            **{name: span_of(name, v, instants) for name, v in given.items() if v is not None}
        )

    def beyond(self, algorithm: str) -> str | None:
        """The first option that an algorithm other than GSP cannot serve."""
        spans = [name for name, span in self._spans().items() if span.amount]
        options = [option(name) for name in spans if (name, algorithm) != ("min_gap", "clospan")]
        if self.mixes_levels:
            options.append(f"{option('levels')} without {option('level')}")
        if algorithm != "apriori-all":
            for name in _NOT_CLOSED if algorithm == "clospan" else _NOT_PLAIN:
                if (value := getattr(self, name)) is not None and value is not False:
                    options.append(option(name))
            if self.kind == "all" or (self.kind == "closed" and algorithm != "clospan"):
                options.append(option("patterns", self.kind))
        return options[0] if options else None

    def _check_values(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name in _COUNTS:
            check_count(name, getattr(self, name))
        if self.min_support is not None and _share("min_support", self.min_support) == 0:
            raise UsageError(
                f"{option('min_support')} must be above 0; "
                f"for the lowest, use {option('min_count', 1)}."
            )
        if self.min_confidence is not None:
            _share("min_confidence", self.min_confidence)
        spans = self._spans()
        if "max_gap" in spans and spans["max_gap"].amount <= spans.get("min_gap", (0,))[0]:
            raise UsageError(
                f"{option('max_gap', self.max_gap)} must be above "
                f"{option('min_gap', self.min_gap or 0)}, or no step could follow another."
            )

    def _check_goal(self) -> None:
        if self.min_support is not None and self.min_count is not None:
            raise UsageError(f"Give {option('min_support')} or {option('min_count')}, not both.")
        if self.min_support is None and self.min_count is None and self.top_k is None:
            raise UsageError(
                f"Say how common a pattern must be: {option('min_support', '2%')}, "
                f"{option('min_count', 50)} or {option('top_k', 100)}."
            )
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

    def _spans(self) -> dict[str, Span]:
        given = {name: getattr(self, name) for name in TIME_CONSTRAINTS}
        return {name: Span.parse(name, v) for name, v in given.items() if v is not None}


def _share(name: str, given: float | str) -> Fraction:
    """A share written as 0.02 or 2%, taken as the decimal that was written."""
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
    return share
