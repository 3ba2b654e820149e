"""What constraints, top-k, rules and predictions cost beside plain mining, from cached events."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from bench.measure import table, timed
from bench.workloads import COLUMNS, Places, cached, events
from spark_seqpat import Result, mine

HEADINGS = ["Run", "Seconds", "Patterns", "Rules or rows"]


def features(spark: SparkSession, places: Places) -> None:
    table(HEADINGS, _rows(spark, places))


def predictions(spark: SparkSession, places: Places) -> None:
    table(HEADINGS, _prediction_rows(spark, places))


def _mined(name: str, df: DataFrame, **options: Any) -> tuple[list[Any], Result]:
    def run() -> Result:
        result = mine(df, **COLUMNS, **options)
        result.patterns.count()
        return result

    seconds, result = timed(run)
    return [name, seconds, result.manifest["patterns"], result.manifest["rules"] or ""], result


def _rows(spark: SparkSession, places: Places) -> Iterator[list[Any]]:
    with cached(events(spark, places, "Retail")) as df:
        _mined("warming up", df, min_support="2%", max_gap="30d", min_confidence=0)
        _mined("warming up", df, min_support="1%")
        yield _mined("Retail 1%", df, min_support="1%")[0]
        yield _mined("… `--max-gap 30d`", df, min_support="1%", max_gap="30d")[0]
        yield _mined("… and `--window 1d`", df, min_support="1%", max_gap="30d", window="1d")[0]
        yield _mined("Retail 1%, `--min-confidence 0`", df, min_support="1%", min_confidence=0)[0]
        row, top = _mined("Retail `--top-k 1000 --min-length 2`", df, top_k=1000, min_length=2)
        yield row
        count = int(top.tables.patterns["freq"].to_numpy().min())
        yield _mined(
            f"… as `--min-count {count}`", df, min_count=count, min_length=2, patterns="all"
        )[0]

    with cached(events(spark, places, "Journey")) as df:
        yield _mined(
            "Journey 5%, `--max-gap 30d --patterns all`",
            df,
            min_support="5%",
            max_gap="30d",
            patterns="all",
        )[0]
        yield _mined(
            "Journey by category, `--max-gap 7d --no-repeats --min-length 2 --top-k 200`",
            df,
            taxonomy=spark.read.parquet(str(places.journey / "products.parquet")),
            levels=["product_id", "product_category", "department"],
            level="product_category",
            max_gap="7d",
            no_repeats=True,
            min_length=2,
            top_k=200,
        )[0]


def _prediction_rows(spark: SparkSession, places: Places) -> Iterator[list[Any]]:
    with cached(events(spark, places, "Quest")) as df:
        yield _mined("Quest 0.25%", df, min_support="0.25%")[0]
        row, result = _mined("… `--min-confidence 0`", df, min_support="0.25%", min_confidence=0)
        yield row
        seconds, _ = timed(lambda: result.predict(df).write.format("noop").mode("overwrite").save())
        yield ["… `predict`, 10 items for each customer", seconds, "", result.predict(df).count()]
