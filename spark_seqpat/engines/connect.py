"""The engine for Spark Connect, which has neither RDDs nor broadcasts.

Values are kept as pickles in cached DataFrames. A pass runs through `mapInArrow`, and its arguments
travel inside the function that is sent.
"""

from __future__ import annotations

import os
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_seqpat.engines.engine import why_python_fails
from spark_seqpat.engines.frames import map_batches
from spark_seqpat.engines.partitions import Keyed, Split, Sum
from spark_seqpat.engines.pieces import WHOLE
from spark_seqpat.engines.snapshot import Snapshot
from spark_seqpat.engines.store import SparkStore
from spark_seqpat.model.notices import warn

# This environment variable names a schema for scratch tables, which then replace the cache.
SCRATCH = "SEQPAT_SCRATCH"
_PICKLES = "key int, value binary"


@dataclass(frozen=True)
class ConnectEngine:
    """Implements `Engine`."""

    spark: SparkSession
    # Each value is a single row, because a scratch table would not keep several pieces in order.
    piece = WHOLE

    @property
    def cores(self) -> int:
        """The server's default parallelism.

        A client cannot ask for it, so this counts the partitions of a range, which has that many.
        """
        partitions = self.spark.range(1 << 16).select(F.spark_partition_id().alias("number"))
        return int(partitions.agg(F.max("number")).collect()[0][0]) + 1

    def on_every_core(self, ask: Callable[[], list[str]]) -> list[str]:
        # The executors may lack this package, so `ask` and the lambda must both be pickled by
        # value, and not as references to one of our modules.
        said = F.udf(lambda: ask(), "array<string>", useArrow=False)
        try:
            rows = self.spark.range(self.cores).select(F.explode(said())).collect()
        except PySparkException as error:
            return why_python_fails(error)
        return [problem for (problem,) in rows]

    def described(self, description: str) -> AbstractContextManager[None]:
        return nullcontext()

    def running_tasks(self) -> tuple[int, int]:
        return 0, 0

    def batches_of(self, size: int) -> AbstractContextManager[None]:
        # Spark Connect has settings only for a whole session.
        return nullcontext()

    @contextmanager
    def kept(self, rows: DataFrame) -> Iterator[DataFrame]:
        with self._named(rows) as name:
            yield name.rows()

    @contextmanager
    def store(
        self, pieces: DataFrame, buckets: int, customer_type: pa.DataType
    ) -> Iterator[SparkStore]:
        with self._named(pieces) as name:
            values = Snapshot(_Partitions(self, name.rows().select("key", "piece"), buckets))
            yield SparkStore(values, self.cores, name.lasting_rows, customer_type)

    def binary_rows(self, chunks: list[bytes]) -> DataFrame:
        return self.spark.createDataFrame([(chunk,) for chunk in chunks], "chunk binary")

    def input_files(self, rows: DataFrame) -> list[str]:
        with suppress(PySparkException):
            return rows.inputFiles()
        return []

    @contextmanager
    def _named(self, rows: DataFrame) -> Iterator[_Name]:
        """Keep the rows under a name, as a cached view or else as a scratch table.

        A pass can then refer to the name, and need not have their whole plan sent and analysed
        again.
        """
        text, schema = f"seqpat_scratch_{uuid.uuid4().hex}", os.environ.get(SCRATCH)
        # Spark finds cached data by its plan, so an earlier, equal plan could supply stale rows of
        # files that have since changed. A filter that is always true makes this plan unique.
        rows, catalog = rows.where(F.lit(text).isNotNull()), self.spark.catalog
        with ExitStack() as release:
            if not schema and _is_cached(rows):
                rows.createTempView(text)
                name = release.enter_context(closing(_Name(self.spark, text, catalog.dropTempView)))
                release.callback(catalog.uncacheTable, text)
            else:
                text = f"{schema or self._scratch_schema()}.{text}"
                name = release.enter_context(closing(_Name(self.spark, text, self._drop_table)))
                rows.write.saveAsTable(text)
            yield name

    def _drop_table(self, name: str) -> None:
        self.spark.sql(f"DROP TABLE IF EXISTS {name}")

    def _scratch_schema(self) -> str:
        schema = self.spark.catalog.currentDatabase()
        warn(
            f"This platform refuses caching, so histories are kept in scratch tables in {schema} "
            f"until they are released. Set {SCRATCH} to choose the schema."
        )
        return "`" + schema.replace("`", "``") + "`"


class _Lease:
    """A token that keeps a view or a scratch table alive.

    The view or table is dropped once nothing refers to its lease, or when Python ends.
    """


class _Name:
    """The name of a view or a scratch table. `remove` drops it when its lease is gone."""

    def __init__(self, spark: SparkSession, text: str, remove: Callable[[str], object]) -> None:
        self._spark, self._text = spark, text
        self._lease: _Lease | None = _Lease()
        weakref.finalize(self._lease, _quietly, partial(remove, text))

    def rows(self) -> DataFrame:
        return self._spark.table(self._text)

    def lasting_rows(self) -> DataFrame:
        """Return rows that can still be used after `close`.

        The lease is attached to their plan, because every DataFrame that is derived from them
        refers to that plan.
        """
        rows = self.rows()
        vars(rows._plan)["seqpat_lease"] = self._lease
        return rows

    def close(self) -> None:
        self._lease = None


@dataclass(frozen=True)
class _Partitions:
    """Implements `Partitions` with a DataFrame that has a key and a pickle in each row."""

    engine: ConnectEngine
    rows: DataFrame
    tasks: int

    def split(self, name: str, step: Split) -> AbstractContextManager[_Parts]:
        return nullcontext(_Parts(_mapped(self.rows, partial(_of_values, step))))

    @contextmanager
    def kept(self, make: Callable[[Any], object], tasks: int) -> Iterator[_Partitions]:
        with self.engine.kept(_mapped(self.rows, partial(_each, make))) as blocks:
            yield _Partitions(self.engine, blocks.coalesce(tasks), tasks)


@dataclass(frozen=True)
class _Parts:
    """Implements `Parts` with a lazy DataFrame of a `key` and a pickled `value`."""

    rows: DataFrame

    def collect(self) -> list[tuple[int, Any]]:
        return [(key, pickle.loads(value)) for key, value in self.rows.collect()]

    def reduce(self, reducers: int, step: Callable[[Keyed], Iterable[Sum]]) -> list[Sum]:
        shuffled = self.rows.repartition(reducers, "key").sortWithinPartitions("key")
        return [value for _, value in _Parts(_mapped(shuffled, partial(_unkeyed, step))).collect()]


def _is_cached(rows: DataFrame) -> bool:
    """Try to cache the rows, and return whether the platform allowed it.

    The schema is asked for first, so that an error in the query is not mistaken for a refusal.
    """
    _ = rows.schema
    with suppress(PySparkException):
        rows.persist()
        return True
    return False


def _quietly(remove: Callable[[], object]) -> None:
    """Drop a view or a table and ignore any failure, since the session may have ended."""
    with suppress(Exception):
        remove()


def _mapped(rows: DataFrame, step: Callable[[Keyed], Keyed]) -> DataFrame:
    """Apply `step` to each partition's (key, value) pairs.

    The step is sent with every request, so it is compressed. The candidates that it holds shrink to
    a fraction of their size.
    """
    whole = pickle.dumps(step, pickle.HIGHEST_PROTOCOL)
    return map_batches(
        rows, partial(_run, pa.compress(whole, "lz4", asbytes=True), len(whole)), _PICKLES
    )


def _run(packed: bytes, size: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    step = pickle.loads(pa.decompress(packed, size, "lz4"))
    rows = (row for batch in batches for row in zip(*batch.columns, strict=True))
    for key, value in step((key.as_py(), pickle.loads(value.as_buffer())) for key, value in rows):
        cells = [pa.array([key], pa.int32()), pa.array([pickle.dumps(value)], pa.binary())]
        yield pa.record_batch(cells, ["key", "value"])


def _of_values(step: Split, rows: Keyed) -> Keyed:
    return step(value for _, value in rows)


def _each(make: Callable[[Any], object], rows: Keyed) -> Keyed:
    return ((key, make(value)) for key, value in rows)


def _unkeyed(step: Callable[[Keyed], Iterable[object]], rows: Keyed) -> Keyed:
    return ((0, value) for value in step(rows))
