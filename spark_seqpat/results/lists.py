"""Writing a DataFrame, such as a list of predictions, with the same care as a result."""

from __future__ import annotations

from collections.abc import Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.engines.files import Files
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.paths import shown
from spark_seqpat.model.spreadsheets import FORMULA
from spark_seqpat.results.publish import STAGING, claim, failing_as

MARKER, DONE = "_SEQPAT_LIST", "_SUCCESS"


def claim_parts(files: Files, path: str, overwrite: bool, inputs: Iterable[str]) -> None:
    claim(files, path, overwrite, inputs, MARKER, DONE)


def claim_list(files: Files, path: str, overwrite: bool, inputs: Iterable[str]) -> None:
    """A path that ends in .csv is one file; any other is a folder of parts."""
    if not path.lower().endswith(".csv"):
        claim_parts(files, path, overwrite, inputs)
        return
    with failing_as(UsageError, f"Cannot write to {shown(path)}"):
        if files.qualified(path) in map(files.qualified, inputs):
            raise UsageError(f"{shown(path)} is an input. Choose another output file.")
        entry = files.entry(path)
        if entry and (entry.is_folder or not files.head(path, 15) == b"customer,rank,i"):
            raise UsageError(f"{shown(path)} exists, and is not a list that seqpat wrote.")
        if entry and not overwrite:
            raise UsageError(f"{shown(path)} exists. Add --overwrite to replace it.")
        files.touch(f"{_beside(files, path)}/{MARKER}")
        files.delete(_beside(files, path))


def write_list(files: Files, rows: DataFrame, path: str, file_format: str) -> None:
    if path.lower().endswith(".csv"):
        staging = _beside(files, path)
        _write(rows.repartition(1).sortWithinPartitions("customer", "rank"), staging, "csv")
        (part,) = (entry for entry in files.children(staging) if entry.name.startswith("part-"))
        files.delete(path)
        files.move(part.path, path)
        files.delete(staging)
    else:
        write_parts(files, rows, path, file_format)


def write_parts(files: Files, rows: DataFrame, path: str, file_format: str) -> None:
    staging = f"{path}/{STAGING}"
    _write(rows, staging, file_format)
    files.delete(f"{path}/{DONE}")
    for old in files.children(path):
        if old.name.startswith("part-"):
            files.delete(old.path)
    for new in files.children(staging):
        if new.name.startswith("part-"):
            files.move(new.path, f"{path}/{new.name}")
    files.delete(staging)
    files.touch(f"{path}/{DONE}")


def _beside(files: Files, path: str) -> str:
    folder, _, name = files.qualified(path).rpartition("/")
    return f"{folder}/{STAGING}-{name}"


def _write(rows: DataFrame, path: str, file_format: str) -> None:
    if file_format == "parquet":
        rows.write.parquet(path, mode="overwrite")
        return
    texts = [field.name for field in rows.schema if isinstance(field.dataType, T.StringType)]
    rows = rows.withColumns({name: F.regexp_replace(name, FORMULA, "'") for name in texts})
    times = {
        "timestampNTZFormat": "yyyy-MM-dd HH:mm:ss",
        "timestampFormat": "yyyy-MM-dd HH:mm:ssXXX",
    }
    rows.write.options(header=True, escape='"', **times).csv(path, mode="overwrite")
