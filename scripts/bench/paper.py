"""The experiments of the 1995 paper, on our code."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from pyspark.sql import SparkSession

from bench.measure import table, timed
from bench.workloads import Places, as_sequences, cached, sequences
from spark_seqpat import LimitError, mine

ALGORITHMS = "apriori-some", "apriori-all", "dynamic-some"
SUPPORTS = 1.0, 0.75, 0.5, 0.33, 0.25, 0.2
Lines = dict[str, dict[float, float]]


def falling_support(spark: SparkSession, places: Places) -> None:
    """Single runs. Candidates are those that were listed or generated, past the item pairs."""
    seconds: Lines = {name: {} for name in ALGORITHMS}
    candidates: Lines = {name: {} for name in ALGORITHMS}

    def cell(algorithm: Any, support: float) -> str:
        start = time.perf_counter()
        try:
            result = mine(
                df, sequence="sequence", min_support=f"{support}%", algorithm=algorithm, links=False
            )
        except LimitError:
            return "stops: too many candidates"
        seconds[algorithm][support] = time.perf_counter() - start
        passes = [step for step in result.manifest["passes"] if (step["length"] or 0) > 1]
        candidates[algorithm][support] = counted = sum(step["candidates"] for step in passes[1:])
        return f"{seconds[algorithm][support]:.1f} s, {len(passes)} passes, {counted:,}"

    with cached(sequences(spark, places, "Quest")) as df:
        mine(df, sequence="sequence", min_support="1%", algorithm="dynamic-some")
        table(
            ["Support", *ALGORITHMS],
            ([f"{s}%", *(cell(a, s) for a in ALGORITHMS)] for s in SUPPORTS),
        )
    for name, lines, label in (
        ("support-time", seconds, "seconds"),
        ("support-candidates", candidates, "candidates"),
    ):
        _plot(places.out / f"{name}.png", lines, "minimum support, %", label, falling=True)


def more_customers(spark: SparkSession, places: Places) -> None:
    lines: Lines = {"0.5%": {}, "0.25%": {}}

    def rows() -> Iterator[list[Any]]:
        rows = spark.read.parquet(str(places.quest(spark, 500_000)))
        for customers in 62_500, 125_000, 250_000, 500_000:
            with cached(as_sequences(rows.where(rows.customer < customers))) as df:
                for support, line in lines.items():
                    run = partial(mine, df, sequence="sequence", min_support=support, links=False)
                    line[customers / 1000], _ = timed(run)
            yield [customers, *(line[customers / 1000] for line in lines.values())]

    table(["Customers", *(f"Seconds at {support}" for support in lines)], rows())
    _plot(places.out / "customers.png", lines, "thousands of customers", "seconds", falling=False)


def _plot(path: Path, lines: Lines, across: str, up: str, falling: bool) -> None:
    figure = Figure(figsize=(5, 3.2), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    for (name, points), marker in zip(lines.items(), "osd", strict=False):
        axes.plot(list(points), list(points.values()), marker=marker, label=name)
    if falling:
        axes.invert_xaxis()
        axes.set_yscale("log")
    else:
        axes.set(xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
