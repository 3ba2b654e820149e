"""Starting Spark: under spark-submit, through Spark Connect, or else sized to the local machine."""

from __future__ import annotations

import importlib.util
import logging
import os
import re
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import IO

import pyspark
from pyspark.sql import SparkSession

from spark_seqpat.cli.failures import in_one_line
from spark_seqpat.cli.interrupt import take_interrupts
from spark_seqpat.cli.java import check_java
from spark_seqpat.cli.local_tuning import (
    jvm_settings,
    local_settings,
    runs_this_python,
    warming_up,
    with_retries,
)
from spark_seqpat.engines.engine import BATCH_BYTES, SPARK_ERRORS, UNSIZED_BATCHES
from spark_seqpat.engines.session import trust_executors
from spark_seqpat.model.errors import SetupError, UsageError

DEFAULT_SETTINGS = {
    "spark.master": "local[*]",
    "spark.app.name": "seqpat",
    "spark.ui.showConsoleProgress": "false",
}
# These speed up any session that a command starts, and affect no other application.
ANYWHERE = {
    # Spark fetches a task's result in a second round trip if it is larger than this. A pass's
    # counts take a few megabytes, so they then arrive in one.
    "spark.task.maxDirectResultSize": "64m",
    # Spark 4 otherwise records a Python stack trace for every expression that we build.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
# The command's own session reads files with these, unless the user set them.
COMMAND_SETTINGS = {
    # Spark 4 otherwise refuses windows-1251 and windows-1252.
    "spark.sql.legacy.javaCharsets": "true",
    # Turn bytes that do not decode into U+FFFD, which we then look for. Spark 4 would throw.
    "spark.sql.legacy.codingErrorAction": "true",
    # Turn an unreadable time into a null, which we then count. Spark 3.5 would throw.
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    # pandas writes timestamps in nanoseconds, and Spark otherwise refuses the whole file.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    # A fixed zone makes --where on a timestamp column mean the same on every machine.
    "spark.sql.session.timeZone": "UTC",
}


@contextmanager
def spark_session(
    master: str | None, conf: Mapping[str, str], verbose: bool, is_small: bool = False
) -> Iterator[SparkSession]:
    """Start a session for a command, and stop it when the block ends.

    `is_small` says that the input is known to be small, so a local JVM is tuned for a short run.
    Unless `verbose` is set, Spark's errors are shortened to one line.
    """
    remote = master or os.environ.get("SPARK_REMOTE") or ""
    started = (
        _connected(remote, conf)
        if remote.startswith("sc://")
        else _classic(master, conf, verbose, is_small)
    )
    if not verbose:
        # PySpark 4 logs every analysis error as JSON, before we can put it in plain words.
        for name in "SQLQueryContextLogger", "DataFrameQueryContextLogger":
            logging.getLogger(name).disabled = True
    with started as spark:
        try:
            yield spark
        except SPARK_ERRORS as error:
            if verbose:
                raise
            raise in_one_line(error) from None


@contextmanager
def _connected(url: str, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    # Messages name only the server, because the rest of the URL may hold a token.
    server = url.removeprefix("sc://").partition("/")[0]
    host, _, port = server.rpartition(":") if re.search(r":\d+$", server) else (server, "", "15002")
    try:
        # Check that the server answers, since PySpark would keep trying for ten minutes.
        socket.create_connection((host.strip("[]"), int(port)), timeout=20).close()
        spark = SparkSession.builder.remote(url).create()
    except OSError as error:
        raise SetupError(f"No Spark Connect server answers at {server}: {error}") from None
    except ImportError as error:
        raise SetupError(
            f"Spark Connect needs pyspark[connect] or pyspark-client: {error}"
        ) from None
    try:
        for key, value in *COMMAND_SETTINGS.items(), (BATCH_BYTES, str(UNSIZED_BATCHES)):
            # A serverless platform refuses most settings.
            with suppress(*SPARK_ERRORS):
                spark.conf.set(key, value)
        for key, value in conf.items():
            try:
                spark.conf.set(key, value)
            except SPARK_ERRORS as error:
                raise UsageError(
                    f"The server refuses --conf {key}: {str(error).splitlines()[0]}"
                ) from None
        yield spark
    finally:
        spark.stop()


@contextmanager
def _classic(
    master: str | None, conf: Mapping[str, str], verbose: bool, is_small: bool
) -> Iterator[SparkSession]:
    if not importlib.util.find_spec("py4j"):
        raise SetupError("This PySpark is only a client. Name a server with --master sc://HOST.")
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    options = dict(conf) | ({"spark.master": master} if master else {})
    if not submitted:
        check_java(pyspark.__version__)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        options = DEFAULT_SETTINGS | options
    # Under spark-submit the JVM runs already, and has the settings that were submitted.
    given = _submitted_settings() | options if submitted else options
    is_local = re.fullmatch(r"local(\[.*\])?", given["spark.master"])
    tuning = ANYWHERE | (local_settings(given) if is_local else {})
    if is_local and not submitted:
        tuning |= jvm_settings(conf, is_small)
        options["spark.master"] = with_retries(options["spark.master"])
    options |= {
        key: value for key, value in tuning.items() if key not in given or "PYTHONPATH" in key
    }
    with tempfile.TemporaryFile() as noise:
        try:
            with _stderr_to(sys.stderr if verbose or submitted else noise):
                spark = SparkSession.builder.config(map=dict(options)).getOrCreate()
        except SPARK_ERRORS as error:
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
        is_ours = is_local and runs_this_python(given)
        if is_ours:
            trust_executors(spark)
        try:
            with warming_up(spark) if is_ours else nullcontext():
                yield spark
        finally:
            spark.stop()


def _submitted_settings() -> dict[str, str]:
    pyspark.SparkContext._ensure_initialized()
    return dict(pyspark.SparkConf().getAll())


def _configure(spark: SparkSession, verbose: bool) -> None:
    given = spark.sparkContext.getConf()
    for key, value in COMMAND_SETTINGS.items():
        if not given.contains(key):
            spark.conf.set(key, value)
    if not verbose and not given.contains("spark.log.level"):
        spark.sparkContext.setLogLevel("ERROR")


@contextmanager
def _stderr_to(file: IO[bytes] | IO[str]) -> Iterator[None]:
    """Redirect this process's standard error to a file within the block.

    A JVM that starts in the block keeps writing there afterwards, and so do its workers.
    """
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
