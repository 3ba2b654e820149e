"""Patterns that a user names: by id, by text, or in a table. Their items need not be frequent."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.counting.grammar import Choice, Steps, parse_pattern
from spark_seqpat.histories.seam import Histories
from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.ids import as_ids, id_keys, places_in
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import starts_of
from spark_seqpat.model.result_tables import Tables, lengths_of
from spark_seqpat.model.vocabulary import Vocabulary, with_other_items


class Named(NamedTuple):
    """Distinct patterns, and the items that their codes stand for.

    A choice such as `a | b` is a made-up item, which `choices` defines as `View` takes it.
    """

    vocabulary: Vocabulary
    patterns: Patterns
    choices: pa.Table | None = None


def patterns_of(result: Tables) -> Named:
    vocabulary = Vocabulary(result.items)
    return Named(vocabulary, vocabulary.encode(result.patterns["sequence"].combine_chunks()))


def found_in(result: Tables, names: Sequence[str]) -> Named | None:
    """Look the patterns up in the result alone, which saves reading a log.

    Return None if that fails, as it does when the result lacks one of their items.
    """
    try:
        return typed_patterns(names, result.items, result.taxonomy, result)
    except UsageError:
        return None


def patterns_in(histories: Histories, names: Sequence[str], result: Tables | None = None) -> Named:
    """Return the patterns, whose items may be any of the log or of the result."""
    items, view = histories.census.items, histories.view
    if result is not None:
        items = with_other_items(result.items, items)
    try:
        return typed_patterns(names, items, view.taxonomy, result)
    except UsageError as error:
        # An item may be missing only from this period. Prepared histories can look beyond it.
        if view.since is not None or view.until is not None:
            whole = replace(histories, view=replace(view, since=None, until=None))
            return patterns_in(whole, names, result)
        if histories.options.since is None and histories.options.until is None:
            raise
        raise UsageError(f"{error} Only the rows of the given period were searched.") from None


def typed_patterns(
    names: Sequence[str], items: pa.Table, taxonomy: pa.Table | None, result: Tables | None
) -> Named:
    """Turn what a user typed into patterns.

    A name is the id or text of one of the result's patterns, rules or links, or is written as
    `a + b -> c`. If there is a result, `items` must begin with its items, so that the codes agree.
    """
    lookup = ItemLookup(items, taxonomy)
    patterns = [(result and _stored(result, n.strip())) or parse_pattern(lookup, n) for n in names]
    return _named(patterns, items)


def listed_patterns(sequences: pa.Array, histories: Histories) -> Named:
    """Return the patterns of a column of lists of lists of ids. The log need not have the items."""
    elements, known = sequences.flatten(), histories.census.items
    codes, ids = numbered(id_keys(as_ids(elements.flatten(), ())))
    sizes, lengths = lengths_of(elements), lengths_of(sequences)
    if not (sizes.all() and lengths.all() and (codes >= 0).all()):
        raise UsageError("In `sequence`, a pattern, a step or an item is empty.")
    places = places_in(ids, known["item"].combine_chunks())
    rows = known.take(pa.array(places, mask=places < 0))
    items = pa.table({"item": ids, "freq": rows["freq"].fill_null(0), "label": rows["label"]})
    steps = iter(np.split(codes, starts_of(sizes)[1:-1]))
    return _named([[[(c,) for c in next(steps)] for _ in range(n)] for n in lengths], items)


def _named(patterns: list[Steps], items: pa.Table) -> Named:
    """Keep each pattern once, and only the items that are in use."""
    needed = sorted({choice for pattern in patterns for step in pattern for choice in step})
    used = np.unique([code for choice in needed for code in choice]).astype(np.int64)
    vocabulary, choices = Vocabulary.labelled(items.take(used)), None
    codes: dict[Choice, int] = {(code,): place for place, code in enumerate(used.tolist())}
    if several := [choice for choice in needed if len(choice) > 1]:
        members = [[codes[(code,)] for code in choice] for choice in several]
        vocabulary, choices = _with_choices(vocabulary, members)
        codes |= {choice: len(used) + number for number, choice in enumerate(several)}
    distinct = dict.fromkeys(
        tuple(tuple(sorted({codes[c] for c in e})) for e in p) for p in patterns
    )
    return Named(vocabulary, Patterns.of(distinct), choices)


def _with_choices(vocabulary: Vocabulary, members: list[list[int]]) -> tuple[Vocabulary, pa.Table]:
    """Add an item for each list of codes. Return the vocabulary, and the `choices` of `Named`."""
    ids, labels = [*map(str, vocabulary.items.to_pylist())], vocabulary.labels.to_pylist()
    # A real id never begins with a space.
    made_up = [" " + json.dumps(sorted(ids[code] for code in codes)) for codes in members]
    names = [" | ".join(sorted(labels[code] for code in codes)) for codes in members]
    freq = [*vocabulary.freq, *[0] * len(members)]
    groups = [
        [item for item, codes in zip(made_up, members, strict=True) if code in codes]
        for code in range(len(ids))
    ]
    table = pa.table({"item": ids + made_up, "freq": freq, "label": labels + names})
    return Vocabulary(table), pa.table({"item": ids, "groups": groups})


def _stored(tables: Tables, name: str) -> Steps | None:
    """Return the item codes of the pattern, rule or link with this id or text."""
    for table in filter(None, (tables.patterns, tables.rules, tables.links)):
        for column in "pattern_id", "pattern":
            if (place := pc.index(table[column], name).as_py()) >= 0:
                row: dict[str, Any] = table.slice(place, 1).to_pylist()[0]
                elements = row.get("sequence") or [*row["antecedent"], row["consequent"]]
                items = tables.items["item"].combine_chunks()
                codes = (places_in(pa.array(e, items.type), items).tolist() for e in elements)
                return [[(code,) for code in step] for step in codes]
    return None
