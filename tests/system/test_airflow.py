"""The DAG under real Airflow, which lives in an environment of its own."""

import csv
import json
import os
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
import pytest

from commands import run
from logs import ROOT, answer, read_folder

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    if not os.environ.get("SEQPAT_AIRFLOW"):
        pytest.skip("set SEQPAT_AIRFLOW to an airflow command that has the Spark provider")
    spark_home = Path(pyspark.__file__).parent
    env = os.environ | {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
        "SEQPAT_SPARK_PROPERTIES": str(ROOT / "conf" / "laptop.conf"),
        "SPARK_HOME": str(spark_home),
        "PATH": f"{spark_home / 'bin'}:{os.environ['PATH']}",
    }
    run(os.environ["SEQPAT_AIRFLOW"], "db", "migrate", env=env)
    return lambda *arguments: run(os.environ["SEQPAT_AIRFLOW"], *arguments, env=env)


def test_two_dates_and_a_rerun(airflow, data, tmp_path):
    def run_for(date):
        params = {
            "input": str(data / "online_retail" / "2011-0[5-7]-*.csv"),
            "output": str(tmp_path),
            "lookback_days": 56,
            "min_support": "1%",
            "label": None,
        }
        airflow("dags", "test", "seqpat_weekly", date, "--conf", json.dumps(params))
        offers = pq.read_table(tmp_path / date / "next_purchases").sort_by(
            [("customer", "ascending"), ("rank", "ascending")]
        )
        return read_folder(tmp_path / date), offers

    first, _ = run_for("2011-07-04")
    assert [time[:10] for time in first.manifest.period] == ["2011-05-09", "2011-07-03"]
    assert not (tmp_path / "2011-07-04" / "changes.csv").exists()

    second, offers = run_for("2011-07-25")
    with (tmp_path / "2011-07-25" / "changes.csv").open() as file:
        new = {row["pattern_id"] for row in csv.DictReader(file) if not row["old_freq"]}
    before, after = (set(result.patterns["pattern_id"].to_pylist()) for result in (first, second))
    assert new == after - before != set()
    assert (
        max(filter(None, offers["triggered_at"].to_pylist())).isoformat() == "2011-07-24T00:00:00"
    )

    again, same_offers = run_for("2011-07-25")
    assert (answer(again), same_offers) == (answer(second), offers)
    assert again.manifest.resumed_passes == len(second.manifest.passes) - 2
