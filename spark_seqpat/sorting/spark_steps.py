"""The sort phase on Spark: one scan that packs baskets, then a `groupBy` of the packed baskets.

The work itself is done in `histories/fold.py` and `histories/shuffle.py`. This module feeds them
Spark's rows, and carries their results between the stages in binary columns.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from spark_seqpat.engines.buckets import DEALT, as_rows
from spark_seqpat.engines.engine import UNSIZED_BATCHES
from spark_seqpat.engines.frames import map_batches
from spark_seqpat.engines.pieces import PIECES, WHOLE, as_pieces, values_in
from spark_seqpat.engines.session import engine_of
from spark_seqpat.engines.worker import keep_freed_memory, speed_up_worker
from spark_seqpat.histories.fold import fold
from spark_seqpat.histories.shared_items import for_driver
from spark_seqpat.histories.shuffle import Shuffle
from spark_seqpat.histories.tally import Tally
from spark_seqpat.model.reading_options import ReadingOptions

Batches = Iterable[pa.RecordBatch]
# The keys of the two kinds of value that the scan returns.
_CHUNK, _TALLY = 0, 1


def scan(rows: DataFrame, options: ReadingOptions) -> DataFrame:
    """Return each chunk of packed baskets, and each task's tally, as rows of pieces."""
    piece = engine_of(rows.sparkSession).piece
    return map_batches(rows, partial(_fold, options, piece), PIECES)


def tally_of(scanned: DataFrame) -> Tally:
    """Run the scan, and return the sum of its tasks' tallies.

    Persist `scanned` first, so that `sort` can use its chunks without reading the input again.
    """
    with engine_of(scanned.sparkSession).batches_of(UNSIZED_BATCHES):
        tallies = scanned.where(f"key = {_TALLY}").select("piece").collect()
    return reduce(Tally.plus, (pickle.loads(tally) for (tally,) in tallies), Tally())


def sort(shuffle: Shuffle, scanned: DataFrame) -> DataFrame:
    """Bring each bucket's baskets together, and return its sorted histories as rows of pieces."""
    piece = engine_of(scanned.sparkSession).piece
    if shuffle.in_place:
        chunks = scanned.where(f"key = {_CHUNK}")
        return map_batches(chunks, partial(_sort_in_place, shuffle, piece), PIECES)
    parcels = dealt(shuffle, scanned)
    if shuffle.stripes > 1:
        parcels = _by_key(parcels, shuffle.buckets, partial(_deal_again, shuffle), DEALT)
    return _by_key(parcels, shuffle.buckets, partial(_sort_bucket, shuffle, piece), PIECES)


def dealt(shuffle: Shuffle, scanned: DataFrame) -> DataFrame:
    """Return the scanned baskets as rows of parcels, dealt in the first round."""
    return map_batches(scanned.where(f"key = {_CHUNK}"), partial(_deal, shuffle), DEALT)


def _by_key(
    parcels: DataFrame, tasks: int, step: Callable[[int, pa.Array], pa.RecordBatch], schema: str
) -> DataFrame:
    """Shuffle the parcels, and run `step` on each key with all of its parcels."""

    def on_group(group: Any) -> Any:
        keep_freed_memory()
        key, cells = int(group["key"].iloc[0]), pa.array(group.pop("parcel"), pa.binary())
        speed_up_worker("sort")
        return step(key, cells).to_pandas()

    # PySpark would try to infer the kind of pandas function from the annotations.
    on_group.__annotations__.clear()
    return parcels.repartition(tasks, "key").groupBy("key").applyInPandas(on_group, schema)


def _fold(options: ReadingOptions, piece: int, batches: Batches) -> Iterator[pa.RecordBatch]:
    total = Tally()
    for tally, chunk in fold(batches, options):
        total = total.plus(tally)
        yield as_pieces(_CHUNK, chunk, piece)
    if total.common_items:
        total = replace(total, common_items=(for_driver(total.common_items, _task_number()),))
    yield as_pieces(_TALLY, total, WHOLE)


def _deal(shuffle: Shuffle, batches: Batches) -> Iterator[pa.RecordBatch]:
    return (as_rows(shuffle.deal(chunk, _task_number())) for chunk, _ in values_in(batches))


def _deal_again(shuffle: Shuffle, _: int, cells: pa.Array) -> pa.RecordBatch:
    return as_rows(shuffle.deal_again(cells))


def _sort_bucket(shuffle: Shuffle, piece: int, key: int, cells: pa.Array) -> pa.RecordBatch:
    return as_pieces(key, shuffle.sort(shuffle.opened(cells)), piece)


def _sort_in_place(shuffle: Shuffle, piece: int, batches: Batches) -> Iterator[pa.RecordBatch]:
    """Sort each chunk as a bucket of its own, for whole sequences that need no shuffle."""
    return (as_pieces(0, shuffle.sort(chunk), piece) for chunk, _ in values_in(batches))


def _task_number() -> int:
    task = TaskContext.get()
    assert task is not None
    return task.partitionId()
