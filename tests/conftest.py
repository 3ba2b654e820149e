import os
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import object_store
import spark_seqpat
from logs import EXAMPLE, EXAMPLE_COLUMNS

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("SEQPAT_EXAMPLES", "50")),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# Test jobs are too short for Java's optimising compiler or its concurrent collector to pay for
# themselves. The collector is that of conf/laptop.conf, since Java refuses two.
os.environ["JAVA_TOOL_OPTIONS"] = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC"
)
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable


# scripts/connect sets this, and the Spark tests then run against its server.
CONNECT = os.environ.get("SEQPAT_CONNECT")
SESSION_SETTINGS = {
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.leafNodeDefaultParallelism": "3",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.sql.session.timeZone": "America/Los_Angeles",
}


def pytest_runtest_setup(item):
    if item.get_closest_marker("classic" if CONNECT else "connect"):
        pytest.skip("it is for the other kind of session; see scripts/connect")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    from spark_seqpat.cli.local_tuning import local_settings
    from spark_seqpat.cli.spark_start import ANYWHERE, COMMAND_SETTINGS, DEFAULT_SETTINGS

    if CONNECT:
        # PySpark takes a worker of pytest-xdist for one of its own doctests, which need a home.
        os.environ.setdefault("SPARK_HOME", str(tmp_path_factory.mktemp("home")))
        options = COMMAND_SETTINGS | SESSION_SETTINGS
        session = SparkSession.builder.config(map=options).remote(CONNECT).getOrCreate()
        yield session
        session.stop()
        return

    classes = tmp_path_factory.mktemp("classes")
    options = {
        **object_store.SETTINGS,
        "spark.driver.extraClassPath": str(classes),
        **DEFAULT_SETTINGS,
        **ANYWHERE,
        **local_settings({}),
        **COMMAND_SETTINGS,
        "spark.driver.memory": "3g",
        "spark.default.parallelism": "3",
        **SESSION_SETTINGS,
        # Tests repeat the same queries, and Spark keeps the code of only the last hundred.
        "spark.sql.codegen.cache.maxEntries": "5000",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.config(map=options).master("local[2]").getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    object_store.compile_into(session, classes)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SEQPAT_DATA"):
        pytest.skip("set SEQPAT_DATA to the folder with the public data sets")
    return Path(os.environ["SEQPAT_DATA"]).resolve()


@pytest.fixture
def cli(spark, capsys, monkeypatch):
    """Run a command on the tests' session. Returns its exit code, output and messages."""
    from spark_seqpat.cli.main import main

    monkeypatch.setattr("spark_seqpat.cli.spark_start.spark_session", lambda *_: nullcontext(spark))

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def example(spark):
    return spark.read.csv(str(EXAMPLE), header=True).repartition(3)


@pytest.fixture(scope="session")
def saved(example, tmp_path_factory):
    """The folder of a result with rules, which tests must leave as it is."""
    path = tmp_path_factory.mktemp("saved") / "result"
    spark_seqpat.mine(example, **EXAMPLE_COLUMNS, min_support="15%", min_confidence="10%").save(
        path
    )
    return path
