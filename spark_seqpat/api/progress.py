"""Showing how a run is getting on, in a terminal, in a notebook or in a job's log."""

from __future__ import annotations

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from spark_seqpat.engines.engine import Engine
from spark_seqpat.engines.session import engine_of
from spark_seqpat.model.passes import Pass, Progress

# Seconds between updates of the line about the running pass. A log cannot rewrite a line, so it
# gets one far less often.
ON_SCREEN, IN_LOG = 1.0, 30.0


@contextmanager
def shown(progress: Progress | bool | None, spark: SparkSession) -> Iterator[Progress | None]:
    """Yield what the keyword `progress` asks for, and keep it up to date while the block lasts."""
    if progress is not None and not isinstance(progress, bool):
        yield progress
        return
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not (is_watched if progress is None else progress):
        yield None
        return
    display = _Display(engine_of(spark), is_watched, lists_passes=bool(progress))
    ticker = threading.Thread(target=display.tick, daemon=True)
    ticker.start()
    try:
        yield display
    finally:
        display.is_over.set()
        ticker.join()
        display.write("")


class _Display:
    """Writes a line about the running pass to standard error, and perhaps one for each finished."""

    def __init__(self, engine: Engine, is_watched: bool, lists_passes: bool) -> None:
        self._engine, self._is_watched, self._lists_passes = engine, is_watched, lists_passes
        self._doing, self._since, self._passes = "starting", time.monotonic(), 0
        self._lock, self._width, self.is_over = threading.Lock(), 0, threading.Event()

    def started(self, step: Pass) -> None:
        self._passes += 1
        counting = f", {step.candidates:,} candidates" if step.candidates else ""
        self._doing, self._since = f"pass {self._passes}: {step.name}{counting}", time.monotonic()

    def finished(self, step: Pass) -> None:
        self._doing, self._since = f"after pass {self._passes}", time.monotonic()
        if self._lists_passes:
            candidates = "" if step.candidates is None else f"{step.candidates:,} candidates"
            kept = {"sort": "frequent items", "maximal": "kept"}.get(step.phase, "frequent")
            frequent = "" if step.frequent is None else f"{step.frequent:,} {kept}"
            line = f"{step.name:<26}{candidates:>24}{frequent:>22}{step.seconds:>6.1f} s"
            self.write(line, stays=True)

    def tick(self) -> None:
        """Say what is running and for how long, until the run is over."""
        while not self.is_over.wait(ON_SCREEN if self._is_watched else IN_LOG):
            seconds, (done, tasks) = time.monotonic() - self._since, self._engine.running_tasks()
            line = f"Running for {seconds:.0f} s, {self._doing}"
            line += f"; {done:,} of {tasks:,} tasks done" if tasks else ""
            if self._is_watched:
                self.write(line[: shutil.get_terminal_size((120, 0)).columns - 1])
            elif seconds >= IN_LOG:
                self.write(line, stays=True)

    def write(self, line: str, stays: bool = False) -> None:
        """Write over the last line, unless that was one that `stays`."""
        with self._lock:
            erased = f"\r{' ' * self._width}\r" if self._width else ""
            print(erased + line, end="\n" if stays else "", file=sys.stderr, flush=True)
            self._width = 0 if stays else len(line)
