"""Cells that hold several items: arrays, lists written as text, and separated text."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.ids import SPACES, as_ids
from spark_seqpat.model.ragged import Ints, Ragged, starts_of
from spark_seqpat.model.result_tables import lengths_of

# In a list as Python or NumPy writes it, this finds each item with the separator that follows it.
_ITEM = re.compile(
    r"""(?:("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|])|(-?\d[-+.\deE]*)|nan|NaN|None|null)[\s,]*"""
)


class Items(NamedTuple):
    """The items of some cells, as places in `ids`.

    Cell i has `codes[starts[i]:starts[i + 1]]`. Where every cell is one item, `starts` is None and
    a code of -1 stands for a missing one.
    """

    ids: pa.Array
    codes: Ints
    starts: Ints | None = None

    def as_lists(self) -> Ragged:
        if self.starts is not None:
            return Ragged(self.starts, self.codes)
        return Ragged(starts_of(self.codes >= 0), self.codes[self.codes >= 0])


def parse_list(text: str) -> list[Any] | None:
    """Return a list as JSON, Python or NumPy writes it, or None for other text.

    >>> parse_list("['a', 'b', 7, None]"), parse_list("[[1 2] [3]]"), parse_list("[SALE] mug")
    (['a', 'b', '7', None], [['1', '2'], ['3']], None)
    """
    try:
        written = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        # Numbers are quoted so that 007 stays as written, and every item gets a comma.
        literal = _ITEM.sub(lambda item: f"{item[1] or repr(item[2])},", text).removesuffix(",")
        try:
            written = ast.literal_eval(literal)
        except (ValueError, SyntaxError, TypeError, MemoryError):
            return None
    is_list = isinstance(written, list) and all(isinstance(i, str | None) for i in _leaves(written))
    return written if is_list else None


def flattened(value: Any) -> list[str | None]:
    """Return all the items in an item or a list. An escape that is no character becomes "?"."""
    return [item and item.encode(errors="replace").decode() for item in _leaves(value)]


def _leaves(value: Any) -> list[Any]:
    leaves, pending = [], [value]
    while pending:
        if isinstance(last := pending.pop(), list):
            pending += last[::-1]
        else:
            leaves.append(last)
    return leaves


def items_in(cells: pa.ChunkedArray, separator: str | None, missing: Sequence[str]) -> Items:
    """Return the items in a column of single items, arrays, written lists or separated text."""
    if pa.types.is_list(cells.type):
        return items_of_arrays(cells, missing)
    codes, distinct = numbered(cells)
    if separator is None and not _may_hold_lists(distinct):
        return _single_items(codes, distinct, missing)
    texts = as_ids(distinct, missing).cast(pa.string()).to_pylist()
    lists = pa.array([*(_split(text, separator) for text in texts), []], pa.list_(pa.string()))
    items = items_of_arrays(lists, missing)
    # A null cell has the code -1, and takes the empty list at the end.
    by_cell = items.as_lists().take(codes % len(lists))
    return Items(items.ids, by_cell.values, by_cell.starts)


def items_of_arrays(arrays: pa.Array | pa.ChunkedArray, missing: Sequence[str]) -> Items:
    ids, codes, _ = _single_items(*numbered(pc.list_flatten(arrays)), missing)
    starts = starts_of(lengths_of(arrays))
    if (codes < 0).any():
        codes, starts = codes[codes >= 0], starts_of(codes >= 0)[starts]
    return Items(ids, codes, starts)


def _single_items(codes: Ints, distinct: pa.Array, missing: Sequence[str]) -> Items:
    ids = as_ids(distinct, missing)
    if ids.equals(distinct):
        return Items(ids, codes)
    places, ids = numbered(ids)
    if len(ids) == len(distinct):
        return Items(ids, codes)
    return Items(ids, np.append(places, np.int32(-1))[codes])


def _may_hold_lists(cells: pa.Array) -> bool:
    is_text = pa.types.is_string(cells.type)
    return is_text and bool(pc.any(pc.starts_with(pc.utf8_ltrim(cells, SPACES), "[")).as_py())


def _split(text: str | None, separator: str | None) -> Sequence[str | None]:
    if text is None:
        return []
    if text.startswith("[") and (written := parse_list(text)) is not None:
        return flattened(written)
    return [text] if separator is None else text.split(separator)
