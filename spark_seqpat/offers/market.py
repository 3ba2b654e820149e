"""What a log says about its items at one moment: their trends, and which go with which."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms.jobs import Blocks, Job, dense_counts
from spark_seqpat.kernels.block_arrays import (
    first_purchases,
    keep,
    keep_baskets,
    with_codes,
)
from spark_seqpat.kernels.hashes import history_hashes
from spark_seqpat.kernels.pairs import count_together
from spark_seqpat.kernels.support import count_buyers
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.ragged import Ints, starts_of
from spark_seqpat.model.significance import Floats
from spark_seqpat.offers.candidate_kernels import AFFINITY_UNIT, Market

# Affinities lead from the SOURCES most bought items to the TARGETS of those that sold best lately.
SOURCES, TARGETS = 3072, 2048
# The ridge penalty, in customers. Results were flat from 200 to 1,500 on both data sets.
RIDGE = 500
# Every item's trend is taken as if it had this many more buyers, who follow the average trend. That
# steadies the trend of an item with few buyers.
AVERAGE_BUYERS = 10


class Vantage(NamedTuple):
    """A point in time from which the log is seen, so that the ranking can be fitted on its past.

    Only the baskets before `now` count, or all of them if it is None. `period` is the span of time
    that counts as recent. It is None if times are only positions, so that no purchase is more
    recent than another. `share` is the fraction of the customers that `sample` keeps.
    """

    now: int | None
    period: int | None
    share: float

    def past(self, block: Block) -> Block:
        """Return the block with only the baskets before `now`."""
        if self.now is None:
            return block
        is_past = block.times < self.now
        kept = keep_baskets(block, is_past)
        histories = starts_of(is_past, np.int32)[block.histories]
        baskets = starts_of(np.diff(kept.baskets)[is_past], np.int32)
        return Block(histories, baskets, kept.items, block.times[is_past])

    def sample(self, block: Block) -> Block:
        """Return about `share` of the histories, chosen by a hash that ignores the partitioning."""
        if self.share >= 1:
            return block
        return block.take(np.flatnonzero(history_hashes(block) < np.uint64(self.share * 2**64)))


def market_at(blocks: Blocks, vantage: Vantage, latest: int, borrowed: Floats) -> Market:
    """Work out the items' trends, best sellers and affinities, as seen from the vantage.

    The recent period ends at the time `latest`. `borrowed` is added to the log's own counts. It has
    a column for each item, and two rows: buyers, and recent buyers.
    """
    items = borrowed.shape[1]
    job = Job("counting recent buyers", _count_items, (vantage, latest, items), 4 * items)
    counts = dense_counts(blocks, job).reshape(4, items)
    repeats = np.log((counts[3] + 3) / (counts[0] + 2))
    buyers, newest, recent = counts[:3] + borrowed[[0, 1, 1]]
    average = max(newest.sum(), 1) / max(buyers.sum(), 1)
    trend = np.log((newest / average + AVERAGE_BUYERS) / (buyers + AVERAGE_BUYERS))

    merit = buyers / max(buyers.sum(), 1) + recent / max(recent.sum(), 1)
    sources = np.argsort(-merit, kind="stable")[:SOURCES]
    chosen = np.argsort(-recent[sources], kind="stable")[:TARGETS]
    rows, columns = np.full((2, items), -1, np.int32)
    rows[sources], columns[sources[chosen]] = np.arange(len(sources)), np.arange(len(chosen))
    sellers = np.lexsort((-newest, -recent))[: np.count_nonzero(recent)]
    # Recent buyers are scaled to the sample, so that they do not grow with the size of the shop.
    features = np.column_stack([trend, np.log1p(recent * vantage.share), repeats]).astype(
        np.float32
    )
    period, affinity = float(vantage.period or 4), _affinities(blocks, vantage, rows, chosen)
    return Market(period, features, sellers, rows, columns, sources[chosen], affinity)


def _affinities(blocks: Blocks, vantage: Vantage, rows: Ints, columns: Ints) -> Ints:
    """Return the affinity matrix: how much having one item predicts having another.

    These are the weights of a ridge regression of each item on all the others. They follow from the
    counts of customers who have both items (EASE; Steck, 2019). With the raw counts, ten similar
    items would give the same evidence ten times, and the regression corrects for that.

    `rows[item]` is the item's row in the matrix, or -1. `columns` lists the rows that become its
    columns.
    """
    # Executors import this module too, and need no SciPy.
    from scipy.linalg import lapack

    size = int(rows.max()) + 1
    job = Job("counting pairs", _count_both, (vantage, rows), size * size)
    both = dense_counts(blocks, job).reshape(size, size)
    # LAPACK reads and writes one triangle, and takes its matrices by column.
    factor, _ = lapack.dpotrf((both + RIDGE * np.eye(size)).T, lower=True, overwrite_a=True)
    inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    weights = -(inverse[:, columns] + inverse[columns].T) / inverse.diagonal()[columns]
    weights[columns, np.arange(len(columns))] = 0
    return np.ascontiguousarray(np.rint(np.clip(weights, -1, 1) / AFFINITY_UNIT), np.int16)


def _count_items(block: Block, vantage: Vantage, latest: int, items: int) -> Iterator[Counts]:
    """Count four things for each item, under the key `kind * items + item`.

    They are its buyers ever, its buyers in the last half period, its buyers in the last period, and
    its purchases.
    """
    block, period = vantage.past(block), vantage.period
    ever = np.bincount(block.items[first_purchases(block)], minlength=items)
    recent = [ever, ever]
    if period:
        starts = (max(latest - span, -(2**63)) for span in (period - period // 2, period))
        recent = [next(count_buyers(block, start)).dense(items) for start in starts]
    purchases = np.bincount(block.items, minlength=items)
    yield Counts.of_dense(np.concatenate([ever, *recent, purchases]))


def _count_both(block: Block, vantage: Vantage, rows: Ints) -> Iterator[Counts]:
    """Count the sampled customers who have both of two items, at any times.

    The keys are positions in the upper triangle of a square matrix, in which an item has the row
    `rows[item]`. The diagonal holds each item's own buyers.
    """
    block, size = with_codes(vantage.past(vantage.sample(block)), rows), int(rows.max()) + 1
    block = keep(block, first_purchases(block))
    baskets = Block.of_sequences(np.arange(len(block.histories)), block.item_starts, block.items)
    yield from count_together(baskets, size, 0)
    own = Counts.of_keys(block.items)
    yield Counts(own.keys * (size + 1), own.counts)
