"""A product hierarchy, as a table of each `item` with its `groups`.

A group is named by its path, as in `[Food > Tea]`, and is then an item like any other. So that no
product is mistaken for one, an id that starts with `[` or a backslash gets a backslash in front.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.model.ids import as_ids, id_keys, places_in
from spark_seqpat.model.ragged import Mask, changes
from spark_seqpat.model.reading_options import ReadingOptions


def build_taxonomy(columns: Sequence[pa.Array], options: ReadingOptions) -> pa.Table:
    """Build the taxonomy from the product table's columns, given in the order of `options.levels`.

    Without `options.level`, levels are mixed, and an item's row lists all its groups. Groups then
    have rows too, which list the groups above them. With it, a row lists only the groups at that
    level.

    If that level is the item column itself, each item is its own group. An extra column,
    `category`, then has its narrowest real group.
    """
    item, *levels = (as_ids(c, options.missing_text).cast(pa.string()) for c in columns)
    paths = [_path(levels[depth:]) for depth in range(len(levels))]
    members = [escaped(item), *paths]
    if options.level is None:
        pairs = [(m, path) for depth, m in enumerate(members[:-1]) for path in paths[depth:]]
    else:
        depth = [name.casefold() for name in options.levels].index(options.level.strip().casefold())
        pairs = [(members[0], members[depth])]
    links = pa.concat_tables(pa.table({"item": id_keys(m), "group": g}) for m, g in pairs)
    links = links.drop_null().group_by(["item", "group"]).aggregate([])
    links = links.sort_by([("item", "ascending"), ("group", "ascending")])
    firsts = np.flatnonzero(
        changes(links["item"].combine_chunks().dictionary_encode().indices.to_numpy())
    )
    starts = np.append(firsts, len(links)).astype(np.int32)
    groups = pa.ListArray.from_arrays(starts, links["group"].combine_chunks())
    table = pa.table({"item": links["item"].take(firsts), "groups": groups})
    if options.level is None or depth:
        return table
    rows = places_in(table["item"].combine_chunks(), members[0])
    return table.append_column("category", paths[0].take(rows))


def categories(items: pa.Array, taxonomy: pa.Table, mixes_levels: bool) -> list[str | None]:
    """Return the path of each item's category, without its brackets.

    A product's category is its narrowest group. If levels are mixed, a group is its own category.
    Otherwise the category of `[Food > Tea]` is `Food`, and a group at the top is its own.
    """
    if "category" in taxonomy.column_names:
        rows = places_in(items, taxonomy["item"].combine_chunks())
        paths = taxonomy["category"].take(pa.array(rows, mask=rows < 0)).to_pylist()
        return [path and path[1:-1] for path in paths]

    def category(item: str, groups: list[str] | None) -> str | None:
        if item.startswith("["):
            return item[1:-1] if mixes_levels else item[1:-1].rsplit(" > ", 1)[0]
        return max((group[1:-1] for group in groups or () if group != item), key=len, default=None)

    return list(map(category, items.to_pylist(), groups_of(items, taxonomy).to_pylist()))


def groups_of(items: pa.Array, taxonomy: pa.Table) -> pa.Array:
    """Return each item's list of groups, which is null if it has none."""
    places = places_in(items, taxonomy["item"].combine_chunks())
    return taxonomy["groups"].take(pa.array(places, mask=places < 0)).combine_chunks()


def escaped(ids: pa.Array) -> pa.Array:
    """Return product ids as text, with a backslash before a leading `[` or backslash."""
    return pc.replace_substring_regex(ids.cast(pa.string()), r"^([\[\\])", r"\\\1")


def is_group(items: pa.Array) -> Mask:
    """Mark the items that are groups. The products' ids must have been `escaped`."""
    marked: Mask = pc.starts_with(items, "[").to_numpy(zero_copy_only=False)
    return marked


def own_name(group: str) -> str:
    r"""Return a group's name without those of the groups above it.

    >>> own_name("[Food > Tea]"), own_name(r"[Toys > Age \> 3]")
    ('Tea', 'Age > 3')
    """
    return re.sub(r"\\(.)", r"\1", group[1:-1].rpartition(" > ")[2])


def _path(levels: Sequence[pa.Array]) -> pa.Array:
    """Return group names such as `[DEPARTMENT > CATEGORY]`, from columns given narrowest first.

    The name is null where the narrowest column is.
    """
    names = [pc.replace_substring_regex(c, r"([>\\])", r"\\\1").fill_null("") for c in levels[::-1]]
    path = pc.binary_join_element_wise("[", pc.binary_join_element_wise(*names, " > "), "]", "")
    return pc.if_else(levels[0].is_valid(), path, None)
