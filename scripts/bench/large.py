"""Whole jobs on large logs, from files to files: beside MLlib, the command and a bare scan."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from bench.enlarged import Enlarged
from bench.measure import SEQPAT, Command, read_folder, succeeded, table
from bench.peers import as_answer, require_equal
from bench.shapes import CLICKS, FASHION, FASHION_CSV, LISTINGS, SHAPE_FLAGS, Shape
from bench.submit import JOB, on_the_cluster, submitted
from bench.workloads import JOURNEY_FLAGS, RETAIL_FLAGS, Places
from spark_seqpat.model.result_tables import Tables

RETAIL = [*RETAIL_FLAGS, "--min-support", "1%"]
SHAPES = [*SHAPE_FLAGS, "--min-support", "0.1%"]
AS_MLLIB = ["--patterns", "all", "--no-links"]
LINK_PHASES = {"links", "weights", "rates", "new buyers", "waits", "shares", "order", "first waits"}
Logs = dict[str, tuple[Enlarged | Shape, list[str]]]


class Run(NamedTuple):
    command: Command
    result: Tables

    @property
    def sort(self) -> float:
        return self.result.manifest.passes[0].seconds

    @property
    def links(self) -> float:
        return sum(p.seconds for p in self.result.manifest.passes if p.phase in LINK_PHASES)


def mine(places: Places, log: Path, options: list[str], start: Sequence[object] = ()) -> Run:
    """Run the command, or the job if `start` is the start of a spark-submit command."""
    output, program = places.out / "result", [*start, JOB] if start else [*SEQPAT, "mine"]
    done = succeeded([*program, log, *options, "--output", output, "--overwrite"])
    return Run(done, read_folder(output))


def against_mllib(places: Places) -> None:
    logs: Logs = {
        "Fashion, 0.1%": (FASHION, SHAPES),
        "Clicks, 0.1%": (CLICKS, SHAPES),
        "Retail ×50, 1.6%": (Enlarged("Retail", 50), [*RETAIL_FLAGS, "--min-support", "1.6%"]),
        "Retail ×1, 0.9%": (Enlarged("Retail", 1), [*RETAIL_FLAGS, "--min-support", "0.9%"]),
    }

    def row(name: str, folder: Path, options: list[str]) -> list[Any]:
        ours = mine(places, folder, options + AS_MLLIB, submitted(places))
        output = places.out / "mllib"
        # MLlib does all its work in the JVM, so it gets a larger heap.
        start = submitted(places, ["--driver-memory", "12g"])
        theirs = succeeded(
            [*start, Path(__file__).with_name("mllib_job.py"), folder, output, *options]
        )
        expected = as_answer(pq.read_table(output).to_pylist())
        require_equal(as_answer(ours.result.patterns.to_pylist()), expected, "MLlib")
        seconds, memory = zip(
            *((run.seconds, run.total) for run in (ours.command, theirs)), strict=True
        )
        sizes = ours.result.manifest.rows.read, len(expected)
        return [name, *sizes, *seconds, seconds[1] / seconds[0], *memory]

    headings = ["Log", "Rows", "Patterns", "seqpat", "MLlib", "MLlib ÷ seqpat"]
    rows = (row(n, log.folder(places), o) for n, (log, o) in logs.items() if places.only in n)
    table([*headings, "seqpat, GB", "MLlib, GB"], rows)


def large_logs(places: Places) -> None:
    by_type = [
        *(*JOURNEY_FLAGS, "--taxonomy", str(places.journey / "products.parquet")),
        *("--levels", "product_id,product_type", "--level", "product_type"),
        *("--min-support", "2%", "--max-items", "2"),
    ]
    logs: Logs = {
        "Fashion, 0.1%": (FASHION, SHAPES),
        "Clicks, 0.1%": (CLICKS, SHAPES),
        "Retail ×100, 1%": (Enlarged("Retail", 100), RETAIL),
        "Retail ×100 by product, 1%": (Enlarged("Retail", 100, by_product=True), RETAIL),
        "Journey ×20 by type, 2%": (Enlarged("Journey", 20), by_type),
        "Fashion as CSV, 0.1%": (FASHION_CSV, SHAPES),
        "Listings with labels, 0.1%": (LISTINGS, [*SHAPES, "--label", "label"]),
    }

    def rows() -> Iterator[list[Any]]:
        for name, (log, options) in logs.items():
            if places.only not in name:
                continue
            folder = log.folder(places)
            job, command = (mine(places, folder, options, s) for s in (submitted(places), ()))
            manifest, whole = job.result.manifest, job.command.seconds
            columns = [column.partition(":")[0] for column in manifest.columns.values()]
            columns += ["Quantity"] * ("--where" in options)
            scan = [sys.executable, "-m", "bench.bare_scan", folder, log.file_format, *columns]
            yield [
                *(name, manifest.rows.read, whole, f"{whole / command.command.seconds:.2f}"),
                *(job.sort, job.sort / float(succeeded(scan).output.split()[-1])),
                *(manifest.links, f"{job.links / (whole - job.links):.0%}"),
                f"{max(job.command.worker, command.command.worker):.2f}",
            ]

    headings = ["Log", "Rows", "Submitted job", "÷ command", "Sort phase", "÷ bare scan"]
    table([*headings, "Links", "Links add", "Largest worker, GB"], rows())


def on_a_cluster(places: Places) -> None:
    with on_the_cluster(places) as start:
        run = mine(places, CLICKS.folder(places), SHAPES, start)
    table(
        ["Two executors of one core", "Submitted job", "Sort phase"],
        [["Clicks, 0.1%", run.command.seconds, run.sort]],
    )


def through_connect(places: Places) -> None:
    """The server has just started, and its start is not timed."""
    if not (server := os.environ.get("SEQPAT_CONNECT")):
        print("For Spark Connect, run: scripts/connect scripts/benchmark connect\n")
        return
    log = Enlarged("Retail", 100).folder(places)
    classic, remote = (mine(places, log, [*RETAIL, *more]) for more in ([], ["--master", server]))
    if any(getattr(classic.result, t) != getattr(remote.result, t) for t in ("patterns", "links")):
        raise SystemExit("Spark Connect has another answer")
    runs = {"Classic": classic, "Spark Connect": remote}
    table(
        ["Retail ×100 at 1%", "Whole command", "Sort phase"],
        ([name, run.command.seconds, run.sort] for name, run in runs.items()),
    )
