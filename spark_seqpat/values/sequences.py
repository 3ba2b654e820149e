"""Cells that hold a whole history: nested arrays, flat ones, written lists, or SPMF's lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.ids import as_ids
from spark_seqpat.model.ragged import Ints, Mask, Ragged, owners_of, starts_of
from spark_seqpat.model.result_tables import lengths_of
from spark_seqpat.values.item_lists import flattened, items_of_arrays, parse_list


class ParsedSequences(NamedTuple):
    """The baskets of some cells, in order. A basket may be empty."""

    ids: pa.Array
    contents: Ragged  # by basket: places in `ids`
    owners: Ints  # by basket: its cell
    times: Ints  # by basket: its position from 1, or the time that SPMF text gives it
    malformed: Mask  # by cell


def sequences_in(cells: pa.Array, missing: Sequence[str]) -> ParsedSequences:
    """In a flat list, every item is a basket of its own."""
    malformed = np.zeros(len(cells), np.bool_)
    if pa.types.is_string(cells.type):
        written = [parse_list(text or "[]") for text in as_ids(cells, missing).to_pylist()]
        malformed = np.array([steps is None for steps in written], np.bool_)
        nested = [list(map(flattened, steps or ())) for steps in written]
        cells = pa.array(nested, pa.list_(pa.list_(pa.string())))
    histories, baskets = starts_of(lengths_of(cells)), cells.flatten()
    if not pa.types.is_list(baskets.type):
        baskets = pa.ListArray.from_arrays(np.arange(len(baskets) + 1, dtype=np.int32), baskets)
    items, owners = items_of_arrays(baskets, missing), owners_of(histories)
    return ParsedSequences(items.ids, items.as_lists(), owners, _positions(owners), malformed)


def sequences_in_spmf(lines: pa.Array, missing: Sequence[str]) -> ParsedSequences:
    """A line has -1 after each basket and -2 at its end. A basket may open with its time, as <4>.

    >>> read = sequences_in_spmf(pa.array(["<3> tea cup -1 <9> 7 -1 -2", "1 2"]), [])
    >>> read.times[read.owners == 0].tolist(), read.malformed.tolist()
    ([3, 9], [False, True])
    """
    split = pc.ascii_split_whitespace(lines)
    line_starts, (codes, words) = starts_of(lengths_of(split)), numbered(split.flatten())
    line_of = owners_of(line_starts)

    def marked(pattern: str) -> Mask:
        matches: Mask = pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)
        return matches[codes]

    closes, ends, is_time = marked(r"^-[12]$"), marked(r"^-2$"), marked(r"^<-?\d{1,18}>$")
    is_last = np.append(line_of[1:] != line_of[:-1], True)
    opens = np.append(True, (closes | is_last)[:-1])
    faults = marked(r"^(-\d+|<.*>)$") & ~closes & ~is_time
    faults |= (is_last & ~closes) | (ends & ~is_last) | (is_time & ~opens)

    # The -2 that follows a line's last -1 opens no basket.
    firsts = np.flatnonzero(opens & ~ends)
    owners, is_timed = line_of[firsts], is_time[firsts]
    times = _positions(owners)
    stamps = pc.utf8_trim(words.take(codes[firsts[is_timed]]), "<>")
    times[is_timed] = stamps.cast(pa.int64()).to_numpy()
    malformed = np.bincount(line_of[faults], minlength=len(lines)) > 0
    malformed[np.intersect1d(owners[is_timed], owners[~is_timed & ~closes[firsts]])] = True

    places, ids = numbered(as_ids(words, missing))
    is_item = ~closes & ~is_time & (places[codes] >= 0)
    starts = starts_of(is_item)[np.append(firsts, len(codes))]
    return ParsedSequences(ids, Ragged(starts, places[codes[is_item]]), owners, times, malformed)


def _positions(owners: Ints) -> Ints:
    """Number the baskets of each cell from 1."""
    firsts = starts_of(np.bincount(owners))
    return np.arange(1, len(owners) + 1) - firsts[owners]
