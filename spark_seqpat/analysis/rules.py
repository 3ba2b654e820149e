"""Rules, with what marketing needs to judge them. All counts come from the usual passes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_seqpat.algorithms.blocks import Job
from spark_seqpat.algorithms.counting import SupportCounter
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.histories.census import LogSize
from spark_seqpat.kernels.blocks import first_purchases, keep
from spark_seqpat.kernels.waits import BINS, count_waits, quartiles
from spark_seqpat.model.block import Block
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.passes import Pass
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, batches, owners_of
from spark_seqpat.model.timing import DAY, SECOND
from spark_seqpat.model.vocabulary import Vocabulary

# Histogram bins that the driver receives in one pass. A rule is charged at least 8 of them, which
# keeps a pass below the 2**21 rules that the kernel's keys allow.
HISTOGRAMS = 16_000_000
RECENT_BUYERS_PERIOD = 14 * DAY


def find_rules(
    counter: SupportCounter,
    query: Query,
    frequent: Frequent,
    vocabulary: Vocabulary,
    log_size: LogSize,
    clock: Clock,
) -> pa.Table:
    """`counter` must see whole histories, not ones narrowed to required items."""
    customers = log_size.customers
    patterns, freq = frequent.where(frequent.patterns.lengths > 1)
    # These may fail the filters, and a reversed rule may be rare, so none is looked up in F.
    needed = _antecedents(patterns).sequences.followed_by(_consequents(patterns).sequences)
    needed = needed.followed_by(patterns.sequences.reversed())
    counts = counter.count(Patterns(patterns.litemsets, needed), "rules").reshape(3, len(freq))

    kept = np.flatnonzero(_reaches(freq, counts[0], query.settings.confidence or Fraction(0)))
    patterns, freq = patterns.take(kept), freq[kept]
    antecedent_freq, consequent_freq, reverse_freq = counts[:, kept]
    confidence = freq / antecedent_freq
    lift = confidence * customers / consequent_freq
    waits = _wait_quartiles(counter, patterns, freq, log_size.tick or 1)
    waits /= SECOND if clock.instants else 1
    table = pa.table(
        {
            "antecedent": vocabulary.sequences(_antecedents(patterns)),
            "consequent": vocabulary.sequences(_consequents(patterns)).flatten(),
            "freq": freq,
            "support": freq / customers,
            "confidence": confidence,
            "lift": pa.nulls(len(freq), pa.float64()) if query.timing.has_max_gap else lift,
            "reverse_freq": reverse_freq,
            "repurchase": _is_repurchase(patterns),
            "wait_p25": waits[:, 0],
            "wait_median": waits[:, 1],
            "wait_p75": waits[:, 2],
            "pattern": vocabulary.texts(patterns),
            "pattern_id": vocabulary.ids(patterns),
        }
    )
    return table.sort_by(
        [("confidence", "descending"), ("freq", "descending"), ("pattern", "ascending")]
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


def count_buyers(block: Block, after: int) -> Iterator[Counts]:
    recent = keep(block, np.repeat(block.times > after, np.diff(block.baskets)))
    yield Counts.of_dense(np.bincount(recent.items[first_purchases(recent)]))


def _antecedents(rules: Patterns) -> Patterns:
    return Patterns(rules.litemsets, rules.sequences.without_lasts())


def _consequents(rules: Patterns) -> Patterns:
    return Patterns(rules.litemsets, Ragged.of_matrices([rules.sequences.lasts.reshape(-1, 1)]))


def _reaches(freq: Ints, antecedent_freq: Ints, confidence: Fraction) -> Mask:
    """Exactly: in floating point, 7 of 100 would fall short of 0.07 * 100."""
    distinct, places = np.unique(antecedent_freq, return_inverse=True)
    needed = np.array([math.ceil(confidence * count) for count in distinct.tolist()], np.int64)
    return freq >= needed[places]


def _is_repurchase(rules: Patterns) -> Mask:
    """Whether the antecedent already has every item of the consequent."""
    block = rules.as_histories()
    new = np.bincount(owners_of(block.baskets)[first_purchases(block)], minlength=len(block.times))
    repurchase: Mask = new[block.histories[1:] - 1] == 0
    return repurchase


def _wait_quartiles(
    counter: SupportCounter, rules: Patterns, freq: Ints, tick: int
) -> NDArray[np.float64]:
    waits = np.empty((len(freq), 3))
    for rows in batches(np.clip(freq, 8, BINS), HISTOGRAMS):
        with counter.log.record(Pass("waits", candidates=len(rows))) as step:
            selection = Selection.of(rules.take(rows), counter.timing)
            name, volume = counter.log.job_name(step), int(freq[rows].sum())
            job = Job(name, count_waits, (selection, tick), len(rows) * BINS, volume)
            waits[rows] = quartiles(counter.blocks.total(job, 1, job.keys).counts, freq[rows])
    return waits * tick
