"""Hashes of ids and of histories, which are the same on every machine and in every run.

They choose buckets and detect changes. They never decide whether two ids are equal.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_seqpat.kernels.compiled import kernel
from spark_seqpat.model.block import Block
from spark_seqpat.model.ids import bytes_of, id_keys
from spark_seqpat.model.ragged import Ints

Hashes = NDArray[np.uint64]
_MINUS, _ZERO, _NINE = b"-09"


def hashes_of(ids: pa.Array | pa.ChunkedArray) -> Hashes:
    """Hash each id, so that the number 7 and the texts "7" and "7.0" agree.

    >>> len({*hashes_of(pa.array([-7])), *hashes_of(pa.array(["-7", "-7.0", "8"]))})
    2
    """
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.combine_chunks()
    if pa.types.is_integer(ids.type):
        return mixed(ids.fill_null(0).to_numpy().astype(np.uint64))
    return mixed(_digest_texts(*bytes_of(id_keys(ids).fill_null(""))))


def mixed(numbers: Hashes) -> Hashes:
    """Scramble the numbers in place, so that each bit depends on all the others. Return them."""
    _mix_all(numbers)
    return numbers


def history_hashes(block: Block, items: Hashes | None = None) -> Hashes:
    """Hash each history's events, whatever their order within a basket.

    `items[code]` is the hash of the item that has this code in the block. By default the codes
    themselves are hashed, and may then be negative.
    """
    if items is None:
        items = block.items.astype(np.uint64)
        block = block._replace(items=np.arange(len(items), dtype=np.int32))
    return _history_hashes(block, items)


def places_of(hashes: Hashes, places: int) -> Ints:
    """Spread hashes evenly over the numbers below `places`."""
    return ((hashes >> np.uint64(32)) * np.uint64(places) >> np.uint64(32)).astype(np.int32)


@kernel
def _digest_texts(starts: Ints, content: NDArray[np.uint8]) -> Hashes:
    """Turn each text `content[starts[i]:starts[i + 1]]` into a number.

    The text of a whole number gives that number. Any other is folded up, eight bytes at a time.
    """
    digests = np.empty(len(starts) - 1, np.uint64)
    for text in range(len(digests)):
        first, stop = np.int64(starts[text]), np.int64(starts[text + 1])
        is_negative = first < stop and content[first] == _MINUS
        at, digest = first + is_negative, np.uint64(0)
        while at < stop and _ZERO <= content[np.uintp(at)] <= _NINE:
            digest = digest * np.uint64(10) + np.uint64(content[np.uintp(at)] - _ZERO)
            at += 1
        if at == stop:
            digests[text] = np.uint64(0) - digest if is_negative else digest
            continue
        at, digest = first, np.uint64(0)
        while at + 8 <= stop:
            word = np.uint64(0)
            for byte in range(8):
                word |= np.uint64(content[np.uintp(at + byte)]) << np.uint64(8 * byte)
            at, digest = at + 8, _mix(digest + word)
        for rest in range(at, stop):
            digest = digest * np.uint64(257) + np.uint64(content[np.uintp(rest)])
        digests[text] = _mix(digest)
    return digests


@kernel
def _history_hashes(block: Block, items: Hashes) -> Hashes:
    """Sum a hash of each (time, item) pair of each history, as `history_hashes` describes."""
    hashes = np.zeros(len(block.histories) - 1, np.uint64)
    for history in range(len(hashes)):
        total = np.uint64(0)
        for basket in range(block.histories[history], block.histories[history + 1]):
            time = _mix(np.uint64(block.times[basket]))
            for entry in range(block.baskets[basket], block.baskets[basket + 1]):
                total += _mix(time + items[np.uintp(block.items[entry])])
        hashes[history] = _mix(total)
    return hashes


@kernel
def _mix_all(numbers: Hashes) -> None:
    for place in range(len(numbers)):
        numbers[place] = _mix(numbers[place])


@kernel
def _mix(value: np.uint64) -> np.uint64:
    """Scramble the bits of a 64-bit value, with SplitMix64's output function."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
