"""Starting Spark: as submitted under spark-submit, and otherwise sized to this machine."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil
import pyspark
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_seqpat.cli.failures import in_one_line
from spark_seqpat.cli.java import check_java
from spark_seqpat.engines.session import NEEDS_CLASSIC
from spark_seqpat.model.errors import SetupError

GIB = 1 << 30

# The command's own session reads files with these, unless the user set them.
COMMAND_SETTINGS = {
    # Spark 4 otherwise refuses windows-1251 and windows-1252.
    "spark.sql.legacy.javaCharsets": "true",
    # Bytes that do not decode become U+FFFD, for us to find. Spark 4 would throw instead.
    "spark.sql.legacy.codingErrorAction": "true",
    # An unreadable time is a null for us to count. Spark 3.5 would throw instead.
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    # pandas writes timestamps in nanoseconds, and Spark otherwise refuses the whole file.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    # So that --where on a timestamp column means the same on every machine.
    "spark.sql.session.timeZone": "UTC",
}
LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # A pass's counts are a few megabytes, and above this size Spark fetches them in a second trip.
    "spark.task.maxDirectResultSize": "64m",
    # From Spark 4.1. TCP can hold each small message to a Python worker back by 40 ms.
    "spark.python.unix.domain.socket.enabled": str(sys.platform == "linux").lower(),
    # On one machine, a job with a task for each file is the slow way to list them.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000000",
    # Spark 4 otherwise records a Python stack trace for every expression that we build.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@contextmanager
def spark_session(
    master: str | None, conf: Mapping[str, str], verbose: bool
) -> Iterator[SparkSession]:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if "SPARK_REMOTE" in os.environ or (master or "").startswith("sc://"):
        raise SetupError(NEEDS_CLASSIC)
    options = dict(conf) | ({"spark.master": master} if master else {})
    if not submitted:
        check_java(pyspark.__version__)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        options = _defaults(options.get("spark.master", "local[*]")) | options
    with tempfile.TemporaryFile() as noise:
        try:
            with _stderr_to(sys.stderr if verbose or submitted else noise):
                spark = SparkSession.builder.config(map=dict(options)).getOrCreate()
        except (PySparkException, Py4JError) as error:
            if verbose or submitted:
                raise
            noise.seek(0)
            said = [*noise.read().decode(errors="replace").splitlines(), *str(error).splitlines()]
            cause = next(
                (line for line in said if "Exception" in line or "Error" in line), said[-1]
            )
            raise SetupError(
                f"Spark did not start: {cause.strip()} (--verbose shows its log)"
            ) from None
        _configure(spark, verbose)
        try:
            yield spark
        except (PySparkException, Py4JError) as error:
            if verbose:
                raise
            raise in_one_line(error) from None
        finally:
            spark.stop()


def _defaults(master: str) -> dict[str, str]:
    options = {
        "spark.master": master,
        "spark.app.name": "seqpat",
        "spark.ui.showConsoleProgress": "false",
    }
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        # The other half is for the Python workers and for the search, which run outside the JVM.
        heap = max(GIB, _memory() // 2)
        options |= LOCAL_SETTINGS | {"spark.driver.memory": f"{heap >> 20}m"}
    return options


def _configure(spark: SparkSession, verbose: bool) -> None:
    given = spark.sparkContext.getConf()
    for key, value in COMMAND_SETTINGS.items():
        if not given.contains(key):
            spark.conf.set(key, value)
    if not verbose:
        # PySpark 4 logs every analysis error as JSON, before we can put it in plain words.
        for name in "SQLQueryContextLogger", "DataFrameQueryContextLogger":
            logging.getLogger(name).disabled = True
        if not given.contains("spark.log.level"):
            spark.sparkContext.setLogLevel("ERROR")


def _memory() -> int:
    """The machine's memory, or the container's share of it."""
    limits = [psutil.virtual_memory().total]
    for file in "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return int(min(limits))


@contextmanager
def _stderr_to(file: IO[bytes] | IO[str]) -> Iterator[None]:
    """The JVM keeps the standard error that it starts with, and so do the workers it starts."""
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
