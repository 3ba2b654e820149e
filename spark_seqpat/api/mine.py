"""`mine`: the five phases of Agrawal and Srikant, from a log to a result."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from spark_seqpat.api.arguments import MineArguments, Takes
from spark_seqpat.api.conversions import as_frame
from spark_seqpat.api.prepare import Events, histories_of, opened, with_reading_of
from spark_seqpat.api.progress import shown
from spark_seqpat.api.result import Result, claim_folder
from spark_seqpat.mining.phases import frequent_items, mine_histories
from spark_seqpat.model.passes import Pass, PassLog
from spark_seqpat.model.settings import Settings
from spark_seqpat.results.checkpoint import Checkpoint
from spark_seqpat.storage.file_system import Files


@Takes(MineArguments)
def mine(df: Events, **given: Any) -> Result:
    """Find what many customers buy in the same order.

    `df` is a Spark, pandas or Arrow table, or what `prepare` made of one. Name its columns with
    `customer`, `time` and `item`, or give `sequence` for MLlib's input. Say how common a pattern
    must be with `min_support`, `min_count` or `top_k`. docs/options.md has the other options::

        mine(df, customer="CustomerID", time="InvoiceDate", item="StockCode", min_support=0.02)

    The session is left as it was found. Raises a `SeqpatError` that says what to change.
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
