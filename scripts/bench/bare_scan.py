"""As a script: Spark hands some columns of a log to Python, which only counts the rows.

It prints the seconds that took, with Spark's start left out as it is from the sort phase. The scan
runs twice: cold, with Spark's own Arrow settings, then warm, with those of our sort phase.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import pyarrow as pa

from spark_seqpat.cli.spark_start import spark_session
from spark_seqpat.engines.engine import UNSIZED_BATCHES
from spark_seqpat.engines.session import engine_of


def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"rows": [sum(map(len, batches))]})


if __name__ == "__main__":
    folder, file_format, *columns = sys.argv[1:]
    with spark_session(None, {}, verbose=False) as spark:
        for settings in nullcontext(), engine_of(spark).batches_of(UNSIZED_BATCHES):
            start = time.perf_counter()
            with settings:
                log = spark.read.load(folder, file_format, header=True, escape='"')
                log.select(*columns).mapInArrow(count, "rows long").collect()
            print(time.perf_counter() - start)
