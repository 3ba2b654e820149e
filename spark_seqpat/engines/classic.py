"""The engine for a classic Spark session: persisted RDDs, broadcasts and `mapPartitions`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import pyarrow as pa
from pyspark import RDD, Broadcast, StorageLevel
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.engines.engine import BATCH_BYTES, SPARK_ERRORS, why_python_fails
from spark_seqpat.engines.partitions import Keyed, Split, Sum
from spark_seqpat.engines.pieces import SMALL, values_of
from spark_seqpat.engines.snapshot import Snapshot
from spark_seqpat.engines.store import SparkStore
from spark_seqpat.engines.worker import keep_freed_memory


@dataclass(frozen=True)
class ClassicEngine:
    """Implements `Engine`."""

    spark: SparkSession
    piece = SMALL

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def on_every_core(self, ask: Callable[[], list[str]]) -> list[str]:
        tasks = self.spark.sparkContext.parallelize(range(self.cores), self.cores)
        try:
            return tasks.flatMap(lambda _: ask()).collect()
        except SPARK_ERRORS as error:
            return why_python_fails(error)

    def described(self, description: str) -> AbstractContextManager[None]:
        return self._for_this_thread("spark.job.description", f"seqpat {description}")

    def running_tasks(self) -> tuple[int, int]:
        tracker = self.spark.sparkContext.statusTracker()
        stages = [*filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))]
        return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)

    def batches_of(self, size: int) -> AbstractContextManager[None]:
        return self._for_this_thread(BATCH_BYTES, str(size))

    def kept(self, rows: DataFrame) -> AbstractContextManager[DataFrame]:
        return _persisted(rows)

    @contextmanager
    def store(
        self, pieces: DataFrame, buckets: int, customer_type: pa.DataType
    ) -> Iterator[SparkStore]:
        """Keep the sorted buckets in a persisted RDD.

        An RDD remembers its shuffle, so rows that are used after the context has ended are computed
        again from the shuffle's files. The input is read again only if it held whole sequences that
        needed no shuffle.
        """
        context, session = self.spark.sparkContext, self.spark._jsparkSession
        java: Any = context._jvm
        # `DataFrame.rdd` would pickle every row in the JVM, which takes five times as long as all
        # else that the JVM does with it. So the RDD holds Java's rows, and Python gets bare bytes.
        kept = pieces._jdf.toJavaRDD().setName("seqpat histories")
        with _persisted(RDD(kept, context)):
            rows = DataFrame(session.createDataFrame(kept, pieces._jdf.schema()), self.spark)
            as_bytes = java.org.apache.spark.sql.Encoders.BINARY()
            cells = getattr(rows.select("piece")._jdf, "as")(as_bytes).toJavaRDD()
            stored = RDD[bytes](cells, context, NoOpSerializer()).mapPartitions(values_of)
            yield SparkStore(
                Snapshot(_Partitions(self, stored)), self.cores, lambda: rows, customer_type
            )

    def binary_rows(self, chunks: list[bytes]) -> DataFrame:
        rows = self.spark.sparkContext.parallelize([(c,) for c in chunks], max(1, len(chunks)))
        return self.spark.createDataFrame(rows, "chunk binary", verifySchema=False)

    def input_files(self, rows: DataFrame) -> list[str]:
        return rows.inputFiles()

    @contextmanager
    def _for_this_thread(self, key: str, value: str) -> Iterator[None]:
        """Set a property for the jobs that this thread starts, without changing the session."""
        context = self.spark.sparkContext
        before = context.getLocalProperty(key)
        context.setLocalProperty(key, value)
        try:
            yield
        finally:
            context.setLocalProperty(key, before)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Partitions:
    """Implements `Partitions` with an RDD of Python values."""

    engine: ClassicEngine
    values: RDD[Any]

    @cached_property
    def tasks(self) -> int:
        return self.values.getNumPartitions()

    @contextmanager
    def split(self, name: str, step: Split) -> Iterator[_Parts]:
        """Broadcast the step before running it, because it holds all the pass's candidates."""
        shared = self.values.context.broadcast(step)
        try:
            with self.engine.described(name) if name else nullcontext():
                yield _Parts(self.values.mapPartitions(partial(_run, shared)))
        finally:
            shared.destroy()

    @contextmanager
    def kept(self, make: Callable[[Any], object], tasks: int) -> Iterator[_Partitions]:
        with _persisted(self.values.map(make).setName("seqpat blocks")) as blocks:
            yield _Partitions(self.engine, blocks.coalesce(tasks))


class _Parts:
    """Implements `Parts` with an RDD of (key, value) pairs."""

    def __init__(self, parts: RDD[tuple[int, Any]]) -> None:
        # The shuffled RDD object is remembered, so that a second `reduce` reads the first one's
        # shuffle files and does not count again.
        self._shuffled = cache(partial(parts.partitionBy, partitionFunc=int))
        self.collect = parts.collect

    def reduce(self, reducers: int, step: Callable[[Keyed], Iterable[Sum]]) -> list[Sum]:
        return self._shuffled(reducers).mapPartitions(step).collect()


@contextmanager
def _persisted(values: Any) -> Iterator[Any]:
    # The values are byte arrays. Any other level would have Java serialise and compress them.
    values.persist(StorageLevel.MEMORY_AND_DISK_DESER)
    try:
        yield values
    finally:
        values.unpersist(blocking=True)


def _run(step: Broadcast[Split], values: Iterable[Any]) -> Keyed:
    keep_freed_memory()
    return step.value(values)
