"""Counting given patterns: as a funnel, by segment, by period and in money."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from spark_seqpat.algorithms.jobs import Blocks, Job, all_counts, dense_counts
from spark_seqpat.counting.cohort_kernels import (
    MILLIONTHS,
    count_customers,
    count_in_cohorts,
    sum_values,
)
from spark_seqpat.counting.cohorts import Cohorts
from spark_seqpat.counting.named_patterns import Named
from spark_seqpat.counting.segment_ratios import compare
from spark_seqpat.histories.seam import Histories
from spark_seqpat.model.account import Account
from spark_seqpat.model.errors import InputError, LimitError
from spark_seqpat.model.matcher import Matcher, Selection
from spark_seqpat.model.naming import option
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Ragged, batches, starts_of
from spark_seqpat.model.reading_options import Extras
from spark_seqpat.model.significance import Floats, q_values
from spark_seqpat.model.timing import Timing

MOST_ROWS = 20_000_000
# Limits for one pass: on the patterns' steps times the cohorts when counting, and on the patterns
# times the groups when summing values.
COHORT_COUNTS, VALUES = 1 << 28, 1 << 22
# The most steps, over all its patterns, that one broadcast may hold.
STEPS = 6_000_000


class PatternCounts(NamedTuple):
    """The answer of `count`. docs/counting.md lists the columns of `table`.

    If one pattern was counted, `steps` has the text of each of its steps. Otherwise it is empty.
    """

    table: pa.Table
    steps: list[str]
    customers: int
    rows: Account


def count_patterns(
    histories: Histories,
    named: Named,
    timing: Timing,
    extras: Extras,
    period: str | None,
    log: PassLog,
) -> PatternCounts:
    """Return a row for each pattern, segment and period, in that order."""
    size, (vocabulary, patterns, choices) = histories.census.size, named
    size.account.require_rows()
    cohorts = Cohorts.of(histories, extras.by, period)
    cohorts = replace(cohorts, view=replace(cohorts.view, choices=choices))
    if (rows := len(patterns) * cohorts.groups) > MOST_ROWS:
        raise LimitError(
            f"{len(patterns):,} patterns in {cohorts.groups:,} segments and periods make {rows:,} "
            f"rows, and the limit is {MOST_ROWS:,}. Count fewer patterns, or longer periods."
        )
    place = partial(cohorts.place, vocabulary.items, bool(extras.value))
    with histories.store.blocks(place) as blocks:
        counter = _CohortCounter.of(blocks, cohorts, size.account.used, timing, log)
        steps, compared = counter.funnels(patterns)
        values = counter.values(patterns) if extras.value else None

    pattern, group = np.divmod(np.arange(rows), cohorts.groups)
    freq, customers = steps.lasts.astype(np.int64), counter.customers[group]
    columns = {
        "pattern": vocabulary.texts(patterns).take(pattern),
        "pattern_id": vocabulary.ids(patterns).take(pattern),
        **{name: column.take(group) for name, column in cohorts.names().items()},
        "freq": freq,
        "support": pa.array(freq / np.maximum(customers, 1), mask=customers == 0),
        "customers": customers,
        "steps": pa.ListArray.from_arrays(steps.starts.astype(np.int32), steps.values),
    }
    if extras.by:
        *ratios, p_values = compared.reshape(4, rows)
        for name, column in zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True):
            columns[name] = pa.array(column, from_pandas=True)
        columns["q_value"] = q_values(p_values)
    if values is not None:
        columns["value"] = values.ravel()
    single = patterns.sequences.values.reshape(-1, 1)[: None if len(patterns) == 1 else 0]
    names = vocabulary.texts(Patterns(patterns.litemsets, Ragged.of_matrices([single])))
    return PatternCounts(pa.table(columns), names.to_pylist(), size.customers, size.account)


@dataclass(frozen=True)
class _CohortCounter:
    """Counts patterns by cohort, and adds the cohorts up into groups. `cohorts.py` defines both.

    `used` has the numbers of the cohorts that have customers, and `sizes` how many each has.
    """

    blocks: Blocks
    cohorts: Cohorts
    timing: Timing
    log: PassLog
    used: Ints
    sizes: Ints

    @classmethod
    def of(
        cls, blocks: Blocks, cohorts: Cohorts, rows: int, timing: Timing, log: PassLog
    ) -> _CohortCounter:
        """Make the pass that finds the cohorts in use and their sizes.

        `rows` is the number of rows in the log, which bounds how many counts that pass can yield.
        """
        with log.record(Pass("customers")) as step:
            job = Job(log.job_name(step), count_customers, (), int(np.prod(cohorts.shape)), rows)
            return cls(blocks, cohorts, timing, log, *all_counts(blocks, job))

    @property
    def customers(self) -> Ints:
        """The number of customers in each group."""
        return np.bincount(self._groups, self.sizes, self.cohorts.groups).astype(np.int64)

    def funnels(self, patterns: Patterns) -> tuple[Ragged, Floats]:
        """Count every prefix of every pattern, and compare the segments if there are any.

        Return the funnels, with a row for each pattern and group: the freq of the first step, of
        the first two, and so on. Beside them, return what `compare` gives for the whole patterns.
        """
        groups, (_, periods, bands) = self.cohorts.groups, self.cohorts.shape
        into_groups = csr_array(
            (np.ones(len(self.used), np.int64), (np.arange(len(self.used)), self._groups)),
            (len(self.used), groups),
        )
        steps, compared = [np.empty(0, np.int64)], [np.empty((4, 0, groups))]
        for rows in batches(patterns.lengths, min(STEPS, max(1, COHORT_COUNTS // len(self.used)))):
            freq, nodes = self._count(patterns.take(rows))
            by_row = nodes.take(np.repeat(np.arange(len(rows)), groups))
            group = np.repeat(np.tile(np.arange(groups), len(rows)), by_row.lengths)
            steps.append((freq @ into_groups).toarray()[by_row.values, group])
            if self.cohorts.segments is not None:
                whole, strata = freq[nodes.lasts], self.used % (periods * bands)
                compared.append(compare(whole, self.sizes, self._groups, strata, groups))
        starts = starts_of(np.repeat(patterns.lengths, groups))
        return Ragged(starts, np.concatenate(steps)), np.concatenate(compared, axis=1)

    def values(self, patterns: Patterns) -> Floats:
        """Return the summed value of each pattern's last step, as a matrix by pattern and group."""
        groups, values = self.cohorts.groups, np.empty((len(patterns), self.cohorts.groups))
        for rows in batches(np.full(len(patterns), groups), VALUES):
            with self.log.record(Pass("values", candidates=len(rows))) as step:
                batch = patterns.take(rows).compact()
                selection, keys = Selection.of(batch, self.timing), len(rows) * groups * 4 + 1
                arguments = selection, batch.sequences.lasts, self.cohorts.shape[2], groups
                job = Job(self.log.job_name(step), sum_values, arguments, keys)
                sums = dense_counts(self.blocks, job)
            if sums[-1]:
                raise InputError(f"{option('value')} is past 4.6e12 for one step of one customer.")
            gains, losses = sums[:-1].reshape(-1, 2, 2).transpose(1, 0, 2)
            values[rows] = ((gains - losses) @ [1.0, 2.0**32]).reshape(-1, groups) / MILLIONTHS
        return values

    @property
    def _groups(self) -> Ints:
        return self.used // self.cohorts.shape[2]

    def _count(self, patterns: Patterns) -> tuple[Any, Ragged]:
        """Return a sparse matrix of freq by trie node and cohort, and each pattern's path."""
        with self.log.record(Pass("count", candidates=len(patterns))) as step:
            matcher, lasts = Matcher.of(patterns, self.timing)
            shape = matcher.trie.nodes, len(self.used)
            arguments = matcher, self.used, self.cohorts.periods is not None
            job = Job(self.log.job_name(step), count_in_cohorts, arguments, shape[0] * shape[1])
            keys, counts = all_counts(self.blocks, job)
        freq = csr_array((counts, np.divmod(keys, shape[0])[::-1]), shape)
        return freq, matcher.trie.paths(lasts, patterns.lengths)
