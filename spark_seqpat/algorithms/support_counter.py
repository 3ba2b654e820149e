"""Counting candidates: each method makes passes over the histories, and returns the counts."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spark_seqpat.algorithms.jobs import Blocks, Job, Kernel
from spark_seqpat.algorithms.on_the_fly import HeadsAndTails, count_joins, otf_generate
from spark_seqpat.kernels.pairs import count_ordered, count_together
from spark_seqpat.kernels.support import count_endings, count_support
from spark_seqpat.model.matcher import Matcher, Selection
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Ragged, batches
from spark_seqpat.model.timing import Timing

# The most steps, over all the candidates of one pass. Every Python worker must hold them all.
BATCH = 6_000_000
# Pairs are sieved if there are more items than this, and if a block's share of half the minimum
# count is at least this. With less, too few pairs would be held back to pay for a second pass.
SIEVE_ITEMS, SIEVE_WAIVES = 4096, 2


class Pairs(NamedTuple):
    """The outcome of a pass that counts pairs.

    `candidates` is how many pairs were considered, and `frequent` how many reached the minimum
    count. `rows` and `freq` list the frequent ones, unless they are more than the counter's limit.
    """

    rows: Ints
    freq: Ints
    candidates: int
    frequent: int


@dataclass(frozen=True)
class SupportCounter:
    """Counts candidates in the histories, and records every pass in `log`.

    No pass brings more than `limit` pairs to the driver. `customers` is the number of histories
    that are not empty, and `block_count` says over about how many blocks they are spread.
    """

    blocks: Blocks
    timing: Timing
    log: PassLog
    limit: int
    customers: int
    block_count: int
    # For each kernel that counts item pairs: the minimum count of its last pass, and the outcome.
    _item_pairs: dict[Kernel, tuple[int, Pairs]] = field(default_factory=dict, init=False)

    def with_limit(self, limit: int) -> SupportCounter:
        """Return a counter with another limit, whose passes over pairs this one can reuse."""
        counter = copy(self)
        object.__setattr__(counter, "limit", limit)
        return counter

    def count(self, candidates: Patterns, phase: str, min_count: int = 1) -> Ints:
        """Return each candidate's freq, or 0 if that is below the minimum count."""
        freq = np.zeros(len(candidates), np.int64)
        lengths = candidates.lengths
        for rows in batches(lengths, BATCH):
            batch = candidates if len(rows) == len(candidates) else candidates.take(rows)
            counted = np.flatnonzero(np.bincount(lengths[rows])).tolist()
            with self.log.record(Pass(phase, counted[-1], len(rows), lengths=counted)) as step:
                matcher, nodes = Matcher.of(batch, self.timing)
                job = Job(self.log.job_name(step), count_support, (matcher,), matcher.trie.nodes)
                total = self.blocks.total(job, min_count, limit=job.keys)
                freq[rows] = total.counts.dense(job.keys)[nodes]
                step.frequent = int(np.count_nonzero(freq[rows]))
        return freq

    def count_endings(self, candidates: Patterns, phase: str, min_count: int) -> Ints:
        """Return a row for each candidate: its freq, and the number of baskets at which it ends.

        As in `count`, a number below the minimum count is given as 0.
        """
        lengths = np.flatnonzero(np.bincount(candidates.lengths)).tolist()
        with self.log.record(Pass(phase, lengths[-1], len(candidates), lengths=lengths)) as step:
            selection, name = Selection.of(candidates, self.timing), self.log.job_name(step)
            job = Job(name, count_endings, (selection,), 2 * len(candidates))
            sums = self.blocks.total(job, min_count, job.keys).counts.dense(job.keys).reshape(-1, 2)
            step.frequent = int(np.count_nonzero(sums[:, 0]))
        return sums

    def count_together(self, items: int, phase: str, min_count: int) -> Pairs:
        """Return the frequent itemsets of two items."""
        step, arguments = Pass(phase, 1, items * (items - 1) // 2), (items, self.timing.window)
        return self._pairs_of_items(step, count_together, arguments, min_count)

    def count_ordered(self, items: int, phase: str, min_count: int) -> Pairs:
        """Return the frequent sequences of two single items."""
        step, arguments = Pass(phase, 2, items * items), (items, self.timing)
        return self._pairs_of_items(step, count_ordered, arguments, min_count)

    def count_on_the_fly(self, join: HeadsAndTails, length: int, min_count: int) -> Pairs:
        """Return the pairs (i, j) for which head i followed by tail j is frequent."""
        return self._pairs(Pass("forward", length), otf_generate, (join,), join.shape, min_count)

    def count_joins(self, join: HeadsAndTails, length: int) -> int:
        """Return how many pairs `count_on_the_fly` would come across, over all histories."""
        job = Job(f"sizing length {length}", count_joins, (join,), 1)
        return int(self.blocks.total(job, 1, limit=1).counts.dense(1)[0])

    def _pairs_of_items(
        self, step: Pass, kernel: Kernel, arguments: tuple[int, object], min_count: int
    ) -> Pairs:
        """Count pairs of items, or reuse the last such pass if its minimum count was no higher.

        These are the costliest passes, and a search that changes to CloSpan asks for them again.
        """
        least, pairs = self._item_pairs.get(kernel, (0, None))
        if pairs is None or min_count < least or len(pairs.freq) < pairs.frequent:
            shape = arguments[0], arguments[0]
            pairs = self._sieved(step, kernel, arguments, min_count)
            if pairs is None:
                pairs = self._pairs(step, kernel, arguments, shape, min_count)
                # In this case `count_ordered` gives only upper bounds.
                is_rough = self.timing.window and self.timing.counts_baskets
                if is_rough and kernel is count_ordered and pairs.frequent <= self.limit:
                    pairs = self._recounted(pairs, shape[0], step.phase, kernel, min_count)
            self._item_pairs[kernel] = min_count, pairs
            return pairs
        kept = np.flatnonzero(pairs.freq >= min_count)
        return Pairs(pairs.rows[kept], pairs.freq[kept], pairs.candidates, len(kept))

    def _sieved(
        self, step: Pass, kernel: Kernel, arguments: tuple[int, object], min_count: int
    ) -> Pairs | None:
        """Find the frequent pairs in two passes, or return None where one pass is better.

        Among many items, nearly all pairs occur once or twice, and sending those counts would take
        most of the time. So half of the minimum count is shared out among the blocks by their
        customers, and each reports only what exceeds its share. A frequent pair must still reach
        the other half. The few pairs that do are then counted exactly, as any candidates are.
        """
        items, half = arguments[0], min_count // 2
        if items <= SIEVE_ITEMS or half < max(1, SIEVE_WAIVES * self.block_count):
            return None
        sieve, waived = Pass("sieve", step.length, step.candidates), half / self.customers
        likely = self._pairs(sieve, kernel, (*arguments, waived), (items, items), min_count - half)
        if likely.frequent > self.limit:
            return None
        return self._recounted(likely, items, step.phase, kernel, min_count)

    def _recounted(
        self, likely: Pairs, items: int, phase: str, kernel: Kernel, min_count: int
    ) -> Pairs:
        """Count exactly the pairs that a pass of this kernel has not ruled out."""
        rows = Ragged.of_matrices([likely.rows])
        candidates = Patterns(Ragged.singletons(items), rows)
        if kernel is count_together:
            candidates = Patterns(rows, Ragged.singletons(len(rows)))
        freq = self.count(candidates, phase, min_count)
        return Pairs(
            likely.rows[freq > 0], freq[freq > 0], likely.candidates, int((freq > 0).sum())
        )

    def _pairs(
        self,
        step: Pass,
        kernel: Kernel,
        arguments: tuple[object, ...],
        shape: tuple[int, int],
        min_count: int,
    ) -> Pairs:
        """Make a pass whose keys are positions in a matrix of this shape. Return the pairs."""
        with self.log.record(step):
            job = Job(self.log.job_name(step), kernel, arguments, shape[0] * shape[1])
            total = self.blocks.total(job, min_count, self.limit)
            step.frequent = total.reached
            step.candidates = total.counted if step.candidates is None else step.candidates
        rows = np.column_stack(np.divmod(total.counts.keys, shape[1])).astype(np.int32)
        return Pairs(rows, total.counts.counts, step.candidates, total.reached)
