"""The packaged job on a real standalone cluster, through failures."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
import pytest

from commands import flags, run
from logs import EXAMPLE, EXAMPLE_COLUMNS, RETAIL, ROOT, answer, retail_answer
from spark_seqpat.storage.folder import read_folder

pytestmark = pytest.mark.system
SPARK_HOME = Path(pyspark.__file__).parent


class Cluster:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "dist" / "environment" / "bin" / "python"
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.url = f"spark://127.0.0.1:{port}"
        self.env = os.environ | {
            "SEQPAT_CLUSTER": str(folder / "state"),
            "SEQPAT_CLUSTER_PORT": str(port),
            "SPARK_HOME": str(SPARK_HOME),
            "PATH": f"{SPARK_HOME / 'bin'}:{os.environ['PATH']}",
            "PYSPARK_DRIVER_PYTHON": str(self.python),
            "PYSPARK_PYTHON": "./environment/bin/python",
            # Even root cannot write below a device, so this stands for a read-only home.
            "HOME": "/dev/null/home",
        }

    def command(self, *arguments, packed=True):
        dist = self.folder / "dist"
        shipped = ["--archives", f"{dist}/environment.tar.gz#environment"] if packed else []
        settings = [
            "spark.executor.cores=1",
            "spark.executor.memory=2g",
            "spark.ui.enabled=false",
            "spark.driver.host=127.0.0.1",
        ]
        return [
            *(SPARK_HOME / "bin" / "spark-submit", "--master", self.url),
            *("--properties-file", ROOT / "conf" / "cluster.conf"),
            *(part for setting in settings for part in ("--conf", setting)),
            *("--py-files", dist / "spark_seqpat.zip", *shipped),
            *(ROOT / "jobs" / "mine_patterns.py", *arguments),
        ]

    def submit_until(self, line_start, *arguments):
        """Start the job, and return once it has printed such a line."""
        job = psutil.Popen(
            list(map(str, self.command(*arguments))),
            env=self.env,
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        printed = []
        for line in job.stdout:
            printed.append(line)
            if line.startswith(line_start):
                return job
        raise AssertionError("".join(printed[-40:]))

    def executor(self):
        worker = psutil.Process(int((self.folder / "state" / "worker-1.pid").read_text()))
        (executor,) = worker.children()
        return executor


def kill(process):
    for victim in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            victim.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    run(ROOT / "scripts" / "package", cluster.folder / "dist")
    assert run(ROOT / "scripts" / "cluster", "start", env=cluster.env).stdout.strip() == cluster.url
    yield cluster
    run(ROOT / "scripts" / "cluster", "stop", env=cluster.env)


@pytest.mark.parametrize("module", ["spark_seqpat", "pyspark"])
def test_the_packed_environment_has_neither_the_package_nor_pyspark(cluster, module):
    done = run(
        cluster.python, "-c", f"import numba, pyarrow, {module}", cwd=cluster.folder, check=False
    )
    assert f"No module named '{module}'" in done.stderr


def test_a_killed_executor_does_not_change_the_answer(cluster, data, tmp_path):
    job = cluster.submit_until(
        "litemset", data / "online_retail", *flags(**RETAIL, min_support="2%", output=tmp_path)
    )
    # The next pass compiles the trie walk, which keeps its tasks running for seconds.
    time.sleep(1)
    kill(cluster.executor())
    printed = job.communicate(timeout=600)[0]
    assert job.returncode == 0, printed
    assert "ExecutorLostFailure" in printed or "Python worker exited" in printed
    assert answer(read_folder(tmp_path)) == retail_answer(data)


def test_a_killed_driver_resumes_with_the_same_command(cluster, data, tmp_path):
    options = flags(
        **RETAIL, min_support="2%", output=tmp_path / "result", checkpoint=tmp_path / "passes"
    )
    job = cluster.submit_until("forward", data / "online_retail", *options)
    kill(job)
    job.communicate()
    assert not (tmp_path / "result" / "manifest.json").exists()

    run(*cluster.command(data / "online_retail", *options), env=cluster.env, cwd=cluster.folder)
    result = read_folder(tmp_path / "result")
    assert answer(result) == retail_answer(data)
    assert result.manifest["resumed_passes"] >= 3


def test_executors_without_the_dependencies_give_one_message(cluster, tmp_path):
    run(cluster.python, "-m", "venv", "--without-pip", tmp_path / "bare")
    env = cluster.env | {"PYSPARK_PYTHON": str(tmp_path / "bare" / "bin" / "python")}
    command = cluster.command(EXAMPLE, *flags(**EXAMPLE_COLUMNS, min_count=9), packed=False)
    done = run(*command, env=env, cwd=cluster.folder, check=False)
    printed = done.stdout + done.stderr
    assert done.returncode == 1
    assert printed.count("lacks numpy, numba, pyarrow, pandas") == 1
    assert "Traceback" not in printed
