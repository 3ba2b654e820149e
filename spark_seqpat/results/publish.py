"""Saving and loading results on any file system, so that none is ever lost or half-written.

A folder is ours if it has the marker, and complete if it has the manifest. A new result is written
in full beside the old one before anything of that is touched. No step relies on an atomic rename of
a folder, which object stores do not have.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JJavaError

from spark_seqpat.engines.files import Files
from spark_seqpat.model.errors import InputError, SeqpatError, UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.paths import MARKER, shown
from spark_seqpat.model.tables import Tables
from spark_seqpat.results.folder import MANIFEST, REPORT, TABLES, read_folder, write_folder

STAGING = "_staging"


def claim(
    files: Files,
    path: str,
    overwrite: bool,
    inputs: Iterable[str] = (),
    marker: str = MARKER,
    last: str = MANIFEST,
) -> None:
    """Check that we may write to `path`, and mark the folder as ours. `last` marks it complete."""
    with failing_as(UsageError, f"Cannot write to {shown(path)}"):
        folder = files.qualified(path)
        for source in inputs:
            if f"{files.qualified(source)}/".startswith(folder.rstrip("/") + "/"):
                raise UsageError(f"{shown(path)} holds the input. Choose another output folder.")
        entry = files.entry(path)
        if entry and not entry.is_folder:
            raise UsageError(f"{shown(path)} is a file. The output is a folder.")
        names = {child.name for child in files.children(path)} if entry else set()
        if names and marker not in names:
            raise UsageError(
                f"{shown(path)} holds files that seqpat did not write. Choose a new folder."
            )
        if last in names and not overwrite:
            raise UsageError(
                f"{shown(path)} already holds a result. "
                f"Add {option('overwrite', True)} to replace it."
            )
        files.touch(f"{path}/{marker}")


def save_result(files: Files, tables: Tables, report: str, path: str) -> None:
    """Write to a folder that has been claimed. The driver writes, so a local path is its own."""
    staging = f"{path}/{STAGING}"
    with (
        tempfile.TemporaryDirectory() as local,
        failing_as(SeqpatError, f"Saving to {shown(path)} failed"),
    ):
        write_folder(tables, report, Path(local))
        files.delete(staging)
        files.upload(Path(local), staging)

        files.delete(f"{path}/{MANIFEST}")
        for name in *TABLES, REPORT:
            files.delete(f"{path}/{name}")
            if (Path(local) / name).exists():
                files.move(f"{staging}/{name}", f"{path}/{name}")
        # Moving the manifest is the very last step, so a run is either complete or repeatable.
        pending = f"{path}/_{MANIFEST}"
        files.delete(pending)
        files.move(f"{staging}/{MANIFEST}", pending)
        files.delete(staging)
        files.move(pending, f"{path}/{MANIFEST}")


def load_result(files: Files, path: str) -> Tables:
    with (
        tempfile.TemporaryDirectory() as local,
        failing_as(InputError, f"Cannot read {shown(path)}"),
    ):
        for name in MARKER, MANIFEST, *TABLES:
            if files.entry(f"{path}/{name}"):
                files.download(f"{path}/{name}", Path(local) / name)
        tables = read_folder(Path(local), shown(path))
        if (Path(local) / MANIFEST).read_bytes() != files.head(f"{path}/{MANIFEST}", 2**30):
            raise InputError(f"{shown(path)} was replaced while it was read. Try again.")
        return tables


@contextmanager
def failing_as(kind: type[SeqpatError], what: str) -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        raise kind(f"{what}: {error.java_exception.getMessage()}") from None
    except OSError as error:
        raise kind(f"{what}: {error}") from None
