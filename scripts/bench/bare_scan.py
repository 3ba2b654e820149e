"""As a script: Spark hands some columns of a log to Python, which only counts the rows.

It prints the seconds that took. As in the sort phase, Spark's start is left out, the JVM is cold,
and Arrow's batches are not measured.
"""

import sys
import time
from collections.abc import Iterable, Iterator

import pyarrow as pa

from spark_seqpat.cli.spark_start import spark_session
from spark_seqpat.engines.engine import UNSIZED_BATCHES
from spark_seqpat.engines.session import engine_of


def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"rows": [sum(map(len, batches))]})


if __name__ == "__main__":
    folder, file_format, *columns = sys.argv[1:]
    with spark_session(None, {}, verbose=False) as spark:
        log = spark.read.load(folder, file_format, header=True, escape='"')
        start = time.perf_counter()
        with engine_of(spark).batches_of(UNSIZED_BATCHES):
            log.select(*columns).mapInArrow(count, "rows long").collect()
        print(time.perf_counter() - start)
