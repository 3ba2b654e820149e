"""Running `predict`, which lists each customer's next items, and `evaluate`, its backtest."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import spark_seqpat
from spark_seqpat.api.arguments import EvaluateArguments, PredictArguments
from spark_seqpat.api.result import Result
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import figure, print_table, say
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.paths import shown
from spark_seqpat.results.exports import export

PREVIEW = 30


def run_predict(path: str, given: dict[str, Any]) -> None:
    inputs = Inputs(given)
    tables = inputs.result(path)
    tables.require_rules_or_links()
    until = None if tables.settings.sequence else given["as_of"]
    log = inputs.log_with_any_labels(replace(tables.settings, since=None, until=until))
    keywords = inputs.keywords(PredictArguments) | inputs.side_tables(tables.settings)
    result, claim = Result(inputs.spark, tables), inputs.claimed_output("customer,rank,item,", path)
    # The list is lazy, so the histories are held until it is written.
    with claim as publish, result.prepare(log, until=until) as histories:
        (publish or _preview)(result.predict(histories, **keywords))
    if given["output"]:
        say(f"Saved in {shown(given['output'])}.")


def run_evaluate(given: dict[str, Any]) -> None:
    inputs = Inputs(given)
    keywords = inputs.keywords(EvaluateArguments)
    settings = EvaluateArguments.of(keywords)
    settings.check_taxonomy(given=bool(given["taxonomy"]))
    if not (given["split"] or given["as_of"]):
        raise UsageError("Give at least one --split date.")
    log, keywords = inputs.log(settings), keywords | inputs.side_tables(settings)
    scores = spark_seqpat.evaluate(log, splits=given["split"], progress=True, **keywords)
    if given["csv"]:
        export(pa.Table.from_pylist([score._asdict() for score in scores]), "csv", sys.stdout)
        return
    headings = ["split", "items", "audience", "customers", "hit rate", "precision", "products"]
    print_table([*headings, "method"], map(_score_cells, scores))


def _score_cells(score: spark_seqpat.Score) -> list[str]:
    shares = figure(score.hit_rate, ".3f"), figure(score.precision, ".3f")
    return [*score[:3], f"{score.customers:,}", *shares, f"{score.products:,}", score.method]


def _preview(rows: DataFrame) -> None:
    due = rows.due_at.cast("string").substr(1, 16)
    because = F.when(rows.reason.isin("rule", "link"), rows.rule).otherwise(rows.reason)
    ranked = rows.orderBy("customer", "rank")
    first = ranked.select("customer", "rank", due, "label", because).take(PREVIEW)
    print_table(["customer", "rank", "due", "item", "because"], first, texts=2)
    if any(row[2] for row in first):
        say(
            "Offers are ranked by their chance in the next period. Due is when half of those who "
            "followed the rule had done so, which may be much later."
        )
    if len(first) == PREVIEW:
        say("These are the first rows. Add --output list.csv to keep them all.")
    elif not first:
        say("There is nothing to offer under these options.")
