"""Starting Spark: as submitted under spark-submit, and otherwise sized to this machine."""

from __future__ import annotations

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import IO

import pyspark
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_seqpat.cli.failures import in_one_line
from spark_seqpat.cli.interrupt import take_interrupts
from spark_seqpat.cli.java import check_java
from spark_seqpat.cli.local import local_settings, runs_this_python, warming_up
from spark_seqpat.engines.session import NEEDS_CLASSIC, trust_executors
from spark_seqpat.model.errors import SetupError

DEFAULT_SETTINGS = {
    "spark.master": "local[*]",
    "spark.app.name": "seqpat",
    "spark.ui.showConsoleProgress": "false",
}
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


@contextmanager
def spark_session(
    master: str | None, conf: Mapping[str, str], verbose: bool, is_small: bool = False
) -> Iterator[SparkSession]:
    """`is_small` says that the input is known to be small."""
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if "SPARK_REMOTE" in os.environ or (master or "").startswith("sc://"):
        raise SetupError(NEEDS_CLASSIC)
    options = dict(conf) | ({"spark.master": master} if master else {})
    if not submitted:
        check_java(pyspark.__version__)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        options = DEFAULT_SETTINGS | options
    is_local = not submitted and re.fullmatch(r"local(\[.*\])?", options["spark.master"])
    if is_local:
        options = local_settings(conf, is_small) | options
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
        take_interrupts()
        _configure(spark, verbose)
        is_ours = is_local and runs_this_python(conf)
        if is_ours:
            trust_executors(spark)
        try:
            with warming_up(spark) if is_ours else nullcontext():
                yield spark
        except (PySparkException, Py4JError) as error:
            if verbose:
                raise
            raise in_one_line(error) from None
        finally:
            spark.stop()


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
