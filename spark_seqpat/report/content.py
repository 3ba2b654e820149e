"""The part of a result that the report embeds. It holds counts and item names, and no customers."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.tables import Tables
from spark_seqpat.model.timing import SECOND, spell
from spark_seqpat.report.summary import several_steps

# Products shown on each side of the flow diagram.
NEIGHBOURS = 7
LONGEST_NAME = 120


def report_data(tables: Tables, most: int) -> dict[str, Any]:
    """Up to `most` patterns, and a tenth as many flows. Items are places in `names`."""
    details = {
        row["item"]: row for row in tables.items.select(["item", "label", "freq"]).to_pylist()
    }
    places: dict[Any, int] = {}

    def place(item: Any) -> int:
        return places.setdefault(item, len(places))

    patterns = [
        [row["freq"], [[place(item) for item in element] for element in row["sequence"]]]
        for row in _most_common(tables, most).select(["freq", "sequence"]).to_pylist()
    ]
    links = _links(tables)
    products = sorted(links, key=lambda item: (-details[item]["freq"], str(item)))
    flows = [
        {
            "item": place(item),
            "buyers": details[item]["freq"],
            **{
                side: [[place(other), *figures] for other, *figures in links[item][side]]
                for side in ("before", "after", "again")
            },
        }
        for item in products[: most // 10]
    ]
    return {
        "customers": tables.manifest.customers,
        "names": [details[item]["label"][:LONGEST_NAME] for item in places],
        "ids": [str(item)[:LONGEST_NAME] for item in places],
        "patterns": patterns,
        "flows": flows,
        "products": len(products),
    }


def _most_common(tables: Tables, most: int) -> pa.Table:
    """Patterns of several steps come first, but single baskets keep a fifth of the room."""
    several = several_steps(tables)
    singles = min(len(tables.patterns) - several, max(most // 5, most - several))
    parts = [
        tables.patterns.slice(0, min(several, most - singles)),
        tables.patterns.slice(several, singles),
    ]
    return pa.concat_tables(parts)


def _links(tables: Tables) -> dict[Any, dict[str, list[list[Any]]]]:
    """For each item, its commonest one-item rules: [other item, freq, three spelt waits]."""
    links: dict[Any, dict[str, list[list[Any]]]] = defaultdict(lambda: defaultdict(list))
    rules = tables.rules
    if rules is None:
        return links
    rules = rules.filter(pc.equal(pc.list_value_length(rules["antecedent"]), 1))
    first, then = pc.list_flatten(rules["antecedent"]), rules["consequent"]
    simple = pc.and_(*(pc.equal(pc.list_value_length(side), 1) for side in (first, then)))
    pairs = rules.select(["freq", "wait_p25", "wait_median", "wait_p75"]).filter(simple)
    for name, side in ("first", first), ("then", then):
        pairs = pairs.append_column(name, pc.list_flatten(side.filter(simple)))

    instants = tables.clock.instants
    for batch in pairs.sort_by([("freq", "descending")]).to_batches(100_000):
        for freq, *waits, a, b in zip(*batch.to_pydict().values(), strict=True):
            for item, side, other in (
                [(a, "again", a)] if a == b else [(a, "after", b), (b, "before", a)]
            ):
                if len(links[item][side]) < NEIGHBOURS:
                    spelt = [spell(wait * SECOND if instants else wait, instants) for wait in waits]
                    links[item][side].append([other, freq, *spelt])
    return links
