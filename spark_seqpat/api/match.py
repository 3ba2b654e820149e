"""Which customers support which patterns, and with which baskets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.analysis.rows import PatternsToMatch, match_rows
from spark_seqpat.api.reapply import reread
from spark_seqpat.engines.sort_phase import map_blocks, sort_phase
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.patterns import Patterns
from spark_seqpat.model.tables import AND, THEN, Tables
from spark_seqpat.model.vocabulary import Vocabulary
from spark_seqpat.reading.log import Log
from spark_seqpat.reading.times import typed_time


class Basket(NamedTuple):
    """`matched` are its items that serve the pattern's element number `step`, counted from 1."""

    time: str
    step: int | None
    matched: list[str]
    others: list[str]


class Explanation(NamedTuple):
    pattern: str
    freq: int
    histories: dict[Any, list[Basket]]


def match(tables: Tables, df: DataFrame, names: Sequence[str] | None) -> DataFrame:
    vocabulary = Vocabulary(tables.items)
    if names is None:
        patterns = vocabulary.encode(tables.patterns["sequence"].combine_chunks())
    else:
        named = (_parse(tables, vocabulary, name) for name in names)
        patterns = Patterns.of({tuple(tuple(sorted(e)) for e in pattern) for pattern in named})
    log = _mined_period(tables, df)
    rows = _matches(tables, vocabulary, log, patterns)
    typed = {
        n: F.transform(n, lambda time: typed_time(time, log.clock)) for n in ("begins", "times")
    }
    return rows.withColumns(typed)


def explain(tables: Tables, df: DataFrame, name: str, customers: int) -> Explanation:
    """The baskets of a few customers who support the pattern, with the match marked."""
    vocabulary = Vocabulary(tables.items)
    pattern = _parse(tables, vocabulary, name)
    log = _mined_period(tables, df)
    patterns = Patterns.of([pattern])
    matches = _matches(tables, vocabulary, log, patterns)
    shown = matches.orderBy("customer").take(customers)
    events = log.as_events().usable.where(F.col("customer").isin([row.customer for row in shown]))
    baskets = (
        events.groupBy("customer", "time").agg(F.collect_set("item")).orderBy("time").collect()
    )

    labels = vocabulary.labels.to_pylist()
    histories: dict[Any, list[Basket]] = {row.customer: [] for row in shown}
    runs = {row.customer: list(zip(row.begins, row.times, strict=True)) for row in shown}
    for customer, time, items in baskets:
        step = next((i for i, (a, b) in enumerate(runs[customer]) if a <= time <= b), None)
        matched, others = list[str](), list[str]()
        # Commonest first, which also puts the items that have a stored label first.
        for code, item in sorted((vocabulary.code(i) % (len(labels) + 1), i) for i in items):
            serves = step is not None and code in pattern[step]
            (matched if serves else others).append(
                labels[code] if code < len(labels) else str(item)
            )
        number = step + 1 if matched and step is not None else None
        histories[customer].append(Basket(log.clock.spell(time), number, matched, others))
    return Explanation(vocabulary.texts(patterns)[0].as_py(), matches.count(), histories)


def _mined_period(tables: Tables, df: DataFrame) -> Log:
    """Within the result's own period, so that the matches of a pattern add up to its freq."""
    return reread(tables, df, tables.settings.since, tables.settings.until)[0]


def _matches(tables: Tables, vocabulary: Vocabulary, log: Log, patterns: Patterns) -> DataFrame:
    selection = Selection.of(patterns, tables.settings.timing(log.clock.instants))
    ids, texts = vocabulary.ids(patterns), vocabulary.texts(patterns)
    wanted = PatternsToMatch(selection, vocabulary.items, patterns.lengths, ids, texts)
    histories = sort_phase(log.rows)
    schema = T.StructType(
        [
            histories.schema["customer"],
            *(T.StructField(name, T.StringType()) for name in ("pattern_id", "pattern")),
            *(T.StructField(name, T.ArrayType(T.LongType())) for name in ("begins", "times")),
        ]
    )
    return map_blocks(histories, partial(match_rows, wanted), schema)


def _parse(tables: Tables, vocabulary: Vocabulary, name: str) -> list[list[int]]:
    """A pattern's id, its text, or ids or labels as in `a + b -> c` or `a b|c`."""
    name = name.strip()
    for column in "pattern_id", "pattern":
        if (row := pc.index(tables.patterns[column], name).as_py()) >= 0:
            sequence = tables.patterns["sequence"][row].as_py()
            return [[vocabulary.code(item) for item in element] for element in sequence]
    if (
        tables.rules is not None
        and (row := pc.index(tables.rules["pattern_id"], name).as_py()) >= 0
    ):
        sequence = [
            *tables.rules["antecedent"][row].as_py(),
            tables.rules["consequent"][row].as_py(),
        ]
        return [[vocabulary.code(item) for item in element] for element in sequence]

    def codes(text: str, separators: list[str]) -> list[int]:
        code = vocabulary.code(text)
        if code < 0:
            code = pc.index(
                pc.utf8_lower(vocabulary.labels), pa.scalar(text.strip().lower())
            ).as_py()
        if code >= 0:
            return [code]
        for separator in separators:
            if len(parts := text.strip().split(separator)) > 1:
                return [c for part in parts if part.strip() for c in codes(part, separators)]
        raise UsageError(
            f"{text.strip()!r} is not a pattern id, nor a frequent item of this result. "
            "Write a pattern as in 'a + b -> c'."
        )

    elements = re.split(rf"{THEN.strip()}|->|\|", name)
    return [sorted(set(codes(element, [AND, ",", " "]))) for element in elements]
