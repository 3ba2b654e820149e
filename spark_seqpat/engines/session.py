"""What differs between a classic session and Spark Connect, and the one place that chooses."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_seqpat import __version__
from spark_seqpat.model.errors import SetupError

if TYPE_CHECKING:
    from spark_seqpat.engines.client_files import ClientFiles
    from spark_seqpat.engines.hadoop_files import HadoopFiles
    from spark_seqpat.engines.store import SparkStore

SPARK_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
# pyspark-client comes without Py4J.
if importlib.util.find_spec("py4j"):
    SPARK_ERRORS += (importlib.import_module("py4j.protocol").Py4JError,)

# Spark 4 measures an Arrow batch after every row, which for rows of a few short cells is most of a
# scan's time. It leaves that out at this value, and a batch is still limited in rows.
UNSIZED_BATCHES = "spark.sql.execution.arrow.maxBytesPerBatch", str(2**31 - 1)
_checked: WeakSet[SparkSession] = WeakSet()

# Gives the sorted buckets, in pieces of this many bytes.
Sort = Callable[[int], DataFrame]


class Engine(Protocol):
    @property
    def cores(self) -> int: ...

    def on_every_core(self, ask: Callable[[], list[str]]) -> list[str]:
        """Return what the function says on the executors, or why they cannot run it."""

    def described(self, description: str) -> AbstractContextManager[None]:
        """Name the jobs in the Spark UI, where that is possible."""

    def without_batch_sizing(self) -> AbstractContextManager[None]:
        """Apply `UNSIZED_BATCHES`, unless the session has a setting of its own."""

    def kept(self, rows: DataFrame) -> AbstractContextManager[DataFrame]:
        """The same rows, computed only once for as long as the context lasts."""

    def store(
        self, sort: Sort, buckets: int, customer_type: pa.DataType
    ) -> AbstractContextManager[SparkStore]:
        """Keep the sorted buckets. What their `rows` gave can still be used after the context."""

    def binary_rows(self, chunks: list[bytes]) -> DataFrame:
        """Return a column `chunk`, in this order."""

    def input_files(self, rows: DataFrame) -> list[str]:
        """Return the files behind the rows, as far as the platform tells."""

    def file_system(self) -> HadoopFiles | ClientFiles: ...


def engine_of(spark: SparkSession) -> Engine:
    # Each of the two imports parts of PySpark that an installation for the other may lack.
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        from spark_seqpat.engines.connect import ConnectEngine

        return ConnectEngine(spark)
    from spark_seqpat.engines.classic import ClassicEngine

    return ClassicEngine(spark)


def described(spark: SparkSession, description: str) -> AbstractContextManager[None]:
    return engine_of(spark).described(description)


def trust_executors(spark: SparkSession) -> None:
    """Skip the check, for a session whose workers are known to run this very installation."""
    _checked.add(spark)


def check_executors(spark: SparkSession) -> None:
    """Fail with one message now, not with a traceback from every task later."""
    if spark in _checked:
        return

    # A nested function is pickled by value, so it also runs where this package is missing.
    def problems() -> list[str]:
        import importlib.util
        import sys

        needed = "spark_seqpat", "numpy", "numba", "pyarrow", "pandas"
        if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
            return [f"The executors' Python ({sys.executable}) lacks {', '.join(missing)}."]
        theirs = importlib.import_module("spark_seqpat").__version__
        if theirs != __version__:
            return [f"The executors have spark-seqpat {theirs}, and the driver {__version__}."]
        return []

    with described(spark, "checking the executors"):
        found = engine_of(spark).on_every_core(problems)
    if found:
        raise SetupError(
            f"{found[0]} Install spark-seqpat in the executors' Python, or point PYSPARK_PYTHON at "
            "one that has it before Spark starts, or ship what scripts/package builds "
            "(see docs/deployment.md)."
        )
    _checked.add(spark)


def why_python_fails(error: Exception) -> list[str]:
    """Return the reason if the executors could not start Python. Raise any other error again."""
    cause = re.search(r"Python in worker has different version.*|Cannot run program.*", str(error))
    if cause is None:
        raise error
    return [f"The executors cannot run Python: {cause[0].rstrip('.')}."]
