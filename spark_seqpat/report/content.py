"""The part of a result that the report embeds. It holds counts and item names, and no customers.

Rows are written as text, which is a third the size of JSON. An item is its place in `names`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.result_tables import Tables, is_finding, lengths_of
from spark_seqpat.model.timing import SECOND, spell
from spark_seqpat.model.vocabulary import Vocabulary
from spark_seqpat.report.findings import first_wait_in_words, item_codes, rounded
from spark_seqpat.report.room import LinkRoom, PatternRoom

LONGEST_NAME = 120
# About how many bytes of the page a link takes, and an item of a pattern. A pattern's freq takes as
# many as an item.
LINK_BYTES, ITEM_BYTES = 36, 4.5


class Content:
    """A result's patterns and links, from which pages of any size can be filled."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._vocabulary = tables, Vocabulary(tables.items)
        self._patterns = self._vocabulary.encode(tables.patterns["sequence"].combine_chunks())
        self._pattern_room = PatternRoom.of(self._patterns, tables.patterns["freq"].to_numpy())
        self._links = links = _steps_between_items(tables)
        surprise, found = np.zeros(len(links)), is_finding(links)
        surprise[found] = [float(rounded(s)) for s in links["surprise"].filter(found).to_pylist()]
        first, then, freq, new_buyers = (
            links[name].fill_null(0).to_numpy() for name in ("first", "then", "freq", "new_buyers")
        )
        self._link_room = LinkRoom.of(first, then, freq, surprise, new_buyers)

    def within(self, room: int) -> dict[str, Any]:
        """Return the page's data, with as many patterns and links as fit in about `room` bytes.

        Links may take half of the room, and also whatever the patterns do not need.
        """
        in_order, vocabulary = self._pattern_room.order, self._vocabulary
        weights = np.cumsum((self._patterns.sizes[in_order] + 1) * ITEM_BYTES)
        for_links = max(room // 2, room - int(weights.max(initial=0)))
        links = np.sort(self._link_room.order[: for_links // LINK_BYTES])
        rows = np.sort(
            in_order[: np.searchsorted(weights, room - len(links) * LINK_BYTES, "right")]
        )
        patterns = self._patterns.take(rows).compact()

        items = np.union1d(patterns.litemsets.values, self._link_room.products[:, links])
        places = np.full(len(vocabulary.items), -1)
        places[items] = np.arange(len(items))
        steps = vocabulary.joined(patterns, _texts(places), ",", " ")
        names = pc.utf8_slice_codeunits(vocabulary.labels.take(items), 0, LONGEST_NAME)
        return {
            "customers": self._tables.manifest.customers,
            "names": names.to_pylist(),
            "ids": [str(item)[:LONGEST_NAME] for item in vocabulary.items.take(items).to_pylist()],
            "buyers": vocabulary.freq[items].tolist(),
            "patternCount": len(rows),
            "patterns": _lines(self._pattern_room.freq[rows], steps),
            "shapes": self._pattern_room.shapes.tolist(),
            "missing": _lines(*self._pattern_room.missing(rows, places).T),
            **self._link_data(links, items, places),
        }

    def _link_data(self, rows: Ints, items: Ints, places: Ints) -> dict[str, Any]:
        """Return the data of the links in `rows`.

        `items` has the codes of the items on the page, and `places[code]` is an item's place among
        them. Findings come first among the links, so finding i belongs to the page's link i.
        """
        instants, room = self._tables.clock.instants, self._link_room
        links, is_kept = self._links.take(rows), np.isin(np.arange(len(self._links)), rows)
        waits = np.array([links[f"wait_{n}"].to_numpy() for n in ("p25", "median", "p75")])
        distinct, waits = np.unique(waits.ravel(), return_inverse=True)
        left_out = self._links["new_buyers"].filter(is_finding(self._links) & ~is_kept)
        return {
            "linkCount": len(rows),
            "allLinks": len(self._links),
            "waits": [spell(wait * SECOND if instants else wait, instants) for wait in distinct],
            "ends": _lines(*room.ends(is_kept, len(places))[items].reshape(-1, 6).T),
            "overall": room.overall(is_kept),
            "links": _lines(
                *places[room.products[::-1, rows]],
                links["freq"].to_numpy(),
                links["new_buyers"].fill_null(0).to_numpy(),
                [*map(rounded, links["expected"].fill_null(0).to_pylist())],
                [*map(rounded, links["surprise"].fill_null(0).to_pylist())],
                *waits.reshape(3, -1),
            ),
            "findings": [
                [
                    *(row["direction"], row["theme"], row["both"], row["in_order"]),
                    float(rounded(row["in_order_expected"])),
                    first_wait_in_words(row["first_wait"], self._tables),
                ]
                for row in links.filter(is_finding(links)).to_pylist()
            ],
            # The page has every finding with more new buyers than this.
            "findingsAbove": pc.max(left_out).as_py() or 0,
        }


def _steps_between_items(tables: Tables) -> pa.Table:
    """Return the links, with their item codes as the columns `first` and `then`.

    If the result has no links, its rules from one item to one item stand in for them. Those have no
    surprise, and a result from an older version has one that is overstated. In both cases the
    columns about surprise are left null.
    """
    links = tables.links
    if links is None and tables.rules is not None:
        rules = tables.rules.filter(lengths_of(tables.rules["antecedent"]) == 1)
        sizes = lengths_of(pc.list_flatten(rules["antecedent"])) + lengths_of(rules["consequent"])
        links = rules.filter(sizes == 2)
    of_surprise = "new_buyers", "expected", "surprise", "q_value"
    if links is None:
        names = "first", "then", "freq", "wait_p25", "wait_median", "wait_p75", *of_surprise
        return pa.table(dict.fromkeys(names, pa.array([], pa.int64())))
    columns = dict(zip(("first", "then"), item_codes(tables, links), strict=True))
    if tables.links is None or tables.has_older_surprise:
        columns |= dict.fromkeys(of_surprise, pa.nulls(len(links), "double"))
    links = links.drop_columns(["antecedent", "consequent", "pattern", "pattern_id"])
    return pa.table({name: links[name] for name in links.column_names} | columns)


def _texts(values: Any) -> pa.Array:
    return pa.array(values).cast(pa.string())


def _lines(*columns: Any) -> str:
    """Return the rows as one text, with spaces between columns and semicolons between rows."""
    return ";".join(pc.binary_join_element_wise(*map(_texts, columns), " ").to_pylist())
