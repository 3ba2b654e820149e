"""Finding the item that a user means: by its id, its label, or a group's own name."""

from __future__ import annotations

import difflib
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.ids import SPACES, places_in
from spark_seqpat.model.taxonomy import escaped, groups_of, is_group, own_name

# Suggestions are drawn from this many of the commonest items.
NEAR_AMONG = 50_000


class ItemLookup:
    """`items` has `item` and `label`, commonest first. An item's code is its row."""

    def __init__(self, items: pa.Table, taxonomy: pa.Table | None = None) -> None:
        self._ids = items["item"].cast(pa.string()).combine_chunks()
        self._labels, self._taxonomy = items["label"].combine_chunks(), taxonomy

    def find(self, name: object, where: str) -> int | None:
        """Return the item's code, or None. `where` says in a message where the name was given.

        An id as it is written comes first. Then letter case is ignored, and all else is tried.
        """
        text = str(name).strip(SPACES)
        spellings = (
            [text] if self._taxonomy is None else [text, escaped(pa.array([text]))[0].as_py()]
        )
        if len(exact := [c for c in places_in(pa.array(spellings), self._ids) if c >= 0]):
            return int(exact[0])
        fits = [pc.equal(names, pc.utf8_lower(pa.scalar(text))) for names in self._names]
        codes = np.unique(np.concatenate([pc.indices_nonzero(fit).to_numpy() for fit in fits]))
        if len(codes) > 1:
            meanings = ", ".join(self._ids.take(codes[:8]).to_pylist())
            raise UsageError(
                f"{where}: {text!r} could mean any of {len(codes):,} items. "
                f"Name one by its id: {meanings}{', …' if len(codes) > 8 else ''}."
            )
        return int(codes[0]) if len(codes) else None

    def require(self, name: object, where: str, among: str) -> int:
        """Return the item's code. `among` says which items these are, as in "item of the log"."""
        if (code := self.find(name, where)) is None:
            raise UsageError(f"{where}: {self.not_found(name, among)}")
        return code

    def not_found(self, name: object, among: str) -> str:
        """Return a sentence that says there is no such item, with the nearest names."""
        text = str(name).strip(SPACES)
        hint = self._groups_in_its_place(text) or self._nearest(text)
        return f"no {among} is named {text!r}.{hint}"

    @cached_property
    def _names(self) -> list[pa.Array]:
        """Every other way to name each item, in lower case."""
        # A result shows an item that shares its label as `LABEL (id)`.
        suffixes = pc.binary_join_element_wise(" (", self._ids, ")", "")
        shared = pc.binary_join_element_wise(self._labels, suffixes, "")
        bare = pc.replace_substring_regex(self._labels, r" \([^()]*\)$", "")
        is_shown_so = pc.equal(pc.binary_join_element_wise(bare, suffixes, ""), self._labels)
        names = [self._ids, self._labels, shared, pc.if_else(is_shown_so, bare, None)]
        if self._taxonomy is not None:
            groups = is_group(self._ids)
            own = pa.array(map(own_name, self._ids.filter(groups).to_pylist()), pa.string())
            names.append(pc.replace_with_mask(self._ids, groups, own))
        return list(map(pc.utf8_lower, names))

    def _groups_in_its_place(self, text: str) -> str:
        if self._taxonomy is None:
            return ""
        groups = groups_of(escaped(pa.array([text])), self._taxonomy).flatten()
        known = groups.filter(pc.is_in(groups, self._ids)).to_pylist()
        return f" The taxonomy puts it in {', '.join(known)}." if known else ""

    def _nearest(self, text: str) -> str:
        names: dict[str, str] = {}
        ids, labels = (array[:NEAR_AMONG].to_pylist() for array in (self._ids, self._labels))
        groups = is_group(self._ids[:NEAR_AMONG]) & (self._taxonomy is not None)
        for item, label, group in zip(ids, labels, groups, strict=True):
            for name in filter(None, (label, own_name(item) if group else item)):
                names.setdefault(name.lower(), name)
        words = text.lower().split()
        holding = [name for name in names if text.lower() in name or name in words][:3]
        near = dict.fromkeys([*difflib.get_close_matches(text.lower(), names, n=3), *holding])
        return f" The nearest are: {', '.join(repr(names[n]) for n in near)}." if near else ""
