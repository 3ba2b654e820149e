"""Against MLlib's PrefixSpan and SPMF. A time is reported only for an equal answer."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from bench.measure import run_command, table, timed
from bench.mllib_job import prefix_span
from bench.workloads import WORKLOADS, Places, cached, sequences
from spark_seqpat import mine

Answer = dict[tuple[frozenset[Any], ...], int]

SPMF_MINERS = ("PrefixSpan", "CM-SPADE", "VMSP")


def as_answer(rows: list[Any]) -> Answer:
    return {tuple(map(frozenset, row["sequence"])): row["freq"] for row in rows}


def require_equal(ours: Answer, theirs: Answer, peer: str) -> None:
    if ours != theirs:
        raise SystemExit(f"{peer} disagrees: {len(theirs):,} patterns against our {len(ours):,}")


def materialised(patterns: DataFrame) -> DataFrame:
    patterns.select("sequence", "freq").persist().count()
    return patterns.select("sequence", "freq")


def time_patterns(run: Any) -> tuple[float, Answer]:
    """Until the patterns are cached in Spark. Fetching them for the comparison is not timed."""
    made: list[DataFrame] = []
    seconds, _ = timed(lambda: made.append(materialised(run())))
    answer = as_answer(made[-1].collect())
    for patterns in made:
        patterns.unpersist(blocking=True)
    return seconds, answer


def against_peers(spark: SparkSession, places: Places) -> None:
    with cached(sequences(spark, places, "BMS2")) as df:
        for _ in range(2):
            prefix_span(df, 100, df.count()).count()
        for kind in ("maximal", "all") * 4:
            mine(
                df, sequence="sequence", min_count=100, patterns=kind, links=False
            ).patterns.count()
    ratios: list[tuple[float, float]] = []

    def rows() -> Iterator[list[Any]]:
        for name in (name for name in WORKLOADS if places.only in name):
            row = _compare(spark, places, name)
            ratios.append((row[3] / row[1], row[3] / row[2]))
            yield [row[0], *(f"{s:.2f}" for s in row[1:3]), row[3], *ratios[-1], *row[4:]]
        yield [
            "Geometric mean",
            "",
            "",
            "",
            *map(statistics.geometric_mean, zip(*ratios, strict=True)),
            *[""] * len(SPMF_MINERS),
        ]

    table(
        [
            "Workload",
            "Maximal",
            "All",
            "MLlib",
            "MLlib ÷ maximal",
            "MLlib ÷ all",
            *SPMF_MINERS,
        ],
        rows(),
    )


def _compare(spark: SparkSession, places: Places, name: str) -> list[Any]:
    data, support = WORKLOADS[name]
    with cached(sequences(spark, places, data)) as df:
        options: dict[str, Any] = {"sequence": "sequence", "min_support": support, "links": False}
        manifest = mine(df, **options).manifest
        count, customers = manifest["min_count"], manifest["customers"]
        maximal_seconds, maximal = time_patterns(lambda: mine(df, **options).patterns)
        all_seconds, every = time_patterns(lambda: mine(df, **options, patterns="all").patterns)
        mllib_seconds, theirs = time_patterns(lambda: prefix_span(df, count, customers))
        require_equal(every, theirs, "MLlib")
        require_equal(maximal, _maximal_of(theirs), "MLlib's maximal part")
        spmf: list[Any] = [""] * len(SPMF_MINERS)
        if places.spmf_jar:
            items = _write_spmf(df, places.out / "input.spmf")
            share = (count - 0.5) / customers
            spmf = [
                _spmf(places, miner, share, items, maximal if miner == "VMSP" else every)
                for miner in SPMF_MINERS
            ]
    return [name, maximal_seconds, all_seconds, mllib_seconds, *spmf]


def _maximal_of(frequent: Answer) -> Answer:
    """Without constraints, a pattern is maximal unless it is another with one item deleted."""
    contained = {
        tuple(e for e in (*pattern[:place], element - {item}, *pattern[place + 1 :]) if e)
        for pattern in frequent
        for place, element in enumerate(pattern)
        for item in element
    }
    return {pattern: freq for pattern, freq in frequent.items() if pattern not in contained}


def _write_spmf(df: DataFrame, path: Path) -> list[Any]:
    codes: dict[Any, int] = {}
    with path.open("w") as file:
        for row in df.toLocalIterator():
            baskets = (sorted(codes.setdefault(i, len(codes) + 1) for i in b) for b in row.sequence)
            file.write(" -1 ".join(" ".join(map(str, basket)) for basket in baskets) + " -1 -2\n")
    return [None, *codes]


def _spmf(
    places: Places, algorithm: str, share: float, items: list[Any], ours: Answer
) -> float | str:
    """SPMF's own figure for its time, which leaves out starting Java."""
    output, seconds = places.out / "output.spmf", list[float]()
    while len(seconds) < 3 and max(seconds, default=0) < 5:
        arguments = "run", algorithm, places.out / "input.spmf", output, f"{share:.12f}"
        done = run_command(
            ["java", "-Xmx10g", "-jar", places.spmf_jar, *arguments], places.spmf_seconds
        )
        if not (reported := re.search(r"Total time ~ (\d+) ms", done.output)):
            return f"over {places.spmf_seconds}" if done.exit_code is None else "failed"
        seconds.append(int(reported[1]) / 1000)
    theirs = {}
    for line in output.read_text().splitlines():
        pattern, freq = re.split(r"#?SUP:", line)
        elements = (element.split() for element in pattern.split("-1"))
        theirs[tuple(frozenset(items[int(i)] for i in e) for e in elements if e)] = int(freq)
    return (
        statistics.median(seconds)
        if theirs == ours
        else f"{statistics.median(seconds):.1f}, answer differs"
    )
