"""What a SQL condition takes each text column for: a number, a time, or text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import types as T
from sqlglot import exp

from spark_seqpat.model.errors import UsageError
from spark_seqpat.reading.columns import plain_name

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.IntDiv, exp.Neg, exp.Abs, exp.Round)
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITY = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In)
_TRANSPARENT = (exp.Paren, exp.Coalesce, exp.Greatest, exp.Least, exp.Trim)
_ON_TEXT = (exp.Like, exp.ILike, exp.RegexpLike, exp.Substring, exp.Left, exp.Right, exp.Length)
# sqlglot puts one of these around the argument of year(), datediff() and their kin.
_AS_DATE = (exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.TimeStrToTime, exp.TsOrDsAdd)
_ON_TIMES = ("hour", "minute", "second", "quarter", "monthsbetween", "extract")
_NOW = ("currentdate", "currenttimestamp", "now")
_TYPED_TIMES = (T.DateType, T.TimestampType, T.TimestampNTZType)


@dataclass(frozen=True)
class Operands:
    """`time` names the log's time column, if that holds dates."""

    schema: T.StructType
    time: str | None

    def columns(self, tree: exp.Expr) -> Iterator[exp.Column]:
        """A lambda's variable, or the unit in a date function, parses as a column but is none."""
        for node in tree.find_all(exp.Column):
            is_keyword = node.find_ancestor(exp.Lambda) is not None or node.arg_key == "unit"
            if node.table or "start" not in node.this.meta:
                continue
            if not is_keyword or self._is_a(node, T.DataType):
                yield node

    def is_time_column(self, node: object) -> bool:
        return (
            isinstance(node, exp.Column)
            and self.time is not None
            and plain_name(node.name) == plain_name(self.time)
        )

    def is_text_used_as_time(self, column: exp.Column) -> bool:
        if not self._is_a(column, T.StringType) or isinstance(column.parent, _ON_TEXT):
            return False
        parent, others = _use(column)
        is_time = self.is_time_column(column)
        for other in others:
            is_date = other.is_string and re.match(r"\d\d?[./-]\d\d?[./-]\d{4}\b", other.name)
            if is_date and (is_time or isinstance(parent, _ORDERING)):
                raise UsageError(f"In --where, write dates as '2003-06-25'; got {other.name!r}.")
        takes_a_time = _makes_a_time(parent) or _function(parent) in _ON_TIMES
        return is_time or takes_a_time or any(map(self._is_time, others))

    def is_text_used_as_number(self, column: exp.Column) -> bool:
        parent, others = _use(column)
        if not self._is_a(column, T.StringType) or parent is None or parent.find(exp.Interval):
            return False
        if isinstance(parent, _ARITHMETIC):
            return True
        if isinstance(parent, _ORDERING) and all(self._is_a(o, T.StringType) for o in others):
            return True
        return any(
            other.is_number or isinstance(other, _ARITHMETIC) or self._is_a(other, T.NumericType)
            for other in others
        )

    def _is_time(self, node: exp.Expr) -> bool:
        if node.is_string:
            return re.match(r"\d{4}-\d\d-\d\d\b", node.name) is not None
        is_typed = self._is_a(node, *_TYPED_TIMES) or _function(node) in _NOW
        return is_typed or self.is_time_column(node) or _makes_a_time(node)

    def _is_a(self, node: object, *kinds: type[T.DataType]) -> bool:
        return isinstance(node, exp.Column) and any(
            plain_name(field.name) == plain_name(node.name) and isinstance(field.dataType, kinds)
            for field in self.schema
        )


def _use(node: exp.Expr) -> tuple[exp.Expr | None, list[exp.Expr]]:
    """The expression that takes this value, and what it compares the value with."""
    while isinstance(node.parent, _TRANSPARENT):
        node = node.parent
    parent = node.parent
    if not isinstance(parent, _ORDERING + _EQUALITY):
        return parent, []
    return parent, [other.unnest() for other in parent.iter_expressions() if other is not node]


def _function(node: exp.Expr | None) -> str:
    """By name, since which functions have a class of their own depends on sqlglot's version."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key if node else ""


def _makes_a_time(node: exp.Expr | None) -> bool:
    """With a format, as in to_date(x, 'd.M.y'), the user reads the text in their own way."""
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    if isinstance(node, exp.Add | exp.Sub):
        return isinstance(node.expression, exp.Interval)
    return isinstance(node, _AS_DATE) and not node.args.get("format")
