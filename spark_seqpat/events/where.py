"""`--where`, made to compare numbers as numbers and times as times when a column holds text.

Left to itself, Spark casts the text to the type of the other side: in `Price > 0` that is an
integer, so 0.5 becomes 0, or an error under ANSI mode.
"""

from __future__ import annotations

from typing import NamedTuple

import sqlglot
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp

from spark_seqpat.errors import UsageError
from spark_seqpat.events.columns import cleaned, find_name, plain_name, quoted, try_cast

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv, exp.Neg, exp.Abs, exp.Round)
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITY = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In)
_TRANSPARENT = (exp.Paren, exp.Coalesce, exp.Greatest, exp.Least, exp.Trim)
_ON_TEXT = (exp.Like, exp.ILike, exp.RegexpLike, exp.Substring, exp.Left, exp.Right, exp.Length)
_TIME = "_seqpat_time"


class Condition(NamedTuple):
    """`keeps` and `unreadable` are columns of `df`. The second is the value at fault, or null."""

    df: DataFrame
    keeps: Column
    unreadable: Column
    columns: list[str]


def condition(df: DataFrame, where: str | None, typed: dict[str, Column]) -> Condition:
    """`typed` gives the parsed form of a text column of times, by its name."""
    if not where:
        return Condition(df, F.lit(True), F.lit(None).cast("string"), [])
    try:
        tree = sqlglot.parse_one(where, dialect="spark")
    except sqlglot.errors.SqlglotError:
        raise UsageError(f"--where is not a SQL condition: {where}") from None

    added: dict[str, Column] = {}
    numeric: dict[str, Column] = {}
    alternatives: dict[str, Column] = {}
    used: list[str] = []
    # Edits are made in the user's own text, so that Spark still sees all the rest as written.
    edits: list[tuple[int, int, str, str]] = []
    for node in tree.find_all(exp.Column):
        if node.table or "start" not in node.this.meta or _is_keyword(df, node):
            continue
        name = find_name(df.columns, node.name, "--where")
        used.append(name)
        first = second = quoted(name)
        is_text = isinstance(df.schema[name].dataType, T.StringType)
        if is_text and name in typed and not isinstance(node.parent, _ON_TEXT):
            added[_TIME], first, second = typed[name], _TIME, _TIME
        elif is_text and _is_used_as_number(df, node):
            first, second = (f"_seqpat_{comma}_{df.columns.index(name)}" for comma in "ab")
            numeric[first] = text = F.col(quoted(name))
            added[first] = _number(text, decimal_comma=True)
            other = F.when(text.contains(","), _number(text, decimal_comma=False))
            alternatives[second] = other.otherwise(F.col(first))
        edits.append((node.this.meta["start"], node.this.meta["end"] + 1, first, second))

    readings = [where, where]
    for start, stop, *names in sorted(edits, reverse=True):
        readings = [
            sql[:start] + name + sql[stop:] for sql, name in zip(readings, names, strict=True)
        ]
    df = df.withColumns(added).withColumns(alternatives)
    keeps, other_reading = (_checked(df, sql, where) for sql in readings)
    faults = [
        F.when(keeps.isNull() & F.col(name).isNull(), cleaned(text, T.StringType())).when(
            text.contains(",") & (keeps != other_reading), text
        )
        for name, text in numeric.items()
    ]
    unreadable = F.coalesce(*faults, F.lit(None).cast("string"))
    return Condition(df, F.coalesce(keeps, F.lit(False)), unreadable, used)


def _checked(df: DataFrame, sql: str, where: str) -> Column:
    try:
        column = F.expr(sql)
        kind = df.select(column).schema[0].dataType
    except (AnalysisException, ParseException) as error:
        raise UsageError(f"--where {where!r}: {str(error).splitlines()[0]}") from None
    if not isinstance(kind, T.BooleanType):
        raise UsageError(f"--where must be true or false for each row, as in Quantity > 0: {where}")
    return column


def _number(text: Column, decimal_comma: bool) -> Column:
    """2.55, 2,55, 1,234.50 or 1.234,50. Only the likes of 1,234 depend on `decimal_comma`."""
    digits = F.regexp_replace(text, r"[ \u00a0\u202f'$£€₽]", "")
    groups = "{2,}" if decimal_comma else "+"
    english = rf"^[+-]?[1-9]\d{{0,2}}((,\d{{3}}){groups}|(,\d{{3}})+\.\d*)$"
    continental = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+$"
    plain = (
        F.when(digits.rlike(english), F.translate(digits, ",", ""))
        .when(digits.rlike(continental), F.translate(digits, ",.", "."))
        .otherwise(digits)
    )
    return F.coalesce(*(try_cast(value, "decimal(32,12)") for value in (text, plain)))


def _is_keyword(df: DataFrame, node: exp.Column) -> bool:
    """A lambda's variable, or the unit in a date function, parses as a column but is none."""
    known = plain_name(node.name) in map(plain_name, df.columns)
    return not known and (node.find_ancestor(exp.Lambda) is not None or node.arg_key == "unit")


def _is_used_as_number(df: DataFrame, node: exp.Expression) -> bool:
    while isinstance(node.parent, _TRANSPARENT):
        node = node.parent
    parent = node.parent
    if isinstance(parent, _ARITHMETIC):
        return parent.find(exp.Interval) is None
    if not isinstance(parent, _ORDERING + _EQUALITY):
        return False
    others = [other.unnest() for other in parent.iter_expressions() if other is not node]
    if isinstance(parent, _ORDERING) and all(_is_a(df, other, T.StringType) for other in others):
        return True
    return any(
        other.is_number or isinstance(other, _ARITHMETIC) or _is_a(df, other, T.NumericType)
        for other in others
    ) and not parent.find(exp.Interval)


def _is_a(df: DataFrame, node: object, kind: type[T.DataType]) -> bool:
    return isinstance(node, exp.Column) and any(
        plain_name(field.name) == plain_name(node.name) and isinstance(field.dataType, kind)
        for field in df.schema
    )
