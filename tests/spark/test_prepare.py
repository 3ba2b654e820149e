import gc
import os
from functools import partial

import numpy as np
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from logs import COLUMNS, EXAMPLE_COLUMNS, answer, frame
from on_spark import buckets_of
from spark_seqpat import InputError, SeqpatWarning, UsageError, count, evaluate, mine, prepare
from spark_seqpat.engines.buckets import keys_of

RULES = {"min_support": "15%", "min_confidence": 0, "max_gap": "90d"}
BACKTEST = {"min_count": 5, "splits": ["2025-06-01", "2025-08-01", "2025-10-01"]}


@pytest.fixture
def counted(example, tmp_path):
    """The example, and a function that says how often it has been read."""
    tally = tmp_path / "reads"

    def tallied(batches):
        for batch in batches:
            with tally.open("ab") as file:
                file.write(b"." * len(batch))
            yield batch

    return example.mapInArrow(
        tallied, example.schema
    ), lambda: tally.stat().st_size / example.count()


def held(spark):
    if "SEQPAT_CONNECT" in os.environ:
        # Tests that run at the same time share the tables, but not the temporary views.
        return {row.tableName for row in spark.sql("SHOW TABLES").collect() if row.isTemporary}
    return set(spark.sparkContext._jsc.getPersistentRDDs().keys())


def assert_same_rows(a, b):
    assert_df_equality(a, b, ignore_row_order=True)


def test_prepared_histories_give_the_same_answers_from_one_read(spark, example, counted):
    options, (df, reads) = {**EXAMPLE_COLUMNS, "basket": "week"}, counted
    stored = held(spark)
    direct = mine(example, **options, **RULES)
    with prepare(df, **options) as histories:
        assert "120 customers" in repr(histories)
        assert len(answer(mine(histories, min_count=40))) < len(answer(direct))
        result = mine(histories, customer="CUSTOMER", **RULES)
        assert (result.tables.patterns, result.tables.rules) == (
            direct.tables.patterns,
            direct.tables.rules,
        )
        assert result.manifest["rows"] == direct.manifest["rows"]
        assert_same_rows(result.match(histories), direct.match(example))
        # The middle of a week, so the cut must come before baskets are merged.
        offers = result.predict(histories, as_of="2025-06-04")
        assert offers.count() > 0
    assert reads() == 1
    if "SEQPAT_CONNECT" not in os.environ:
        # Under Spark Connect, a view without a cache stays for as long as the lazy rows do.
        assert held(spark) == stored
    assert_same_rows(offers, direct.predict(example, as_of="2025-06-04"))
    del offers
    gc.collect()
    assert held(spark) <= stored


def test_a_backtest_and_a_prediction_read_the_log_once(spark, example, counted):
    df, reads = counted
    scores = evaluate(df, **EXAMPLE_COLUMNS, **BACKTEST)
    assert reads() == 1
    with prepare(example, **EXAMPLE_COLUMNS) as histories:
        assert evaluate(histories, **BACKTEST) == scores
        result = mine(histories, **RULES)
    assert result.predict(df).count() > 0
    # Spark Connect cannot go back to the shuffle of histories that have been released.
    assert reads() == 2 + ("SEQPAT_CONNECT" in os.environ)


def test_numbers_become_dates_when_a_later_option_needs_them(spark):
    days = [(1, "a"), (3, "b"), (9, "c")]
    rows = [(c, 1056499200 + day * 86400, item) for c in (1, 2) for day, item in days] + [
        (3, 0, "a")
    ]
    df = frame(spark, rows, "customer int, time long, item string")
    with prepare(df, **COLUMNS) as histories:
        assert mine(histories, min_count=2).manifest["customers"] == 3
        result = mine(histories, min_count=2, max_gap="2d")
    assert answer(result) == {(("a",), ("b",)): 2, (("c",),): 2}
    assert result.manifest["rows"] == {"read": 7, "used": 6, "skipped": {"no_time": 1}}


def test_an_option_that_contradicts_the_histories_is_refused(example):
    by_day = mine(example, **EXAMPLE_COLUMNS, **RULES, basket="day")
    with prepare(example, **EXAMPLE_COLUMNS) as histories:
        with pytest.raises(UsageError, match="with no where=, and this call has where='true'"):
            mine(histories, min_count=2, where="true")
        with pytest.raises(UsageError, match="the result with basket='day'"):
            by_day.predict(histories)


def test_a_failed_preparation_leaves_nothing_persisted(spark):
    stored = held(spark)
    with pytest.raises(InputError, match="'soon'"):
        prepare(frame(spark, [("a", "2025-01-01", "x"), ("a", "soon", "x")]), **COLUMNS)
    assert held(spark) == stored


@pytest.mark.classic
@pytest.mark.parametrize(
    "columns", [COLUMNS, {"sequence": "sequence"}], ids=["events", "sequences"]
)
def test_histories_that_are_computed_again_are_the_same(spark, columns):
    rows = spark.range(0, 600, 1, 3).selectExpr("id % 50 customer", "id time", "id % 7 item")
    rows = rows.withColumn("sequence", F.array("item", "customer"))

    def shuffled(batches):
        for batch in batches:
            yield batch.take(sorted(range(len(batch)), key=lambda _: os.urandom(4)))

    with prepare(rows.mapInArrow(shuffled, rows.schema), **columns) as histories:
        first = mine(histories, min_count=2, max_length=2)
    with prepare(rows.mapInArrow(shuffled, rows.schema), **columns) as again:
        sizes = ([len(b.times) for b in buckets_of(h)] for h in (histories, again))
        assert next(sizes) == next(sizes)
    assert answer(mine(histories, min_count=2, max_length=2)) == answer(first)


def test_an_outsized_customer_is_named(spark):
    df = spark.range(0, 12_000, 1, 3).selectExpr(
        "if(id < 100, id, -1) customer", "id time", "1 item"
    )
    with pytest.warns(SeqpatWarning, match="Customer '-1' has 11,900 rows, 99%"):
        result = mine(df, **COLUMNS, min_count=2)
    assert "One customer has 99% of the rows" in result._repr_html_()


def test_a_narrower_period_works_and_a_wider_one_is_refused(example):
    kept = {"since": "2025-02-01", "until": "2025-10-01"}
    narrower = {"since": "2025-03-01", "until": "2025-08-01"}
    direct = mine(example, **EXAMPLE_COLUMNS, **narrower, min_count=5)
    with prepare(example, **EXAMPLE_COLUMNS, **kept) as histories:
        result = mine(histories, **narrower, min_count=5)
        assert (answer(result), result.manifest["rows"]) == (
            answer(direct),
            direct.manifest["rows"],
        )
        assert_same_rows(count(histories, result, **narrower), count(example, result, **narrower))
        for call in (
            partial(mine, min_count=5, since="2025-01-31"),
            partial(count, patterns="roof", until="2025-10-02"),
            partial(result.match, until="2025-12-01"),
            partial(result.explain, pattern="roof", since="2024-01-01"),
            partial(result.predict, as_of="2025-12-01"),
        ):
            with pytest.raises(UsageError, match="Prepare them again for the wider period"):
                call(histories)
        with pytest.raises(InputError, match="No usable rows"):
            mine(histories, min_count=5, until="2025-02-01T00:00:01", since="2025-02-01T00:00:00.5")


def test_an_item_that_a_narrower_period_lacks_is_counted_as_zero(spark):
    rows = [(customer, time, "abc"[time]) for customer in range(3) for time in range(3)]
    with prepare(frame(spark, rows, "customer int, time int, item string"), **COLUMNS) as histories:
        counts = count(histories, ["a -> b", "b -> c"], since=1).collect()
    assert {row.pattern: row.freq for row in counts} == {"a → b": 0, "b → c": 3}


def test_each_bucket_has_a_partition_of_its_own(spark):
    keys = keys_of(np.array([0, 1, 2, 24_999]))
    rows = spark.createDataFrame([(int(key),) for key in keys], "key int")
    assert [n for (n,) in rows.selectExpr("hash(key)").collect()] == [0, 1, 2, 24_999]


def test_two_rounds_of_dealing_give_the_histories_of_one(example, monkeypatch):
    asked = EXAMPLE_COLUMNS | {"min_support": "15%", "links": False, "until": "2025-06-01"}
    once = mine(example, **asked)
    monkeypatch.setattr("spark_seqpat.histories.shuffle.ONE_ROUND", 1)
    monkeypatch.setattr("spark_seqpat.histories.shuffle.BUCKET", 70)
    twice = mine(example.repartition(8), **asked)
    assert answer(twice) == answer(once) != {}
    assert twice.manifest["rows"] == once.manifest["rows"]
