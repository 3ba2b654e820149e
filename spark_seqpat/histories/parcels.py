"""Cutting columns into *parcels* for a shuffle, and joining the parcels that arrive.

A large log has thousands of buckets, and a chunk then has only a few rows for each. So a parcel
must cost next to nothing: no Python runs for a single parcel, and none has a table or a schema of
its own.

A parcel is a header, followed by a *section* of each array. The header has a uint32 for each
section: the number of its values times 16, plus the bytes that each value takes. Values take the
fewest bytes that hold the largest of their array, and none if they are all 0.

An Arrow column travels as two arrays::

    the texts "tea", null, "a"     4 0 2 (each length plus 1, or 0 for a null)    t e a a
    the numbers 7, null, 9         0 1 0 (1 marks a null)                         7 0 9
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.kernels.grouping import grouped
from spark_seqpat.model.ids import bytes_of
from spark_seqpat.model.ragged import Ints, starts_of

_Unsigned: TypeAlias = NDArray[np.unsignedinteger[Any]]


class Parcels(NamedTuple):
    """The binary cell `cells[i]` is bound for the place `numbers[i]`, such as a bucket."""

    numbers: Ints
    cells: pa.Array


def by_place(places: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the stable order that groups rows by place, those places, and where each one starts.

    The places 7, 2, 7 give the order 1, 0, 2, the places 2, 7 and the starts 0, 1, 3.
    """
    rows = grouped(places, int(places.max(initial=0)) + 1)
    used = np.flatnonzero(rows.lengths)
    return rows.values, used, np.append(rows.starts[used], len(places))


def cut(columns: Mapping[str, tuple[pa.Array, Ints]]) -> pa.Array:
    """Return a binary cell for each parcel. Every column comes with the `starts` of its parcels.

    Parcel p holds `column[starts[p]:starts[p + 1]]` of each column. Columns are text, bytes or
    numbers, and need not be equally long.
    """
    heads, sections = [], []
    for values, starts in (pair for column in columns.values() for pair in _arrays(*column)):
        largest = values.max(initial=0)
        values = values.astype(np.min_scalar_type(largest), copy=False)
        width = values.itemsize if largest else 0
        heads.append(np.diff(starts) * 16 + width)
        sections += [as_cells(starts * width, values)] if width else []
    header = np.column_stack(heads).astype("<u4")
    header_starts = np.arange(len(header) + 1) * 4 * len(heads)
    return pc.binary_join_element_wise(as_cells(header_starts, header), *sections, b"")


def joined(cells: pa.Array, types: Mapping[str, pa.DataType]) -> dict[str, pa.Array]:
    """Return the columns of all these parcels, end to end. `types` is in the order of `cut`."""
    sections = _sections(cells, 2 * len(types))
    return {name: _column(kind, next(sections), next(sections)) for name, kind in types.items()}


def _arrays(column: pa.Array, starts: Ints) -> Iterator[tuple[_Unsigned, Ints]]:
    """Yield the column's two arrays, each with the starts of its parcels."""
    is_null = np.zeros(len(column), np.uint8)
    if column.null_count:
        is_null = column.is_null().to_numpy(zero_copy_only=False).view(np.uint8)
    if pa.types.is_primitive(column.type):
        numbers = (column.fill_null(0) if column.null_count else column).to_numpy()
        yield is_null, starts
        yield numbers.view(f"u{numbers.itemsize}"), starts
    else:
        offsets, content = bytes_of(column.fill_null(""))
        yield (np.diff(offsets) + 1 - is_null).view(np.uint32), starts
        yield content, offsets[starts].astype(np.int64)


def _column(kind: pa.DataType, first: _Unsigned, second: _Unsigned) -> pa.Array:
    """Undo `_arrays`."""
    if pa.types.is_primitive(kind):
        numbers = second.astype(f"u{kind.byte_width}", copy=False).view(kind.to_pandas_dtype())
        return pa.array(numbers, mask=first > 0 if first.any() else None)
    is_valid = np.packbits(first > 0, bitorder="little")
    offsets = starts_of(np.maximum(first, 1) - 1)
    buffers = [pa.py_buffer(part) for part in (is_valid, offsets, second)]
    # The cast refuses more than 2 GB, where 32-bit offsets would silently wrap around.
    wide = pa.large_string() if pa.types.is_string(kind) else pa.large_binary()
    return pa.Array.from_buffers(wide, len(first), buffers).cast(kind)


def _sections(cells: pa.Array, count: int) -> Iterator[_Unsigned]:
    """Yield each of the `count` arrays, joined over all the parcels."""
    starts, content = bytes_of(cells)
    header = content[starts[:-1, None] + np.arange(4 * count)].view("<u4").astype(np.int64)
    lengths = header // 16
    widths = header % 16 * (lengths > 0)
    # The same bytes are seen as an array with a cell for each header and each section.
    sizes = np.column_stack([np.full(len(cells), 4 * count), lengths * widths])
    pieces = as_cells(starts_of(sizes.ravel()), content)
    for section, (length, width) in enumerate(zip(lengths.T, widths.T, strict=True), 1):
        values = np.zeros(length.sum(), f"u{width.max(initial=1)}")
        # Parcels from different chunks may differ in width.
        for size in np.unique(width[width > 0]).tolist():
            rows = np.flatnonzero(width == size)
            part = bytes_of(pieces.take(rows * (count + 1) + section))[1].view(f"<u{size}")
            if len(part) == len(values):
                values = part
            else:
                values[np.repeat(width == size, length)] = part
        yield values


def as_cells(starts: Ints, content: NDArray[Any]) -> pa.Array:
    """See the bytes of `content` as a binary array whose cells begin at `starts`."""
    buffers = [None, pa.py_buffer(starts.astype(np.int64)), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers).cast(pa.binary())
