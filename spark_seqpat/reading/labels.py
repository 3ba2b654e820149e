"""Readable names for items."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_seqpat.reading.log import Log


def commonest_labels(log: Log, items: DataFrame) -> dict[Any, str]:
    """The label on most rows of each of these items; of equals, the first in text order."""
    labelled = log.usable.dropna(subset="label").groupBy("item", "label").count()
    best = F.min(F.struct(-F.col("count"), "label"))["label"]
    rows = labelled.join(F.broadcast(items), "item", "semi").groupBy("item").agg(best).collect()
    return {row[0]: row[1] for row in rows}
