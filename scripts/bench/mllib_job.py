"""MLlib's PrefixSpan; and, as a script for spark-submit, the whole job written with it."""

from __future__ import annotations

import math
import sys
from fractions import Fraction

from pyspark.ml.fpm import PrefixSpan
from pyspark.sql import DataFrame, SparkSession

from bench.workloads import COLUMNS, as_sequences


def prefix_span(histories: DataFrame, min_count: int, customers: int) -> DataFrame:
    """Half a customer less, because MLlib rounds up in floating point."""
    miner = PrefixSpan(minSupport=(min_count - 0.5) / customers, maxPatternLength=1000)
    return miner.findFrequentSequentialPatterns(histories)


if __name__ == "__main__":
    log, output, *flags = sys.argv[1:]
    given = dict(zip(flags[::2], flags[1::2], strict=True))
    spark = SparkSession.builder.getOrCreate()
    rows = spark.read.parquet(log).where(given.get("--where", "true"))
    rows = rows.select(*(given[f"--{role}"] for role in COLUMNS)).toDF(*COLUMNS).dropna()
    # Adaptive execution may leave so small a table in one partition, and MLlib on one core.
    histories = as_sequences(rows).repartition(4 * spark.sparkContext.defaultParallelism).cache()
    customers, share = histories.count(), Fraction(given["--min-support"].removesuffix("%")) / 100
    patterns = prefix_span(histories, math.ceil(customers * share), customers)
    patterns.write.parquet(output, "overwrite")
