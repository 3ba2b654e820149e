"""Each customer's next items."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from spark_seqpat.analysis.rows import Catalogue, offer_rows
from spark_seqpat.api.reapply import reread
from spark_seqpat.engines.sort_phase import map_blocks, sort_phase
from spark_seqpat.kernels.offers import Offers
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.ragged import Ints, Mask, changes, starts_of
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.timing import FOREVER, SECOND, Moment
from spark_seqpat.model.vocabulary import Vocabulary
from spark_seqpat.reading.columns import as_item, cleaned, find_column, plain_name
from spark_seqpat.reading.times import typed_time
from spark_seqpat.results.exports import FORMULA_GUARD

TIMES = ("triggered_at", "due_from", "due_at", "due_until")
# Made-up customers that steady a share of few. docs/weekly-list.md says how they were chosen.
NON_FOLLOWERS, AVERAGE_BUYERS = 20, 10


@dataclass(frozen=True)
class Request:
    """The arguments of `Result.predict`, which describes them."""

    top: int
    as_of: Moment | None
    new_only: bool
    due_only: bool
    exclude: DataFrame | None
    items: Iterable[object] | None


def predict(tables: Tables, df: DataFrame, request: Request) -> DataFrame:
    if type(request.top) is not int or request.top < 1:
        raise UsageError(f"--top is a whole number from 1 up; got {request.top!r}.")
    catalogue = catalogue_of(tables, request)
    if request.as_of is not None:
        tables.clock.time_of(request.as_of, "as_of")
    by_position = tables.settings.sequence is not None
    if by_position and request.as_of is not None:
        raise UsageError("--as-of needs a time column, and this result was mined from sequences.")
    log, now = reread(tables, df, until=request.as_of)
    if request.as_of is not None:
        now = log.clock.time_of(request.as_of, "as_of")

    histories = sort_phase(log.rows)
    if request.exclude is not None:
        earlier = _earlier_offers(request.exclude, tables)
        histories = histories.join(
            earlier, F.col("customer").cast("string") == F.col("who"), "left"
        )
    schema = T.StructType(
        [
            histories.schema["customer"],
            T.StructField("rank", T.IntegerType()),
            T.StructField("item", from_arrow_type(catalogue.items.type)),
            T.StructField("label", T.StringType()),
            T.StructField("score", T.DoubleType()),
            *(T.StructField(name, T.StringType()) for name in ("reason", "rule", "rule_id")),
            *(T.StructField(name, T.LongType()) for name in TIMES),
        ]
    )
    rows = map_blocks(
        histories, partial(offer_rows, catalogue, None if by_position else now), schema
    )
    return rows.withColumns({name: typed_time(F.col(name), log.clock) for name in TIMES})


def catalogue_of(tables: Tables, request: Request) -> Catalogue:
    rules, vocabulary = tables.require_rules(), Vocabulary(tables.items)
    clock, recent = tables.clock, tables.items["recent_freq"].to_numpy()
    antecedents = vocabulary.encode(rules["antecedent"].combine_chunks())
    matcher, nodes = Matcher.of(antecedents, tables.settings.timing(clock.instants))

    consequents = rules["consequent"].combine_chunks()
    rule = pc.list_parent_indices(consequents).to_numpy()
    item = pc.index_in(consequents.flatten(), vocabulary.items).to_numpy()
    score = _steadied_confidence(rules)[rule] * _trend(recent, vocabulary.freq)[item]
    on_offer = _on_offer(tables, vocabulary, request)
    order = np.lexsort((rule, -score, item, nodes[rule]))
    order = order[on_offer[item[order]]]
    if not request.due_only:
        order = order[changes(nodes[rule[order]], item[order])]
    order = order[np.lexsort((item[order], -score[order], nodes[rule[order]]))]
    rule, item, score = rule[order], item[order], score[order]

    unit = SECOND if clock.instants else 1
    columns = (rules[f"wait_{name}"].to_numpy()[rule] for name in ("p25", "median", "p75"))
    waits = np.array([np.rint(column).astype(np.int64) * unit for column in columns])
    offers = Offers(
        starts=starts_of(np.bincount(nodes[rule], minlength=matcher.trie.nodes)),
        items=item,
        scores=score,
        opens=waits[0].copy() if request.due_only else np.full(len(rule), -FOREVER),
        closes=waits[2].copy() if request.due_only else np.full(len(rule), FOREVER),
        fillers=_fillers(recent, on_offer, request),
        alphabet=len(recent),
        top=min(request.top, max(1, len(recent))),
        # Rules for one item differ in their waits, so under due_only a node may list it repeatedly.
        enough=len(rule) if request.due_only else request.top,
        new_only=bool(request.new_only),
    )
    texts = (rules[name].take(rule).combine_chunks() for name in ("pattern", "pattern_id"))
    return Catalogue(matcher, offers, waits, vocabulary.items, vocabulary.labels, *texts)


def _steadied_confidence(rules: pa.Table) -> NDArray[np.float64]:
    freq = rules["freq"].to_numpy()
    antecedent_freq = np.rint(freq / rules["confidence"].to_numpy())
    steadied: NDArray[np.float64] = freq / (antecedent_freq + NON_FOLLOWERS)
    return steadied


def _trend(recent: Ints, freq: Ints) -> NDArray[np.float64]:
    """Confidence spans the whole log; an item's recent share of its buyers brings it up to date."""
    average = recent.sum() / max(1, freq.sum())
    shares: NDArray[np.float64] = (recent + AVERAGE_BUYERS * average) / (freq + AVERAGE_BUYERS)
    return shares


def _on_offer(tables: Tables, vocabulary: Vocabulary, request: Request) -> Mask:
    if request.items is not None:
        named = [request.items] if isinstance(request.items, str | int) else request.items
        return np.isin(np.arange(len(vocabulary.items)), [vocabulary.code(item) for item in named])
    if tables.settings.mixes_levels:
        # A department would outrank every product in it.
        groups: Mask = pc.starts_with(vocabulary.items, "[").to_numpy(zero_copy_only=False)
        return ~groups
    return np.ones(len(vocabulary.items), np.bool_)


def _fillers(recent: Ints, on_offer: Mask, request: Request) -> Ints:
    """Recent best sellers. With no more items named than ranks, they would give all to everyone."""
    if request.due_only or (request.items is not None and on_offer.sum() <= request.top):
        return np.empty(0, np.int64)
    order = np.argsort(-recent, kind="stable")
    return order[on_offer[order] & (recent[order] > 0)]


def _earlier_offers(exclude: DataFrame, tables: Tables) -> DataFrame:
    """From an earlier list, or a table with the log's own column names."""
    is_list = {"customer", "item"} <= set(map(plain_name, exclude.columns))
    names = ("customer", "item") if is_list else (tables.settings.customer, tables.settings.item)
    customer, item = (find_column(exclude, str(name), "--exclude") for name in names)
    who, what = (
        F.regexp_replace(column.cast("string"), FORMULA_GUARD, "")
        for column in (cleaned(*customer), as_item(*item, "--exclude"))
    )
    return exclude.groupBy(who.alias("who")).agg(F.collect_set(what).alias("excluded"))
