"""Reading a new log in the way that a stored result read its own."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import DataFrame

from spark_seqpat.engines.frames import to_frame
from spark_seqpat.engines.session import check_executors, described
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.timing import Moment
from spark_seqpat.reading.log import Log, read_log
from spark_seqpat.reading.taxonomy import apply_taxonomy


def reread(
    tables: Tables, df: DataFrame, since: Moment | None = None, until: Moment | None = None
) -> tuple[Log, int | None]:
    """The log and its last time. Bad rows stop this call, as they would stop mining."""
    spark = df.sparkSession
    check_executors(spark)
    settings = replace(tables.settings, since=since, until=until, label=None)
    with described(spark, "checking the rows"):
        log = read_log(df, settings, tables.clock)
        account, last_time = log.audit()
    account.check(settings.skip_bad_rows)
    account.require_rows()
    if log.clock.instants != tables.clock.instants:
        kinds = [
            "dates" if clock.instants else "plain numbers" for clock in (log.clock, tables.clock)
        ]
        raise InputError(f"This log's times are {kinds[0]}, and the result's were {kinds[1]}.")
    if tables.taxonomy is not None:
        log = apply_taxonomy(log, to_frame(spark, tables.taxonomy), settings)
    return log, last_time
