"""Summing on the executors, so that the driver receives only what passes a threshold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pyspark import RDD

Part = TypeVar("Part")
Sum = TypeVar("Sum")


def reduce_within(
    parts: RDD[tuple[int, Part]],
    reducers: int,
    add_up: Callable[[Iterable[tuple[int, Part]]], tuple[Any, int, Sum]],
    limit: int,
) -> tuple[list[Any], int, list[Sum]]:
    """Send each part to the reducer that its key names, and collect what `add_up` makes of them.

    `add_up` returns a small summary, a number of entries, and those entries. The result is the
    summaries, the number of entries in all, and the entries, unless they pass `limit`.
    """
    shuffled = parts.partitionBy(reducers, int)

    def collect(share: int) -> list[tuple[Any, int, Sum | None]]:
        def reduce(received: Iterable[tuple[int, Part]]) -> list[tuple[Any, int, Sum | None]]:
            summary, size, entries = add_up(received)
            return [(summary, size, entries if size <= share else None)]

        return shuffled.mapPartitions(reduce).collect()

    results = collect(2 * limit // reducers)
    size = sum(size for _, size, _ in results)
    if size <= limit and any(entries is None for _, _, entries in results):
        # One reducer had far more than its share. The shuffle's files are still there to reread.
        results = collect(limit)
    entries = [entries for _, _, entries in results if entries is not None and size <= limit]
    return [summary for summary, _, _ in results], size, entries
