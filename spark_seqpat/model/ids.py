"""Customers and items: how a cell becomes an id, and when two ids are the same."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.model.errors import InputError
from spark_seqpat.model.ragged import Ints

SPACES = " \t\r\n\u00a0\ufeff"
# A spreadsheet saves a long number as 4.60123E+12, and many ids then become one.
# It is also found within an id that an expression has built of it.
ROUNDED = r"^\d[Ee]\+\d\d$|\d[.,]\d+[Ee]\+\d\d"
WHOLE_WITH_POINT = r"^(-?\d+)\.0+$"


def as_ids(cells: pa.Array, missing: Sequence[str]) -> pa.Array:
    """Return integers and bytes as they are, and all else as text. An empty cell becomes null.

    >>> as_ids(pa.array([" 007 ", "null", ""]), ["NULL"]).to_pylist()
    ['007', None, None]
    >>> as_ids(pa.array([12345678.0, 2.5, float("nan")]), []).to_pylist()
    ['12345678', '2.5', None]
    """
    if pa.types.is_integer(cells.type) or pa.types.is_binary(cells.type):
        return cells
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        whole = pc.if_else(is_whole, cells, None).cast(pa.int64(), safe=False)
        return pc.coalesce(whole.cast(pa.string()), cells.cast(pa.string()))
    if pa.types.is_decimal(cells.type):
        return id_keys(cells.cast(pa.string()))
    return cleaned(cells.cast(pa.string()), missing)


def cleaned(texts: pa.Array, missing: Sequence[str]) -> pa.Array:
    """Return the texts without surrounding spaces. Blanks and `missing` words become null."""
    texts, words = pc.utf8_trim(texts, SPACES), ["", *(word.upper() for word in missing)]
    # Changing the case is slow, so it is skipped if all texts are too long to be such a word.
    if (pc.min(pc.binary_length(texts)).as_py() or 0) > 3 * max(map(len, words)) + 3:
        return texts
    return pc.if_else(pc.is_in(pc.utf8_upper(texts), pa.array(words, pa.string())), None, texts)


def id_keys(ids: pa.Array) -> pa.Array:
    """Return what ids are compared by.

    pandas writes 17850 as 17850.0 if any id is missing, and macOS writes é as e and an accent.

    >>> id_keys(pa.array(["17850.0", "17850", "007", "2.50"])).to_pylist()
    ['17850', '17850', '007', '2.50']
    """
    if not pa.types.is_string(ids.type):
        return ids
    if not (has_byte(ids, ".") or bytes_of(ids)[1].max(initial=0) > 127):
        return ids
    encoded = ids.dictionary_encode()
    keys = pc.replace_substring_regex(encoded.dictionary, WHOLE_WITH_POINT, r"\1")
    accented = pc.invert(pc.string_is_ascii(keys))
    composed = [unicodedata.normalize("NFC", text) for text in keys.filter(accented).to_pylist()]
    keys = pc.replace_with_mask(keys, accented, pa.array(composed, pa.string()))
    return ids if keys.equals(encoded.dictionary) else keys.take(encoded.indices)


def bytes_of(texts: pa.Array) -> tuple[Ints, NDArray[np.uint8]]:
    """Return where each text begins and where the last one ends, and all their bytes."""
    _, offsets, content = texts.buffers()
    if not len(texts):
        offsets = pa.py_buffer(bytes(4 * texts.offset + 4))
    starts = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    used = np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]]
    # Numba compiles a kernel anew for arrays that are read-only, so these always are.
    used.flags.writeable = False
    return starts - starts[0], used


def has_byte(texts: pa.Array, character: str) -> bool:
    """Return whether any text may have this ASCII character. It is far quicker than a search."""
    return bool((bytes_of(texts)[1] == ord(character)).any())


def refuse_rounded(example: str | None) -> None:
    if example:
        raise InputError(
            f"A spreadsheet has rounded the ids, as in {example!r}, so different ones have become "
            "the same. Export the file again with that column as text, or name another column."
        )


def places_in(ids: pa.Array, known: pa.Array) -> Ints:
    """Return each id's place among the known ones, or -1. The number 7 is the text "7"."""
    if ids.type != known.type:
        kind = pa.binary() if pa.binary() in (ids.type, known.type) else pa.string()
        ids, known = (a if a.type == kind else a.cast(pa.string()).cast(kind) for a in (ids, known))
    places: Ints = pc.index_in(id_keys(ids), id_keys(known)).fill_null(-1).to_numpy().copy()
    return places
