"""Remembering each pass's totals, so that a run whose driver died picks up where it stopped.

The algorithms simply run again, and their passes are answered from disk for as long as they ask the
same of the same events.
"""

from __future__ import annotations

import hashlib
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType

import numpy as np

from spark_seqpat import __version__
from spark_seqpat.algorithms.blocks import Blocks, Job, Total
from spark_seqpat.algorithms.query import Query
from spark_seqpat.engines.files import Files
from spark_seqpat.kernels.blocks import digests
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.paths import MARKER, shown
from spark_seqpat.results.publish import failing_as


class Checkpointed:
    """Histories whose totals are kept under a hash of all that they depend on."""

    def __init__(
        self, files: Files, folder: str, blocks: Blocks, query: Query, log: PassLog
    ) -> None:
        self._blocks, self._files, self._log = blocks, files, log
        events = blocks.total(Job("hashing the events", _digest, (), 8), 1, limit=8).counts
        self._folder = f"{folder}/{_hash((__version__, repr(query.settings), events))}"
        with failing_as(UsageError, f"Cannot write to {option('checkpoint', shown(folder))}"):
            files.touch(f"{self._folder}/{MARKER}")

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        path = f"{self._folder}/{_hash((job.kernel, job.arguments, threshold, limit))}.npz"
        with tempfile.TemporaryDirectory() as folder:
            local = Path(folder) / "total.npz"
            if self._files.entry(path):
                self._files.download(path, local)
                # A zip ends with its index and has checksums, so a half-written one does not open.
                with suppress(zipfile.BadZipFile, EOFError, ValueError), np.load(local) as stored:
                    total = Total(
                        Counts(stored["keys"], stored["counts"]), *stored["sizes"].tolist()
                    )
                    self._log.resumed += 1
                    return total
            total = self._blocks.total(job, threshold, limit)
            np.savez(local, **total.counts._asdict(), sizes=[total.counted, total.reached])
            self._files.upload(local, path)
            return total


def _digest(block: Block) -> Iterator[Counts]:
    """Sums do not depend on order. Adding the hashes byte by byte keeps them from overflowing."""
    octets = digests(block)[np.diff(block.histories) > 0].view(np.uint8).reshape(-1, 8)
    yield Counts.of_dense(octets.sum(axis=0, dtype=np.int64))


def _hash(value: object) -> str:
    """By content. A pickle would also depend on which objects happen to be shared."""
    if isinstance(value, tuple):
        content = " ".join(map(_hash, value)).encode()
    elif isinstance(value, np.ndarray):
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, FunctionType):
        content = f"{value.__module__}.{value.__qualname__}".encode()
    else:
        content = repr(value).encode()
    return hashlib.sha256(content).hexdigest()[:32]
