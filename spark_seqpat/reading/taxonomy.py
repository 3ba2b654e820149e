"""A product hierarchy, applied by rewriting events before they are packed."""

from __future__ import annotations

from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_seqpat.model.account import Reason
from spark_seqpat.model.errors import InputError
from spark_seqpat.model.settings import Settings
from spark_seqpat.reading.columns import FAULT, RAW, as_item, find_column, plain_name
from spark_seqpat.reading.log import Log, one_row_per_item


def read_taxonomy(products: DataFrame, settings: Settings) -> DataFrame:
    """Each `item` with its `groups`: all of them, or those at `--level`.

    When levels are mixed, groups have rows of their own, which list the groups above them.
    """
    item, *levels = (
        as_item(*find_column(products, name, "--levels"), "--levels").cast("string")
        for name in settings.levels
    )
    _refuse_bad_rows(products, F.concat_ws(" ", item, *levels))
    paths = [_path(levels[depth:]) for depth in range(len(levels))]
    members = [_escaped(item), *paths]
    if settings.level is None:
        links = [(member, paths[depth:]) for depth, member in enumerate(members[:-1])]
    else:
        depth = list(map(plain_name, settings.levels)).index(plain_name(settings.level))
        links = [(members[0], [members[depth]])]
    structs = [F.struct(m.alias("item"), F.array(*above).alias("above")) for m, above in links]
    return (
        products.select(F.inline(F.array(*structs)))
        .select("item", F.explode("above").alias("group"))
        .dropna()
        .groupBy("item")
        .agg(F.sort_array(F.collect_set("group")).alias("groups"))
    )


def apply_taxonomy(log: Log, taxonomy: DataFrame, settings: Settings) -> Log:
    """Add each item's groups to its basket, or with `--level` put them in its place."""
    rows = _joined(log.as_events().rows, taxonomy)
    itself = F.array("item")
    placed = F.concat(itself, "groups") if settings.mixes_levels else F.col("groups")
    rows = rows.withColumn("items", F.coalesce(placed, itself)).withColumnRenamed("item", "bought")
    rows = one_row_per_item(rows.drop("groups"))
    if "label" in rows.columns:
        rows = rows.withColumn("label", F.when(F.col("item") == F.col("bought"), F.col("label")))
    return replace(log, rows=rows.drop("bought"))


def count_unplaced(log: Log, taxonomy: DataFrame) -> int:
    """The distinct items that have no group, and so stay themselves."""
    items = log.as_events().usable.select("item").dropna().distinct()
    return _joined(items, taxonomy).where(F.col("groups").isNull()).count()


def _joined(rows: DataFrame, taxonomy: DataFrame) -> DataFrame:
    rows = rows.withColumn("item", _escaped(F.col("item").cast(T.StringType())))
    return rows.join(taxonomy, "item", "left")


def _escaped(item: Column) -> Column:
    """A leading backslash keeps an item apart from a group that is spelt like it."""
    clashes = item.startswith("[") | item.startswith("\\")
    return F.when(clashes, F.concat(F.lit("\\"), item)).otherwise(item)


def _path(levels: list[Column]) -> Column:
    """[DEPARTMENT > CATEGORY], from cells given narrowest first; null if the narrowest is empty."""
    names = [F.coalesce(F.regexp_replace(c, r"([>\\])", r"\\$1"), F.lit("")) for c in levels[::-1]]
    path = F.concat(F.lit("["), F.concat_ws(" > ", *names), F.lit("]"))
    return F.when(levels[0].isNotNull(), path)


def _refuse_bad_rows(products: DataFrame, cells: Column) -> None:
    if FAULT not in products.columns:
        return
    fault = F.when(cells.contains("\ufffd"), Reason.UNDECODABLE.value).otherwise(F.col(FAULT))
    bad = products.select(fault.alias("fault"), F.coalesce(RAW, cells)).dropna(subset="fault")
    for fault, row in bad.take(1):
        remedy = "Name its encoding with --encoding." if fault == Reason.UNDECODABLE else "Mend it."
        raise InputError(f"--taxonomy has a row that cannot be read: {row[:200]!r}. {remedy}")
