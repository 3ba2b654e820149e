"""Any source as a DataFrame, ready for `mine`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.engines.files import Entry, Files
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.paths import shown
from spark_seqpat.reading.delimited import read_delimited
from spark_seqpat.reading.source import Source, list_files, literal_paths
from spark_seqpat.reading.spmf import SEQUENCE, read_spmf
from spark_seqpat.reading.typed import read_typed

_SAME = {"tsv": "csv", "jsonl": "json", "ndjson": "json", "pq": "parquet"}
_FILE_FORMATS = ("csv", "json", "parquet", "orc", "spmf")


def read_source(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    """`wanted` names the columns that a header must have."""
    try:
        return _read(spark, source, wanted)
    except (Py4JJavaError, PySparkException) as error:
        text = error.java_exception.toString() if isinstance(error, Py4JJavaError) else str(error)
        for secret in source.paths:
            text = text.replace(secret, shown(secret))
        for key, secret in source.options.items():
            text = (
                text.replace(secret, shown(secret) if key == "url" else "…")
                if len(secret) > 3
                else text
            )
        names = ", ".join(map(shown, source.paths)) or f"--format {source.format}"
        raise InputError(f"Cannot read {names}: {text.splitlines()[0]}") from None


def is_read_from_files(source: Source) -> bool:
    return source.format not in ("table", "jdbc")


def _read(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    named = _SAME.get(str(source.format), source.format)
    reader = spark.read.options(**source.options)
    if named == "table":
        return reduce(DataFrame.unionByName, map(reader.table, source.paths))
    if named == "jdbc":
        return reader.format(named).load(**({"url": source.paths[0]} if source.paths else {}))
    if named is not None and named not in _FILE_FORMATS:
        paths = list(source.paths)
        return reader.format(named).load(paths[0] if len(paths) == 1 else paths or None)

    files = Files(spark)
    entries = list_files(files, source.paths)
    kind = named or _format_of(files, entries, wanted)
    if kind == "csv":
        return read_delimited(spark, files, entries, source, wanted)
    if kind == "spmf":
        return read_spmf(spark, literal_paths(entries))
    return read_typed(spark, files, entries, source, kind, wanted)


def _format_of(files: Files, entries: list[Entry], wanted: Sequence[str]) -> str:
    kinds: dict[str, Entry] = {}
    for entry in entries:
        name = re.sub(r"\.(gz|bz2|zst|deflate|lz4|snappy)$", "", entry.name.lower())
        extension = name.rpartition(".")[2]
        kind = _SAME.get(extension, extension)
        if kind not in _FILE_FORMATS:
            is_parquet = files.head(entry.path, 4) == b"PAR1"
            kind = "parquet" if is_parquet else "spmf" if list(wanted) == [SEQUENCE] else "csv"
        kinds.setdefault(kind, entry)
    if len(kinds) > 1:
        examples = " and ".join(shown(entry.path) for entry in kinds.values())
        raise InputError(
            f"The input mixes formats: {examples}. Pick one with a glob, such as *.csv."
        )
    return next(iter(kinds))
