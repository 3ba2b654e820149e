"""spark-submit as docs/deployment.md gives it: on this machine, or on the standalone cluster."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from bench.measure import succeeded
from bench.workloads import Places

ROOT = Path(__file__).parents[2]
JOB = ROOT / "jobs" / "mine_patterns.py"
SPARK_SUBMIT = Path(sys.executable).with_name("spark-submit")


def submitted(places: Places, more: Sequence[object] = ()) -> list[object]:
    """Return the start of a command that submits a job to all the cores of this machine."""
    properties = "--properties-file", ROOT / "conf" / "laptop.conf"
    return [SPARK_SUBMIT, *properties, "--py-files", _zip(places.out), *more]


@contextmanager
def on_the_cluster(places: Places) -> Iterator[list[object]]:
    """Start the cluster, and yield the start of a command that submits a job to it."""
    dist, cluster = places.out / "dist", ROOT / "scripts" / "cluster"
    succeeded([ROOT / "scripts" / "package", dist])
    os.environ["SEQPAT_CLUSTER"] = str(places.out / "cluster")
    master = succeeded([cluster, "start"]).output.strip()
    settings = [
        "spark.pyspark.python=./environment/bin/python",
        f"spark.pyspark.driver.python={dist}/environment/bin/python",
        *("spark.driver.host=127.0.0.1", "spark.ui.enabled=false"),
    ]
    try:
        yield [
            *(
                SPARK_SUBMIT,
                "--master",
                master,
                "--properties-file",
                ROOT / "conf" / "cluster.conf",
            ),
            *("--executor-cores", 1, "--py-files", dist / "spark_seqpat.zip"),
            *("--archives", f"{dist}/environment.tar.gz#environment"),
            *(part for setting in settings for part in ("--conf", setting)),
        ]
    finally:
        succeeded([cluster, "stop"])


@cache
def _zip(folder: Path) -> Path:
    succeeded([sys.executable, ROOT / "scripts" / "make_zip.py", folder / "spark_seqpat.zip"])
    return folder / "spark_seqpat.zip"
