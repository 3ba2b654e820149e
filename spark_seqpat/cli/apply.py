"""The commands that apply a stored result to a log: `predict` and `explain`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import rich_click as click

from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.options import FILES, OVERWRITE, SPARK, Flag, flags
from spark_seqpat.cli.terminal import print_table, say
from spark_seqpat.model.account import counted
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.tables import Tables

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from spark_seqpat.api.match import Basket

PREVIEW = 30
LIST: list[Flag] = [
    ("--top", "N", "Items per customer. Default: 10."),
    ("--as-of", "TIME", "Use only rows before this time. Default: the end of the data."),
    ("--new-only/--any-item", None, "Leave out what the customer has bought."),
    ("--due-only/--any-time", None, "Leave out what is outside its usual wait."),
    ("--exclude", "FILE", "Earlier offers, with the columns customer and item."),
    ("--items", "IDS", "The products on offer, separated by commas. One gives its audience."),
    ("--output", "PATH", "A folder of parts, or one file if it ends in .csv."),
    OVERWRITE,
]


@click.command()
@click.argument("result")
@click.argument("input", nargs=-1)
@flags({"The list": LIST, "Reading files": FILES, "Spark": SPARK})
@click.option(
    "--output-format",
    type=click.Choice(["parquet", "csv"]),
    default="parquet",
    panel="The list",
    help="Of a folder's parts.",
)
def predict(result: str, **given: Any) -> None:
    """List each customer's next items, from a result that has rules.

    The log is read with the result's columns, --where, baskets, gaps and taxonomy.

    \b
    seqpat predict result sales/ --new-only --output next-week.csv
    seqpat predict result sales/ --items 22423 --output audience.csv
    """
    from spark_seqpat.api.result import Result
    from spark_seqpat.results.lists import claim_list, write_list

    inputs, output = Inputs(given), given["output"]
    tables = inputs.result(result)
    tables.require_rules()
    df = inputs.log(replace(tables.settings, label=None))
    exclude = (
        _earlier_offers(inputs, given["exclude"], tables.settings) if given["exclude"] else None
    )
    if output:
        claim_list(inputs.files, output, bool(given["overwrite"]), inputs.paths(result))
    rows = Result(inputs.spark, tables).predict(
        df,
        top=given["top"] or 10,
        as_of=given["as_of"],
        new_only=bool(given["new_only"]),
        due_only=bool(given["due_only"]),
        exclude=exclude,
        items=_on_offer(given["items"], tables) if given["items"] else None,
    )
    if output:
        write_list(inputs.files, rows, output, given["output_format"])
        say(f"Saved in {output}.")
        return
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
    """The commas may be part of one id."""
    known = set(map(str, tables.items["item"].to_pylist()))
    items = [item.strip() for item in ([listed] if listed.strip() in known else listed.split(","))]
    if unknown := [item for item in items if item and item not in known]:
        say(f"Never offered, as no frequent item has such an id: {', '.join(unknown)}.")
    return items


def _earlier_offers(inputs: Inputs, path: str, settings: Settings) -> DataFrame:
    try:
        return inputs.table(path, ["customer", "item"])
    except UsageError:
        if not (settings.customer and settings.item):
            raise
        return inputs.table(path, [settings.customer, settings.item])


@click.command()
@click.argument("result")
@click.argument("input", nargs=-1)
@click.argument("pattern")
@flags(
    {
        "Output": [("--customers", "N", "How many to show. Default: 3.")],
        "Reading files": FILES,
        "Spark": SPARK,
    }
)
def explain(result: str, pattern: str, **given: Any) -> None:
    """Show a few customers' baskets, with a pattern's match marked.

    PATTERN is a pattern's id or text, or items as in 'a + b -> c'.

    \b
    seqpat explain result sales/ 'foundation -> walls -> roof'
    """
    from spark_seqpat.api import match

    inputs = Inputs(given)
    tables = inputs.result(result)
    df = inputs.log(replace(tables.settings, label=None))
    explanation = match.explain(tables, df, pattern, given["customers"] or 3)
    say(f"{explanation.pattern}: {counted(explanation.freq, 'customer')}.")
    say("A match may skip baskets, and a basket may hold more than its step needs.")
    for customer, baskets in explanation.histories.items():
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
