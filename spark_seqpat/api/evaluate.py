"""`evaluate`: a backtest of the predictions, beside the lists that need no mining."""

from __future__ import annotations

from contextlib import ExitStack
from functools import reduce
from typing import Any

from spark_seqpat.api.arguments import EvaluateArguments, Takes
from spark_seqpat.api.conversions import as_frame
from spark_seqpat.api.prepare import Events, histories_of, opened, with_reading_of
from spark_seqpat.api.progress import shown
from spark_seqpat.columns.side_tables import read_offers
from spark_seqpat.engines.session import described
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.settings import Settings
from spark_seqpat.offers.backtest import score_split
from spark_seqpat.offers.request import Request
from spark_seqpat.offers.scoring import Score
from spark_seqpat.results.checkpoint import Checkpoint
from spark_seqpat.storage.file_system import Files


@Takes(EvaluateArguments)
def evaluate(df: Events, **given: Any) -> list[Score]:
    """Mine before each split, and score each customer's `top` items on the period after it.

    `min_confidence` defaults to 0, and `as_of` is one more split. The log is read once.

    Args:
        df: A Spark, pandas or Arrow table of events, or what `prepare` made of one.

    Returns:
        A `Score` for each split, kind of item, audience and method. Beside our own list, which is
        called "rules", the methods are best sellers and buying again.

    Example:
        >>> scores = evaluate(df, **columns, min_support=0.1, splits=["2025-09-01"])
        >>> scores[0].method
        'rules'
    """
    asked = EvaluateArguments.of(
        {"min_confidence": 0, **with_reading_of(df, given), "patterns": "all"}
    )
    settings, request = asked.only(Settings), asked.only(Request)
    splits = [asked.splits] if isinstance(asked.splits, str) else [*asked.splits]
    splits += [] if asked.as_of is None else [asked.as_of]
    if not splits or settings.sequence or settings.until is not None:
        raise UsageError(
            f"Evaluating needs a {option('time')} column and at least one split, "
            f"which takes the place of {option('until')}."
        )
    request.check(bool(settings.levels))
    (events, source), scores = opened(df, settings), list[Score]()
    spark, tables = source.sparkSession, {"exclude": asked.exclude, "offers": asked.offers}
    remember = Checkpoint(Files.of(spark), str(asked.checkpoint)) if asked.checkpoint else None
    lists = [
        read_offers(as_frame(t, spark), settings, n) for n, t in tables.items() if t is not None
    ]
    beside = reduce(lambda rows, more: rows.union(more), lists) if lists else None
    with ExitStack() as release:
        progress = release.enter_context(shown(asked.progress, spark))
        with PassLog(progress).record(Pass("sort")):
            whole = release.enter_context(histories_of(events, settings, asked.taxonomy))
        for split in splits:
            earlier = Settings.of(settings.as_json() | {"until": split})
            with described(spark, f"the split at {split}"):
                before = (whole.with_dates() if earlier.needs_dates else whole).within(until=split)
                result = mine_histories(before, earlier, PassLog(progress), remember)
                has_list = asked.offers is not None
                scores += score_split(
                    result, before, split, asked.horizon, request, beside, has_list
                )
    return scores
