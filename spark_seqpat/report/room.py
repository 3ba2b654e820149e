"""Which patterns and links get room in a report that cannot hold them all.

Every list on the page must show its true first rows. So rows get room in rounds: each product's
first row in every list, then its second, and so on. The page is also told where each list ends.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, owners_of, places_among_equals
from spark_seqpat.model.significance import Floats

# Each round also takes this many more rows of the lists that are about no product.
OVERALL = 200
# This many links into and out of each product get room before the remaining findings do.
NEIGHBOURS = 7


class PatternRoom(NamedTuple):
    """A pattern's *shape* is its steps, its items, and whether it repeats one.

    The page filters and sorts by these, so each shape has rounds of its own. `owners` and `items`
    list every item of every pattern.
    """

    freq: Ints
    shapes: Ints  # a row for each distinct shape
    shape_of: Ints  # by pattern
    owners: Ints
    items: Ints
    order: Ints  # the patterns, in the order in which they get room

    @classmethod
    def of(cls, patterns: Patterns, freq: Ints) -> PatternRoom:
        # A shape is packed into one number, so that the distinct ones are quickly found.
        base = int(patterns.sizes.max(initial=0)) + 1
        keys = (patterns.lengths * base + patterns.sizes) * 2 + (
            patterns.distinct_items() < patterns.sizes
        )
        keys, shape_of = np.unique(keys, return_inverse=True)
        shapes = np.column_stack([keys // 2 // base, keys // 2 % base, keys % 2])
        by_freq = np.argsort(-freq, kind="stable")
        block = patterns.take(by_freq).as_histories()
        owners, rounds = by_freq[owners_of(block.item_starts)], np.empty(len(freq), np.int64)
        rounds[by_freq] = places_among_equals(shape_of[by_freq]) // OVERALL
        lists = block.items.astype(np.int64) * len(shapes) + shape_of[owners]
        np.minimum.at(rounds, owners, places_among_equals(lists))
        return cls(freq, shapes, shape_of, owners, block.items, np.lexsort((-freq, rounds)))

    def missing(self, kept: Ints, places: Ints) -> Ints:
        """Return rows of (place, shape, freq): the commonest pattern that is not among the `kept`.

        There is a row for each item and shape that lacks any. `places[item]` is the item's place on
        the page, or -1 for all the items that the page does not name.
        """
        left = np.isin(self.owners, kept, invert=True)
        owners = self.owners[left]
        keys = places[self.items[left]] * len(self.shapes) + self.shape_of[owners]
        # The owners are in falling order of freq, so the first of each key is the commonest.
        keys, firsts = np.unique(keys, return_index=True)
        return np.column_stack(
            [*np.divmod(keys, max(1, len(self.shapes))), self.freq[owners[firsts]]]
        )


class LinkRoom(NamedTuple):
    """`ranks[side, way]` has each link's place in a product's list, as the diagram would show it.

    Side 0 is what comes before the product, and side 1 what comes after. Way 0 has the findings
    first, and way 1 goes by customers. A repurchase is in neither list, and has the rank -1.
    """

    products: Ints  # by side and link
    ranks: Ints
    by_freq: Ints
    order: Ints  # the links, in the order in which they get room

    @classmethod
    def of(
        cls, first: Ints, then: Ints, freq: Ints, surprise: Floats, new_buyers: Ints
    ) -> LinkRoom:
        """`surprise` is as the page shows it for a finding, and 0 for any other link."""
        by_freq, products = np.argsort(-freq, kind="stable"), np.array([then, first])
        ranks, steps = np.full((2, 2, len(freq)), -1), by_freq[(first != then)[by_freq]]
        for way, order in enumerate([steps[np.argsort(-surprise[steps], kind="stable")], steps]):
            for side in 0, 1:
                ranks[side, way, order] = places_among_equals(products[side, order])
        rounds = ranks.min(axis=(0, 1))
        rounds[steps] = np.minimum(rounds[steps], np.arange(len(steps)) // OVERALL)
        rounds = np.where(surprise > 0, np.minimum(rounds, NEIGHBOURS), rounds)
        return cls(
            products, ranks, by_freq, np.lexsort((-freq, -new_buyers * (surprise > 0), rounds))
        )

    def ends(self, is_kept: Mask, items: int) -> Ints:
        """Return three numbers for each item and side.

        The first is its links in all. The others say, for each way, how many rows of its list come
        before the first that is not kept.
        """
        ends = np.empty((items, 2, 3), np.int64)
        is_step = self.ranks[0, 0] >= 0
        left = is_step & ~is_kept
        for side, products in enumerate(self.products):
            ends[:, side] = np.bincount(products[is_step], minlength=items)[:, None]
            for way in 0, 1:
                np.minimum.at(ends[:, side, 1 + way], products[left], self.ranks[side, way, left])
        return ends

    def overall(self, is_kept: Mask) -> list[list[int]]:
        """Return two numbers for the steps between products, and two for the repurchases.

        They are how many there are, and how many come by freq before the first that is not kept.
        """
        is_step = (self.ranks[0, 0] >= 0)[self.by_freq]
        lists = (is_kept[self.by_freq[among]] for among in (is_step, ~is_step))
        return [[len(kept), int(np.argmin(np.append(kept, False)))] for kept in lists]
