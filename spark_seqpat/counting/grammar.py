"""Patterns as people type them. The report's `search.js` has the same grammar.

Arrows part the steps, and `+` the things that one step needs. `|` parts the items of which any one
will do, and binds tightest. Text that names an item as a whole is never split.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.lookup import ItemLookup

# The codes of the items of which a step needs any one.
Choice = tuple[int, ...]
Steps = list[list[Choice]]
_WHERE = "In the pattern"
# Each level is split at the first of its separators that gives known names. A name may hold a plus
# or a bar itself, but seldom between spaces.
_THEN, _EITHER = "→|-+>|=>", [r" \| ", r"\|"]
_AND = [r" \+ ", r"\+", ",", " "]


def parse_pattern(lookup: ItemLookup, text: str) -> Steps:
    """Return the steps of a pattern such as `a + b | c -> d`.

    >>> import pyarrow as pa
    >>> parse_pattern(ItemLookup(pa.table({"item": [*"abcd"], "label": [*"abcd"]})), "a+b|c -> d")
    [[(0,), (1, 2)], [(3,)]]
    """
    steps = []
    for step in [text] if lookup.find(text, _WHERE) is not None else re.split(_THEN, text):
        if (choices := _all_of(lookup, step)) is None:
            names = [name for name in re.split(r"[+|]", step) if name.strip()] or [step]
            unknown = next((name for name in names if not _all_of(lookup, name)), step)
            raise UsageError(
                f"{_WHERE}: {lookup.not_found(unknown, 'item of the log')} "
                "Give a pattern's id, or write it as in 'a + b -> c | d'."
            )
        steps.append(choices)
    return steps


def _all_of(lookup: ItemLookup, text: str) -> list[Choice] | None:
    if codes := _any_of(lookup, text):
        return [codes]
    for parts in _splits(text, _AND):
        found = [_all_of(lookup, part) for part in parts]
        if None not in found:
            return [choice for choices in found for choice in choices or ()]
    return None


def _any_of(lookup: ItemLookup, text: str) -> Choice | None:
    if (code := lookup.find(text, _WHERE)) is not None:
        return (code,)
    for parts in _splits(text, _EITHER):
        found = [_any_of(lookup, part) for part in parts]
        if None not in found:
            return tuple(sorted({code for codes in found for code in codes or ()}))
    return None


def _splits(text: str, separators: Sequence[str]) -> list[list[str]]:
    """Return the text's parts under each separator that it has."""
    splits = ([part for part in re.split(mark, text) if part.strip()] for mark in separators)
    return [parts for parts in splits if len(parts) > 1]
