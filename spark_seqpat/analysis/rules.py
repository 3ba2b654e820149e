"""Rules and links, with what marketing needs to judge them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_seqpat.algorithms.blocks import Job
from spark_seqpat.algorithms.counting import SupportCounter
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.analysis.market import count_buyers
from spark_seqpat.analysis.surprise import Surprises
from spark_seqpat.histories.census import LogSize
from spark_seqpat.kernels.waits import BINS, bins_up_to, count_waits, quartiles
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import LimitError
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.naming import option
from spark_seqpat.model.passes import Pass
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, batches
from spark_seqpat.model.significance import least_mean
from spark_seqpat.model.tables import is_finding
from spark_seqpat.model.timing import DAY, SECOND
from spark_seqpat.model.vocabulary import Vocabulary

# Histogram bins that the driver receives in one pass. A rule is charged at least 8 of them, which
# keeps a pass below the 2**21 rules that the kernel's keys allow.
HISTOGRAMS = 16_000_000
RECENT_BUYERS_PERIOD = 14 * DAY
_BY_FREQ = [("freq", "descending"), ("pattern", "ascending")]


@dataclass(frozen=True)
class RuleMaker:
    """`counter` must see whole histories, not ones narrowed to required items."""

    counter: SupportCounter
    surprises: Surprises
    query: Query
    vocabulary: Vocabulary
    log_size: LogSize
    clock: Clock

    def rules(self, frequent: Frequent, min_count: int) -> pa.Table:
        """Return the rules of all the frequent patterns, by falling confidence."""
        patterns, query = frequent.patterns, self.query
        steps = patterns.lengths + 1
        can_grow = (steps >= query.settings.min_length) & (steps <= query.max_length)
        antecedents = frequent.where(can_grow & (patterns.sizes < query.max_items)).patterns
        rules = frequent.where(query.wanted(patterns) & (patterns.lengths > 1))
        possible = self._possible(antecedents, min_count)
        table = self._table(rules, possible, "rules", query.settings.confidence or Fraction(0))
        return table.sort_by([("confidence", "descending"), *_BY_FREQ])

    def links(self, searcher: SupportCounter, min_count: int) -> pa.Table:
        """Return the links, findings first. `searcher` has usually counted their pairs already."""
        query, rows, freq = self.query, np.empty((0, 2), np.int32), np.empty(0, np.int64)
        items = Ragged.singletons(int(np.count_nonzero(query.item_freq >= min_count)))
        if not query.is_hopeless:
            rows, freq, _, count = searcher.count_ordered(len(items), "links", min_count)
            if count > searcher.limit:
                raise LimitError(
                    f"There are {count:,} links, which is past {option('max_patterns')}. "
                    f"Leave them out with {option('links', False)}."
                )
        pairs = Frequent(Patterns(items, Ragged.of_matrices([rows])), freq)
        is_repeat = query.related(*rows.T) & query.settings.no_repeats
        links = pairs.where(query.has_required_items(pairs.patterns) & ~is_repeat)
        possible = self._possible(Patterns(items, items), min_count)
        table = self._table(links, possible, "links")
        found, bound = is_finding(table), np.zeros(len(table))
        seen, expected = (
            table[name].filter(found).to_numpy() for name in ("new_buyers", "expected")
        )
        bound[found] = least_mean(seen, possible) / expected
        table = table.append_column("bound", [bound])
        return table.sort_by([("bound", "descending"), *_BY_FREQ]).drop_columns("bound")

    def _possible(self, antecedents: Patterns, min_count: int) -> int:
        """Return how many rules lead from these to a new, frequent item, and pass the filters."""
        query, (first, last, anywhere) = self.query, self.query.required
        choices = np.count_nonzero(query.item_freq >= min_count) - antecedents.distinct_items()
        if first is not None:
            choices *= query.holds(antecedents, first, "starts_with")
        if anywhere is not None:
            choices[~query.holds(antecedents, anywhere)] = last in (None, anywhere)
        if last is not None:
            choices = np.minimum(choices, ~query.holds(antecedents, last))
        return int(choices.sum())

    def _table(
        self, rules: Frequent, possible: int, phase: str, least: Fraction = Fraction(0)
    ) -> pa.Table:
        """Return the rules that have the `least` confidence, with all their columns."""
        (patterns, freq), customers, vocabulary = rules, self.log_size.customers, self.vocabulary
        # These may fail the filters, and a reversed rule may be rare, so all are counted anew.
        needed = patterns.without_last().sequences.followed_by(patterns.only_last().sequences)
        needed = needed.followed_by(patterns.sequences.reversed())
        counts = self.counter.count(Patterns(patterns.litemsets, needed), phase).reshape(
            3, len(freq)
        )
        # All rules are tested, so that a q-value does not depend on the least confidence.
        surprise = self.surprises.columns(patterns, possible)

        kept = np.flatnonzero(_reaches(freq, counts[0], least))
        patterns, freq = patterns.take(kept), freq[kept]
        antecedent_freq, consequent_freq, reverse_freq = counts[:, kept]
        confidence = freq / antecedent_freq
        lift = confidence * customers / consequent_freq
        waits = _wait_quartiles(self.counter, patterns, freq, self.log_size)
        waits /= SECOND if self.clock.instants else 1
        return pa.table(
            {
                "antecedent": vocabulary.sequences(patterns.without_last()),
                "consequent": vocabulary.sequences(patterns.only_last()).flatten(),
                "freq": freq,
                "support": freq / customers,
                "confidence": confidence,
                "lift": pa.array(lift, mask=np.full(len(freq), self.query.timing.has_max_gap)),
                "reverse_freq": reverse_freq,
                "repurchase": patterns.repeats_at_end(),
                "wait_p25": waits[:, 0],
                "wait_median": waits[:, 1],
                "wait_p75": waits[:, 2],
                "pattern": vocabulary.texts(patterns),
                "pattern_id": vocabulary.ids(patterns),
                **{name: column.take(kept) for name, column in surprise.items()},
            }
        )


def with_recent_buyers(
    counter: SupportCounter, items: pa.Table, last_time: int, clock: Clock
) -> pa.Table:
    """Add `recent_freq`: the item's buyers in the last 14 days, or ever if there are no dates."""
    if not clock.instants or not len(items):
        return items.append_column("recent_freq", items["freq"])
    with counter.log.record(Pass("recent buyers", 1, len(items))) as step:
        job = Job(
            counter.log.job_name(step),
            count_buyers,
            (last_time - RECENT_BUYERS_PERIOD,),
            len(items),
        )
        counts = counter.blocks.total(job, 1, job.keys).counts
    return items.append_column("recent_freq", pa.array(counts.dense(len(items))))


def _reaches(freq: Ints, antecedent_freq: Ints, confidence: Fraction) -> Mask:
    """Exactly: in floating point, 7 of 100 would fall short of 0.07 * 100."""
    distinct, places = np.unique(antecedent_freq, return_inverse=True)
    needed = np.array([math.ceil(confidence * count) for count in distinct.tolist()], np.int64)
    return freq >= needed[places]


def _wait_quartiles(
    counter: SupportCounter, rules: Patterns, freq: Ints, size: LogSize
) -> NDArray[np.float64]:
    waits, tick = np.empty((len(freq), 3)), size.tick or 1
    bins = max(8, bins_up_to((size.last_time - size.first_time) // tick))
    for rows in batches(np.clip(freq, 8, bins), HISTOGRAMS):
        with counter.log.record(Pass("waits", candidates=len(rows))) as step:
            selection = Selection.of(rules.take(rows), counter.timing)
            name, volume = counter.log.job_name(step), int(freq[rows].sum())
            job = Job(name, count_waits, (selection, tick), len(rows) * BINS, volume)
            waits[rows] = quartiles(counter.blocks.total(job, 1, job.keys).counts, freq[rows])
    return waits * tick
