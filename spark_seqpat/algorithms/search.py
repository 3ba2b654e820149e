"""From histories to the frequent patterns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from spark_seqpat.algorithms.apriori_all import apriori_all
from spark_seqpat.algorithms.apriori_some import apriori_some
from spark_seqpat.algorithms.clospan import clospan
from spark_seqpat.algorithms.dynamic_some import dynamic_some
from spark_seqpat.algorithms.gsp import gsp
from spark_seqpat.algorithms.jobs import NarrowedBlocks
from spark_seqpat.algorithms.litemsets import litemset_phase
from spark_seqpat.algorithms.query import Frequent, Query
from spark_seqpat.algorithms.required_items import RequiredItems
from spark_seqpat.algorithms.support_counter import SupportCounter
from spark_seqpat.algorithms.threshold import LongPatternsAhead
from spark_seqpat.algorithms.top_k import top_k
from spark_seqpat.algorithms.waves import Search
from spark_seqpat.model.patterns import Patterns

SEQUENCE_PHASE: dict[str, Callable[[Search], None]] = {
    "apriori-all": apriori_all,
    "apriori-some": apriori_some,
    "dynamic-some": dynamic_some,
    "gsp": gsp,
}


def narrowed(counter: SupportCounter, query: Query) -> SupportCounter:
    """Return a counter that skips the baskets which no pattern with the required items can use.

    Its counts are exact for the patterns that have those items, and may be too low for others.
    """
    if query.required == RequiredItems():
        return counter
    blocks = NarrowedBlocks(counter.blocks, query.required, query.timing.window)
    return replace(counter, blocks=blocks)


def find_frequent(counter: SupportCounter, query: Query) -> tuple[Frequent, int]:
    """Run the litemset and sequence phases. Return the frequent patterns and the minimum count.

    There is no separate transformation phase, because every pass does that on the fly. The minimum
    count is the query's, unless top-k has raised it.

    Some of the patterns may fail the filters, and `query.wanted` marks those that pass.
    AprioriSome, DynamicSome and CloSpan leave out some patterns that the maximal phase would drop.
    """
    if query.is_hopeless:
        return Frequent(Patterns.of([]), np.empty(0, np.int64)), query.min_count
    search, k = partial(_search, counter, query), query.settings.top_k
    return top_k(search, query, k) if k else (search(query.min_count), query.min_count)


def _search(counter: SupportCounter, query: Query, min_count: int) -> Frequent:
    """Run the chosen algorithm at one minimum count, and change to CloSpan if it asks for that."""
    if (algorithm := query.settings.chosen_algorithm) in SEQUENCE_PHASE:
        try:
            sequences = litemset_phase(counter, query, min_count)
            SEQUENCE_PHASE[algorithm](sequences)
            return sequences.frequent()
        except LongPatternsAhead as reason:
            counter.log.change_course(str(reason))
    return clospan(counter, query)
