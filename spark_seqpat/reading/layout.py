"""Finding a delimited file's separator and header in its first lines."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from spark_seqpat.model.errors import InputError, UsageError
from spark_seqpat.reading.columns import SPACES, plain_name

SEPARATORS = ",;\t|"
# How far down the header may be, in rows and in bytes.
HEAD_ROWS = 100
HEAD_BYTES = 1 << 16

Cells = tuple[str, ...]


class Layout(NamedTuple):
    separator: str
    header: Cells
    line_end: str


class Head(NamedTuple):
    """`titles` are the rows above the header."""

    layout: Layout
    titles: list[Cells]


def find_header(text: str, wanted: Sequence[str], file: str) -> Head | None:
    """The first row that has all the wanted columns under some separator. None if all is blank.

    >>> find_header("Sales\\n\\nWho;When ;WHAT\\n1;2;a, b\\n", ["who", "when", "what"], "").layout
    Layout(separator=';', header=('Who', 'When', 'WHAT'), line_end='\\n')
    """
    if not text.strip(SPACES + SEPARATORS + '"'):
        return None
    names = set(map(plain_name, wanted))
    readings = {separator: _rows(text, separator) for separator in SEPARATORS}
    candidates = [
        (len(names & set(map(plain_name, cells))), sum(map(bool, cells)), -number, separator)
        for separator, rows in readings.items()
        for number, cells in enumerate(rows)
    ]
    complete = [
        (-number, -width, sep) for known, width, number, sep in candidates if known == len(names)
    ]
    if complete:
        number, _, separator = min(complete)
        rows = readings[separator]
        return Head(
            Layout(separator, rows[number], "\n" if "\n" in text or "\r" not in text else "\r"),
            [cells for cells in rows[:number] if any(cells)],
        )

    _, _, number, separator = max(candidates, default=(0, 0, 0, ","))
    header = readings[separator][-number] if candidates else ()
    if any("\ufffd" in cell or "\0" in cell for cell in header):
        raise InputError(
            f"{file} has bytes that do not decode. Name its encoding, as in --encoding "
            "windows-1252, windows-1251 or utf-16."
        )
    raise missing_columns(file, wanted, header)


def missing_columns(file: str, wanted: Sequence[str], header: Sequence[str]) -> UsageError:
    missing = [name for name in wanted if plain_name(name) not in map(plain_name, header)]
    return UsageError(
        f"{file} has no column {', '.join(map(repr, missing))}. "
        f"Its columns are: {', '.join(filter(None, header))[:1000]}."
    )


def _rows(text: str, separator: str) -> list[Cells]:
    reader = csv.reader(
        io.StringIO(text.lstrip("\ufeff"), newline=""), delimiter=separator, skipinitialspace=True
    )
    rows: list[Cells] = []
    # Python 3.10 stops at a NUL, which is what UTF-16 looks like when read as UTF-8.
    with suppress(csv.Error):
        rows.extend(tuple(cell.strip(SPACES) for cell in row) for row in islice(reader, HEAD_ROWS))
    return rows or [(text[:100],)]
