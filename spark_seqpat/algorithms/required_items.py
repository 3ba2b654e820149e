"""Cutting histories down to the part where a pattern with some required item can lie."""

from typing import NamedTuple

import numpy as np

from spark_seqpat.kernels.blocks import keep
from spark_seqpat.model.block import Block
from spark_seqpat.model.ragged import owners_of
from spark_seqpat.model.timing import FOREVER


class RequiredItems(NamedTuple):
    """Item codes that a pattern must have: in its first element, in its last, or anywhere."""

    starts_with: int | None = None
    ends_with: int | None = None
    containing: int | None = None


def narrow(block: Block, required: RequiredItems, window: int) -> Block:
    """Return the block without the baskets that no pattern with the required items can use.

    Patterns with those items keep their freq, and their subsequences stay at least as frequent,
    so the search still finds them. Other patterns become rarer, which shrinks the search.
    """
    history_of, basket_of = owners_of(block.histories), owners_of(block.baskets)
    useful = np.ones(len(block.times), np.bool_)
    for role, item in required._asdict().items():
        if item is None:
            continue
        baskets = basket_of[block.items == item]
        first = np.full(len(block.histories) - 1, FOREVER)
        last = -first
        np.minimum.at(first, history_of[baskets], block.times[baskets])
        np.maximum.at(last, history_of[baskets], block.times[baskets])
        useful &= (first <= last)[history_of]
        if role == "starts_with":
            useful &= first[history_of] - block.times <= window
        if role == "ends_with":
            useful &= block.times - last[history_of] <= window
    return keep(block, useful[basket_of])
