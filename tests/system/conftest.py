import os

import pytest

from commands import run
from logs import ROOT


@pytest.fixture(scope="session")
def airflow_env(tmp_path_factory):
    """The environment of a real Airflow, which lives apart from this one."""
    if not os.environ.get("SEQPAT_AIRFLOW"):
        pytest.skip("set SEQPAT_AIRFLOW to an airflow command that has the Spark provider")
    env = {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    run(os.environ["SEQPAT_AIRFLOW"], "db", "migrate", env=os.environ | env)
    return env
