"""From a command's options to a session, a log or a stored result.

Spark is imported only when it is needed, so that commands on local results start at once.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.paths import is_local, local_path, shown
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.tables import Tables
from spark_seqpat.results.folder import MANIFEST, read_folder

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

    from spark_seqpat.engines.files import Files
    from spark_seqpat.reading.source import Source

TABLE = "table:"


@dataclass
class Inputs:
    options: Mapping[str, Any]
    _spark: SparkSession | None = None

    @property
    def spark(self) -> SparkSession:
        """Started at first use, and stopped when the command ends."""
        if self._spark is None:
            from spark_seqpat.cli.session import spark_session

            given = self.options
            session = spark_session(
                given.get("master"), given.get("conf") or {}, bool(given.get("verbose"))
            )
            self._spark = click.get_current_context().with_resource(session)
        return self._spark

    @property
    def files(self) -> Files:
        from spark_seqpat.engines.files import Files

        return Files(self.spark)

    @property
    def source(self) -> Source:
        from spark_seqpat.reading.source import Source

        given = self.options
        if not given["input"] and not given["format"]:
            raise UsageError("Name the input: files, folders or globs.")
        encoding = given["encoding"] or Source.encoding
        return Source(
            given["input"], given["format"], encoding, bool(given["multiline"]), given["option"]
        )

    def mining_options(self) -> dict[str, Any]:
        """The keywords for `mine`, checked before Spark is started."""
        options = {field.name: self.options.get(field.name) for field in fields(Settings)}
        paths = self.source.paths
        is_spmf = self.source.format == "spmf" or bool(paths and all(map(_may_be_spmf, paths)))
        if is_spmf and not any(options[name] for name in ("customer", "time", "item", "sequence")):
            options["sequence"] = "sequence"
        if bool(self.options["taxonomy"]) != bool(Settings.of(options).levels):
            raise UsageError(
                "--taxonomy and --levels go together: the product table and its columns."
            )
        return options

    def log(self, settings: Settings) -> DataFrame:
        """A file that lacked a column of --where would lose all its rows to that condition."""
        from spark_seqpat.reading.formats import read_source
        from spark_seqpat.reading.where import columns_in

        names = settings.customer, settings.time, settings.item, settings.label, settings.sequence
        wanted = dict.fromkeys([*filter(None, names), *columns_in(settings.where)])
        return read_source(self.spark, self.source, list(wanted))

    def table(self, path: str, columns: Sequence[str]) -> DataFrame:
        """A side input, such as the product table. `table:NAME` is a table of the catalog."""
        from spark_seqpat.reading.formats import read_source
        from spark_seqpat.reading.source import Source

        name = path.removeprefix(TABLE)
        source = Source([name], None if name == path else "table", self.source.encoding)
        return read_source(self.spark, source, columns)

    def paths(self, *side_inputs: str | None) -> list[str]:
        """The files and folders that this command reads, which its output must not hold."""
        from spark_seqpat.reading.formats import is_read_from_files

        log = self.source.paths if is_read_from_files(self.source) else ()
        return [*log, *(path for path in side_inputs if path and not path.startswith(TABLE))]

    def taxonomy(self, settings: Settings) -> DataFrame | None:
        return self.table(self.options["taxonomy"], settings.levels) if settings.levels else None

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


def _may_be_spmf(path: str) -> bool:
    if is_local(path) and local_path(path).is_dir():
        return any(local_path(path).rglob("*.spmf*"))
    return re.search(r"(?i)\.(spmf|txt)(\.gz|\.bz2)?$", path) is not None
