"""The smaller tables that go with a log: its products, and the offers made earlier."""

from __future__ import annotations

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.columns.cells import FAULT, RAW, as_text, blank_as_null, find_column, plain_name
from spark_seqpat.columns.encoding_check import decodes
from spark_seqpat.engines.frames import to_table
from spark_seqpat.model.errors import InputError, UsageError
from spark_seqpat.model.naming import option
from spark_seqpat.model.reading_options import ReadingOptions
from spark_seqpat.model.spreadsheets import FORMULA_GUARD
from spark_seqpat.model.taxonomy import build_taxonomy


def read_taxonomy(products: DataFrame, options: ReadingOptions) -> pa.Table:
    """Return each item with its groups. The table is held on the driver."""
    cells = [_text(products, name, option("levels")) for name in options.levels]
    columns = [cell.alias(f"level{depth}") for depth, cell in enumerate(cells)]
    refuse_bad_rows(products, cells, option("taxonomy"))
    table = to_table(products.select(*columns))
    return build_taxonomy([column.combine_chunks() for column in table.columns], options)


def read_offers(offers: DataFrame, options: ReadingOptions, role: str) -> DataFrame:
    """Return a list of offers as `customer`, `item` and `rank`. The ids are text, or bytes.

    The list may name its columns as the log does. `role` is the option that gave it: offers to
    `exclude` get a null rank, and those of a list without ranks get 0.
    """
    if not options.customer:
        raise UsageError(f"{option(role)} needs a result that names a {option('customer')}.")
    present = set(map(plain_name, offers.columns))
    is_list = {"customer", "item"} <= present
    names = ("customer", "item") if is_list else (options.customer, str(options.item))
    cells = [_text(offers, name, option(role)) for name in names]
    refuse_bad_rows(offers, cells, option(role))
    who, what = (F.regexp_replace(blank_as_null(c, ()), FORMULA_GUARD, "") for c in cells)
    as_given, kind = find_column(offers, names[0], option(role))
    who = as_given if isinstance(kind, T.BinaryType) else who
    rank = _text(offers, "rank", option(role)) if "rank" in present else F.lit("0")
    rows = offers.select(who.alias("customer"), what.alias("item"), rank.alias("rank"))
    number = "NULL" if role == "exclude" else "coalesce(try_cast(rank AS double), double('inf'))"
    return rows.dropna(subset=["customer", "item"]).withColumn(
        "rank", F.expr(number).cast("double")
    )


def bad_row(table: DataFrame, cells: list[Column]) -> Column:
    """Return the row as text if it is broken or does not decode, and otherwise null."""
    if FAULT not in table.columns:
        return F.lit(None).cast("string")
    text = F.concat_ws(" ", *cells, F.lit(""))
    return F.when(F.col(FAULT).isNotNull() | text.contains("\ufffd"), F.coalesce(RAW, text))


def refuse_bad_rows(
    table: DataFrame, cells: list[Column], name: str, flag: str = "--encoding "
) -> None:
    """Stop if a table from files has a broken row, or one in which these cells are garbled."""
    for (row,) in (
        table.select(bad_row(table, cells)).dropna().take(1) if FAULT in table.columns else ()
    ):
        if "\ufffd" in row and cells and decodes(table):
            return refuse_bad_rows(table, [], name)
        is_garbled = "\ufffd" in row and cells
        remedy = f"Name its encoding, as in {flag}windows-1252." if is_garbled else "Mend it."
        raise InputError(f"{name} has a row that cannot be read: {row.strip()[:200]!r}. {remedy}")
    return None


def _text(table: DataFrame, name: str, named_by: str) -> Column:
    column, kind = find_column(table, name, named_by)
    if isinstance(kind, T.ArrayType | T.MapType | T.StructType):
        raise InputError(
            f"{named_by}: {name} must hold text or numbers, not {kind.simpleString()}."
        )
    return as_text(column, kind)
