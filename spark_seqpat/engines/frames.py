"""Running Python on a DataFrame's Arrow batches, alike on Spark 3.5 and 4 and in any session."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from spark_seqpat.engines.worker import keep_freed_memory, speed_up_worker
from spark_seqpat.model.result_tables import with_usual_texts

Step = Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]]


def map_batches(df: DataFrame, step: Step, schema: pa.Schema | str) -> DataFrame:
    """Run `mapInArrow`, giving `step` the same Arrow types whatever the session's settings."""
    if isinstance(schema, pa.Schema):
        schema = from_arrow_schema(schema, prefer_timestamp_ntz=True)
    return df.mapInArrow(partial(_run, step), schema)


def to_table(df: DataFrame) -> pa.Table:
    """Collect a DataFrame to the driver as an Arrow table."""
    chunks = map_batches(df, _as_chunks, "chunk binary").collect()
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
    keep_freed_memory()
    # A session may be set to send text as `large_string`, but the steps expect `string`.
    yield from step(map(with_usual_texts, batches))
    speed_up_worker(getattr(step, "func", step).__name__)


def _as_chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Serialise each batch into a single binary cell."""
    for batch in batches:
        yield pa.record_batch([pa.array([serialised(batch)], pa.binary())], names=["chunk"])
