"""Working inside the caller's Spark session."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from weakref import WeakSet

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from spark_seqpat import __version__
from spark_seqpat.model.errors import SetupError

_checked: WeakSet[SparkContext] = WeakSet()
NEEDS_CLASSIC = (
    "spark-seqpat needs a classic Spark session, because Spark Connect has no RDDs or broadcast "
    "variables. Run it with spark-submit, or in a session made without .remote() and SPARK_REMOTE."
)
_REMEDY = (
    "Install spark-seqpat in the executors' Python, or point PYSPARK_PYTHON at one that has it "
    "before Spark starts, or ship what scripts/package builds (see docs/deployment.md)."
)


def require_classic(spark: SparkSession) -> None:
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise SetupError(NEEDS_CLASSIC)


def trust_executors(spark: SparkSession) -> None:
    """Skip the check, for a session whose workers are known to run this very installation."""
    _checked.add(spark.sparkContext)


def check_executors(spark: SparkSession) -> None:
    """Fail with one message now, not with a traceback from every task later."""
    require_classic(spark)
    context = spark.sparkContext
    if context in _checked:
        return

    # A nested function is pickled by value, so it also runs where this package is missing.
    def problems(_: int) -> list[str]:
        import importlib.util
        import sys

        needed = "spark_seqpat", "numpy", "numba", "pyarrow", "pandas"
        if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
            return [f"The executors' Python ({sys.executable}) lacks {', '.join(missing)}."]
        theirs = importlib.import_module("spark_seqpat").__version__
        if theirs != __version__:
            return [f"The executors have spark-seqpat {theirs}, and the driver {__version__}."]
        return []

    tasks = context.defaultParallelism
    try:
        with described(spark, "checking the executors"):
            found = context.parallelize(range(tasks), tasks).flatMap(problems).collect()
    except Py4JJavaError as error:
        cause = re.search(
            r"Python in worker has different version.*|Cannot run program.*", str(error)
        )
        if cause is None:
            raise
        found = [f"The executors cannot run Python: {cause[0].rstrip('.')}."]
    if found:
        raise SetupError(f"{found[0]} {_REMEDY}")
    _checked.add(context)


def described(spark: SparkSession, description: str) -> AbstractContextManager[None]:
    """Name the jobs in the Spark UI, then give the caller's description back."""
    return for_this_thread(spark, "spark.job.description", f"seqpat {description}")


def without_batch_sizing(spark: SparkSession) -> AbstractContextManager[None]:
    """Spare these jobs Spark 4's measuring of an Arrow batch after every row.

    For rows of a few short cells that is most of a scan's time. Spark leaves it out at this value,
    and a batch is still limited in rows. A setting of the session's own takes precedence.
    """
    return for_this_thread(spark, "spark.sql.execution.arrow.maxBytesPerBatch", str(2**31 - 1))


@contextmanager
def for_this_thread(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    """Set a property of the jobs that this thread starts, and leave the session alone."""
    context = spark.sparkContext
    before = context.getLocalProperty(key)
    context.setLocalProperty(key, value)
    try:
        yield
    finally:
        context.setLocalProperty(key, before)  # type: ignore[arg-type]
