"""The `Engine` protocol: the operations that differ between classic Spark and Spark Connect."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat.model.errors import LimitError

if TYPE_CHECKING:
    from spark_seqpat.engines.store import SparkStore

SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
# pyspark-client comes without Py4J.
if importlib.util.find_spec("py4j"):
    SPARK_ERRORS += (importlib.import_module("py4j.protocol").Py4JError,)

# Spark 4 measures the size of an Arrow batch after every row that it adds. For rows of a few short
# cells, that takes most of a scan's time. At `UNSIZED_BATCHES` Spark skips the measuring, and a
# batch is still limited by its number of rows. Large binary cells go four times faster in
# `SMALL_BATCHES`, whose memory need not grow.
BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
UNSIZED_BATCHES, SMALL_BATCHES = 2**31 - 1, 1 << 20


class Engine(Protocol):
    @property
    def cores(self) -> int: ...

    @property
    def piece(self) -> int:
        """The size to which values are cut, as `pieces.py` describes."""

    def on_every_core(self, ask: Callable[[], list[str]]) -> list[str]:
        """Run `ask` on the executors, and return the problems that it reports.

        If they cannot run Python at all, the reason is returned as the only problem.
        """

    def described(self, description: str) -> AbstractContextManager[None]:
        """Name the jobs in the Spark UI, where that is possible."""

    def running_tasks(self) -> tuple[int, int]:
        """Return how many tasks of the running stages are done, and of how many. 0 if unknown."""

    def batches_of(self, size: int) -> AbstractContextManager[None]:
        """Set `BATCH_BYTES` for this thread's jobs, if other threads would not notice."""

    def kept(self, rows: DataFrame) -> AbstractContextManager[DataFrame]:
        """Return the same rows, computed only once for as long as the context lasts."""

    def store(
        self, pieces: DataFrame, buckets: int, customer_type: pa.DataType
    ) -> AbstractContextManager[SparkStore]:
        """Keep the sorted buckets for as long as the context lasts.

        A DataFrame that the store's `rows` has returned can still be used afterwards.
        """

    def binary_rows(self, chunks: list[bytes]) -> DataFrame:
        """Return a DataFrame with the chunks, in order, in a binary column `chunk`."""

    def input_files(self, rows: DataFrame) -> list[str]:
        """Return the files that the rows are read from, or none if the platform does not say."""


def is_connect(spark: SparkSession) -> bool:
    """A platform may subclass the Connect session in a module of its own, as Dataproc does."""
    return any(kind.__module__.startswith("pyspark.sql.connect") for kind in type(spark).__mro__)


def lack_of_memory(error: Exception) -> LimitError | None:
    """Return an error that names memory, if that is the likely cause of Spark's."""
    if "OutOfMemoryError" in str(error):
        return LimitError(
            "Spark ran out of memory. Raise spark.executor.memory, "
            "or on one machine spark.driver.memory."
        )
    if "Python worker exited unexpectedly" in str(error):
        return LimitError(
            "A Python worker was killed, most likely for lack of memory. Allow 1 GB for each core "
            "beside Java's heap: raise spark.executor.memoryOverhead, or on one machine use fewer "
            "cores or a lower spark.driver.memory."
        )
    return None


def why_python_fails(error: Exception) -> list[str]:
    """Return the reason if the executors could not start Python. Raise any other error again."""
    cause = re.search(r"Python in worker has different version.*|Cannot run program.*", str(error))
    if cause is None:
        raise error
    return [f"The executors cannot run Python: {cause[0].rstrip('.')}."]
