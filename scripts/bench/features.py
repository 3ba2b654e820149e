"""What each feature costs on a log of fashion sales: as a command, and on prepared histories."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from bench.measure import SEQPAT, succeeded, table
from bench.shapes import FASHION, SHAPE_FLAGS
from bench.workloads import COLUMNS, Places
from spark_seqpat import count, evaluate, load, mine, prepare
from spark_seqpat.ml import PatternFeatures
from spark_seqpat.model.naming import flag

LOG = FASHION._replace(rows=4_000_000, customers=150_000)
SPLIT = "2025-10-01"
SUPPORT: dict[str, Any] = {"min_support": "0.03%"}
RULES: dict[str, Any] = SUPPORT | {"min_confidence": 0}
FEATURES: list[dict[str, Any]] = [
    {},
    SUPPORT,
    SUPPORT | {"max_gap": "180d"},
    SUPPORT | {"max_span": "180d"},
    SUPPORT | {"max_skip": 5},
    SUPPORT | {"from_first": True},
    SUPPORT | {"max_gap": "180d", "window": "7d"},
    {"top_k": 1000, "min_length": 2},
    RULES,
]


def features(spark: SparkSession, places: Places) -> None:
    table(["Feature", "Whole command", "In Python, prepared"], _rows(spark, places))


def _rows(spark: SparkSession, places: Places) -> Iterator[list[Any]]:
    log, stored = LOG.folder(places), places.out / "features"
    to_rows = "--output", places.out / "command-rows", "--overwrite"

    def command(*arguments: object) -> float:
        return succeeded([*SEQPAT, *arguments]).seconds

    def written(rows: Callable[[], DataFrame]) -> float:
        return _seconds(lambda: rows().write.parquet(str(places.out / "rows"), mode="overwrite"))

    df = spark.read.parquet(str(log))
    with prepare(df, **COLUMNS, by="channel") as histories:
        # The first run only warms up the session.
        mine(histories, min_support="0.3%", min_confidence=0, max_gap="30d")
        for options in FEATURES:
            flags = _flags(options)
            whole = command("mine", log, *SHAPE_FLAGS, *flags, "--output", stored, "--overwrite")
            name = f"`{' '.join(flags)}`" if flags else "No threshold"
            yield [name, whole, _seconds(partial(mine, histories, **options))]

        result = load(spark, stored)
        first, by = result.tables.patterns["pattern"][0].as_py(), ("--by", "channel")
        uses: dict[str, tuple[list[object], Callable[[], DataFrame]]] = {
            "Predicting with those rules": (
                ["predict", stored, log],
                partial(result.predict, histories),
            ),
            "Counting those patterns by segment": (
                ["count", log, "--from", stored, *by],
                partial(count, histories, result, by="channel"),
            ),
            "Who stalled in one pattern": (
                ["explain", stored, log, first, "--stalled-at", 1],
                partial(result.match, histories, first, stalled_at=1),
            ),
        }
        for name, (arguments, rows) in uses.items():
            yield [name, command(*arguments, *to_rows), written(rows)]
        yield ["Matching all those patterns", "", written(partial(result.match, histories))]
        whole = command("evaluate", log, *SHAPE_FLAGS, *_flags(RULES), "--split", SPLIT)
        yield ["A backtest", whole, _seconds(partial(evaluate, histories, splits=[SPLIT], **RULES))]
    stage = PatternFeatures(**{f"{role}Col": role for role in COLUMNS}, minSupport=0.0003)
    yield [
        "`PatternFeatures`, fitted and applied, from files",
        "",
        written(lambda: stage.fit(df).transform(df)),
    ]


def _flags(options: dict[str, Any]) -> list[str]:
    pairs = (
        [flag(name)] if value is True else [flag(name), str(value)]
        for name, value in options.items()
    )
    return [part for pair in pairs for part in pair]


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start
