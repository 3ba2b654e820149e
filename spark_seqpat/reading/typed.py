"""Parquet, ORC and JSON: files whose columns Spark finds by itself."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.engines.files import Entry, Files
from spark_seqpat.model.account import Reason
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.paths import shown
from spark_seqpat.reading.columns import FAULT, FILE, RAW, plain_name, quoted
from spark_seqpat.reading.layout import missing_columns
from spark_seqpat.reading.source import Partitioning, Source, literal_paths, look_at_each, united
from spark_seqpat.reading.times import typed_time

_NANOSECONDS = re.compile(r"(?m)^  \w+ int64 (.+) \(TIMESTAMP\(NANOS,(true|false)\)\)")


def read_typed(
    spark: SparkSession,
    files: Files,
    entries: list[Entry],
    source: Source,
    kind: str,
    wanted: Sequence[str],
) -> DataFrame:
    """Parquet files are read once per schema. Spark would apply one file's to all, and so take
    another's microseconds for nanoseconds, or a renamed column for an empty one."""
    schemas = [""] * len(entries)
    if kind == "parquet":
        schemas = look_at_each(entries, lambda entry: files.parquet_schema(entry.path))
    groups: dict[tuple[Partitioning, str], list[Entry]] = defaultdict(list)
    for entry, schema in zip(entries, schemas, strict=True):
        groups[Partitioning.of(entry.path), schema].append(entry)

    frames = []
    for (partitioning, schema), members in groups.items():
        df = _read(spark, kind, source, partitioning, members)
        names = [name for name in df.columns if name not in (FAULT, FILE, RAW)]
        if not set(map(plain_name, wanted)) <= set(map(plain_name, names)):
            raise missing_columns(shown(members[0].path), wanted, names)
        frames.append(_with_timestamps(df, schema))
    return united(frames)


def _with_timestamps(df: DataFrame, schema: str) -> DataFrame:
    """Spark gives nanoseconds, which pandas writes, as plain numbers."""
    for name, has_zone in _NANOSECONDS.findall(schema):
        clock = Clock("zoned" if has_zone == "true" else "local")
        df = df.withColumn(name, typed_time(F.expr(f"{quoted(name)} div 1000"), clock))
    return df


def _read(
    spark: SparkSession, kind: str, source: Source, partitioning: Partitioning, entries: list[Entry]
) -> DataFrame:
    options = partitioning.options
    if kind == "json":
        # As text, an id stays as it was written, and the rest is read as it is in CSV.
        options |= {"primitivesAsString": "true", "columnNameOfCorruptRecord": RAW}
        options |= {"multiLine": str(source.multiline)}
        if source.charset != "utf-8":
            options |= {"encoding": source.charset, "lineSep": "\n"}
    reader = spark.read.format(kind).options(**options | dict(source.options))
    df = reader.load(literal_paths(entries))
    if partitioning.columns:
        # Spark would guess a type for each folder's value, and make 7 of store=007.
        as_text = {name: T.StructField(name, T.StringType()) for name in partitioning.columns}
        dates = (T.DateType, T.TimestampType)
        fields = [f if isinstance(f.dataType, dates) else as_text.get(f.name, f) for f in df.schema]
        df = reader.schema(T.StructType(fields)).load(literal_paths(entries))
    if df.columns == [RAW]:
        raise InputError(
            f"{shown(entries[0].path)} is not JSON Lines, with one object on each line. "
            "For one JSON array of objects, give --multiline."
        )
    raw = F.col(RAW) if RAW in df.columns else F.lit(None).cast("string")
    fault = F.when(raw.isNotNull(), Reason.MALFORMED.value)
    if kind != "json":
        return df.withColumn(FILE, F.col("_metadata.file_path"))
    return df.withColumns({FILE: F.col("_metadata.file_path"), FAULT: fault, RAW: raw})
