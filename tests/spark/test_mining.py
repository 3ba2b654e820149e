import hashlib
import os
import signal
from itertools import groupby
from operator import itemgetter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

import brute_force
from brute_force import history, parse
from commands import flags
from logs import (
    COLUMNS,
    EXAMPLE_COLUMNS,
    TEN_ROWS,
    TEN_ROWS_ANSWER,
    TEN_ROWS_HISTORIES,
    answer,
    assert_patterns,
    events,
    frame,
)
from on_spark import read
from spark_seqpat import LimitError, SetupError, mine, prepare
from spark_seqpat.algorithms.jobs import Job
from spark_seqpat.api.arguments import Quest
from spark_seqpat.api.generate import generate
from spark_seqpat.engines import session, store
from spark_seqpat.histories import shuffle
from spark_seqpat.kernels.pairs import count_together
from spark_seqpat.model.timing import Timing
from spark_seqpat.results.checkpoint import _hash
from strategies import random_histories

HISTORIES = random_histories(7, customers=(25, 25))


def test_the_sort_phase_turns_the_ten_rows_into_five_histories(spark):
    events, _ = read(frame(spark, TEN_ROWS), item_separator=",")
    histories = [
        [{item for *_, item in basket} for _, basket in groupby(history, itemgetter(1))]
        for _, history in groupby(events, itemgetter(0))
    ]
    assert histories == [[basket for _, basket in history] for history in TEN_ROWS_HISTORIES]


@pytest.mark.parametrize("kind", ["byte", "string", "double"])
def test_skipped_rows_stay_apart_from_customers_of_any_id(spark, kind):
    rows = [(customer, time, item) for customer in range(12) for time, item in enumerate("ab")]
    rows += [(None, 1, "a"), (1, None, "a"), (2, None, "a"), (3, 3, "c"), (4, 3, "c"), (20, 3, "c")]
    df = frame(spark, rows, "customer int, time int, item string")
    df = df.withColumn("customer", df.customer.cast(kind))
    result = mine(df, **COLUMNS, where="item != 'c'", min_count=1)
    assert_patterns(result, {parse("a|b"): 12})
    assert result.manifest["customers"] == 12
    assert result.manifest["rows"]["skipped"] == {"no_customer": 1, "no_time": 2, "where": 3}


def test_the_ten_rows_give_the_textbook_answer(spark):
    result = mine(frame(spark, TEN_ROWS), **COLUMNS, item_separator=",", min_support="25%")
    expected = spark.createDataFrame(
        [([["3"], ["4", "7"]], 2, 0.4, "3 → 4 + 7"), ([["3"], ["9"]], 2, 0.4, "3 → 9")],
        "sequence array<array<string>>, freq long, support double, pattern string",
    )
    assert_df_equality(result.patterns.drop("pattern_id"), expected, ignore_nullable=True)
    assert answer(result) == TEN_ROWS_ANSWER
    assert result.manifest["rows"] == {"read": 10, "used": 10, "skipped": {}}
    assert (result.manifest["customers"], result.manifest["min_count"], result.tables.rules) == (
        5,
        2,
        None,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "dynamic-some", "min_count": 4},
        {"patterns": "closed", "min_count": 3, "max_gap": 4, "min_gap": 1, "window": 1},
        {"top_k": 12, "min_length": 2, "ends_with": "b"},
    ],
    ids=str,
)
def test_spark_agrees_with_brute_force(spark, options):
    assert_patterns(
        mine(events(spark, HISTORIES), **COLUMNS, **options), brute_force.mine(HISTORIES, **options)
    )


def test_counts_summed_on_the_executors_give_the_same_answer(spark, monkeypatch):
    monkeypatch.setattr(store, "DIRECT_TASKS", 0)
    monkeypatch.setattr(shuffle, "BUCKET", 10)
    df = events(spark, HISTORIES)
    assert_patterns(mine(df, **COLUMNS, min_count=4), brute_force.mine(HISTORIES, min_count=4))


def test_the_driver_gets_all_of_an_uneven_sum_or_none_of_one_past_the_limit(spark):
    job = Job("uneven", count_together, (5, 0), keys=1 << 30)
    with (
        prepare(events(spark, HISTORIES), **COLUMNS) as prepared,
        prepared.histories.blocks(pa.array([*"abcde"]), Timing()) as blocks,
    ):
        whole, cut = (blocks.total(job, 1, limit) for limit in (6, 5))
    assert (len(whole.counts.keys), len(cut.counts.keys), cut.reached) == (6, 0, 6)


@pytest.mark.classic
def test_all_patterns_equal_mllib_on_its_own_input(spark):
    from pyspark.ml.fpm import PrefixSpan

    rows = [([[ord(item) for item in basket] for _, basket in baskets],) for baskets in HISTORIES]
    df = frame(spark, rows, "sequence array<array<int>>")
    theirs = PrefixSpan(minSupport=2.5 / 25, maxPatternLength=100).findFrequentSequentialPatterns(
        df
    )
    theirs = theirs.withColumn(
        "sequence", F.transform("sequence", lambda items: F.sort_array(items))
    )
    ours = mine(df, sequence="sequence", min_count=3, patterns="all").patterns.select(
        "sequence", "freq"
    )
    assert ours.count() > 100
    assert_df_equality(ours.sort("sequence"), theirs.sort("sequence"), ignore_nullable=True)


def test_sequences_may_hold_nulls_blanks_and_repeats(spark):
    rows = [
        ([["a", "a", None], [], None, [" b "]],),
        ([["a"], ["b", ""]],),
        ([[" "]],),
        ([],),
        (None,),
    ]
    result = mine(frame(spark, rows, "s array<array<string>>"), sequence="s", min_support=1)
    assert_patterns(result, {parse("a|b"): 2})
    assert result.manifest["rows"] == {"read": 5, "used": 2, "skipped": {"no_item": 3}}


def test_the_default_skips_a_length_and_counts_it_going_backward(spark):
    histories = [history("a|b|c|d|e|f|g|h|i")] * 3 + [history("v|w|x|y|z")] * 2
    result = mine(events(spark, histories), **COLUMNS, min_count=2, links=False)
    passes = [(step["phase"], *step["lengths"]) for step in result.manifest["passes"]]
    assert passes[1:-1] == [
        ("forward", 2),
        ("forward", 3),
        ("forward", 8, 9),
        ("backward", 4, 5),
    ]
    assert_patterns(result, {parse("a|b|c|d|e|f|g|h|i"): 3, parse("v|w|x|y|z"): 2})


def test_a_pattern_has_the_same_id_whatever_the_run_or_item_type(spark):
    ids = [
        mine(frame(spark, [([[kind(10), kind(9)], [kind(3)]],)], schema), sequence="s", min_count=1)
        .tables.patterns["pattern_id"]
        .to_pylist()
        for kind, schema in [(int, "s array<array<long>>"), (str, "s array<array<string>>")]
    ]
    assert ids == [[hashlib.sha256(b'[["10","9"],["3"]]').hexdigest()[:16]]] * 2


def test_no_frequent_item_is_an_empty_result_with_advice(spark):
    result = mine(events(spark, HISTORIES), **COLUMNS, min_count=99, min_confidence=0)
    assert (result.patterns.count(), result.rules.count()) == (0, 0)
    assert "min_count=49" in result._repr_html_()
    reasons = result.predict(events(spark, HISTORIES)).select("reason").distinct().collect()
    assert {reason for (reason,) in reasons} == {"buy again", "best seller"}


@pytest.mark.classic
def test_the_session_is_left_as_it_was_even_after_a_failure(spark):
    context = spark.sparkContext
    context.setJobGroup("theirs", "their work")

    def state():
        stored = set(context._jsc.getPersistentRDDs().keys())
        return spark.sql("SET").collect(), stored, context.getLocalProperty("spark.job.description")

    before = state()
    with pytest.raises(LimitError):
        mine(events(spark, HISTORIES), **COLUMNS, min_count=2, max_patterns=20)
    assert state() == before
    mine(events(spark, HISTORIES), **COLUMNS, min_count=9)
    assert state() == before

    store = context._jsc.sc().statusStore()
    names = {
        store.job(job).description().get()
        for job in context.statusTracker().getJobIdsForGroup("theirs")
    }
    assert {"seqpat pass 1: sort", "seqpat pass 2: litemset, length 1"} <= names


def test_a_checkpoint_is_used_only_for_the_same_events(spark, tmp_path):
    options = {**COLUMNS, "min_count": 5, "checkpoint": tmp_path}
    first = mine(events(spark, HISTORIES), **options)
    torn, altered, misplaced, other, *_ = tmp_path.glob("totals/[!_]*")
    torn.write_bytes(torn.read_bytes()[:-3])
    altered.write_bytes(altered.read_bytes()[:-1] + b"\x01")
    misplaced.write_bytes(other.read_bytes())
    again = mine(events(spark, HISTORIES[::-1]).repartition(5), **options)
    assert answer(again) == answer(first)
    assert again.manifest["resumed_passes"] == len(first.manifest["passes"]) - 5

    # A rare item changes no pattern, but it does change what is expected of its buyer.
    rare = [[*HISTORIES[0], (99, {"rare"})], *HISTORIES[1:]]
    assert (
        mine(events(spark, rare), **options).tables.links
        == mine(events(spark, rare), **COLUMNS, min_count=5).tables.links
    )

    reordered = [[(-time, items) for time, items in HISTORIES[0]][::-1], *HISTORIES[1:]]
    changed = mine(events(spark, reordered), **options)
    assert changed.manifest["resumed_passes"] == 0
    assert answer(changed) == brute_force.mine(reordered, min_count=5)


def test_a_checkpoints_key_takes_all_of_an_array_and_nothing_that_it_cannot_hash():
    numbers, changed = np.zeros((2, 5000), np.int64)
    changed[2500] = 1
    assert _hash((numbers,)) != _hash((changed,))
    with pytest.raises(TypeError, match="list"):
        _hash(([numbers],))


def test_quest_rows_do_not_depend_on_partitioning(spark):
    quest = Quest(12_000, "C4-T2-S2-I1.25", itemsets=500, sequences=100)
    summary = (
        F.count_distinct("customer"),
        F.count("*"),
        F.bit_xor(F.xxhash64("customer", "time", "item")),
    )
    one, three = (generate(spark, quest, parts).agg(*summary) for parts in (1, 3))
    assert_df_equality(one, three)
    customers, rows, _ = one.first()
    assert customers == 12_000
    assert 8 <= rows / customers <= 10


def test_a_bad_row_in_a_view_that_joins_tables_gets_our_message(spark, cli, tmp_path):
    (tmp_path / "orders.csv").write_text("id,customer,time\n1,a,2025-01-01\n2,a,soon")
    (tmp_path / "lines.csv").write_text("id,item\n1,x\n2,y")
    orders, lines = (spark.read.csv(str(file), header=True) for file in sorted(tmp_path.iterdir()))
    orders.join(lines, "id").createOrReplaceTempView("joined_sales")
    done = cli("mine", "joined_sales", *flags(**COLUMNS, format="table", min_count=1))
    spark.catalog.dropTempView("joined_sales")
    assert ("'soon'" in done.err, "Spark failed" in done.err) == (True, False), done.err


def test_a_worker_that_keeps_dying_is_put_down_to_memory(example):
    def killed(batches):
        yield from batches
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(LimitError, match="most likely for lack of memory"):
        mine(example.mapInArrow(killed, example.schema), **EXAMPLE_COLUMNS, min_count=2)


def test_executors_with_another_numpy_are_named(spark, monkeypatch):
    monkeypatch.setattr(session, "_checked", set())
    monkeypatch.setattr(session, "np", SimpleNamespace(__version__="9.0"))
    with pytest.raises(SetupError, match=r"have NumPy [12]\.\S+, and the driver 9\.0"):
        session.check_executors(spark)
