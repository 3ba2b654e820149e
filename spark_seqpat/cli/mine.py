"""The commands that mine a log: `mine` and `evaluate`. Also `generate`, which makes one."""

from __future__ import annotations

import sys
from typing import Any

import pyarrow as pa
import rich_click as click

import spark_seqpat
from spark_seqpat.cli.config import with_config
from spark_seqpat.cli.inputs import Inputs
from spark_seqpat.cli.options import MINING, OVERWRITE, SPARK, Flag, flags
from spark_seqpat.cli.terminal import pass_display, print_patterns, print_rules, print_table, say
from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.paths import shown
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.tables import Tables
from spark_seqpat.report import summary
from spark_seqpat.results.exports import export

SHOWN = 20
CONFIG: Flag = ("--config", "FILE", "A TOML file with any of these options. Flags win.")
OUTPUT: list[Flag] = [
    ("--output", "DIR", "Save the result and its report in this folder."),
    OVERWRITE,
    ("--limit", "N", f"Patterns to print. Default: {SHOWN}."),
    CONFIG,
]


@click.command()
@click.argument("input", nargs=-1)
@flags({**MINING, "Output": OUTPUT, "Spark": SPARK})
def mine(**given: Any) -> None:
    """Find what many customers buy in the same order.

    INPUT is files, folders or globs of CSV, Parquet, JSON Lines or SPMF text.

    \b
    seqpat mine sales.csv --customer id --time date --item sku --min-support 2%
    seqpat mine sales/ --config shop.toml --max-gap 30d --output result
    seqpat mine clicks.spmf --top-k 100 --min-length 2
    """
    from spark_seqpat.results.publish import claim

    given = with_config(given)
    inputs, output = Inputs(given), given["output"]
    options = inputs.mining_options()
    settings = Settings.of(options)
    with pass_display() as progress:
        df, taxonomy = inputs.log(settings), inputs.taxonomy(settings)
        if output:
            # Saving checks again, but a bad path should not cost a whole run.
            claim(inputs.files, output, bool(given["overwrite"]), inputs.paths(given["taxonomy"]))
        result = spark_seqpat.mine(
            df, taxonomy=taxonomy, checkpoint=given["checkpoint"], progress=progress, **options
        )
    result.tables.manifest.input.extend(shown(path) for path in inputs.source.paths)
    if output:
        result.save(output, overwrite=bool(given["overwrite"]))
    _print_summary(result.tables, given["limit"] or SHOWN)
    if output:
        say(f"Saved in {shown(output)}. Open report.html there, or use seqpat show.")
    elif len(result.tables.patterns) > (given["limit"] or SHOWN):
        say("These are the first. Add --output DIR to keep them all, with a report.")


def _print_summary(tables: Tables, limit: int) -> None:
    say("")
    if resumed := tables.manifest.resumed_passes:
        say(f"Passes resumed from the checkpoint: {resumed}.")
    say(summary.rows_sentence(tables))
    say(summary.headline(tables))
    say("")
    if len(tables.patterns):
        print_patterns(tables.patterns.slice(0, limit))
    if tables.rules is not None and len(tables.rules):
        print()
        print_rules(tables.rules.slice(0, max(1, limit // 2)), tables.clock.instants)
    if advice := summary.advice(tables):
        say(advice)


class _ManySplits(click.RichCommand):
    """Lets --split take several dates in a row, which Click's options cannot."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            continues = spread[-2:-1] == ["--split"] and not argument.strip("0123456789-:T")
            spread += ["--split", argument] if continues and argument[:1].isdigit() else [argument]
        return super().parse_args(ctx, spread)


BACKTEST: list[Flag] = [
    ("--horizon", "SPAN", "The period after each split that is scored. Default: 28d."),
    ("--top", "N", "Items per customer. Default: 10."),
    ("--csv/--table", None, "Print CSV."),
    CONFIG,
]


@click.command(cls=_ManySplits)
@click.argument("input", nargs=-1)
@click.option(
    "--split", multiple=True, metavar="TIME...", panel="Backtest", help="Mine before these."
)
@flags({"Backtest": BACKTEST, **MINING, "Spark": SPARK})
def evaluate(**given: Any) -> None:
    """Backtest the predictions against best sellers and buy-again.

    \b
    seqpat evaluate sales/ --config shop.toml --split 2011-06-01 2011-08-01
    """
    given = with_config(given, ignored=("output", "overwrite", "limit"))
    inputs = Inputs(given)
    options = inputs.mining_options()
    if not given["split"]:
        raise UsageError("Give at least one --split date.")
    settings = Settings.of(options)
    options |= {name: given[name] for name in ("horizon", "top", "checkpoint") if given[name]}
    with pass_display() as progress:
        df, taxonomy = inputs.log(settings), inputs.taxonomy(settings)
        scores = spark_seqpat.evaluate(
            df, splits=given["split"], taxonomy=taxonomy, progress=progress, **options
        )
    if given["csv"]:
        export(pa.Table.from_pylist([score._asdict() for score in scores]), "csv", sys.stdout)
        return
    print_table(
        ["split", "items", "audience", "customers", "hit rate", "precision", "method"],
        (
            [
                *score[:3],
                f"{score.customers:,}",
                *(r if r is None else f"{r:.3f}" for r in score[5:]),
                score.method,
            ]
            for score in scores
        ),
    )


QUEST: list[Flag] = [
    ("--customers", "N", "How many. Default: 250,000."),
    ("--shape", "NAME", "Means of baskets, items, and planted sizes. Default: C10-T5-S4-I1.25."),
    ("--items", "N", "Distinct items. Default: 10,000."),
    OVERWRITE,
]


@click.command()
@click.argument("output")
@click.option("--seed", type=click.IntRange(min=0), default=0, panel="Data", help="Default: 0.")
@flags({"Data": QUEST, "Spark": SPARK})
def generate(output: str, **given: Any) -> None:
    """Write a synthetic log as Parquet, with the 1995 paper's Quest generator.

    \b
    seqpat generate quest --customers 250000 --shape C10-T5-S4-I1.25
    seqpat mine quest --customer customer --time time --item item --min-support 0.5%
    """
    from spark_seqpat.api import generate as quest
    from spark_seqpat.results.lists import claim_parts, write_parts

    named = {name: given[name] for name in ("customers", "shape", "items", "seed")}
    wanted = quest.Quest(**{name: value for name, value in named.items() if value is not None})
    inputs = Inputs(given)
    rows = quest.generate(inputs.spark, wanted)
    claim_parts(inputs.files, output, bool(given["overwrite"]), ())
    write_parts(inputs.files, rows, output, "parquet")
    say(f"Wrote {wanted.customers:,} customers to {output}, as customer, time and item.")
