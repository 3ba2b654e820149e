"""Python values as rows of a DataFrame: each is pickled, and cut into numbered pieces.

The JVM copies a row many times, which costs several times less for small rows than for large ones.
The pieces of a value must stay adjacent and in order. They all have its `key`, which says what kind
of chunk or which bucket it is.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from spark_seqpat.histories.parcels import as_cells

PIECES = "key int, number int, piece binary"
# The bytes of a piece. Where rows may not stay in order, as on Spark Connect, values are kept
# whole.
SMALL, WHOLE = 1 << 18, 2**31 - 1
# A row with this `number` is a parcel that goes with the value before it. It sorts after all
# pieces.
BESIDE = 2**31 - 1


def as_pieces(key: int, value: object, size: int) -> pa.RecordBatch:
    """Return rows of the schema `PIECES`. The last piece is always shorter than `size`."""
    whole = np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)
    numbers = np.arange(len(whole) // size + 1, dtype=np.int32)
    cells = as_cells(np.append(numbers * size, len(whole)), whole)
    return pa.record_batch({"key": np.full_like(numbers, key), "number": numbers, "piece": cells})


def values_in(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Any, list[pa.Buffer]]]:
    """Yield each value in rows of the schema `PIECES`, with the parcels beside it."""
    pieces: list[pa.Buffer] = []
    beside: list[pa.Buffer] = []
    for batch in batches:
        for number, cell in zip(batch["number"].to_pylist(), batch["piece"], strict=True):
            if number == 0 and pieces:
                yield _loaded(pieces), beside
                beside = []
            (beside if number == BESIDE else pieces).append(cell.as_buffer())
    if pieces:
        yield _loaded(pieces), beside


def values_of(small_pieces: Iterable[bytes]) -> Iterator[Any]:
    """Yield each value from its pieces alone, which were cut to the size `SMALL`."""
    pieces = []
    for piece in small_pieces:
        pieces.append(piece)
        if len(piece) < SMALL:
            yield _loaded(pieces)


def _loaded(pieces: list[Any]) -> Any:
    """Unpickle the pieces, and empty their list so that their memory is freed."""
    whole = b"".join(pieces)
    pieces.clear()
    return pickle.loads(whole)
