"""`evaluate`: a backtest of the predictions, beside the lists that need no mining."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_seqpat.api.mine import mine
from spark_seqpat.api.reapply import reread
from spark_seqpat.api.result import Result
from spark_seqpat.engines.session import described, require_classic
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.timing import DAY, FOREVER, Duration, Moment, span_of

METHODS = ("rules", "recent best sellers", "all-time best sellers", "buy again")
BEST_SELLER_PERIOD = 28 * DAY


class Score(NamedTuple):
    """`target` is `any` item or `new` items. `audience` is `mailed`, meaning all with a history, or
    `returning`, meaning those of them who bought such an item within the horizon."""

    split: str
    target: str
    audience: str
    method: str
    customers: int
    hit_rate: float | None
    precision: float | None


def evaluate(
    df: DataFrame,
    *,
    splits: Sequence[Moment],
    horizon: Duration = "28d",
    top: int = 10,
    **options: Any,
) -> list[Score]:
    """Mine before each split, and score each customer's `top` items on the period after it.

    The other options are those of `mine`; `min_confidence` defaults to 0.
    """
    if not splits or options.get("sequence") or options.get("until") is not None:
        raise UsageError(
            "Evaluating needs a --time column and at least one --split, which replaces --until."
        )
    given = {name: value for name, value in options.items() if value is not None}
    require_classic(df.sparkSession)
    scores: list[Score] = []
    # Every split reads the log several times.
    with _persisted(df):
        for split in [splits] if isinstance(splits, str) else splits:
            result = mine(df, **{"min_confidence": 0, **given, "patterns": "all", "until": split})
            with described(df.sparkSession, f"scoring the split at {split}"):
                scores += _score(result, df, split, horizon, top)
    return scores


@contextmanager
def _persisted(df: DataFrame) -> Iterator[None]:
    """What the caller has persisted stays so."""
    with ExitStack() as release:
        if not (df.storageLevel.useMemory or df.storageLevel.useDisk):
            release.callback(df.persist().unpersist, blocking=True)
        yield


def _score(
    result: Result, df: DataFrame, split: Moment, horizon: Duration, top: int
) -> Iterator[Score]:
    tables, clock = result.tables, result.tables.clock
    start = clock.time_of(split, "split")
    stop = start + span_of("horizon", horizon, clock.instants)

    def events(since: Moment | None, until: Moment) -> DataFrame:
        rows = reread(tables, df, since, until)[0].usable
        if tables.settings.mixes_levels:
            rows = rows.where(~F.col("item").startswith("["))
        return rows.select("customer", "time", "item")

    later = (
        events(split, clock.spell(stop))
        .groupBy("customer")
        .agg(F.collect_set("item").alias("later"))
    )
    purchases = events(tables.settings.since, split).groupBy("customer", "item")
    bought = purchases.agg(F.count_distinct("time").alias("baskets"), F.max("time").alias("last"))
    habits = _in_order(-F.col("baskets"), -F.col("last")).alias("bought")
    customers = bought.groupBy("customer").agg(habits).join(later, "customer", "left")

    # Whoever owns the most items still gets a full list of new ones.
    depth = top + bought.groupBy("customer").count().agg(F.max("count")).collect()[0][0]
    recent_start = start - BEST_SELLER_PERIOD if clock.instants else -FOREVER
    for name, after in ("recent", recent_start), ("all_time", -FOREVER):
        sellers = bought.where(F.col("last") >= after).groupBy("item").count()
        sellers = sellers.orderBy(F.desc("count"), "item").limit(depth)
        customers = customers.crossJoin(
            F.broadcast(sellers.agg(_in_order(-F.col("count")).alias(name)))
        )

    later_items = F.coalesce("later", F.slice("bought", 1, 0))
    for target in "any", "new":
        offers = result.predict(df, top=top, as_of=split, new_only=target == "new")
        listed = offers.groupBy("customer").agg(_in_order(F.col("rank")).alias("rules"))
        lists = [
            F.coalesce("rules", F.slice("bought", 1, 0)),
            *map(F.col, ("recent", "all_time", "bought")),
        ]
        truth = later_items
        if target == "new":
            truth, *lists = (F.array_except(items, "bought") for items in (truth, *lists))
        hits = [F.size(F.array_intersect(F.slice(items, 1, top), truth)) for items in lists]
        totals = customers.join(listed, "customer", "left").agg(
            F.count("*"),
            F.count_if(F.size(truth) > 0),
            *(total for count in hits for total in (F.count_if(count > 0), F.sum(count))),
        )
        mailed, returning, *sums = totals.collect()[0]
        for audience, size in ("returning", returning), ("mailed", mailed):
            for method, reached, right in zip(METHODS, sums[::2], sums[1::2], strict=True):
                rates = (reached / size, right / size / top) if size else (None, None)
                yield Score(str(split), target, audience, method, size, *rates)


def _in_order(*keys: Column) -> Column:
    """The group's items as an array, sorted by the keys and then by the item."""
    return F.sort_array(F.collect_list(F.struct(*keys, "item")))["item"]
