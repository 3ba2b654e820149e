"""The two steps behind `spark_seqpat.ml`: choosing patterns, and finding who has them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_seqpat.api.arguments import MineArguments
from spark_seqpat.api.count import count_table
from spark_seqpat.api.mine import mine
from spark_seqpat.api.prepare import PreparedHistories, prepare
from spark_seqpat.counting.features import feature_rows, most_telling
from spark_seqpat.counting.matches import Wanted
from spark_seqpat.counting.named_patterns import listed_patterns
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.reading_options import ReadingOptions


def choose_patterns(
    events: DataFrame, keywords: dict[str, Any], label: str | None, most: int, most_labels: int
) -> list[list[Any]]:
    """Return the text and the sequence of each pattern that is to be a feature."""
    # Patterns that have the very same customers would be the same feature, so only one is kept.
    kind: dict[str, Any] = {} if keywords.get("top_k") else {"patterns": "closed"}
    with _prepared(events, keywords, label) as histories:
        result = mine(histories, **kind | keywords)
        patterns = result.tables.patterns
        if not len(patterns):
            raise UsageError("No pattern is frequent, so there is no feature. Lower minSupport.")
        kept = np.argsort(-patterns["freq"].to_numpy(), kind="stable")[:most]
        if label:
            counts = count_table(histories, result, by=label).table
            if (labels := len(counts) // len(patterns)) > most_labels:
                raise UsageError(
                    f"labelCol has {labels:,} different values, and is for up to {most_labels} "
                    "classes. For a quantity, name a column that sorts it into bands."
                )
            freq = counts["freq"].to_numpy().reshape(-1, labels)
            kept = most_telling(freq, counts["customers"].to_numpy()[:labels], most)
    return [[row["pattern"], row["sequence"]] for row in patterns.take(kept).to_pylist()]


def patterns_had(
    events: DataFrame, keywords: dict[str, Any], label: str | None, sequences: list[Any]
) -> DataFrame:
    """Return what `feature_rows` does, for these sequences."""
    with _prepared(events, keywords, label) as prepared:
        histories = prepared.histories
        if (options := MineArguments.of(keywords)).needs_dates:
            histories = histories.with_dates()
        named = listed_patterns(pa.array(sequences), histories)
        rows: DataFrame = feature_rows(
            histories, Wanted.of(named, options.timing(histories.clock.instants))
        )
    return rows


def _prepared(events: DataFrame, keywords: dict[str, Any], label: str | None) -> PreparedHistories:
    return prepare(events, by=label, **MineArguments.of(keywords).only(ReadingOptions).as_json())
