"""The first step of the sort phase: rows become packed baskets, in the task that read them.

Rows that cannot be used go no further, and are counted here. The rows have these columns:

    customer, time, item, label    for events; `label` is optional
    customer, sequence or spmf     for whole histories
    verdict                        what the reader found wrong with the row, if it looked
    no_partner_N                   whether the N-th joined table lacks the row's key
    surveyed_N                     a text column that a condition or an expression uses
    by, value                      for `count`
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.histories.baskets import Baskets, distinct_items, least_of_runs, one_for_each
from spark_seqpat.histories.shared_items import proposal
from spark_seqpat.histories.tally import REASONS, USABLE, Tally, Verdicts
from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.account import Account, Reason
from spark_seqpat.model.ids import ROUNDED, as_ids, cleaned, has_byte, id_keys
from spark_seqpat.model.ragged import Ints, Mask, Ragged, changes, starts_of
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.values.item_lists import Items, items_in
from spark_seqpat.values.readings import survey_rows
from spark_seqpat.values.sequences import sequences_in, sequences_in_spmf
from spark_seqpat.values.survey import Survey
from spark_seqpat.values.time_of_day import digits_needed
from spark_seqpat.values.times import ParsedTimes, typed_times

# The most rows, and bytes of rows, that are folded at a time. This bounds a worker's memory.
CHUNK, CHUNK_BYTES = 1_000_000, 48 << 20
NO_PARTNER = "no_partner_"
_MALFORMED, _NO_CUSTOMER, _NO_TIME, _NO_ITEM = (
    np.int8(REASONS.index(reason))
    for reason in (Reason.MALFORMED, Reason.NO_CUSTOMER, Reason.NO_TIME, Reason.NO_ITEM)
)


class _Times(NamedTuple):
    """The time cell of each run of rows."""

    cells: pa.Array
    missing: Mask
    placeholder: Mask  # whether it means "no time" if the column holds dates
    survey: Survey


def fold(
    batches: Iterable[pa.RecordBatch], options: ReadingOptions
) -> Iterator[tuple[Tally, Baskets]]:
    """Yield the usable rows as baskets, a chunk at a time, each with the tally of its rows."""
    for number, rows in enumerate(chunks_of(batches)):
        tally, baskets = (_fold_sequences if options.sequence else _fold_events)(rows, options)
        joins = [name for name in rows.column_names if name.startswith(NO_PARTNER)]
        alone = Counter({name: pc.sum(rows[name]).as_py() for name in joins})
        skipped = tally.skipped.plus(Account(without_partner=alone))
        tally = replace(tally, skipped=skipped, entries=len(baskets.contents.values))
        surveys = survey_rows(rows, options.missing_values)
        tally = replace(tally, columns=surveys, rounded_id=_rounded_id(baskets))
        common, item_bytes = proposal(baskets)
        id_bytes = item_bytes + baskets.customers.nbytes + baskets.times.nbytes
        tally = replace(tally, id_bytes=id_bytes, common_items=(common,), types=baskets.own_types)
        yield replace(tally, chunks=1, tasks=int(number == 0)), baskets


def _rounded_id(baskets: Baskets) -> str:
    """Return a customer or an item that a spreadsheet has rounded, or else an empty text."""
    items = baskets.items["item"].combine_chunks()
    for ids, used in (baskets.customers, baskets.owners), (items, baskets.contents.values):
        if pa.types.is_string(ids.type) and has_byte(ids, "+"):
            ids = ids.take(np.unique(used))
            if rounded := pc.max(ids.filter(pc.match_substring_regex(ids, ROUNDED))).as_py():
                return str(rounded)
    return ""


def chunks_of(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Gather Spark's small batches into tables of the size of a chunk."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in filter(len, batches):
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= CHUNK or size >= CHUNK_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def _fold_events(rows: pa.Table, options: ReadingOptions) -> tuple[Tally, Baskets]:
    """Pack rows of events.

    Adjacent rows with one customer and time form a *run*, which becomes one basket. Reading those
    two cells only for a run's first row saves most of the work.
    """
    written, cells = rows["customer"].combine_chunks(), rows["time"].combine_chunks()
    is_new = _differs(written)
    firsts = np.flatnonzero(is_new | _differs(cells))
    lengths = np.diff(firsts, append=len(rows))
    owners, written = np.cumsum(is_new[firsts], dtype=np.int32) - 1, written.filter(is_new)
    # An integer is no longer than a reference to it would be, so only other ids are listed once.
    if not pa.types.is_integer(written.type):
        encoded = written.dictionary_encode(null_encoding="encode")
        owners, written = encoded.indices.to_numpy()[owners], encoded.dictionary
    customers = as_ids(written, options.missing_values)
    no_customer = customers.is_null().to_numpy(zero_copy_only=False)[owners]
    times = _look_at_times(cells.take(firsts), lengths, options)
    items = items_in(rows["item"], options.item_separator, options.missing_text)

    verdicts = Verdicts(rows)
    reasons = verdicts.reasons.copy()
    for reason, lacks in (_NO_CUSTOMER, no_customer), (_NO_TIME, times.missing):
        if lacks.any():
            np.minimum(reasons, reason, out=reasons, where=np.repeat(lacks, lengths))
    no_item = items.codes < 0 if items.starts is None else np.diff(items.starts) == 0
    np.minimum(reasons, _NO_ITEM, out=reasons, where=no_item)
    undecided = np.zeros(len(rows), np.bool_)
    if times.placeholder.any():
        undecided = np.repeat(times.placeholder, lengths) & (reasons > _NO_TIME)
    tally = Tally(
        verdicts.account(np.where(undecided, np.int8(USABLE), reasons)),
        verdicts.account(np.where(undecided, reasons, np.int8(USABLE))),
        times.survey,
    )

    usable = reasons == USABLE
    counts = lengths.astype(np.int32)
    if not usable.all():
        counts = np.add.reduceat(usable, firsts, dtype=np.int32)
    runs = counts > 0
    labels = _labels(rows["label"], options) if "label" in rows.column_names else None
    contents, table = _contents(items, labels, usable, starts_of(counts[runs]))
    baskets = Baskets(
        customers, table, owners[runs], times.cells.filter(runs), counts[runs], contents
    )
    if "by" in rows.column_names:
        codes, segments = _segments(rows["by"], options)
        least = least_of_runs(np.where(usable, codes, -1), segments, firsts)
        baskets = replace(baskets, segments=least.filter(runs))
    if "value" in rows.column_names:
        values = np.nan_to_num(rows["value"].to_numpy()[usable])
        if items.starts is not None:
            values = one_for_each(values, starts_of(np.diff(items.starts)[usable]))
        baskets = replace(baskets, values=values)
    return tally, baskets


def _segments(cells: pa.ChunkedArray, options: ReadingOptions) -> tuple[Ints, pa.Array]:
    """Return each row's place among the distinct segments, or -1, and those."""
    codes, written = numbered(cells)
    places, segments = numbered(id_keys(as_ids(written, options.missing_text)))
    return np.append(places, np.int32(-1))[codes], segments


def _differs(cells: pa.Array) -> Mask:
    """Mark the first cell, and each that differs from the one before. Nulls are equal."""
    if not (pa.types.is_string(cells.type) or pa.types.is_primitive(cells.type)):
        return changes(numbered(cells)[0])
    differs = pc.not_equal(cells[1:], cells[:-1])
    if cells.null_count:
        is_null = cells.is_null()
        differs = pc.coalesce(differs, pc.xor(is_null[1:], is_null[:-1]))
    return np.append(True, differs.to_numpy(zero_copy_only=False))


def _look_at_times(cells: pa.Array, rows: Ints, options: ReadingOptions) -> _Times:
    """Find the empty cells, and survey the others. `rows` says how many rows have each cell."""
    if pa.types.is_temporal(cells.type):
        missing = cells.is_null().to_numpy(zero_copy_only=False)
        cells = cells.fill_null(pa.scalar(0, cells.type))
        return _Times(cells, missing | typed_times(cells)[1], np.zeros_like(missing), Survey())
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        missing = cells.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        cells = cells.fill_null(0)
        parsed = ParsedTimes(cells)
        return _Times(cells, missing, parsed.placeholder, Survey.of(cells, parsed, rows * ~missing))

    codes, written = numbered(cells.cast(pa.string()).fill_null(""))
    distinct = cleaned(written, options.missing_values)
    missing, distinct = distinct.is_null().to_numpy(zero_copy_only=False), distinct.fill_null("")
    digits = digits_needed(distinct) if len(options.time_columns) == 2 else 0
    parsed = ParsedTimes(distinct, digits and 6)
    survey = Survey.of(distinct, parsed, np.bincount(codes, rows).astype(np.int64) * ~missing)
    return _Times(
        pa.DictionaryArray.from_arrays(codes, distinct),
        missing[codes],
        parsed.placeholder[codes],
        replace(survey, time_of_day_digits=digits),
    )


def _labels(cells: pa.ChunkedArray, options: ReadingOptions) -> pa.Array:
    """Return each row's label as a number, with the names as the array's dictionary."""
    codes, written = numbered(cells)
    places, names = numbered(cleaned(written, options.missing_text))
    codes = np.append(places, np.int32(-1))[codes]
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names)


def _contents(
    items: Items, labels: pa.Array | None, usable: Mask, row_starts: Ints
) -> tuple[Ragged, pa.Table]:
    """Return the baskets' contents and the item table. `row_starts` counts only usable rows."""
    if items.starts is None:
        starts, codes = row_starts, items.codes[usable]
        labels = None if labels is None else labels.filter(usable)
    else:
        rows = np.flatnonzero(usable)
        lists = items.as_lists().take(rows)
        starts, codes = lists.starts[row_starts], lists.values
        # A label cannot be that of several items.
        several = np.repeat(lists.lengths > 1, lists.lengths)
        entry_rows = pa.array(np.repeat(rows, lists.lengths), mask=several)
        labels = None if labels is None else labels.take(entry_rows)
    codes, table = distinct_items(codes, items.ids, labels)
    return Ragged(starts, codes), table


def _fold_sequences(rows: pa.Table, options: ReadingOptions) -> tuple[Tally, Baskets]:
    """Pack rows of whole sequences. Every row is a history of its own, whatever its customer."""
    is_spmf = "spmf" in rows.column_names
    cells = rows["spmf" if is_spmf else "sequence"].combine_chunks()
    read = (sequences_in_spmf if is_spmf else sequences_in)(cells, options.missing_text)
    verdicts, filled = Verdicts(rows), read.contents.lengths > 0
    reasons = np.where(read.malformed, np.minimum(verdicts.reasons, _MALFORMED), verdicts.reasons)
    is_empty = np.bincount(read.owners[filled], minlength=len(rows)) == 0
    reasons[is_empty & (reasons == USABLE)] = _NO_ITEM
    skipped = verdicts.account(reasons)
    if read.malformed.any():
        example = pc.min(cells.filter(read.malformed)).as_py()[:200]
        skipped = skipped.plus(Account(examples={Reason.MALFORMED.value: example}))

    kept = np.flatnonzero(filled & (reasons == USABLE)[read.owners])
    owners, contents = read.owners[kept], read.contents.take(kept)
    customers = as_ids(rows["customer"].combine_chunks(), options.missing_values)
    _, items = distinct_items(contents.values, read.ids, None)
    counts = changes(owners).astype(np.int32)
    baskets = Baskets(customers, items, owners, pa.array(read.times[kept]), counts, contents)
    if "by" in rows.column_names:
        codes, segments = _segments(rows["by"], options)
        baskets = replace(
            baskets, segments=segments.take(pa.array(codes, mask=codes < 0).take(owners))
        )
    return Tally(skipped), baskets
