"""How the cost of a row in the sort phase grows with the log, measured without such a log.

A sample is scanned, and its tally is multiplied up. Its real chunks are then dealt under the plan
that the larger log would get, and shuffled by Spark to as many places as each of that log's tasks
would send to. A sample leaves each place nearly empty, so the places are pooled into full buckets
before they are sorted. Parcels and shuffle blocks thus have the size that they would have.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from bench.enlarged import Enlarged
from bench.measure import table
from bench.shapes import CLICKS, FASHION
from bench.workloads import COLUMNS, Places
from spark_seqpat.engines.buckets import DEALT, as_rows
from spark_seqpat.engines.engine import SMALL_BATCHES
from spark_seqpat.engines.frames import map_batches
from spark_seqpat.engines.session import engine_of
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.histories.tally import Tally
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.sorting import spark_steps

SIZES = {"30 million": 3e7, "1 billion": 1e9, "10 billion": 1e10, "100 billion": 1e11}
ROWS_PER_CORE = 40_000_000
OPTIONS = ReadingOptions.of(COLUMNS)


def growth(spark: SparkSession, places: Places) -> None:
    retail = "CustomerID customer", "InvoiceDate time", "StockCode item", "Description label"
    # Each log comes with the number of files in its sample. Cheap rows need a larger one.
    logs = {
        "Retail with labels": (Enlarged("Retail", 100).folder(places), 25, retail),
        "Fashion": (FASHION.folder(places), 6, tuple(COLUMNS)),
        "Clicks": (CLICKS.folder(places), 6, tuple(COLUMNS)),
    }

    def rows() -> Iterator[list[Any]]:
        for name, (folder, count, columns) in logs.items():
            files = sorted(map(str, folder.glob("*.parquet")))[:count]
            sample = spark.read.parquet(*files).selectExpr(*columns)
            yield from ([name, *row] for row in _at_each_size(sample))

    headings = ["Log", "As if of rows", "Cores", "Buckets", "Rounds"]
    table([*headings, "Core-seconds per million rows", "Shuffled bytes per row"], rows())


def _at_each_size(sample: DataFrame) -> Iterator[list[Any]]:
    engine, rows = engine_of(sample.sparkSession), sample.count()
    with engine.kept(spark_steps.scan(sample, OPTIONS)) as scanned:
        tally = spark_steps.tally_of(scanned)
        own = Shuffle.of(OPTIONS, Clock("local"), tally, engine.cores)
        with engine.batches_of(SMALL_BATCHES):
            # The first run only warms up the JVM.
            _deal_and_sort(scanned, own, own.buckets)
            for name, size in SIZES.items():
                cores = max(2, round(size / ROWS_PER_CORE))
                plan = Shuffle.of(OPTIONS, own.clock, _multiplied(tally, size / rows), cores)
                seconds, shuffled = _deal_and_sort(scanned, plan, own.buckets)
                cost = f"{seconds * engine.cores / rows * 1e6:.2f}"
                yield [name, cores, plan.buckets, min(plan.stripes, 2), cost, shuffled / rows]


def _multiplied(tally: Tally, factor: float) -> Tally:
    sizes: dict[str, Any] = {
        name: round(getattr(tally, name) * factor)
        for name in ("entries", "id_bytes", "chunks", "tasks")
    }
    return replace(tally, **sizes)


def _deal_and_sort(scanned: DataFrame, plan: Shuffle, pools: int) -> tuple[float, int]:
    """Return the seconds, and the bytes that Spark wrote to its shuffles."""

    def pooled(parcels: DataFrame, places: int, step: Callable[..., Any], schema: str) -> DataFrame:
        received = parcels.repartition(places, "key").coalesce(pools)
        return map_batches(received, partial(_on_all, step), schema)

    start, before = time.perf_counter(), _shuffled_bytes(scanned.sparkSession)
    parcels, places = spark_steps.dealt(plan, scanned), plan.buckets // plan.stripes
    if plan.stripes > 1:
        parcels = pooled(parcels, places, lambda cells: as_rows(plan.deal_again(cells)), DEALT)
        places = plan.stripes
    pooled(parcels, places, partial(_sort, plan), "baskets long").collect()
    return time.perf_counter() - start, _shuffled_bytes(scanned.sparkSession) - before


def _on_all(step: Callable[..., Any], batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    if cells := [batch["parcel"] for batch in batches]:
        yield step(pa.concat_arrays(cells))


def _sort(plan: Shuffle, cells: pa.Array) -> pa.RecordBatch:
    return pa.record_batch({"baskets": [len(plan.sort(plan.opened(cells)).times)]})


def _shuffled_bytes(spark: SparkSession) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    return int(context.statusStore().executorSummary("driver").totalShuffleWrite())
