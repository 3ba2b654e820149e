"""The keywords of the Python API, typed so that editors and notebooks can complete them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import Duration, Moment

Function = TypeVar("Function", bound=Callable[..., Any])


class ReadingKeywords(TypedDict, total=False):
    """How a log is read. docs/options.md describes each."""

    customer: str | None
    time: str | Sequence[str] | None
    item: str | None
    sequence: str | None
    label: str | None
    item_separator: str | None
    where: str | None
    time_format: str | None
    timezone: str | None
    basket: Literal["day", "week", "month"] | None
    since: Moment | None
    until: Moment | None
    missing: str | Sequence[str] | None
    skip_bad_rows: bool | None
    levels: Sequence[str] | None
    level: str | None


class CountingKeywords(ReadingKeywords, total=False):
    """How a log is read, and the time constraints."""

    window: Duration | None
    min_gap: Duration | None
    max_gap: Duration | None


class MiningKeywords(CountingKeywords, total=False):
    """How a log is read, and what is mined from it."""

    min_support: float | str | None
    min_count: int | None
    top_k: int | None
    patterns: Literal["maximal", "closed", "all"] | None
    min_confidence: float | str | None
    links: bool | None
    min_length: int | None
    max_length: int | None
    max_items: int | None
    starts_with: str | int | None
    ends_with: str | int | None
    containing: str | int | None
    no_repeats: bool | None
    algorithm: (
        Literal["auto", "apriori-some", "apriori-all", "dynamic-some", "gsp", "clospan"] | None
    )
    step: int | None
    max_patterns: int | None


def lists_keywords(keywords: type) -> Callable[[Function], Function]:
    """Spell out `**options` in the function's signature, which notebooks and help() read."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        named += [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(Settings, name),
                annotation=kind.__forward_arg__,
            )
            for name, kind in keywords.__annotations__.items()
        ]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        return function

    return decorate
