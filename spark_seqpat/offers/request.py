"""What a list may hold: the items on offer, and those that each customer must not get."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.view import View
from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.list_options import ListOptions
from spark_seqpat.model.lookup import ItemLookup, Listed
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
from spark_seqpat.model.ragged import Ints, Mask, Ragged, owners_of, starts_of
from spark_seqpat.model.taxonomy import categories, is_group
from spark_seqpat.offers.choice_kernels import Barred


class Request(ListOptions):
    """The options of a list, with what follows from them for a given log."""

    def on_offer(self, items: pa.Table, view: View, has_rule: Mask, sells: Mask) -> Mask:
        """Mark the items that may be offered.

        `has_rule` marks those that a rule leads to, and `sells` those with recent buyers. This
        warns about requested items that cannot be offered, and raises UsageError if none can.
        """
        if self.items is None:
            # A department would outrank every product in it.
            return is_product(view, items["item"].combine_chunks())
        lookup, where = ItemLookup(items, view.taxonomy), option("items")
        names = lookup.split(self.items, where) if isinstance(self.items, Listed) else self.items
        codes = {str(name): lookup.find(name, where) for name in names}
        marked = np.isin(np.arange(len(items)), [c for c in codes.values() if c is not None])
        can_repeat = not (self.new_only or self.new_category)
        has_reason = has_rule | ((sells | can_repeat) & self.takes_sellers(marked))
        lost = [name for name, code in codes.items() if code is None or not has_reason[code]]
        reasons = (
            lookup.not_found(name, "item of the log")
            if codes[name] is None
            else f"no rule leads to {name!r}."
            for name in lost[:10]
        )
        said = " ".join(f"{reason[0].upper()}{reason[1:]}" for reason in reasons)
        if len(lost) == len(codes):
            raise UsageError(f"None of {where} can be offered. {said}".strip())
        if lost:
            warn(f"{len(lost):,} of {where} cannot be offered. {said}")
        return marked

    def takes_sellers(self, on_offer: Mask) -> bool:
        """Whether items may be offered without a rule.

        They may not if the user names no more items than a list has places, because every customer
        would then get all of them.
        """
        return not (self.due_only or (self.items is not None and on_offer.sum() <= self.top))

    def barred(
        self, view: View, seen: Baskets, items: pa.Array, exclude: pa.Table | None
    ) -> Barred:
        """Return what each customer of these baskets may not be offered, among these items."""
        pairs = [np.empty((2, 0), np.int64)]
        if exclude is not None:
            pairs.append(np.array(pairs_of(exclude, seen.customers, items)))
        own, of_item = seen.items["item"].combine_chunks(), np.arange(len(items))
        owners = seen.owners[owners_of(seen.contents.starts)]
        if self.new_only or self.new_category:
            pairs.append(np.array([owners, places_in(own, items)[seen.contents.values]]))
        if self.new_category:
            paths = categories(
                pa.concat_arrays([items.cast(own.type), own]), view.taxonomy, view.mixes_levels
            )
            codes, _ = numbered(pa.array(paths, pa.string()))
            codes = np.where(codes < 0, -1, codes + len(items))
            of_item = np.where(codes[: len(items)] < 0, of_item, codes[: len(items)])
            pairs.append(np.array([owners, codes[len(items) :][seen.contents.values]]))
        who, what = np.hstack(pairs)
        who, what = who[what >= 0], what[what >= 0]
        starts = starts_of(np.bincount(who, minlength=len(seen.customers)))
        return Barred(starts, what[np.argsort(who, kind="stable")], of_item)


def is_product(view: View, items: pa.Array) -> Mask:
    """Mark the items that are not groups mixed in among the products."""
    return ~is_group(items) if view.mixes_levels else np.ones(len(items), np.bool_)


def pairs_of(table: pa.Table, customers: pa.Array, items: pa.Array) -> tuple[Ints, Ints]:
    """Turn a table of `customer` and `item` into history numbers and item codes, by history.

    An item that is not among `items` gets -1.
    Several sequences may have one customer, and each of them then gets that customer's rows.
    """
    places, distinct = numbered(customers)
    who = places_in(table["customer"].combine_chunks(), distinct)
    order = np.argsort(who, kind="stable")[np.count_nonzero(who < 0) :]
    # A history without a customer gets the empty list at the end.
    starts = starts_of(np.bincount(who[order], minlength=len(distinct) + 1))
    rows = Ragged(starts, order).take(places % (len(distinct) + 1))
    return owners_of(rows.starts), places_in(table["item"].combine_chunks(), items)[rows.values]
