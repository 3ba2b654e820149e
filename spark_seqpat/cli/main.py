"""The entry point, and how failures become messages and exit codes."""

from __future__ import annotations

import io
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import rich_click as click

from spark_seqpat import __version__
from spark_seqpat.cli import commands, result_commands
from spark_seqpat.cli.interrupt import quiet_interrupts
from spark_seqpat.cli.terminal import say
from spark_seqpat.model.errors import SeqpatError, SeqpatWarning
from spark_seqpat.model.naming import as_flags


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.rich_config({"max_width": 110, "commands_before_options": True})
@click.command_panel("Mine", commands=["mine", "count", "generate"])
@click.command_panel("Look at a result", commands=["show", "report", "diff", "explain"])
@click.command_panel("Act on it", commands=["predict", "evaluate"])
@click.command_panel("Set up", commands=["compile"])
@click.version_option(__version__, prog_name="seqpat")
def seqpat() -> None:
    """Find what many customers buy in the same order, on Apache Spark.

    \b
    seqpat mine sales.csv --customer id --time date --item sku --output result
    seqpat show result --min-length 3
    """


for command in (
    *(commands.mine, commands.count, commands.evaluate, commands.generate),
    *(result_commands.show, result_commands.diff, result_commands.report),
    *(commands.predict, commands.explain, commands.compile_),
):
    seqpat.add_command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[1:2] == ["--percent-encoded"]:
        # The Airflow DAG encodes arguments, because YARN would pass them through a shell.
        arguments[1:] = map(unquote, arguments[2:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Exports must hold any item, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with quiet_interrupts(), as_flags(), warnings.catch_warnings():
            warnings.simplefilter("always", SeqpatWarning)
            warnings.showwarning = _show_warning
            seqpat.main([*_with_numbered_join_options(arguments)], prog_name="seqpat")
    except SeqpatError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_code)


def _with_numbered_join_options(arguments: Sequence[str]) -> Iterator[str]:
    """Click forgets the order of different flags, so note here which --join each option follows."""
    joins = 0
    for before, argument in zip(["", *arguments], arguments, strict=False):
        joins += argument.partition("=")[0] == "--join"
        number = f"{joins}:" if joins else ""
        argument = re.sub("^--join-option=", rf"\g<0>{number}", argument)
        yield number + argument if before == "--join-option" else argument


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"Warning: {message}")
