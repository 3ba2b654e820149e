"""The commonest items, which every task is told of, so that a shuffle can send them as numbers.

Any other item travels with its id and its label spelt out. So the choice of shared items changes
the number of bytes that are shuffled, and never the result.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_seqpat.histories.baskets import Baskets, distinct_items, summed_by_item
from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.ragged import Ints, Ragged

# With 0 for any other item, their numbers fit two bytes.
MOST_SHARED = 2**16 - 1
# So many tasks of the scan each propose up to that many items. Later ones propose fewer and fewer,
# so that the driver receives only some millions however many tasks there are.
FULL_PROPOSALS = 4


def proposal(chunk: Baskets) -> tuple[pa.Table, int]:
    """Return the chunk's commonest items with their `rows`, and the bytes that the rest would take.

    Plain numbers are hardly longer than their codes would be, so none of them is proposed.
    """
    ids, labels = chunk.items.columns
    if pa.types.is_integer(ids.type) and labels.null_count == len(labels):
        return chunk.items[:0].append_column("rows", [np.empty(0, np.int64)]), 8 * len(
            chunk.contents.values
        )
    rows = np.bincount(chunk.contents.values, minlength=len(ids))
    common = _most_rows(chunk.items.append_column("rows", [rows]), MOST_SHARED)
    others = len(chunk.contents.values) - int(common["rows"].to_numpy().sum())
    return common, others * chunk.items.nbytes // max(1, len(ids))


def for_driver(proposals: Sequence[pa.Table], task: int) -> pa.Table:
    """Merge the proposals of the task that has this number into one."""
    return commonest(proposals, min(MOST_SHARED, MOST_SHARED * FULL_PROPOSALS // (task + 1)))


def commonest(proposals: Sequence[pa.Table], most: int = MOST_SHARED) -> pa.Table:
    """Add up the rows of each (item, label), and return the `most` that have the most rows."""
    return _most_rows(summed_by_item(proposals), most)


def as_codes(baskets: Baskets, shared: pa.Table) -> tuple[Ints, pa.Table]:
    """Return each entry's code, and a row of `item` and `label` for each entry whose code is 0.

    The code of a shared item is its row in `shared` plus 1.
    """
    entries = baskets.contents.values
    if not len(shared):
        return np.zeros(len(entries), np.int32), baskets.items.take(entries)
    both = pa.concat_tables([shared, baskets.items])
    # Numbers are given in the order of first appearance, so the shared items keep their rows.
    places = distinct_items(*numbered(both["item"]), both["label"])[0][len(shared) :]
    codes = np.where(places < len(shared), places + 1, 0)[entries]
    return codes, baskets.items.take(entries[codes == 0])


def with_items(baskets: Baskets, shared: pa.Table, others: pa.Table) -> Baskets:
    """Undo `as_codes`, for baskets that have its codes as their contents."""
    codes = baskets.contents.values
    is_used = np.zeros(len(shared) + 1, np.bool_)
    is_used[codes] = True
    used = shared.filter(is_used[1:])
    listed = pa.concat_tables([used, others])
    entries, items = distinct_items(*numbered(listed["item"]), listed["label"])
    if len(used):
        of_others = entries[len(used) :]
        # A shared item's new row is the number of those in use before it. Code 0 is no item.
        entries = (np.cumsum(is_used, dtype=np.int32) - 1 - is_used[0])[codes]
        entries[codes == 0] = of_others
    return replace(baskets, items=items, contents=Ragged(baskets.contents.starts, entries))


def _most_rows(items: pa.Table, most: int) -> pa.Table:
    if len(items) <= most:
        return items
    return items.take(np.argpartition(-items["rows"].to_numpy(), most)[:most])
