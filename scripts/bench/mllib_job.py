"""MLlib's PrefixSpan; and, as a script, the whole Retail 1% job written with it."""

from __future__ import annotations

import math
import sys
from pathlib import Path

from pyspark.ml.fpm import PrefixSpan
from pyspark.sql import DataFrame

from bench.workloads import Places, as_sequences, events
from spark_seqpat.cli.session import spark_session


def prefix_span(histories: DataFrame, min_count: int, customers: int) -> DataFrame:
    """Half a customer less, because MLlib rounds up in floating point."""
    miner = PrefixSpan(minSupport=(min_count - 0.5) / customers, maxPatternLength=1000)
    return miner.findFrequentSequentialPatterns(histories)


if __name__ == "__main__":
    data, output = map(Path, sys.argv[1:])
    with spark_session(None, {}, verbose=False) as spark:
        histories = as_sequences(events(spark, Places(data, data, None, output), "Retail"))
        # Adaptive execution may leave so small a table in one partition, and MLlib on one core.
        histories = histories.repartition(spark.sparkContext.defaultParallelism).cache()
        customers = histories.count()
        prefix_span(histories, math.ceil(customers / 100), customers).write.parquet(
            str(output), "overwrite"
        )
