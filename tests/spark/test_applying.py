"""Predictions, matches and the backtest on Spark. The kernels' own tests cover the combinations."""

from datetime import datetime

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from commands import flags
from logs import COLUMNS, frame
from on_spark import write
from spark_seqpat import InputError, UsageError, evaluate, load, mine

TEA_THEN_MILK = [
    (f"c{n}", day, item)
    for n in range(4)
    for day, item in [("2025-01-01", "tea"), ("2025-01-09", "milk")]
]


@pytest.fixture(scope="module")
def result(spark):
    rows = [*TEA_THEN_MILK, ("c4", "2025-01-02", "tea")]
    return mine(frame(spark, rows), **COLUMNS, min_count=2, max_gap="10d", min_confidence=0.8)


def test_a_prediction_names_its_rule_trigger_and_due_date(spark, result):
    log = [
        ("fresh", "2025-03-01", "tea"),
        ("expired", "2025-01-01", "tea"),
        ("odd", "2025-03-02", "?"),
    ]
    exclude = frame(spark, [("odd", "milk")], "customer string, item string")
    rows = result.predict(
        frame(spark, [*log, ("late", "2025-03-05", "tea")]),
        top=1,
        as_of="2025-03-05",
        new_only=True,
        exclude=exclude,
    )
    expected = [
        ("fresh", "milk", "rule", "tea → milk", datetime(2025, 3, 1), datetime(2025, 3, 9)),
        ("expired", "milk", "best seller", None, None, None),
        ("odd", "tea", "best seller", None, None, None),
    ]
    rows = rows.select("customer", "item", "reason", "rule", "triggered_at", "due_at")
    assert_df_equality(rows, spark.createDataFrame(expected, rows.schema), ignore_row_order=True)


def test_recent_buyers_are_those_of_the_last_14_days(spark):
    rows = [*TEA_THEN_MILK, ("c0", "2025-01-10", "milk"), ("c0", "2025-01-23", "tea")]
    items = mine(frame(spark, rows), **COLUMNS, min_count=2, min_confidence=0).tables.items
    assert {row["item"]: row["recent_freq"] for row in items.to_pylist()} == {"milk": 1, "tea": 1}


def test_one_product_gives_its_audience(spark, result):
    log = frame(spark, [("x", "2025-03-01", "tea"), ("y", "2025-03-01", "cake")])
    assert [row.customer for row in result.predict(log, items=["milk"]).collect()] == ["x"]


def test_a_bad_row_stops_a_prediction(spark, result):
    with pytest.raises(InputError, match="'soon'"):
        result.predict(frame(spark, [*TEA_THEN_MILK, ("x", "soon", "tea")]))


def test_the_matches_of_each_pattern_add_up_to_its_freq(spark, example, saved):
    result = load(spark, saved)
    matches = result.match(example)
    counted = matches.groupBy("pattern_id").agg(F.count_distinct("customer").alias("freq"))
    assert_df_equality(
        counted,
        result.patterns.select("pattern_id", "freq"),
        ignore_row_order=True,
        ignore_nullable=True,
    )


def test_a_match_has_the_times_of_its_steps(spark, result):
    (row,) = result.match(frame(spark, TEA_THEN_MILK[:2]), "tea -> milk").collect()
    assert (row.customer, row.times) == ("c0", [datetime(2025, 1, 1), datetime(2025, 1, 9)])


def test_the_backtest_scores_what_follows_the_split_and_learns_nothing_from_it(spark):
    before = [*TEA_THEN_MILK, *((c, "2025-02-25", "tea") for c in "xyz")]
    # Most go on to cake, which only a leak could predict. The last row is past the horizon.
    after = [
        ("x", "2025-03-01", "milk"),
        *((c, "2025-03-02", "cake") for c in ("y", "c0", "c1", "new")),
    ]
    after += [("c2", "2025-03-02", "tea"), ("z", "2025-03-08", "milk")]
    df = frame(spark, before + after).withColumn("time", F.col("time").cast("date"))
    scores = evaluate(df, **COLUMNS, min_count=2, splits=["2025-03-01"], horizon="7d", top=1)
    found = {(s.target, s.audience, s.method): (s.customers, s.hit_rate) for s in scores}
    assert found["new", "returning", "rules"] == (4, 1 / 4)
    assert found["new", "mailed", "rules"] == (7, 1 / 7)
    assert found["new", "mailed", "all-time best sellers"] == (7, 1 / 7)
    assert found["new", "mailed", "recent best sellers"] == (7, 0)
    assert found["any", "returning", "recent best sellers"] == (5, 1 / 5)
    assert found["any", "returning", "buy again"] == (5, 0)


def test_the_backtest_takes_the_options_of_predict_and_a_list_of_ones_own(cli, tmp_path):
    rows = [
        *TEA_THEN_MILK,
        ("x", "2025-02-25", "tea"),
        ("y", "2025-02-25", "tea"),
        ("x", "2025-03-01", "milk"),
    ]
    files = {
        "log.csv": "\n".join(map(",".join, [COLUMNS, *rows])),
        "mine.csv": "customer,rank,item\nx,2,tea\nx,1,milk\ny,1,cake\n",
        "sent.csv": "customer,item\ny,milk\n",
    }
    log, own, sent = (write(tmp_path, files) / name for name in files)
    options = flags(**COLUMNS, min_count=2, as_of="2025-03-01", top=1, offers=own, exclude=sent)
    done = cli("evaluate", log, *options, "--new-only", "--items", "milk,tea", "--csv")
    assert [line.split(",")[3:] for line in done.out.splitlines() if ",new,returning," in line][
        ::4
    ] == [
        ["rules", "1", "1.0", "1.0", "1"],
        ["your list", "1", "1.0", "1.0", "2"],
    ]


def test_sequences_need_a_customer_column_wherever_customers_are_named(spark):
    df = frame(spark, [(n, [["a"], ["b"]]) for n in "xyz"], "id string, s array<array<string>>")
    result = mine(df, sequence="s", min_count=2)
    for call in result.match, result.predict, lambda log: result.explain(log, "a -> b"):
        with pytest.raises(UsageError, match="without customer="):
            call(df)
    matches = mine(df, sequence="s", customer="id", min_count=2).match(df)
    assert sorted(row.customer for row in matches.collect()) == ["x", "y", "z"]


def test_customers_whose_ids_are_bytes_can_be_excluded(spark):
    rows = [(bytes([255, customer]), t, "ab"[t]) for customer in range(4) for t in (0, 1)]
    log = frame(spark, rows, "customer binary, time int, item string")
    exclude = frame(spark, [(bytes([255, 2]), "a")], "customer binary, item string")
    offers = mine(log, **COLUMNS, min_count=2).predict(log, exclude=exclude).where("item = 'a'")
    assert sorted(row.customer[1] for row in offers.collect()) == [0, 1, 3]
