"""Remembering each pass's totals, so that a run whose driver died picks up where it stopped.

No state of the search is saved. The algorithms simply run again, and a pass is answered from disk
if the same pass was made before, with the same settings and on the same data.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType

import numpy as np

from spark_seqpat import __version__
from spark_seqpat.algorithms.jobs import Blocks, Job, Total
from spark_seqpat.algorithms.query import Query
from spark_seqpat.findings.visits import Visits
from spark_seqpat.kernels.hashes import history_hashes
from spark_seqpat.model.block import Block
from spark_seqpat.model.counts import Counts
from spark_seqpat.model.errors import SeqpatError, UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.paths import MARKER, shown
from spark_seqpat.model.ragged import Ragged
from spark_seqpat.results.destination import output_path
from spark_seqpat.storage.file_system import Files, failing_as

_SEAL = hashlib.sha256().digest_size


class Checkpoint:
    """A folder with a file of totals for each pass. Making one checks that it can be written."""

    def __init__(self, files: Files, path: str) -> None:
        self._files, self._folder = files, output_path(files, path)
        self.saved: set[str] = set()
        self._failure = f"Cannot write to {option('checkpoint', shown(path))}"
        with failing_as(UsageError, self._failure):
            files.write(f"{self._folder}/totals/{MARKER}")

    def __call__(self, blocks: Blocks, query: Query, log: PassLog) -> Blocks:
        """Wrap the blocks, so that each total is saved under a hash of all that it depends on."""
        events = blocks.total(Job("hashing the events", _digest, (), 8), 1, limit=8).counts
        run = _hash((__version__, json.dumps(query.settings.as_json()), events))
        return _Remembering(self, run, blocks, log)

    def load(self, key: str) -> Total | None:
        """Return the totals that were saved under this key, or None.

        A file starts with its *seal*, a hash of its key and content. One whose seal does not match,
        such as a half-written one, is ignored.
        """
        with suppress(OSError):
            stored = self._files.read(f"{self._folder}/totals/{key}")
            if stored[:_SEAL] == _seal(key, stored[_SEAL:]):
                numbers = np.frombuffer(stored, "<i8", offset=_SEAL).astype(np.int64)
                return Total(Counts(*numbers[2:].reshape(2, -1)), *numbers[:2].tolist())
        return None

    def save(self, key: str, total: Total) -> None:
        self.saved.add(key)
        content = np.concatenate([total[1:], *total.counts]).astype("<i8").tobytes()
        with failing_as(SeqpatError, self._failure):
            self._files.write(f"{self._folder}/totals/{key}", _seal(key, content) + content)


@dataclass(frozen=True)
class _Remembering:
    """Blocks that answer a pass from the checkpoint if they can, and otherwise make and save it.

    `run` is a hash of the version, the settings and the data.
    """

    checkpoint: Checkpoint
    run: str
    blocks: Blocks
    log: PassLog

    def total(self, job: Job, threshold: int, limit: int) -> Total:
        key = _hash((self.run, job.kernel, job.arguments, threshold, limit))
        if (total := self.checkpoint.load(key)) is not None:
            self.log.resumed += key not in self.checkpoint.saved
            return total
        self.checkpoint.save(key, total := self.blocks.total(job, threshold, limit))
        return total


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _digest(stored: Block | Visits) -> Iterator[Counts]:
    """Yield a fingerprint of the histories as 8 counts, whose totals ignore the partitioning.

    Each history has a 64-bit hash. Count i is the sum of byte i of all the hashes, which cannot
    overflow as a sum of whole hashes would.
    """
    block = stored.as_block() if isinstance(stored, Visits) else stored
    octets = history_hashes(block)[np.diff(block.histories) > 0].view(np.uint8).reshape(-1, 8)
    yield Counts.of_dense(octets.sum(axis=0, dtype=np.int64))


def _hash(value: object) -> str:
    """Hash a value by its content. A pickle would also depend on which objects are shared."""
    if isinstance(value, tuple):
        content = " ".join(map(_hash, value)).encode()
    elif isinstance(value, Ragged):
        return _hash((value.starts, value.values))
    elif isinstance(value, np.ndarray):
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, FunctionType):
        content = f"{value.__module__}.{value.__qualname__}".encode()
    elif value is None or isinstance(value, str | int | float | np.integer):
        content = repr(value).encode()
    else:
        raise TypeError(
            f"A pass cannot be checkpointed with a {type(value).__name__} among its arguments."
        )
    return hashlib.sha256(content).hexdigest()[:32]
