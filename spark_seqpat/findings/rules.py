"""Choosing the rules and the links of a search, and putting each table in order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.findings.measures import Measured, Measurer
from spark_seqpat.findings.order import measure_order
from spark_seqpat.findings.themes import reading_order, themes_of
from spark_seqpat.model.errors import TooManyPatterns
from spark_seqpat.model.naming import option
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.ragged import Ragged
from spark_seqpat.model.result_tables import GOES_WITH, LEADS_TO, is_finding
from spark_seqpat.model.significance import FALSE_DISCOVERY_RATE, least_mean

_BY_FREQ = [("freq", "descending"), ("pattern", "ascending")]


class Mined(NamedTuple):
    """What the search left: its patterns, and the freq that a pattern and a link need."""

    query: Query
    frequent: Frequent
    min_count: int
    link_min_count: int
    searcher: SupportCounter  # has usually counted the pairs of items already

    @property
    def items(self) -> int:
        """How many items are frequent enough for a link. They have the lowest codes."""
        return int(np.count_nonzero(self.query.item_freq >= self.link_min_count))


def links_and_rules(mined: Mined, measurer: Measurer) -> tuple[pa.Table | None, pa.Table | None]:
    """Return the two tables, or None for one that the settings do not ask for."""
    settings, links, rules, measured = mined.query.settings, None, None, None
    if settings.links:
        pairs = _frequent_links(mined)
        items = Ragged.singletons(mined.items)
        known = Frequent(
            Patterns(items, items.followed_by(pairs.patterns.sequences)),
            np.append(mined.query.item_freq[: mined.items], pairs.freq),
        )
        known = pairs if mined.query.timing.from_first else known
        measured = measurer.measure(pairs, known, "links")
        possible = _possible(mined, Patterns(items, items))
        links = _findings_first(
            measured.with_q_values(possible), pairs.patterns, possible, measurer
        )
    if settings.confidence is not None:
        rules = _rules(mined, measurer, measured)
    return links, rules


def _rules(mined: Mined, measurer: Measurer, links: Measured | None) -> pa.Table:
    """Return the rules by falling confidence. Those that are `links` are not measured again."""
    query, patterns, least = mined.query, mined.frequent.patterns, mined.query.settings.confidence
    assert least is not None
    is_rule = query.wanted(patterns) & (patterns.lengths > 1)
    is_link = is_rule & (patterns.sizes == 2) & (links is not None)
    # The search has exact counts only for the patterns that have the required items.
    known = mined.frequent.where(query.has_required_items(patterns))
    measured = measurer.measure(mined.frequent.where(is_rule & ~is_link), known, "rules", least)
    # Links obey the same filters as rules, but for those on length. So all that are common enough
    # are rules, or none is.
    if links is not None and is_link.any():
        measured = measured.followed_by(links.as_rules(mined.min_count, least))
    steps = patterns.lengths + 1
    can_grow = (steps >= query.settings.min_length) & (steps <= query.max_length)
    antecedents = mined.frequent.where(can_grow & (patterns.sizes < query.max_items)).patterns
    table = measured.with_q_values(_possible(mined, antecedents))
    return table.sort_by([("confidence", "descending"), *_BY_FREQ])


def _frequent_links(mined: Mined) -> Frequent:
    query, rows, freq = mined.query, np.empty((0, 2), np.int32), np.empty(0, np.int64)
    if not query.is_hopeless:
        rows, freq, _, count = mined.searcher.count_ordered(
            mined.items, "links", mined.link_min_count
        )
        if count > mined.searcher.limit:
            raise TooManyPatterns(
                f"There are {count:,} links, which is past {option('max_patterns')}. "
                f"Leave them out with {option('links', False)}."
            )
    pairs = Frequent(Patterns(Ragged.singletons(mined.items), Ragged.of_matrices([rows])), freq)
    is_repeat = query.related(*rows.T) & query.settings.no_repeats
    return pairs.where(query.has_required_items(pairs.patterns) & ~is_repeat)


def _possible(mined: Mined, antecedents: Patterns) -> int:
    """Return how many rules lead from these to a new, frequent item, and pass the filters.

    The q-values are corrected for all of these. Correcting only for the frequent ones would be too
    lenient, since a rule that had luck is more likely to be frequent.
    """
    query, (first, last, anywhere) = mined.query, mined.query.required
    choices = mined.items - antecedents.distinct_items()
    if first is not None:
        choices *= query.holds(antecedents, first, "starts_with")
    if anywhere is not None:
        # An antecedent that lacks this item has one choice of consequent: the item itself.
        choices[~query.holds(antecedents, anywhere)] = last in (None, anywhere)
    if last is not None:
        # The consequent must be this item, and is new only if the antecedent lacks it.
        choices = np.minimum(choices, ~query.holds(antecedents, last))
    return int(choices.sum())


def _findings_first(links: pa.Table, pairs: Patterns, tests: int, measurer: Measurer) -> pa.Table:
    """Add the columns of findings, and put the links in the order in which they are shown.

    This is the one place that decides a finding's direction, its theme and its place.
    """
    is_found, bound = is_finding(links), np.zeros(len(links))
    seen, expected = (links[n].filter(is_found).to_numpy() for n in ("new_buyers", "expected"))
    # Ranking by a lower bound of the surprise keeps lucky small counts from leading.
    bound[is_found] = least_mean(seen, tests) / expected
    ranks = links.select(["freq", "pattern"]).append_column("bound", [bound])
    ranked = pc.sort_indices(ranks, [("bound", "descending"), *_BY_FREQ]).to_numpy()
    found, others = np.split(ranked.astype(np.int64), [len(seen)])

    firsts, thens = pairs.sequences.firsts[found], pairs.sequences.lasts[found]
    order = measure_order(measurer.surprises.visits, firsts, thens)
    leads, themes = order.order_q_value <= FALSE_DISCOVERY_RATE, themes_of(firsts, thens)
    columns = {
        "both": order.both,
        "in_order": order.in_order,
        "in_order_expected": order.in_order_expected,
        "order_q_value": order.order_q_value,
        "direction": pa.array(np.where(leads, LEADS_TO, GOES_WITH).tolist(), pa.large_string()),
        "first_wait": order.first_wait / measurer.time_unit,
        "theme": themes,
    }
    shown = reading_order(firsts, thens, themes, leads)
    links = links.take(np.concatenate([found[shown], others]))
    places = pa.concat_arrays([pa.array(shown), pa.nulls(len(others), pa.int64())])
    for name, column in columns.items():
        links = links.append_column(name, pa.array(column).take(places))
    return links
