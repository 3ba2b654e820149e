"""Arrow tables to DataFrames and back, in the same way on Spark 3.5 and 4, and in any session."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from spark_seqpat.engines.session import engine_of
from spark_seqpat.engines.worker import speed_up_worker
from spark_seqpat.model.tables import with_usual_texts

Step = Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]]

# Rows per partition of a DataFrame that is made from a table.
ROWS = 65_536


def map_batches(df: DataFrame, step: Step, schema: pa.Schema | str) -> DataFrame:
    """`mapInArrow`, with the same Arrow types for `step` whatever the session's settings."""
    if isinstance(schema, pa.Schema):
        schema = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    return df.mapInArrow(partial(_run, step), schema)


def to_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    # A slice keeps the offsets of its whole array, so each is copied before they are made shorter.
    copies = (batch.take(np.arange(len(batch))) for batch in table.to_batches(ROWS))
    frame = engine_of(spark).binary_rows([serialised(with_usual_texts(batch)) for batch in copies])
    return map_batches(frame, _open, with_usual_texts(table.schema.empty_table()).schema)


def to_table(df: DataFrame) -> pa.Table:
    chunks = map_batches(df, _close, "chunk binary").collect()
    tables = [pa.ipc.open_stream(bytes(chunk)).read_all() for (chunk,) in chunks]
    return pa.concat_tables(tables) if tables else to_arrow_schema(df.schema).empty_table()


def serialised(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(
        sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
    ) as stream:
        stream.write_batch(batch)
    return bytes(sink.getvalue())


def _run(step: Step, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # A session may be set to send texts with 64-bit offsets.
    yield from step(map(with_usual_texts, batches))
    speed_up_worker(getattr(step, "func", step).__name__)


def _open(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for chunk in batch.column(0):
            yield from pa.ipc.open_stream(chunk.as_buffer())


def _close(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch([pa.array([serialised(batch)], pa.binary())], names=["chunk"])
