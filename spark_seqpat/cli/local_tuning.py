"""Settings for a Spark on one machine, which the command or a submitted job has to itself."""

from __future__ import annotations

import os
import shutil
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
    # The shuffle never leaves this machine, and its parcels are packed already.
    "spark.shuffle.compress": "false",
    # TCP can delay each small message to a Python worker by 40 ms, so use Unix sockets, which Spark
    # offers from 4.1.
    "spark.python.unix.domain.socket.enabled": str(sys.platform == "linux").lower(),
    # Let the driver list the files. Above this threshold Spark starts a job with a task for each
    # file, which is slower on one machine.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000000",
}


def local_settings(conf: Mapping[str, str]) -> dict[str, str]:
    """Return the settings that can still be made once the JVM runs. `conf` has the user's own."""
    settings = dict(LOCAL_SETTINGS)
    if runs_this_python(conf) and sys.platform == "linux":
        settings["spark.python.daemon.module"] = "spark_seqpat.cli.daemon"
        # The package may be a zip, which the workers would otherwise get only with their first
        # task.
        paths = conf.get("spark.executorEnv.PYTHONPATH"), str(Path(__file__).parents[2])
        settings["spark.executorEnv.PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return settings


def jvm_settings(conf: Mapping[str, str], is_small: bool) -> dict[str, str]:
    """Return the settings of a JVM that the command starts. Those in `conf` will override them."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    # The JVM gets half of the memory. The rest is for the Python workers and the driver's search.
    heap = max(GIB, _memory() // 2)
    return {
        "spark.driver.memory": f"{heap >> 20}m",
        "spark.driver.defaultJavaOptions": " ".join(_java_options(heap, conf, is_small)),
    }


def with_retries(master: str) -> str:
    """Let a local master try each task three times. By default one killed worker ends the run.

    >>> with_retries("local[*]"), with_retries("local"), with_retries("local[2,1]")
    ('local[*,3]', 'local[1,3]', 'local[2,1]')
    """
    cores = master.removeprefix("local").strip("[]") or "1"
    return master if "," in cores else f"local[{cores},3]"


def runs_this_python(conf: Mapping[str, str]) -> bool:
    """Return whether local workers will use the same Python as the command."""
    workers = conf.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON", "python3")
    # Two environments may link to one interpreter, so links are not followed.
    return Path(shutil.which(workers) or "").absolute().parent == Path(sys.executable).parent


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
