"""The commands that need Spark: their flags and help.

Each imports its own module only when it runs, so that --help and `show` start at once.
"""

from __future__ import annotations

from typing import Any

import rich_click as click

from spark_seqpat.api import arguments
from spark_seqpat.cli.config import with_config
from spark_seqpat.cli.flags import (
    CONFIG,
    FILES,
    MINING_CONFIG,
    SHARED_KEYS,
    SHOWN,
    SPARK,
    flags,
    panel,
)
from spark_seqpat.cli.terminal import say
from spark_seqpat.model.options import Declaration, Group

MINING = arguments.MineArguments.declarations()
OVERWRITE = {"overwrite": MINING["overwrite"]}
LIMIT = panel(Group.OUTPUT, limit=("N", f"Rows to print. Default: {SHOWN}."))
ROWS_OUT = panel(
    Group.OUTPUT, output=("PATH", "A folder of parts, or one file if it ends in .csv.")
)
output_format = click.option(
    "--output-format",
    type=click.Choice(["parquet", "csv"]),
    default="parquet",
    panel=Group.OUTPUT.value,
    help="Of a folder's parts.",
)


@click.command()
@click.argument("input", nargs=-1)
@flags(MINING, FILES, LIMIT, CONFIG, SPARK)
def mine(**given: Any) -> None:
    """Find what many customers buy in the same order.

    INPUT is files, folders or globs of CSV, Parquet, JSON Lines or SPMF text.

    \b
    seqpat mine sales.csv --customer id --time date --item sku
    seqpat mine sales/ --config shop.toml --min-support 2% --max-gap 30d --output result
    seqpat mine clicks.spmf --top-k 100 --min-length 2
    """
    from spark_seqpat.cli.mine_command import run_mine

    run_mine(with_config(given))


PATTERNS = panel(
    Group.COUNT,
    pattern=("TEXT...", "As in 'a + b -> c', of any items."),
    **{"from": ("RESULT", "All of a result's patterns. Its settings are the defaults.")},
)


@click.command()
@click.argument("input", nargs=-1)
@flags(
    PATTERNS,
    arguments.CountArguments.declarations(),
    FILES,
    ROWS_OUT,
    OVERWRITE,
    LIMIT,
    CONFIG,
    SPARK,
)
@output_format
def count(**given: Any) -> None:
    """Count given patterns as a funnel, by segment, by period and in money.

    \b
    seqpat count sales/ --config shop.toml --pattern 'tea -> cup' --period month
    seqpat count sales/ --from result --by Country --output by-country.csv
    """
    from spark_seqpat.cli.count_command import run_count

    # In a config file that `mine` shares, these two keys are about the result's folder.
    takes = given.keys() - {"output", "overwrite"}
    run_count(with_config(given, takes))


class _ManySplits(click.RichCommand):
    """Lets --split take several dates in a row, which Click's options cannot."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            continues = spread[-2:-1] == ["--split"] and not argument.strip("0123456789-:T")
            spread += ["--split", argument] if continues and argument[:1].isdigit() else [argument]
        return super().parse_args(ctx, spread)


AS_CSV = {"csv": Declaration(None, "Print CSV.", Group.OUTPUT, opposite="--table")}


@click.command(cls=_ManySplits)
@click.argument("input", nargs=-1)
@click.option("--split", multiple=True, metavar="TIME...", panel="Backtest", help="Mine before it.")
@flags(arguments.EvaluateArguments.declarations(), FILES, AS_CSV, CONFIG, SPARK)
def evaluate(**given: Any) -> None:
    """Backtest the predictions against best sellers and buy-again.

    \b
    seqpat evaluate sales/ --config shop.toml --split 2011-06-01 2011-08-01
    """
    from spark_seqpat.cli.offer_commands import run_evaluate

    run_evaluate(with_config(given))


@click.command()
@click.argument("output")
@flags(arguments.Quest.declarations(), OVERWRITE, SPARK)
def generate(output: str, **given: Any) -> None:
    """Write a synthetic log as Parquet, with the 1995 paper's Quest generator.

    \b
    seqpat generate quest --customers 250000 --shape C10-T5-S4-I1.25
    seqpat mine quest --customer customer --time time --item item --min-support 0.5%
    """
    from spark_seqpat.cli.mine_command import run_generate

    run_generate(output, given)


@click.command("compile")
def compile_() -> None:
    """Compile the kernels into the installed package, so that no job has to.

    Run it once after installing, in an image or on a node. It takes about a minute.
    """
    from spark_seqpat.api.rehearsal import compile_kernels

    say(f"The kernels are compiled for this kind of processor, in {compile_kernels()}.")


@click.command()
@click.argument("result")
@click.argument("input", nargs=-1)
@flags(arguments.PredictArguments.declarations(), ROWS_OUT, OVERWRITE, FILES, MINING_CONFIG, SPARK)
@output_format
def predict(result: str, **given: Any) -> None:
    """List each customer's next items, from a result and a log.

    The log is read with the result's columns, --where, baskets, time constraints and taxonomy.

    \b
    seqpat predict result sales/ --new-only --output next-week.csv
    seqpat predict result sales/ --items 22423 --output audience.csv
    """
    from spark_seqpat.cli.offer_commands import run_predict

    run_predict(result, with_config(given, SHARED_KEYS))


@click.command()
@click.argument("result")
@click.argument("input", nargs=-1)
@click.argument("pattern")
@flags(arguments.ExplainArguments.declarations(), ROWS_OUT, OVERWRITE, FILES, MINING_CONFIG, SPARK)
@output_format
def explain(result: str, pattern: str, **given: Any) -> None:
    """Show a few customers' baskets, with a pattern's match marked.

    PATTERN is a pattern's id or text, or items as in 'a + b -> c | d'. A time constraint that you
    give replaces the result's.

    \b
    seqpat explain result sales/ 'foundation -> walls -> roof'
    seqpat explain result sales/ 'walls -> roof' --stalled-at 1 --output audience.csv
    """
    from spark_seqpat.cli.explain_command import run_explain

    run_explain(result, pattern, with_config(given, SHARED_KEYS))
