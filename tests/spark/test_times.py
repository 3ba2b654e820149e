"""The tests' session runs in Los Angeles time, which must make no difference."""

from datetime import date, datetime, timezone

import pytest

from logs import COLUMNS, frame
from spark_seqpat import InputError, UsageError
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.settings import Settings
from spark_seqpat.reading.log import read_log


def log_of(spark, values, kind="string", known=None, **options):
    df = frame(
        spark,
        [(n, v, "a") for n, v in enumerate(values)],
        f"customer int, time {kind}, item string",
    )
    return read_log(df, Settings.of({**COLUMNS, "min_count": 1, **options}), known)


def read(spark, values, **options):
    log = log_of(spark, values, **options)
    rows = sorted(log.rows.select("customer", "time", "reason").collect())
    return [reason or log.clock.spell(time) for _, time, reason in rows]


def test_spellings_that_need_no_guess(spark):
    spellings = {
        "2003-06-25": "2003-06-25",
        "2003-06-25T08:26:01.25": "2003-06-25 08:26:01.250000",
        "2003/6/5 8:26": "2003-06-05 08:26:00",
        "25.06.2003": "2003-06-25",
        "25-06-2003 08:26:01": "2003-06-25 08:26:01",
        "1/2/03": "2003-02-01",
        "25 June 2003": "2003-06-25",
        "25-jun-99 12:05 AM": "1999-06-25 00:05:00",
        "Wed, Sept 3rd, 2003 at 12:30 p.m.": "2003-09-03 12:30:00",
        "June 25, 2003 8:26\u202fPM": "2003-06-25 20:26:00",
        "25JUN2003": "2003-06-25",
        "20030625": "2003-06-25",
        # This hour does not exist in Los Angeles.
        "2021-03-14 02:30:00": "2021-03-14 02:30:00",
        "31.02.2003": "unreadable_time",
        "2003-06-25 25:00:00": "unreadable_time",
        "25 Junk 2003": "unreadable_time",
        "2003": "unreadable_time",
        " ": "no_time",
    }
    assert read(spark, spellings) == list(spellings.values())


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1/2/2003", "6/25/2003 8:26"], {}, ["2003-01-02", "2003-06-25 08:26:00"]),
        (["1/1/2003", "2/2/2003"], {}, ["2003-01-01", "2003-02-02"]),
        (["1/2/2003"], {"known": Clock("local", "UTC", "month-first")}, ["2003-01-02"]),
        (["1/2/2003"], {"time_format": "day-first"}, ["2003-02-01"]),
        (["1/2/2003", "x"], {"time_format": "MM/dd/yyyy"}, ["2003-01-02", "unreadable_time"]),
        (["14.03.21 02:30"], {"time_format": "%d.%m.%y %H:%M"}, ["2021-03-14 02:30:00"]),
        (
            ["9", "10", "11.0", "1.5", "x"],
            {},
            ["9", "10", "11", "unreadable_time", "unreadable_time"],
        ),
        (["20030625", "20030701"], {}, ["2003-06-25", "2003-07-01"]),
        (["25062003", "1072003", "20102011"], {}, ["2003-06-25", "2003-07-01", "2011-10-20"]),
        ([25062003, 1072003], {"kind": "int"}, ["2003-06-25", "2003-07-01"]),
        ([12252003, 1022004], {"kind": "long"}, ["2003-12-25", "2004-01-02"]),
        ([25062003, 25069999], {"kind": "int"}, ["25062003", "25069999"]),
        ([25062003], {"kind": "int", "time_format": "number"}, ["25062003"]),
        ([25062003], {"kind": "int", "known": Clock("number")}, ["25062003"]),
        (["062599", "010200"], {}, ["1999-06-25", "2000-01-02"]),
        (["250603"], {"time_format": "day-first"}, ["2003-06-25"]),
        (["250603", "250604"], {}, ["250603", "250604"]),
        (
            [20030625082601, 200306250826, 2003062508],
            {"kind": "long", "max_gap": "1d"},
            ["2003-06-25 08:26:01", "2003-06-25 08:26:00", "2003-06-25 08:00:00"],
        ),
        (["20030625T082601Z"], {}, ["2003-06-25 08:26:01+00:00"]),
        (["1056499200"], {"max_gap": "1d"}, ["2003-06-25 00:00:00+00:00"]),
        ([1056499200000], {"kind": "long", "basket": "week"}, ["2003-06-23"]),
        (["37797", "37797.351389"], {}, ["2003-06-25", "2003-06-25 08:26:00"]),
        ([37797], {"kind": "int", "max_gap": "1d"}, ["2003-06-25"]),
        (["37797"], {}, ["37797"]),
        ([1056499200.5], {"kind": "double"}, ["2003-06-25 00:00:00.500000+00:00"]),
        (
            ["2003-06-25T23:30:00-02:00", "2003-06-25 23:30 UTC"],
            {"basket": "day"},
            ["2003-06-26", "2003-06-25"],
        ),
        (
            ["2003-06-25T23:30:00Z", "2003-06-25 23:30"],
            {"basket": "day", "timezone": "Asia/Tokyo"},
            ["2003-06-26", "2003-06-25"],
        ),
        (
            ["1969-12-28 10:00", "1969-12-29"],
            {"basket": "week", "timezone": "Asia/Tokyo"},
            ["1969-12-22", "1969-12-29"],
        ),
        ([date(2003, 6, 25)], {"kind": "date"}, ["2003-06-25"]),
        (
            [datetime(2021, 3, 14, 2, 30, 1, 5)],
            {"kind": "timestamp_ntz"},
            ["2021-03-14 02:30:01.000005"],
        ),
        (
            [datetime(2003, 6, 25, 1, tzinfo=timezone.utc)],
            {"kind": "timestamp", "basket": "day"},
            ["2003-06-25"],
        ),
        (
            ["24.06.2003", "25.06.2003", "26.06.2003"],
            {"since": "2003-06-25", "until": date(2003, 6, 26)},
            ["outside_period", "2003-06-25", "outside_period"],
        ),
    ],
    ids=str,
)
def test_a_column_is_read_as_a_whole(spark, values, options, expected):
    assert read(spark, values, **options) == expected


@pytest.mark.parametrize(
    ("values", "options", "error", "message"),
    [
        (["01/02/2003", "03/04/2003"], {}, InputError, "'01/02/2003'.*--time-format"),
        (["25/06/2003", "06/25/2003"], {}, InputError, "mix two orders"),
        (["01022003", "03042003"], {}, InputError, "day-first or month-first"),
        ([1022003, 3042003], {"kind": "int"}, InputError, "day-first or month-first"),
        (["25-06-03"], {}, InputError, "day-first or year-first"),
        (["2003-06-25T08:00:00Z", "2003-06-25T09:00:00"], {}, InputError, "--timezone"),
        (["1", "2"], {"basket": "day"}, UsageError, "needs dates"),
        (["1"], {"time_format": "DD/MM/YYYY"}, UsageError, "dd/MM/yyyy"),
    ],
)
def test_what_is_ambiguous_is_refused(spark, values, options, error, message):
    with pytest.raises(error, match=message):
        log_of(spark, values, **options)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamp_ntz"])
def test_the_period_is_pushed_down_to_parquet(spark, tmp_path, kind):
    days = (
        "VALUES ('2003-06-24 12:00:00'), ('2003-06-25 12:00:00'), ('2003-06-26 12:00:00') AS t(d)"
    )
    spark.sql(f"SELECT 1 customer, CAST(d AS {kind}) time, 'a' item FROM {days}").write.parquet(
        str(tmp_path / "log")
    )
    settings = Settings(**COLUMNS, min_count=1, since="2003-06-25", until="2003-06-26")
    log = read_log(spark.read.parquet(str(tmp_path / "log")), settings)
    assert [log.clock.spell(row.time)[:10] for row in log.rows.collect()] == ["2003-06-25"]
    assert "GreaterThanOrEqual(time" in log.rows._jdf.queryExecution().executedPlan().toString()
