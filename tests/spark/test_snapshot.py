"""Histories stay what the first pass saw, or the run stops."""

import json
import os
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import pyarrow as pa
import pytest

from logs import COLUMNS, answer
from spark_seqpat import InputError, mine, prepare
from spark_seqpat.api.prepare import PreparedHistories
from spark_seqpat.engines.session import engine_of
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.sorting import spark_steps


@pytest.mark.parametrize(
    ("change", "direct_tasks"),
    [("a customer is added", 64), ("an item is mended", 0), ("all is deleted", 64)],
)
def test_histories_that_are_rebuilt_from_a_changed_source_stop_the_run(
    spark, tmp_path, monkeypatch, change, direct_tasks
):
    monkeypatch.setattr("spark_seqpat.engines.store.DIRECT_TASKS", direct_tasks)
    rows = [(customer, time, "ab"[time]) for customer in range(9) for time in (0, 1)]
    changed = {
        "a customer is added": [*rows, (9, 0, "a"), (9, 1, "b")],
        "an item is mended": [*rows[:-1], (8, 1, "a")],
        "all is deleted": [],
    }
    table = tmp_path / "table.json"

    def read(batches):
        for batch in batches:
            now = json.loads(table.read_text())[batch[0][0].as_py() :: 3]
            yield from pa.Table.from_pylist(
                [dict(zip(COLUMNS, row, strict=True)) for row in now]
            ).to_batches()

    df = spark.range(0, 3, 1, 3).mapInArrow(read, "customer long, time long, item string")
    table.write_text(json.dumps(rows))
    with prepare(df, **COLUMNS) as first:
        result = mine(first, min_count=2, links=False)
        # Another order of the rows is no change.
        table.write_text(json.dumps(rows[::-1]))
        with rebuilt(first, df) as same:
            assert answer(mine(same, min_count=2, links=False)) == {(("a",), ("b",)): 9}
        table.write_text(json.dumps(changed[change]))
        with rebuilt(first, df) as other:
            with pytest.raises(InputError, match="The source changed"):
                mine(other, min_count=2)
            if changed[change]:
                with pytest.raises(Exception, match="The source changed"):
                    result.match(other).collect()


def rebuilt(prepared, df):
    """Return the histories as they are once Spark has lost every block and shuffle file."""
    histories, engine = prepared.histories, engine_of(df.sparkSession)
    shuffle = Shuffle.of(histories.options, histories.clock, histories.tally, engine.cores)
    sort = spark_steps.sort(shuffle, spark_steps.scan(df, histories.options))

    @contextmanager
    def kept():
        with engine.store(sort, shuffle.buckets, pa.int64()) as store:
            store.values.digests.extend(histories.store.values.digests)
            again = replace(histories, store=store)
            vars(again)["census"] = histories.census
            yield again

    return PreparedHistories(df, kept())


def test_rows_that_another_session_inserts_never_reach_prepared_histories(spark):
    rows = "SELECT id div 2 customer, id % 2 time, id % 2 item FROM range({}, {}, 1, 3)"
    is_connect, name = "SEQPAT_CONNECT" in os.environ, f"growing_{os.getpid()}"
    url = os.environ.get("SEQPAT_CONNECT")
    other = type(spark).builder.remote(url).create() if is_connect else spark.newSession()
    spark.sql(f"CREATE TABLE {name} USING parquet AS {rows.format(0, 200)}")
    try:
        with prepare(spark.table(name), **COLUMNS) as histories:
            other.sql(f"INSERT INTO {name} {rows.format(200, 600)}")
            # Only Spark Connect refreshes what is kept.
            refusal = pytest.raises(InputError, match="The source changed")
            with refusal if is_connect else nullcontext():
                assert answer(mine(histories, min_count=2)) == {((0,), (1,)): 100}
    finally:
        spark.sql(f"DROP TABLE {name}")
