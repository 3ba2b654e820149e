"""A command's Spark session and its stored results. Spark starts only if it is needed."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.paths import is_local, local_path, shown
from spark_seqpat.model.tables import Tables
from spark_seqpat.results.folder import MANIFEST, read_folder

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_seqpat.engines.files import Files


@dataclass
class Places:
    options: Mapping[str, Any]

    @cached_property
    def spark(self) -> SparkSession:
        """Started at first use, and stopped when the command ends."""
        from spark_seqpat.cli.session import spark_session

        given = self.options
        session = spark_session(
            given.get("master"), given.get("conf") or {}, bool(given.get("verbose")), self.is_small
        )
        return click.get_current_context().with_resource(session)

    @property
    def is_small(self) -> bool:
        """Whether the command is known to read no more than about a million rows."""
        return False

    @cached_property
    def files(self) -> Files:
        from spark_seqpat.engines.files import Files

        return Files(self.spark)

    def result(self, path: str) -> Tables:
        if is_local(path):
            return read_folder(local_path(path))
        from spark_seqpat.results.publish import load_result

        return load_result(self.files, path)

    def result_before(self, path: str) -> str | None:
        """The complete result beside this one whose name comes last before it."""
        if is_local(path):
            folder = local_path(path).resolve()
            beside = {e.name: str(e) for e in folder.parent.iterdir() if (e / MANIFEST).exists()}
            name = folder.name
        else:
            files = self.files
            parent, _, name = files.qualified(path).rpartition("/")
            folders = [entry for entry in files.children(parent) if entry.is_folder]
            beside = {e.name: e.path for e in folders if files.entry(f"{e.path}/{MANIFEST}")}
        return next((beside[other] for other in sorted(beside, reverse=True) if other < name), None)

    def write_text(self, path: str, text: str, signature: str) -> None:
        """Replace a file only once the new one is whole, and only one that has the signature."""
        partial, start = f"{path}.partial", 1 << 10

        def check(head: bytes) -> None:
            if head and signature.encode() not in head:
                raise UsageError(f"{shown(path)} exists, and this command did not write it.")

        if is_local(path):
            try:
                if local_path(path).exists():
                    with local_path(path).open("rb") as old:
                        check(old.read(start))
                local_path(partial).write_text(text, encoding="utf-8")
                local_path(partial).replace(local_path(path))
            except OSError as error:
                raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
            return
        with tempfile.TemporaryDirectory() as folder:
            (local := Path(folder) / "text").write_text(text, encoding="utf-8")
            files = self.files
            if entry := files.entry(path):
                check(b"a folder" if entry.is_folder else files.head(path, start))
            files.upload(local, partial)
            files.delete(path)
            files.move(partial, path)
