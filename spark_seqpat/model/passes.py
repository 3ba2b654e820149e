"""The record of a run's passes, for progress displays and the manifest."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

CHANGE_OF_COURSE = "changing to clospan"


@dataclass
class Pass:
    """One pass over the histories, in the given `phase` of a run.

    It counts so many `candidates`, of which so many prove `frequent`, in so many `seconds`.
    `length` is the longest of its candidates' `lengths`. What does not apply is None.
    """

    phase: str
    length: int | None = None
    candidates: int | None = None
    frequent: int | None = None
    seconds: float = 0.0
    lengths: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.length is not None and not self.lengths:
            self.lengths = [self.length]

    @property
    def name(self) -> str:
        if len(self.lengths) > 1:
            return f"{self.phase}, lengths {self.lengths[0]}-{self.length}"
        return self.phase if self.length is None else f"{self.phase}, length {self.length}"


class Progress(Protocol):
    """What the keyword `progress` takes: an object that is told as each pass starts and ends."""

    def started(self, step: Pass) -> None:
        """Take note that this pass begins."""

    def finished(self, step: Pass) -> None:
        """Take note that this pass is over. Its `frequent` and `seconds` are now filled in."""


@dataclass
class PassLog:
    """The passes of one run so far, and what else its manifest says about the search."""

    progress: Progress | None = None
    passes: list[Pass] = field(default_factory=list)
    skipped_lengths: list[int] = field(default_factory=list)
    resumed: int = 0
    changed_course: str | None = None
    _clock: float = field(default_factory=time.perf_counter)

    @contextmanager
    def record(self, step: Pass) -> Iterator[Pass]:
        """Announce a pass, time it and keep it.

        Its time runs from the end of the pass before, so that it includes making its candidates.
        """
        if self.progress:
            self.progress.started(step)
        yield step
        now = time.perf_counter()
        step.seconds, self._clock = round(now - self._clock, 3), now
        self.passes.append(step)
        if self.progress:
            self.progress.finished(step)

    def change_course(self, reason: str) -> None:
        self.changed_course, self.skipped_lengths = reason, []
        with self.record(Pass(CHANGE_OF_COURSE)):
            pass

    def job_name(self, step: Pass) -> str:
        return f"pass {len(self.passes) + 1}: {step.name}"
