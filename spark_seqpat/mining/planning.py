"""From settings to a search: its items, its threshold, and advice if that proves too low."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_seqpat.algorithms.jobs import Blocks
from spark_seqpat.algorithms.query import Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.search import find_frequent, narrowed
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.findings.rules import Mined
from spark_seqpat.histories.census import Census
from spark_seqpat.histories.seam import Histories
from spark_seqpat.mining.round_support import ITEMS, Chooser, round_supports
from spark_seqpat.model.account import counted
from spark_seqpat.model.errors import LimitError, SeqpatWarning, TooManyPatterns
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.naming import option
from spark_seqpat.model.notices import warn
from spark_seqpat.model.options import Bears
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.vocabulary import Vocabulary

# A run that stops at the limit looks for a support with no more patterns than this, to advise it.
ADVISED_PATTERNS = 200_000


def searched(counter: SupportCounter, query: Query, census: Census) -> tuple[Mined, str | None]:
    """Return the frequent patterns, and the support that was chosen if none was given."""
    settings = query.settings
    if settings.has_threshold and not (settings.top_k and settings.links):
        frequent, min_count = find_frequent(counter, query)
        return Mined(query, frequent, min_count, min_count, counter), None

    supports = {n: text for n, text in round_supports(census).items() if n >= query.min_count}
    chooser = Chooser.of(counter, query, supports or {query.min_count: ""})
    support, found = None, None
    if not settings.top_k:
        support, min_count, found = chooser.for_patterns()
        query = replace(query, min_count=min_count)
    if found is not None and settings.algorithm in ("auto", "gsp"):
        # GSP has found the patterns while the support was being chosen.
        frequent, query = found, replace(query, settings=replace(settings, algorithm="gsp"))
    else:
        frequent, min_count = find_frequent(counter, query)
    for_links = min(min_count, chooser.for_links()) if settings.links else min_count
    return Mined(query, frequent, min_count, for_links, counter), support


def support_that_finishes(histories: Histories, settings: Settings, passes: PassLog) -> str:
    """Return a sentence that names a support at which the search is known to finish, if any is."""
    supports = round_supports(histories.census, min(ITEMS, settings.max_patterns))
    with warnings.catch_warnings(), suppress(LimitError):
        warnings.simplefilter("ignore", SeqpatWarning)
        lowest = replace(settings, min_support=None, min_count=min(supports))
        vocabulary, query = plan_search(histories, lowest)
        with histories.blocks(vocabulary.items, query.timing) as blocks:
            counter = narrowed(counter_for(histories, blocks, query, passes), query)
            support, _, found = Chooser.of(counter, query, supports).for_patterns(ADVISED_PATTERNS)
        if found is not None:
            patterns = counted(len(found.freq), "frequent pattern")
            return f" It finishes with {option('min_support', support)}, which gives {patterns}."
    return ""


def counter_for(histories: Histories, blocks: Blocks, query: Query, log: PassLog) -> SupportCounter:
    size, limit = histories.census.size, query.settings.max_patterns
    return SupportCounter(blocks, query.timing, log, limit, size.customers, size.buckets)


def plan_search(histories: Histories, settings: Settings) -> tuple[Vocabulary, Query]:
    """Return the frequent items, and the search in terms of their codes."""
    census, taxonomy = histories.census, histories.view.taxonomy
    census.size.account.require_rows()
    items, min_count = frequent_items(census, settings), least_count(census, settings)
    if len(items) > settings.max_patterns or min_count < census.floor:
        raise TooManyPatterns(
            f"Stopped at single items: {len(items):,} or more reach {min_count:,} customers, which "
            f"is too many to search. Raise {option('min_support')} or {option('min_count')}."
        )
    vocabulary = Vocabulary.labelled(items)
    return vocabulary, Query(
        settings,
        min_count,
        vocabulary.freq,
        vocabulary.labels,
        settings.timing(histories.clock.instants),
        _required_items(histories, settings, min_count),
        vocabulary.groups(taxonomy) if settings.mixes_levels else None,
        census.size.widest_basket,
    )


def least_count(census: Census, settings: Settings) -> int:
    """Return the minimum count, or the lowest that may be chosen if the settings give none."""
    if settings.has_threshold:
        return settings.minimum_count(census.size.customers)
    return min(round_supports(census, min(ITEMS, settings.max_patterns)))


def frequent_items(census: Census, settings: Settings) -> pa.Table:
    reached = census.items["freq"].to_numpy() >= least_count(census, settings)
    return census.items.slice(0, int(np.count_nonzero(reached)))


def _required_items(histories: Histories, settings: Settings, min_count: int) -> RequiredItems:
    """An item that is in the log, but too rare for any pattern, gets the code -1."""
    names = {role: getattr(settings, role) for role in Settings.names(Bears.ITEM)}
    items, codes = histories.census.items, {}
    for role, name in names.items():
        if name is None:
            continue
        lookup = ItemLookup(items, histories.view.taxonomy)
        codes[role] = lookup.require(name, option(role), "item of the log")
        if (freq := items["freq"][codes[role]].as_py()) < min_count:
            codes[role] = -1
            warn(
                f"{option(role, name)} has {counted(freq, 'customer')}, and a pattern needs "
                f"{min_count:,}, so there are none. Try {option('min_count', freq)} or less."
            )
    return RequiredItems(**codes)
