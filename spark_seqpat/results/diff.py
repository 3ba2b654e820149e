"""What changed between two results."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.maximal import contained_in
from spark_seqpat.model.naming import flag
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.vocabulary import Vocabulary

# A maximal or closed pattern also leaves the list when a longer one comes to contain it, and joins
# it when that one goes. Neither means that customers stopped or started buying it.
CHANGES = ("appeared", "vanished", "rose", "fell", "absorbed", "uncovered")
_TEXT = pa.list_(pa.list_(pa.large_string()))


def diff(old: Tables, new: Tables) -> pa.Table:
    """One row per pattern that changed: by kind of change, and the largest first."""
    before, after = (
        tables.patterns.select(["pattern_id", "freq", "support"])
        .rename_columns(["pattern_id", f"{side}_freq", f"{side}_support"])
        .append_column(f"{side}_row", pa.array(np.arange(len(tables.patterns))))
        .append_column(f"{side}_inside", pa.array(_inside(tables, other)))
        for side, tables, other in (("old", old, new), ("new", new, old))
    )
    # The texts stay out of the join, which cannot hold gigabytes of them.
    both = before.join(after, "pattern_id", join_type="full outer")
    texts = (
        new.patterns["pattern"].take(both["new_row"]),
        old.patterns["pattern"].take(both["old_row"]),
    )
    was, now = (both[f"{side}_support"].fill_null(0).to_numpy() for side in ("old", "new"))
    inside = pc.coalesce(both["old_inside"], both["new_inside"]).to_numpy()
    tests = {
        "appeared": (was == 0) & ~inside,
        "vanished": (now == 0) & ~inside,
        "uncovered": was == 0,
        "absorbed": now == 0,
        "rose": now > was,
        "fell": now < was,
    }
    kind = np.select(list(tests.values()), [CHANGES.index(name) for name in tests], -1)
    table = pa.table(
        {
            "change": pa.array(CHANGES).take(np.maximum(kind, 0)),
            "pattern": pc.coalesce(*texts),
            **{
                n: both[n]
                for n in ("old_support", "new_support", "old_freq", "new_freq", "pattern_id")
            },
        }
    )
    keys = pa.table({"kind": kind, "size": -np.abs(now - was), "pattern": table["pattern"]})
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()
    return table.take(order[kind[order] >= 0])


def differing_settings(old: Tables, new: Tables) -> list[str]:
    """The options that make two results hard to compare."""
    harmless = (
        "since",
        "until",
        "algorithm",
        "step",
        "max_patterns",
        "label",
        "min_confidence",
        "links",
    )
    was, now = old.settings.as_json(), new.settings.as_json()
    return [flag(name) for name in was if was[name] != now[name] and name not in harmless]


def _inside(tables: Tables, other: Tables) -> np.ndarray:
    """Mark the patterns that the other result would hide within one of its own."""
    if other.manifest.kind == "all":
        return np.zeros(len(tables.patterns), np.bool_)
    items = pc.unique(
        pa.chunked_array(
            [t.items["item"].cast(pa.string()).combine_chunks() for t in (tables, other)]
        )
    )
    shared = Vocabulary(
        pa.table({"item": items, "label": items, "freq": np.zeros(len(items), np.int64)})
    )
    ours, theirs = (
        shared.encode(t.patterns["sequence"].cast(_TEXT).combine_chunks()) for t in (tables, other)
    )
    return contained_in(ours, theirs)
