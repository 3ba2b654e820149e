"""The packaged job on a real standalone cluster, through failures."""

import os
import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
import pytest

from commands import flags, run
from logs import EXAMPLE, EXAMPLE_COLUMNS, RETAIL, ROOT, answer, read_folder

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

    def executors(self):
        """A worker may have other children, such as the remains of the shell that launched it."""
        for file in (self.folder / "state").glob("worker-*.pid"):
            for child in psutil.Process(int(file.read_text())).children():
                with suppress(psutil.NoSuchProcess):
                    if any(part.endswith("ExecutorBackend") for part in child.cmdline()):
                        yield child


def run_until(line_start, command, **how):
    """Start a job, and return it once it has printed such a line."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    job, printed = psutil.Popen(list(map(str, command)), **pipes, **how), []
    for line in job.stdout:
        printed.append(line)
        if line.startswith(line_start):
            return job
    raise AssertionError("".join(printed[-40:]))


def python_seconds(executor):
    seconds = 0
    for worker in executor.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += worker.cpu_times().user
    return seconds


def first_to_count(executors):
    """Return an executor whose Python has begun to work on the next pass."""
    before = {executor: python_seconds(executor) for executor in executors}
    assert len(before) == 2
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for executor, seconds in before.items():
            if python_seconds(executor) > seconds + 0.1:
                return executor
        time.sleep(0.05)
    raise AssertionError("No executor began to count.")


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


def test_the_packaged_job_compiles_nothing_and_is_right_although_an_executor_dies(
    cluster, data, tmp_path
):
    options = flags(**RETAIL, min_support="1%", output=tmp_path / "result")
    command = cluster.command(data / "online_retail", *options)
    # A kernel that had to be compiled would be saved in this folder.
    command[1:1] = "--conf", f"spark.executorEnv.XDG_CACHE_HOME={tmp_path / 'cache'}"
    env = cluster.env | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    job = run_until("litemset", command, env=env, cwd=cluster.folder)
    kill(first_to_count(cluster.executors()))
    printed = job.communicate(timeout=600)[0]
    assert job.returncode == 0, printed
    assert "Lost task" in printed
    found = answer(read_folder(tmp_path / "result"))
    assert (len(found), sum(found.values())) == (126_079, 6_022_788)
    assert not list((tmp_path / "cache").glob("spark-seqpat/*"))


def test_the_dag_as_the_docs_set_it_up(cluster, airflow_env, tmp_path):
    (script,) = re.findall(
        r"```sh\n(cp conf.*?)```", (ROOT / "docs" / "scheduling.md").read_text(), re.S
    )
    for name in "conf", "examples", "jobs":
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "dist").symlink_to(cluster.folder / "dist")
    env = {k: v for k, v in (cluster.env | airflow_env).items() if not k.startswith("PYSPARK_")}
    env |= {
        "MASTER": cluster.url,
        "PATH": f"{Path(os.environ['SEQPAT_AIRFLOW']).parent}:{env['PATH']}",
    }
    env["PATH"] = f"{SPARK_HOME / 'bin'}:{env['PATH']}"
    run("bash", "-ec", script, env=env, cwd=tmp_path)
    result = tmp_path / "patterns" / "2026-01-05"
    assert (("walls",), ("roof",)) in answer(read_folder(result))
    assert (result / "next_purchases" / "_SUCCESS").exists()


def test_a_killed_driver_resumes_with_the_same_command(data, tmp_path):
    options = flags(min_support="0.1%", output=tmp_path / "result", checkpoint=tmp_path / "passes")
    submit = SPARK_HOME / "bin" / "spark-submit", "--properties-file", ROOT / "conf" / "laptop.conf"
    command = *submit, ROOT / "jobs" / "mine_patterns.py", data / "BMS2.spmf", *options
    job = run_until("forward, length 3", command)
    kill(job)
    job.communicate()
    assert not (tmp_path / "result" / "manifest.json").exists()

    run(*command)
    result = read_folder(tmp_path / "result")
    assert (len(answer(result)), sum(answer(result).values())) == (3803, 367568)
    assert 2 <= result.manifest.resumed_passes < len(result.manifest.passes) - 2


def test_executors_without_the_dependencies_give_one_message(cluster, tmp_path):
    run(cluster.python, "-m", "venv", "--without-pip", tmp_path / "bare")
    env = cluster.env | {"PYSPARK_PYTHON": str(tmp_path / "bare" / "bin" / "python")}
    command = cluster.command(EXAMPLE, *flags(**EXAMPLE_COLUMNS, min_count=9), packed=False)
    done = run(*command, env=env, cwd=cluster.folder, check=False)
    printed = done.stdout + done.stderr
    assert done.returncode == 1
    assert printed.count("lacks numpy, numba, pyarrow, pandas") == 1
    assert "Traceback" not in printed
