"""Between item codes and what users see: items, readable text and pattern ids."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Ragged, owners_of, starts_of
from spark_seqpat.model.tables import AND, THEN, lengths_of


class Vocabulary:
    """`table` has `item`, `freq` and `label`. A row's number is the item's code."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.items: pa.Array = table["item"].combine_chunks()
        self.labels: pa.Array = table["label"].combine_chunks()
        self.freq: Ints = table["freq"].to_numpy()

    @classmethod
    def labelled(cls, items: pa.Table, labels: Mapping[Any, str]) -> Vocabulary:
        """An item without a label shows its id, and so do items that share one."""
        names = {item: labels.get(item, str(item)) for item in items["item"].to_pylist()}
        uses = Counter(names.values())
        shown = [name if uses[name] == 1 else f"{name} ({item})" for item, name in names.items()]
        return cls(items.append_column("label", pa.array(shown, pa.string())))

    def code(self, item: object) -> int:
        """The code of an item as a user typed it, or -1 if it is not frequent."""
        return self._codes.get(str(item).strip(), -1)

    def groups(self, taxonomy: pa.Table) -> Ragged:
        """The codes of each item's groups. They are frequent, because the item is."""
        lists = taxonomy["groups"].take(pc.index_in(self.items, taxonomy["item"])).combine_chunks()
        lengths = lengths_of(lists)
        return Ragged(
            starts_of(lengths), pc.index_in(lists.flatten(), self.items).to_numpy().copy()
        )

    def sequences(self, patterns: Patterns) -> pa.Array:
        """The patterns as MLlib has them, with the items of an element in order."""
        return self._nested(patterns, self.items)

    def texts(self, patterns: Patterns) -> pa.Array:
        return self._joined(patterns, self.labels, AND, THEN)

    def ids(self, patterns: Patterns) -> pa.Array:
        """The first 16 hex digits of the SHA-256 of the pattern as JSON, with its items as text."""
        inner = self._joined(patterns, self._json, ",", "],[").cast(pa.binary()).to_pylist()
        digests = [hashlib.sha256(b"[[%b]]" % text).hexdigest()[:16] for text in inner]
        return pa.array(digests, pa.string())

    def encode(self, sequences: pa.Array) -> Patterns:
        """The inverse of `sequences`."""
        elements = sequences.flatten()
        codes = pc.index_in(elements.flatten(), self.items).to_numpy().copy()
        itemsets = Ragged(starts_of(lengths_of(elements)), codes)
        keys = pc.binary_join(_lists(itemsets, pa.array(codes).cast(pa.string())), " ")
        numbers = keys.dictionary_encode().indices.to_numpy().copy()
        litemsets = itemsets.take(np.unique(numbers, return_index=True)[1])
        return Patterns(litemsets, Ragged(starts_of(lengths_of(sequences)), numbers))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {str(item): code for code, item in enumerate(self.items.to_pylist())}

    @cached_property
    def _json(self) -> pa.Array:
        return pa.array([json.dumps(item) for item in self._codes], pa.string())

    def _elements(self, patterns: Patterns, names: pa.Array, order: pa.Array) -> pa.Array:
        litemsets = patterns.litemsets
        ranks = pc.rank(order).to_numpy()
        ordered = np.lexsort((ranks[litemsets.values], owners_of(litemsets.starts)))
        return _lists(litemsets, names.take(litemsets.values[ordered]))

    def _nested(self, patterns: Patterns, names: pa.Array) -> pa.Array:
        patterns = patterns.compact()
        elements = self._elements(patterns, names, self.items)
        return _lists(patterns.sequences, elements.take(patterns.sequences.values))

    def _joined(self, patterns: Patterns, names: pa.Array, within: str, between: str) -> pa.Array:
        patterns = patterns.compact()
        # Ids order items as text, so that 10 and "10" give the same id.
        order = names if names is self._json else self.items
        elements = pc.binary_join(self._elements(patterns, names, order), within)
        return pc.binary_join(
            _lists(patterns.sequences, elements.take(patterns.sequences.values)), between
        )


def _lists(rows: Ragged, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(rows.starts.astype(np.int32), values)
