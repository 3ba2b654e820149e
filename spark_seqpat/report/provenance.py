"""Where a result comes from, for readers who have never seen the options."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_seqpat.model.account import counted
from spark_seqpat.model.result_tables import Tables
from spark_seqpat.model.settings import Constraints, Settings
from spark_seqpat.model.timing import Duration

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week"}
_FILTERS = {
    "starts_with": "start with {}",
    "ends_with": "end with {}",
    "containing": "contain {}",
    "min_length": "have at least {} steps",
    "max_length": "have at most {} steps",
    "max_items": "have at most {} items",
    "no_repeats": "repeat no item",
}


def origin_sentences(tables: Tables) -> Iterator[str]:
    """Yield plain sentences that say which rows were mined, and under which constraints."""
    manifest, settings = tables.manifest, tables.settings
    names = [path.rstrip("/").rpartition("/")[2] for path in manifest.input]
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    source = f"The log is {', '.join(names[:3])}{more}" if names else "The log is a table in Spark"
    yield f"{source}. Of its {manifest.rows.read:,} rows, {manifest.rows.used:,} were used."
    if settings.where:
        yield f"Only rows that meet this filter count: {shown_filter(settings)[:500]}."
    if skipped := manifest.rows.describe_skipped(where="the filter"):
        yield f"Not used: {skipped}."
    for table, rows in manifest.rows.without_partner.items():
        yield f"{counted(rows, 'row')} had no partner in {table}, and so none of its columns."
    bounds = ("from", settings.since), ("before", settings.until)
    if period := [f"{word} {time}" for word, time in bounds if time is not None]:
        yield f"Only purchases {' and '.join(period)} count."
    when = f"in one {settings.basket}" if settings.basket else "at one time"
    yield f"A basket is all that a customer bought {when}."
    if settings.window:
        yield f"Baskets up to {in_words(settings.window)} apart may serve as one step."
    if limits := limits_in_words(settings):
        yield limits
    if settings.levels:
        above = ", ".join(reversed(settings.levels[1:]))
        yield (
            f"A name in square brackets is a group of products, from the top down: {above}. "
            "Buying any product of a group counts as buying the group."
        )
    given = {name: getattr(settings, name) for name in _FILTERS}
    if asked := [_FILTERS[n].format(v) for n, v in given.items() if v != getattr(Settings, n)]:
        yield f"Only patterns that {', and '.join(asked)} were sought."


def limits_in_words(settings: Constraints) -> str:
    """Return sentences that say when a pattern's steps may lie, or nothing if that is any time."""
    gaps = [f"Each step comes {gap_words(settings)} after the one before."]
    return " ".join(gaps * bool(gap_words(settings)) + other_limits(settings))


def gap_words(settings: Constraints) -> str:
    limits = ("more than", settings.min_gap), ("at most", settings.max_gap)
    return " and ".join(f"{words} {in_words(gap)}" for words, gap in limits if gap)


def other_limits(settings: Constraints) -> list[str]:
    """Return a sentence for each constraint that `gap_words` does not put into words."""
    limits = []
    if settings.from_first:
        limits.append("The first step is in the customer's first basket of the period.")
    if settings.max_skip is not None:
        limits.append(
            f"At most {counted(settings.max_skip, 'other visit')} may lie between two steps."
            if settings.max_skip
            else "Each step comes on the very next visit."
        )
    if settings.max_span:
        limits.append(f"All the steps lie within {in_words(settings.max_span)}.")
    return limits


def in_words(duration: Duration) -> str:
    """Spell out a duration's unit.

    >>> in_words("30d"), in_words("1W"), in_words(3)
    ('30 days', '1 week', '3')
    """
    text = str(duration).strip().lower()
    if text[-1] not in _UNITS:
        return text
    amount = text[:-1].strip()
    return f"{amount} {_UNITS[text[-1]]}{'' if amount == '1' else 's'}"


def shown_filter(settings: Settings) -> str:
    """Return the `--where` filter as the report may show it.

    A filter that mentions the customer column may list customers' ids, so it is withheld.
    """
    name = r"\s+".join(map(re.escape, (settings.customer or "").split()))
    if name and re.search(rf"(?i)(?<!\w){name}(?!\w)", settings.where or ""):
        return "(not shown, because it refers to customers)"
    return settings.where or ""
