"""A result's links as its readers meet them: which way they point, and in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.account import counted
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.tables import Tables, is_finding, lengths_of

# What a link is: no finding, one that points one way, or one that also holds in reverse.
ORDINARY, LEADS_TO, GOES_WITH = range(3)


def steps_between_items(tables: Tables) -> pa.Table | None:
    """Return the links, with the item codes `first` and `then`, their `kind`, and `is_echo`.

    An echo is a finding that only repeats an earlier one in reverse. A result without links has its
    rules from one item to one item in their place, none of them a finding.
    """
    if (links := tables.links) is None:
        if tables.rules is None:
            return None
        rules = tables.rules.filter(lengths_of(tables.rules["antecedent"]) == 1)
        sizes = lengths_of(pc.list_flatten(rules["antecedent"])) + lengths_of(rules["consequent"])
        links = rules.filter(sizes == 2).sort_by([("freq", "descending")])
        blank = dict.fromkeys(
            ("new_buyers", "expected", "surprise", "q_value"), pa.nulls(len(links), "double")
        )
        links = pa.table({name: links[name] for name in links.column_names} | blank)
    items = tables.items["item"].combine_chunks()
    first, then = (
        places_in(pc.list_flatten(links[side], recursive=True).combine_chunks(), items)
        for side in ("antecedent", "consequent")
    )
    reverse = pc.index_in(_keys(then, first), _keys(first, then)).fill_null(-1).to_numpy()
    found, surprise = is_finding(links), links["surprise"].fill_null(0).to_numpy()
    # A reverse step that is too rare to be a link has no surprise, and is judged by its customers.
    is_mutual = np.where(
        reverse >= 0,
        found[reverse] & (2 * surprise[reverse] >= surprise),
        2 * links["reverse_freq"].to_numpy() >= links["freq"].to_numpy(),
    )
    kind = np.select([~found, is_mutual], [ORDINARY, GOES_WITH], LEADS_TO)
    is_echo = (kind == GOES_WITH) & (reverse >= 0) & (reverse < np.arange(len(links)))
    added = {"first": first, "then": then, "kind": kind, "is_echo": is_echo}
    return pa.table({name: links[name] for name in links.column_names} | added)


def finding_sentences(tables: Tables, most: int = 5) -> list[str]:
    """Return a heading and the first findings, or nothing if links were not asked for."""
    if tables.links is None or not len(tables.links):
        return []
    if not (count := int(is_finding(tables.links).sum())):
        return [
            "No findings: no item is followed by more new buyers of another than chance explains."
        ]
    heading = f"{counted(count, 'finding')} among {counted(len(tables.links), 'link')}:"
    return [heading, *islice(_sentences(tables), most)]


def _sentences(tables: Tables) -> Iterator[str]:
    links, labels = steps_between_items(tables), tables.items["label"]
    assert links is not None
    for place in np.flatnonzero(is_finding(links) & ~links["is_echo"].to_numpy()):
        (link,) = links.slice(place, 1).to_pylist()
        expected = f"{link['expected']:,.{0 if link['expected'] >= 100 else 1}f}"
        yield (
            f"After {labels[link['first']]}, {link['new_buyers']:,} started buying "
            f"{labels[link['then']]}, against {expected} expected ({link['surprise']:.1f}×)."
            + " They go together in either order."
            * (link["kind"] == GOES_WITH)
        )


def _keys(first: Ints, then: Ints) -> pa.Array:
    return pa.array((first.astype(np.int64) << 32) | then)
