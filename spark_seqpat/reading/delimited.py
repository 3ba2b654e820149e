"""CSV and its kin. We find each file's layout; Spark's reader does the parsing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.engines.files import Entry, Files
from spark_seqpat.model.account import Reason
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.paths import shown
from spark_seqpat.reading.columns import FAULT, FILE, RAW, SPACES, plain_name, quoted
from spark_seqpat.reading.layout import HEAD_BYTES, Cells, Head, Layout, find_header
from spark_seqpat.reading.source import Partitioning, Source, literal_paths, look_at_each, united

_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class _Group(NamedTuple):
    """Files that one call of the reader can take."""

    layout: Layout
    partitioning: Partitioning
    split: bool


def read_delimited(
    spark: SparkSession, files: Files, entries: list[Entry], source: Source, wanted: Sequence[str]
) -> DataFrame:
    """All cells as text, under the header's names."""

    def look(entry: Entry) -> Head | None:
        head = files.head(entry.path, HEAD_BYTES)
        if head.startswith(_WORKBOOK):
            raise InputError(
                f"{shown(entry.path)} is an Excel workbook or a zip archive. "
                "Save the sheet as CSV UTF-8, or unpack the archive."
            )
        from_folders = set(map(plain_name, Partitioning.of(entry.path).columns))
        columns = [name for name in wanted if plain_name(name) not in from_folders]
        return find_header(head.decode(source.encoding, "replace"), columns, shown(entry.path))

    heads = look_at_each(entries, look)
    members: dict[_Group, list[Entry]] = defaultdict(list)
    titles: dict[_Group, set[Cells]] = defaultdict(set)
    for entry, head in zip(entries, heads, strict=True):
        if head:
            group = _Group(
                head.layout, Partitioning.of(entry.path), _is_split(files, entry, source)
            )
            members[group].append(entry)
            titles[group].update(head.titles)
    if not members:
        raise InputError(f"No usable rows: {', '.join(map(shown, source.paths))} is empty.")

    spelt: dict[str, str] = {}
    return united([_read(spark, g, members[g], titles[g], source, spelt) for g in members])


def _is_split(files: Files, entry: Entry, source: Source) -> bool:
    """Spark can share a file among tasks only by cutting it at line breaks."""
    return (
        entry.size > files.split_size
        and not source.multiline
        and not source.charset.startswith(("utf-16", "utf-32"))
        and not files.is_compressed(entry.path)
    )


def _read(
    spark: SparkSession,
    group: _Group,
    entries: list[Entry],
    titles: set[Cells],
    source: Source,
    spelt: dict[str, str],
) -> DataFrame:
    """`spelt` keeps the first spelling of each column's name, for all layouts to share."""
    separator, header, line_end = group.layout
    if group.split:
        _refuse_line_breaks(spark, entries, separator)
    places = [f"_c{place}" for place in range(len(header))]
    folders = list(group.partitioning.columns)
    schema = T.StructType([T.StructField(n, T.StringType()) for n in [*places, RAW, *folders]])
    options = {
        "sep": separator,
        "escape": '"',
        "encoding": source.charset,
        "multiLine": str(not group.split),
        "ignoreLeadingWhiteSpace": "true",
        "ignoreTrailingWhiteSpace": "true",
        "columnNameOfCorruptRecord": RAW,
    }
    if not group.split:
        # Spark would take the first line's ending for all. A CR before the LF goes as a space does.
        options["lineSep"] = line_end
    df = spark.read.options(**options | group.partitioning.options | dict(source.options))
    rows = df.csv(literal_paths(entries), schema)

    # Spark cannot skip the first rows of a file, so titles and headers go by their content.
    # A look at the first cell spares nearly all other rows the comparison.
    cells, padding = F.concat_ws("", *places), SPACES + '"'
    preamble = [row[: len(header)] for row in [header, *titles, ("",)]]
    first = F.btrim(F.coalesce(places[0], F.lit("")), F.lit(padding))
    rows = rows.where(
        ~first.isin([row[0].strip(padding) for row in preamble])
        | ~F.translate(cells, padding, "").isin([_letters("".join(row)) for row in preamble])
    )

    columns = {spelt.setdefault(plain_name(n), n): F.col(quoted(n)) for n in folders}
    named = [
        (spelt.setdefault(plain_name(n), n), F.col(p))
        for n, p in zip(header, places, strict=True)
        if n
    ]
    named += [(name, column) for name, column in columns.items() if name not in dict(named)]
    return rows.select(
        *(column.alias(name) for name, column in named),
        F.input_file_name().alias(FILE),
        _fault(cells, group, source).alias(FAULT),
        F.coalesce(
            F.btrim(F.col(RAW), F.lit(SPACES)),
            F.when(cells.contains("\n"), F.concat_ws(separator, *places)),
        ).alias(RAW),
    )


def _letters(text: str) -> str:
    return text.translate(str.maketrans("", "", SPACES + '"'))


def _fault(cells: Column, group: _Group, source: Source) -> Column:
    separator, width = re.escape(group.layout.separator), len(group.layout.header)
    # Spark objects to any row of another width. Separators after the last cell lose nothing.
    cell = rf'(?: *"(?:[^"]|"")*+" *|[^{separator}]*+)'
    padded = rf"^(?>{cell}{separator}){{{width}}}[{separator}\s]*$"
    fault = F.when(F.col(RAW).isNotNull() & ~F.col(RAW).rlike(padded), Reason.MALFORMED.value)
    if source.multiline:
        return fault
    # A quote that is never closed swallows the rows after it, which then show inside its cell.
    other = rf"[^\n{separator}]*+"
    swallowed = rf"\n{other}(?:{separator}{other}){{{width - 1}}}(?:\n|$)"
    broken = cells.contains("\n") & cells.rlike(swallowed)
    return F.when(broken, Reason.OPEN_QUOTE.value).otherwise(fault)


def _refuse_line_breaks(spark: SparkSession, entries: list[Entry], separator: str) -> None:
    """Each half of a broken row can look like a whole one, so only the raw lines can tell."""
    sep, line = re.escape(separator), F.col("value")
    inside = '(?:[^"]++|"")*+'
    left_open = rf'^(?:(?: *"{inside}"|(?! *"))[^{sep}]*+{sep})*+ *"{inside}$'
    lines = spark.read.text(literal_paths(entries)).select(line, F.input_file_name())
    for text, file in lines.where(line.contains('"') & line.rlike(left_open)).take(1):
        raise InputError(
            f"{shown(file)} has a line break inside a quoted cell, after {text[:200]!r}. "
            "The file is large enough to be split among tasks; give --multiline to read it in one."
        )
