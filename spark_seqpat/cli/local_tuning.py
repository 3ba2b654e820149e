"""Settings for a local Spark that the command starts itself and shares with no other program."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import psutil
from pyspark.sql import SparkSession

GIB = 1 << 30
LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Spark fetches a task's result in a second round trip if it is larger than this. A pass's
    # counts take a few megabytes, so they then arrive in one.
    "spark.task.maxDirectResultSize": "64m",
    # The shuffle never leaves this machine, and its parcels are packed already.
    "spark.shuffle.compress": "false",
    # TCP can delay each small message to a Python worker by 40 ms, so use Unix sockets, which Spark
    # offers from 4.1.
    "spark.python.unix.domain.socket.enabled": str(sys.platform == "linux").lower(),
    # Let the driver list the files. Above this threshold Spark starts a job with a task for each
    # file, which is slower on one machine.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000000",
    # These three make a worker keep the memory that it frees. Otherwise each new array would get
    # fresh pages from the system, and pay for their page faults.
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
    # Spark 4 otherwise records a Python stack trace for every expression that we build.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def local_settings(conf: Mapping[str, str], is_small: bool) -> dict[str, str]:
    """Return Spark's settings for a local run. The user's own, in `conf`, will override them."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    # The JVM gets half of the memory. The rest is for the Python workers and the driver's search.
    heap = max(GIB, _memory() // 2)
    settings = LOCAL_SETTINGS | {
        "spark.driver.memory": f"{heap >> 20}m",
        "spark.driver.defaultJavaOptions": " ".join(_java_options(heap, conf, is_small)),
    }
    if runs_this_python(conf) and sys.platform == "linux":
        settings["spark.python.daemon.module"] = "spark_seqpat.cli.daemon"
    return settings


def with_retries(master: str) -> str:
    """Let a local master try each task three times. By default one killed worker ends the run.

    >>> with_retries("local[*]"), with_retries("local"), with_retries("local[2,1]")
    ('local[*,3]', 'local[1,3]', 'local[2,1]')
    """
    cores = master.removeprefix("local").strip("[]") or "1"
    return master if "," in cores else f"local[{cores},3]"


def runs_this_python(conf: Mapping[str, str]) -> bool:
    """Return whether local workers will use the same Python and PySpark as the command."""
    is_set_apart = "SPARK_HOME" in os.environ or "spark.pyspark.python" in conf
    return os.environ.get("PYSPARK_PYTHON") == sys.executable and not is_set_apart


@contextmanager
def warming_up(spark: SparkSession) -> Iterator[None]:
    """Start the Python workers on a spare core, while the driver is still looking at the files."""

    def start_workers() -> None:
        # A failure here will recur in the real job, which reports it.
        with suppress(Exception):
            context = spark.sparkContext
            context.parallelize([], context.defaultParallelism).foreachPartition(_load_kernels)

    thread = threading.Thread(target=start_workers, daemon=True)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def _load_kernels(_: Iterable[object]) -> None:
    import_module("spark_seqpat.engines.classic")


def _java_options(heap: int, conf: Mapping[str, str], is_small: bool) -> Iterator[str]:
    # Spark loads so many classes that, at the default size, Java would run several full garbage
    # collections to make room for them.
    yield "-XX:MetaspaceSize=256m"
    if is_small:
        # The run would end before Java's optimising compiler had paid for itself.
        yield "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
    else:
        # Raise the optimising compiler's thresholds, so that it works on the loops over rows and
        # skips the planning code, which runs only a few thousand times.
        yield "-XX:Tier4InvocationThreshold=40000 -XX:Tier4MinInvocationThreshold=4000"
        yield "-XX:Tier4CompileThreshold=100000 -XX:Tier4BackEdgeThreshold=200000"
    variables = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
    given = [conf.get("spark.driver.extraJavaOptions", ""), *(os.getenv(v, "") for v in variables)]
    if "spark.driver.memory" not in conf and not any("GC" in options for options in given):
        # A scan makes short-lived objects at a great rate. A young generation of fixed size keeps
        # them in the same memory, where Java's default would keep touching new pages.
        young = min(heap // 4, (os.cpu_count() or 1) * 200 << 20)
        yield f"-XX:+UseParallelGC -Xmn{young >> 20}m -Xms{min(heap, 4 * young) >> 20}m"
        if sys.platform == "linux":
            yield "-XX:+UseTransparentHugePages"


def _memory() -> int:
    """Return the machine's memory in bytes, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for file in "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes":
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return int(min(limits))
