"""Arrow tables to DataFrames and back, in the same way on Spark 3.5 and 4, and in any session."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

# Rows per partition of a DataFrame that is made from a table.
ROWS = 65_536


def to_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    chunks = [(_serialised(batch),) for batch in table.to_batches(ROWS)]
    rows = spark.sparkContext.parallelize(chunks, max(1, len(chunks)))
    frame = spark.createDataFrame(rows, "chunk binary", verifySchema=False)
    return frame.mapInArrow(_open, from_arrow_schema(table.schema))


def to_table(df: DataFrame) -> pa.Table:
    chunks = df.mapInArrow(_close, "chunk binary").collect()
    tables = [pa.ipc.open_stream(bytes(chunk)).read_all() for (chunk,) in chunks]
    return pa.concat_tables(tables) if tables else to_arrow_schema(df.schema).empty_table()


def _serialised(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(
        sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
    ) as stream:
        stream.write_batch(batch)
    return bytes(sink.getvalue())


def _open(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for chunk in batch.column(0):
            yield from pa.ipc.open_stream(chunk.as_buffer())


def _close(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch([pa.array([_serialised(batch)], pa.binary())], names=["chunk"])
