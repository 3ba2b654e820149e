"""The columns that links and rules share: confidence, lift, waits and surprise."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_seqpat.algorithms.jobs import Job, Kernel, all_counts
from spark_seqpat.algorithms.query import Frequent
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.findings.surprise import Surprise, SurpriseCounter
from spark_seqpat.findings.wait_kernels import bins_up_to, count_link_waits, count_waits, quartiles
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.passes import Pass
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ints, Mask, Ragged, batches, starts_of
from spark_seqpat.model.significance import Floats, q_values
from spark_seqpat.model.timing import SECOND, Timing
from spark_seqpat.model.trie import build_trie
from spark_seqpat.model.vocabulary import Vocabulary

# The driver receives at most this many histogram bins in one pass. Every rule is taken to need at
# least 8, which keeps a pass below the 2**21 rules that the kernel's keys allow.
HISTOGRAMS = 16_000_000


class Measured(NamedTuple):
    """Some rules with all their figures but the q-value, which depends on what else is tested.

    A rule below the least confidence has no row in `table`. It was tested all the same, so that a
    q-value does not depend on that option.
    """

    table: pa.Table  # has a row for each rule that `is_kept` marks
    is_kept: Mask
    antecedent_freq: Ints
    freq: Ints
    p_values: Floats

    def as_rules(self, min_count: int, least: Fraction) -> Measured:
        """Return those of these links that are frequent. The confident ones keep their rows."""
        is_rule = self.freq >= min_count
        is_kept = is_rule & _reaches(self.freq, self.antecedent_freq, least)
        figures = self.antecedent_freq[is_rule], self.freq[is_rule], self.p_values[is_rule]
        return Measured(self.table.filter(is_kept), is_kept[is_rule], *figures)

    def followed_by(self, other: Measured) -> Measured:
        arrays = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Measured(pa.concat_tables([self.table, other.table]), *arrays)

    def with_q_values(self, possible: int) -> pa.Table:
        """Return the table with `q_value`, corrected for all the rules that were `possible`."""
        q_value = q_values(self.p_values, possible)[self.is_kept]
        is_untested = self.table["new_buyers"].is_null().to_numpy()
        return self.table.append_column("q_value", pa.array(q_value, mask=is_untested))


@dataclass(frozen=True)
class Measurer:
    """Makes the passes that measure rules.

    `counter` must see whole histories. One that is narrowed to a filter's items would miscount the
    parts of a rule that lack them.
    """

    counter: SupportCounter
    surprises: SurpriseCounter
    vocabulary: Vocabulary
    clock: Clock

    @property
    def time_unit(self) -> int:
        """Stored waits are in seconds, or in the log's own numbers."""
        return SECOND if self.clock.instants else 1

    def measure(
        self, rules: Frequent, known: Frequent, phase: str, least: Fraction = Fraction(0)
    ) -> Measured:
        """Measure patterns of two steps or more. Those with the `least` confidence get a row.

        `known` are patterns of the same litemsets that need not be counted again.
        """
        patterns, vocabulary = rules.patterns, self.vocabulary
        customers = self.surprises.visits.size.customers
        needed = patterns.without_last().sequences.followed_by(patterns.only_last().sequences)
        needed = needed.followed_by(patterns.sequences.reversed())
        counts = self._freq(Patterns(patterns.litemsets, needed), known, phase)
        counts = counts.reshape(3, len(patterns))
        surprise = self.surprises.measure(patterns)

        is_kept = _reaches(rules.freq, counts[0], least)
        patterns, freq = rules.where(is_kept)
        antecedent_freq, consequent_freq, reverse_freq = counts[:, is_kept]
        tested, new_buyers, expected = Surprise._make(column[is_kept] for column in surprise)
        confidence = freq / antecedent_freq
        lift = confidence * customers / np.maximum(consequent_freq, 1)
        waits = self._wait_quartiles(patterns, freq) / self.time_unit
        columns = {
            "antecedent": vocabulary.sequences(patterns.without_last()),
            "consequent": vocabulary.sequences(patterns.only_last()).flatten(),
            "freq": freq,
            "support": freq / customers,
            "confidence": confidence,
            "lift": pa.array(lift, mask=np.full(len(freq), self.counter.timing.is_limited)),
            "reverse_freq": reverse_freq,
            "repurchase": patterns.repeats_at_end(),
            "wait_p25": waits[:, 0],
            "wait_median": waits[:, 1],
            "wait_p75": waits[:, 2],
            "pattern": vocabulary.texts(patterns),
            "pattern_id": vocabulary.ids(patterns),
            "new_buyers": pa.array(new_buyers, mask=~tested),
            "expected": pa.array(expected, mask=~tested),
            "surprise": pa.array(new_buyers / np.where(expected, expected, 1), mask=expected == 0),
        }
        return Measured(pa.table(columns), is_kept, counts[0], rules.freq, surprise.p_values)

    def _freq(self, patterns: Patterns, known: Frequent, phase: str) -> Ints:
        """Return each pattern's freq. Only those that are not `known` are counted."""
        both = known.patterns.sequences.followed_by(patterns.sequences)
        trie, nodes = build_trie(both, len(patterns.litemsets))
        by_node = np.zeros(trie.nodes, np.int64)
        by_node[nodes[: len(known.freq)]] = known.freq
        freq: Ints = by_node[nodes[len(known.freq) :]]
        unknown = np.flatnonzero(freq == 0)
        freq[unknown] = self.counter.count(patterns.take(unknown), phase)
        return freq

    def _wait_quartiles(self, rules: Patterns, freq: Ints) -> Floats:
        size, log, timing = self.surprises.visits.size, self.counter.log, self.counter.timing
        waits, tick = np.empty((len(freq), 3)), size.tick or 1
        bins = bins_up_to((size.last_time - size.first_time) // tick)
        are_links = (rules.sizes == 2).all() and timing == Timing(min_gap=timing.min_gap)
        firsts, thens = (
            rules.litemsets.firsts[e] for e in (rules.sequences.firsts, rules.sequences.lasts)
        )
        order = np.argsort(firsts, kind="stable")
        for batch in batches(np.clip(freq[order], 8, max(8, bins)), HISTOGRAMS):
            rows = order[batch]
            with log.record(Pass("waits", candidates=len(rows))) as step:
                kernel: Kernel = count_link_waits if are_links else count_waits
                if are_links:
                    links = Ragged(starts_of(np.bincount(firsts[rows])), thens[rows])
                    asked: tuple[object, ...] = links, timing.min_gap
                else:
                    asked = (Selection.of(rules.take(rows), timing),)
                arguments, volume = (*asked, tick, bins), int(freq[rows].sum())
                job = Job(log.job_name(step), kernel, arguments, len(rows) * bins, volume)
                waits[rows] = quartiles(all_counts(self.counter.blocks, job), freq[rows], bins)
        return waits * tick


def _reaches(freq: Ints, antecedent_freq: Ints, confidence: Fraction) -> Mask:
    """Compare exactly. In floating point, 7 of 100 would fall short of 0.07 * 100."""
    distinct, places = np.unique(antecedent_freq, return_inverse=True)
    needed = np.array([math.ceil(confidence * count) for count in distinct.tolist()], np.int64)
    return freq >= needed[places]
