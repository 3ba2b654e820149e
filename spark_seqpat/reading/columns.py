"""Finding columns by the names that people type, and cleaning their values."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.model.errors import InputError, UsageError

# A reader adds these columns to say where a row came from, and what is wrong with it.
FILE, FAULT, RAW = "_seqpat_file", "_seqpat_fault", "_seqpat_raw"
SPACES = " \t\r\n\u00a0\ufeff"


def plain_name(name: str) -> str:
    """A name without the differences that do not matter.

    >>> plain_name("\\ufeff Customer  ID ")
    'customer id'
    """
    return " ".join(name.strip(SPACES).split()).casefold()


def find_name(names: Sequence[str], wanted: str, option: str) -> str:
    names = [name for name in names if not name.startswith("_seqpat_")]
    matches = [name for name in names if name == wanted] or [
        name for name in names if plain_name(name) == plain_name(wanted)
    ]
    if not matches:
        raise UsageError(f"{option}: no column {wanted!r}. The columns are: {', '.join(names)}.")
    if len(matches) > 1:
        raise InputError(f"{option}: {len(matches)} columns are named {wanted!r}. Rename one.")
    return matches[0]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def find_column(df: DataFrame, wanted: str, option: str) -> tuple[Column, T.DataType]:
    name = find_name(df.columns, wanted, option)
    return F.col(quoted(name)), df.schema[name].dataType


def once(value: Column, use: Callable[[Column], Column]) -> Column:
    """`use(value)`, with the value computed once and not wherever `use` mentions it."""
    return F.transform(F.array(value), use)[0]


def try_cast(value: Column, kind: str) -> Column:
    """Null where a cast fails, with ANSI mode on or off."""
    if hasattr(Column, "try_cast"):
        return value.try_cast(kind)
    # PySpark 3.5 has try_cast only in SQL, so the value reaches it as a lambda's variable.
    return F.call_function("transform", F.array(value), F.expr(f"v -> try_cast(v AS {kind})"))[0]


def cleaned(value: Column, kind: T.DataType) -> Column:
    """Null for a missing value. Text loses its surrounding spaces, and nothing else."""
    if isinstance(kind, T.StringType):
        return F.nullif(F.btrim(value, F.lit(SPACES)), F.lit(""))
    if isinstance(kind, T.FloatType | T.DoubleType):
        return F.when(~F.isnan(value), value)
    return value


def as_item(value: Column, kind: T.DataType, option: str) -> Column:
    """Items are integers or text."""
    if isinstance(kind, T.ArrayType | T.MapType | T.StructType | T.BinaryType):
        raise InputError(f"{option} must hold text or whole numbers, not {kind.simpleString()}.")
    value = cleaned(value, kind)
    if isinstance(kind, T.IntegralType | T.StringType):
        return value
    if isinstance(kind, T.FloatType | T.DoubleType):
        # pandas turns a column of integer ids into floats as soon as one is missing.
        whole = (value % 1 == 0) & (F.abs(value) < 2.0**53)
        return F.when(whole, value.cast("long").cast("string")).otherwise(value.cast("string"))
    return value.cast("string")
