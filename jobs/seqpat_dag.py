"""Every week: mine the last year, compare with the run before, and list the next purchases.

All three tasks write under `output/<date>` and replace only what a run of that date wrote, so
retries, backfills and manual runs are safe. Scheduled runs take the defaults of the params.
docs/scheduling.md covers the set-up.
"""

import os
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, BaseHook, Param

JOBS = Path(os.environ.get("SEQPAT_JOBS", Path(__file__).parent))
CONNECTION = "spark_default"

# Each of these goes to the flag of the same name. An empty one is left out.
MINING = {
    "customer": "CustomerID",
    "time": "InvoiceDate",
    "item": "StockCode",
    "label": "Description",
    "where": "Quantity > 0 AND StockCode RLIKE '^[0-9]'",
    "basket": "day",
    "min_support": "2%",
    "min_confidence": "5%",
    "config": "",
}
PARAMS = {
    "input": Param("/data/sales", type="string", description="A file, folder or glob."),
    "output": Param("/data/patterns", type="string", description="Gets a folder for each date."),
    "encoding": Param("utf-8", type="string"),
    "lookback_days": Param(365, type="integer", minimum=1),
    "top": Param(10, type="integer", minimum=1, description="New items to list per customer."),
    **{name: Param(default or None, type=["string", "null"]) for name, default in MINING.items()},
}

# A cron schedule has a data interval of zero width, and a manual run may have no logical date.
DATE = "(dag_run.logical_date or dag_run.run_after)"
UNTIL = f"{{{{ {DATE} | ds }}}}"
SINCE = f"{{{{ macros.ds_add({DATE} | ds, -params.lookback_days) }}}}"
RESULT = f"{{{{ params.output }}}}/{UNTIL}"
ENCODING, INPUT = "--encoding={{ params.encoding }}", "{{ params.input }}"


def require_connection(context: Any) -> None:
    """Without its connection, the Spark hook would quietly submit to YARN."""
    BaseHook.get_connection(CONNECTION)


def submit(task_id: str, *arguments: str) -> SparkSubmitOperator:
    return SparkSubmitOperator(
        task_id=task_id,
        name=f"seqpat {task_id} {UNTIL}",
        application=str(JOBS / f"{task_id}.py"),
        application_args=list(arguments),
        conn_id=CONNECTION,
        properties_file=os.environ.get("SEQPAT_SPARK_PROPERTIES"),
        pre_execute=require_connection,
    )


with DAG(
    dag_id="seqpat_weekly",
    schedule="0 4 * * MON",
    start_date=datetime(2011, 1, 1, tzinfo=timezone.utc),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
    params=PARAMS,
    doc_md=__doc__,
):
    mine = submit(
        "mine_patterns",
        *(f"--{name.replace('_', '-')}={{{{ params.{name} or '' }}}}" for name in MINING),
        *(f"--since={SINCE}", f"--until={UNTIL}", f"--output={RESULT}", "--overwrite"),
        # A retry finds the passes of the failed try here.
        f"--checkpoint={{{{ params.output }}}}/_checkpoints/{UNTIL}",
        *(ENCODING, "--", INPUT),
    )
    compare = submit("compare_results", f"--output={RESULT}/changes.csv", "--", RESULT)
    predict = submit(
        "predict_purchases",
        *(f"--as-of={UNTIL}", "--new-only", "--top={{ params.top }}"),
        *(f"--output={RESULT}/next_purchases", "--overwrite"),
        *(ENCODING, "--", RESULT, INPUT),
    )
    mine >> [compare, predict]
