"""Clocks, memory gauges and Markdown tables."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil
from pyspark.sql import SparkSession

from spark_seqpat.model.result_tables import Tables
from spark_seqpat.results.folder import load_result
from spark_seqpat.storage.file_system import Files

Answer = TypeVar("Answer")
SEQPAT = [sys.executable, "-c", "from spark_seqpat.cli.main import main; main()"]


def read_folder(path: Path) -> Tables:
    """A result that a command stored on this machine."""
    return load_result(Files(SparkSession.active), f"file:{path}")


def timed(run: Callable[[], Answer]) -> tuple[float, Answer]:
    """The median of three runs, or one run if it takes 20 seconds or more."""
    seconds: list[float] = []
    while len(seconds) < 3 and max(seconds, default=0) < 20:
        start = time.perf_counter()
        answer = run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), answer


class Command(NamedTuple):
    """Peak resident memory in GB: of the Python driver, the JVM, the largest worker, and all."""

    seconds: float
    exit_code: int | None
    driver: float
    jvm: float
    worker: float
    total: float
    output: str


def run_command(arguments: Sequence[object], timeout: float = 3600) -> Command:
    """Run a process from a cold start. The exit code is None if it had to be stopped."""
    start, peaks = time.perf_counter(), [0.0] * 4
    path = str(Path(__file__).parent.parent)
    process = psutil.Popen(
        list(map(str, arguments)),
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    while True:
        try:
            output = process.communicate(timeout=0.5)[0]
            return Command._make([time.perf_counter() - start, process.returncode, *peaks, output])
        except subprocess.TimeoutExpired:
            if time.perf_counter() - start > timeout:
                process.kill()
                process.wait()
                return Command._make([timeout, None, *peaks, ""])
        with suppress(psutil.Error):
            sizes = [
                (p.name() == "java", p.memory_info().rss / 1e9)
                for p in process.children(recursive=True)
            ]
            own = process.memory_info().rss / 1e9
            jvm, worker = (
                max((size for java, size in sizes if java == kind), default=0.0)
                for kind in (True, False)
            )
            now = own, jvm, worker, own + sum(size for _, size in sizes)
            peaks = list(map(max, peaks, now))


def succeeded(arguments: Sequence[object]) -> Command:
    done = run_command(arguments)
    if done.exit_code != 0:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{done.output[-3000:]}")
    return done


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print each row as soon as it is measured."""

    def line(cells: Sequence[Any]) -> None:
        spelt = (
            f"{c:,}" if isinstance(c, int) else f"{c:.1f}" if isinstance(c, float) else c
            for c in cells
        )
        print(f"| {' | '.join(spelt)} |", flush=True)

    line(headings)
    line(["---", *["---:"] * (len(headings) - 1)])
    for row in rows:
        line(row)
    print()
