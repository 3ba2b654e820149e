"""Running the commands that apply a stored result to a log: `predict` and `explain`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_seqpat.analysis.explain import Basket, explain
from spark_seqpat.analysis.match import match
from spark_seqpat.api.match import matching, period_to_match
from spark_seqpat.api.result import Result
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.terminal import print_table, say
from spark_seqpat.model.account import counted
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.paths import shown
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.tables import Tables
from spark_seqpat.results.lists import claimed_list

PREVIEW = 30


def run_predict(result: str, given: dict[str, Any]) -> None:
    inputs, output = Inputs(given), given["output"]
    tables = inputs.result(result)
    tables.require_rules()
    as_of = None if tables.settings.sequence else given["as_of"]
    df = inputs.log(replace(tables.settings, label=None, since=None, until=as_of))
    exclude = (
        _earlier_offers(inputs, given["exclude"], tables.settings) if given["exclude"] else None
    )
    offers = partial(
        Result(inputs.spark, tables).predict,
        df,
        top=given["top"] or 10,
        as_of=given["as_of"],
        new_only=bool(given["new_only"]),
        due_only=bool(given["due_only"]),
        exclude=exclude,
        items=_on_offer(given["items"], tables) if given["items"] else None,
    )
    if not output:
        _preview(offers())
        return
    how = given["output_format"], bool(given["overwrite"]), inputs.paths(result)
    with claimed_list(inputs.files, output, *how, "customer,rank,item,") as publish:
        publish(offers())
    say(f"Saved in {shown(output)}.")


def _preview(rows: DataFrame) -> None:
    first = (
        rows.withColumn("due", rows.due_at.cast("string")).orderBy("customer", "rank").take(PREVIEW)
    )
    print_table(
        ["customer", "rank", "due", "item", "because"],
        (
            [row.customer, row["rank"], row.due and row.due[:16], row.label, row.rule or row.reason]
            for row in first
        ),
        texts=2,
    )
    if len(first) == PREVIEW:
        say("These are the first rows. Add --output list.csv to keep them all.")
    elif not first:
        say("There is nothing to offer under these options.")


def _on_offer(listed: str, tables: Tables) -> list[str]:
    """Split the list at its commas, but not at those that are part of a name."""
    lookup, parts, names = ItemLookup(tables.items, tables.taxonomy), listed.split(","), []
    while parts:
        longer = (",".join(parts[:count]) for count in range(min(len(parts), 5), 1, -1))
        name = next((n for n in longer if lookup.find(n, "--items") is not None), parts[0])
        names.append(name.strip())
        del parts[: name.count(",") + 1]
    return [*filter(None, names)]


def _earlier_offers(inputs: Inputs, path: str, settings: Settings) -> DataFrame:
    try:
        return inputs.table(path, ["customer", "item"])
    except UsageError:
        if not (settings.customer and settings.item):
            raise
        return inputs.table(path, [settings.customer, settings.item])


def run_explain(result: str, name: str, given: dict[str, Any]) -> None:
    inputs = Inputs(given)
    tables = inputs.result(result)
    period, stalled_at = (
        period_to_match(tables, given["since"], given["until"]),
        given["stalled_at"],
    )
    log = inputs.log(replace(tables.settings, since=period[0], until=period[1]))
    asked = tables, [name], period, stalled_at
    with matching(log, inputs.spark, *asked, labelled=True) as (histories, named, wanted):
        explanation = explain(histories, named, wanted, given["customers"] or 3)
        if output := given["output"]:
            how = given["output_format"], bool(given["overwrite"]), inputs.paths(result)
            with claimed_list(inputs.files, output, *how, "customer,pattern,time") as publish:
                rows = match(histories, wanted)
                publish(rows.select("customer", "pattern", F.element_at("times", -1).alias("time")))
    stalled = f" stalled at step {stalled_at}" if stalled_at else ""
    say(f"{explanation.pattern}: {counted(explanation.freq, 'customer')}{stalled}.")
    if output:
        say(f"Saved in {shown(output)}.")
    say("A match may skip baskets, and a basket may hold more than its step needs.")
    for customer, baskets in explanation.histories:
        print()
        print_table([f"customer {customer}", "step", "basket"], _basket_rows(baskets))


def _basket_rows(baskets: list[Basket]) -> list[list[Any]]:
    """Baskets next to a matched one are shown, and longer runs of others are counted."""
    rows: list[list[Any]] = []
    hidden = 0
    for place, basket in enumerate(baskets):
        if len(baskets) > 12 and not any(b.step for b in baskets[max(0, place - 1) : place + 2]):
            if hidden:
                rows.pop()
            hidden += 1
            rows.append(["…", None, counted(hidden, "other basket")])
            continue
        hidden = 0
        items = [f"[{item}]" for item in basket.matched] + basket.others[:3]
        more = f" and {len(basket.others) - 3} more" if len(basket.others) > 3 else ""
        rows.append([basket.time, basket.step, ", ".join(items) + more])
    return rows
