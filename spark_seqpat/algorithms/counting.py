"""The passes that the algorithms make: counted, recorded, and kept within the limits."""

from __future__ import annotations

import numpy as np

from spark_seqpat.algorithms.histories import Histories, Job, Kernel, Total
from spark_seqpat.algorithms.on_the_fly import Join, count_joins, otf_generate
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.kernels.pairs import count_ordered, count_together
from spark_seqpat.kernels.support import count_support
from spark_seqpat.model.errors import LimitError
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, batches

# Litemset numbers per pass, over all its candidates. Every Python worker holds the broadcast.
BATCH = 6_000_000
# Distinct candidates that one on-the-fly pass may send through the shuffle.
MAX_ON_THE_FLY = 500_000_000


class Counter:
    """Counts candidates. `min_count` starts as given, and rises during a top-k search."""

    def __init__(self, histories: Histories, query: Query, log: PassLog, min_count: int) -> None:
        self.histories, self.query, self.log, self.min_count = histories, query, log, min_count
        self._best = np.empty(0, np.int64)

    def count(self, candidates: Patterns, phase: str) -> Ints:
        """Each candidate's freq, or 0 if it is below the minimum count."""
        freq = np.zeros(len(candidates), np.int64)
        lengths = candidates.lengths
        for rows in batches(lengths, BATCH):
            batch = candidates if len(rows) == len(candidates) else candidates.take(rows)
            counted = np.flatnonzero(np.bincount(lengths[rows])).tolist()
            with self.log.record(Pass(phase, counted[-1], len(rows), lengths=counted)) as step:
                matcher, nodes = Matcher.of(batch, self.query.timing)
                job = Job(self.log.job_name(step), count_support, (matcher,), matcher.trie.nodes)
                total = self.histories.total(job, self.min_count, limit=job.keys)
                freq[rows] = total.counts.dense(job.keys)[nodes]
                step.frequent = int(np.count_nonzero(freq[rows]))
        return freq

    def count_together(self, items: int, phase: str) -> tuple[Ints, Ints]:
        """The frequent itemsets of two items, as rows, and their freq."""
        step = Pass(phase, 1, items * (items - 1) // 2)
        return self._pairs(step, count_together, (items, self.query.timing.window), items, items)

    def count_ordered(self, items: int, phase: str) -> tuple[Ints, Ints]:
        """The frequent sequences of two single items, as rows, and their freq."""
        step = Pass(phase, 2, items * items)
        return self._pairs(step, count_ordered, (items, self.query.timing), items, items)

    def otf_generate(self, heads: Patterns, tails: Patterns) -> tuple[Ints, Ints]:
        """The rows (i, j) for which head i followed by tail j is frequent, and their freq."""
        join, length = Join.of(heads, tails), int(heads.lengths[0] + tails.lengths[0])
        if len(heads) * len(tails) > MAX_ON_THE_FLY:
            job = Job(f"sizing length {length}", count_joins, (join,), 1)
            joins = int(self.histories.total(job, 1, limit=1).counts.dense(1)[0])
            if joins > MAX_ON_THE_FLY:
                raise self.too_many_candidates(length, min(joins, len(heads) * len(tails)))
        return self._pairs(Pass("forward", length), otf_generate, (join,), len(heads), len(tails))

    def found(self, frequent: Frequent) -> None:
        """Once top-k has K wanted patterns, nothing rarer than the K-th can enter the answer."""
        if k := self.query.settings.top_k:
            wanted = frequent.freq[self.query.wanted(frequent.patterns)]
            self._best = np.sort(np.concatenate([self._best, wanted]))[-k:]
            if len(self._best) == k:
                self.min_count = max(self.min_count, int(self._best[0]))

    def check_held(self, held: int, phase: str, length: int) -> None:
        limit = self.query.settings.max_patterns
        if held > limit:
            raise LimitError(
                f"Stopped in the {phase} phase, at length {length}: {held:,} patterns already "
                f"reach {self.min_count:,} customers, which is past --max-patterns {limit:,}. "
                "Raise --min-support or --min-count, narrow the search with --max-gap, "
                "--max-length, --max-items or --top-k, or raise --max-patterns if memory allows."
            )

    def too_many_candidates(self, length: int, candidates: int) -> LimitError:
        return LimitError(
            f"Stopped at length {length}: DynamicSome would have to hold {candidates:,} candidates "
            "or more. Use --algorithm apriori-some, or raise --min-support."
        )

    def _pairs(
        self, step: Pass, kernel: Kernel, arguments: tuple[object, ...], rows: int, columns: int
    ) -> tuple[Ints, Ints]:
        with self.log.record(step):
            job = Job(self.log.job_name(step), kernel, arguments, rows * columns)
            total: Total = self.histories.total(
                job, self.min_count, self.query.settings.max_patterns
            )
            step.frequent = total.reached
            if step.candidates is None:
                step.candidates = total.counted
        self.check_held(total.reached, step.phase, step.length or 1)
        pairs = np.column_stack(np.divmod(total.counts.keys, columns))
        return pairs.astype(np.int32), total.counts.counts
