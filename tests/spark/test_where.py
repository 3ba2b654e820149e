import pytest

from logs import COLUMNS, frame
from spark_seqpat import UsageError
from spark_seqpat.model.settings import Settings
from spark_seqpat.reading.log import read_log

SCHEMA = "customer string, time string, item string, `Unit Price` string, cost string"
ROWS = [
    ("a", "25.06.2003", "007", "0.5", "0.25"),
    ("b", "01.07.2003", "7", "10", "9"),
    ("c", "02.05.2004", "POST", "-2,55", "1"),
    ("d", "02.05.2004", "7", "1,234.50", "2.000,5"),
    ("e", "02.05.2004", "7", None, "1"),
]


def reasons(spark, where, rows=ROWS):
    log = read_log(
        frame(spark, rows, SCHEMA),
        Settings(**COLUMNS, min_count=1, where=where, time_format="dd.MM.yyyy"),
    )
    return dict(log.rows.select("customer", "reason").collect())


@pytest.fixture(params=["true", "false"], ids=["ansi", "legacy"])
def either_mode(spark, request):
    spark.conf.set("spark.sql.ansi.enabled", request.param)
    yield spark
    spark.conf.unset("spark.sql.ansi.enabled")


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("`unit price` > 0", "abd"),
        ("`Unit Price` > cost", "ab"),
        ("`Unit Price` * 2 IN (1, 20) OR (cost) BETWEEN 2000 AND 2001", "abd"),
        ("item = '007' OR item LIKE 'P%' OR `Unit Price` IS NULL", "ace"),
        ("time >= '2003-06-30' AND year(time) < 2004", "b"),
    ],
)
def test_text_compares_as_what_it_holds(either_mode, where, kept):
    assert sorted(c for c, reason in reasons(either_mode, where).items() if reason is None) == list(
        kept
    )


def test_a_number_that_cannot_be_read_is_a_bad_row_if_it_matters(either_mode):
    rows = [
        (c, "25.06.2003", "x", price, "1")
        for c, price in zip("abc", ["n/a", "1,234", "7,000"], strict=True)
    ]
    expected = {"a": "unreadable_number", "b": "unreadable_number", "c": None}
    assert reasons(either_mode, "`Unit Price` > 5", rows) == expected


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("sent >= '2003-07-01'", "bc"),
        ("sent > time OR month(sent) = 6", "ab"),
        ("quarter(sent) = 3 AND sent < now() AND (sent) != DATE '2003-07-02'", "c"),
        ("to_date(sent, 'dd.MM.yyyy') = '2003-06-07' AND sent LIKE '07%'", "a"),
    ],
)
def test_other_dates_compare_as_dates_in_the_order_of_the_time_column(spark, where, kept):
    # Alone, these could also be read month first.
    sent = {"a": "07.06.2003", "b": "02.07.2003", "c": "01.08.2003"}
    rows = [(*row[:3], sent[row[0]]) for row in ROWS[:3]]
    df = frame(spark, rows, "customer string, time string, item string, sent string")
    log = read_log(df, Settings(**COLUMNS, min_count=1, where=where))
    assert sorted(row.customer for row in log.usable.collect()) == list(kept)


def test_a_date_that_cannot_be_read_is_a_bad_row_if_it_matters(spark):
    rows = [
        ("a", "25.06.2003", "x", "1", "soon"),
        ("b", "25.06.2003", "x", "0", "soon"),
        ("c", "25.06.2003", "x", "1", None),
        ("d", "never", "x", "0", "26.06.2003"),
        ("e", "never", "x", "1", "26.06.2003"),
    ]
    found = reasons(spark, "`Unit Price` > 0 AND cost > '2003-01-01'", rows)
    assert found == dict.fromkeys("ae", "unreadable_time") | dict.fromkeys("bcd", "where")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("Price > 0", "no column 'Price'.*Unit Price"),
        ("cost >", "not a SQL condition"),
        ("cost + 1", "true or false"),
        ("time = '25.06.2003'", "write dates as '2003-06-25'"),
        ("cost > '2003-06-25'", "cost with a date, and it holds plain numbers"),
    ],
)
def test_a_mistake_is_named(spark, where, message):
    with pytest.raises(UsageError, match=message):
        reasons(spark, where)
