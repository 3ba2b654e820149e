"""`mine`: the five phases of Agrawal and Srikant, from a log to a result."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from spark_seqpat.api.arguments import MineArguments, Takes
from spark_seqpat.api.conversions import as_frame
from spark_seqpat.api.prepare import Events, histories_of, opened, with_reading_of
from spark_seqpat.api.progress import shown
from spark_seqpat.api.result import Result, claim_folder
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.mining.planning import frequent_items
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.settings import Settings
from spark_seqpat.results.checkpoint import Checkpoint
from spark_seqpat.storage.file_system import Files


@Takes(MineArguments)
def mine(df: Events, **given: Any) -> Result:
    """Find what many customers buy in the same order.

    Three columns are enough: name them with `customer`, `time` and `item`. The session is left as
    it was found. In the examples of this package, `df` is examples/building_supplies.csv.

    Args:
        df: A Spark, pandas or Arrow table of events, or what `prepare` made of one.

    Returns:
        A `Result`, with the patterns, the findings and any rules.

    Raises:
        SeqpatError: With a message that says what to change.

    Example:
        >>> columns = {"customer": "customer", "time": "date", "item": "product"}
        >>> result = mine(df, **columns, min_support=0.15, min_confidence=0.5)
        >>> result.patterns.first().pattern
        'foundation → walls → roof'
    """
    arguments = MineArguments.of(with_reading_of(df, given))
    settings = arguments.only(Settings)
    events, source = opened(df, settings)
    spark, output, checkpoint = source.sparkSession, arguments.output, arguments.checkpoint
    products = None if arguments.taxonomy is None else as_frame(arguments.taxonomy, spark)
    sources = [source] if products is None else [source, products]
    # Both folders are tried before mining, so that a bad path fails at once. The claim also lets
    # saving notice if another run has written to the output in the meantime.
    save = claim_folder(spark, output, settings, arguments.overwrite, sources) if output else None
    remember = Checkpoint(Files.of(spark), str(checkpoint)) if checkpoint else None
    with ExitStack() as release:
        passes = PassLog(release.enter_context(shown(arguments.progress, spark)))
        # 1. Sort: rows become histories, and their items are counted.
        with passes.record(Pass("sort")) as step:
            histories = release.enter_context(histories_of(events, settings, products))
            step.frequent = len(frequent_items(histories.census, settings))
        # 2 to 5. Litemsets, transformation, sequences and the maximal phase.
        tables = mine_histories(histories, settings, passes, remember)
    if save:
        save(tables)
    return Result(spark, tables, sources)
