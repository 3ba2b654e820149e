"""What each feature costs on an enlarged log: as a whole command, and on prepared histories."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from bench.enlarged import Enlarged
from bench.measure import SEQPAT, succeeded, table
from bench.workloads import RETAIL_FLAGS, Places
from spark_seqpat import evaluate, load, mine, prepare
from spark_seqpat.model.naming import flag

LOG = Enlarged("Retail", 10)
SPLITS = ["2011-08-01", "2011-10-01"]
RULES: dict[str, Any] = {"min_support": "1%", "min_confidence": 0}
FEATURES: list[dict[str, Any]] = [
    {"min_support": "1%"},
    {"min_support": "1%", "max_gap": "30d"},
    {"min_support": "1%", "max_gap": "30d", "window": "1d"},
    {"top_k": 1000, "min_length": 2},
    RULES,
]


def features(spark: SparkSession, places: Places) -> None:
    table(["On Retail ×10", "Whole command", "In Python, prepared"], _rows(spark, places))


def _rows(spark: SparkSession, places: Places) -> Iterator[list[Any]]:
    log, stored = LOG.folder(places), places.out / "features"

    def command(*arguments: object) -> float:
        return succeeded([*SEQPAT, *arguments]).seconds

    def flags(options: dict[str, Any]) -> list[str]:
        return [str(part) for name, value in options.items() for part in (flag(name), value)]

    def written(rows: Callable[[], DataFrame]) -> float:
        return _seconds(lambda: rows().write.parquet(str(places.out / "rows"), mode="overwrite"))

    df, columns = spark.read.parquet(str(log)), RETAIL_FLAGS[1::2]
    with prepare(
        df, customer=columns[0], time=columns[1], item=columns[2], where=columns[3]
    ) as histories:
        mine(histories, min_support="3%", min_confidence=0, max_gap="30d")
        for options in FEATURES:
            saving = "--output", stored, "--overwrite"
            whole = command("mine", log, *RETAIL_FLAGS, *flags(options), *saving)
            yield [
                f"`{' '.join(flags(options))}`",
                whole,
                _seconds(partial(mine, histories, **options)),
            ]
        result = load(spark, stored)
        whole = command("predict", stored, log, "--output", places.out / "offers", "--overwrite")
        yield ["Predicting with those rules", whole, written(partial(result.predict, histories))]
        yield ["Matching all those patterns", "", written(partial(result.match, histories))]
        whole = command("evaluate", log, *RETAIL_FLAGS, *flags(RULES), "--split", *SPLITS)
        yield [
            "A backtest at two splits",
            whole,
            _seconds(partial(evaluate, histories, splits=SPLITS, **RULES)),
        ]


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start
