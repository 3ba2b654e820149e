"""Turning declared options into flags, and the flags that only the command line has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import rich_click as click

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import flag
from spark_seqpat.model.options import Declaration, Group

Command = TypeVar("Command", bound=Callable[..., Any])
# Rows that a command prints, unless --limit says otherwise.
SHOWN = 20
# A user who gives such a value twice means both, so the second must not quietly replace the first.
_ONCE = ("COL", "COLS", "SQL", "ITEM", "ITEMS", "FILE", "RESULT")
_NUMBERS = {
    "N": click.IntRange(min=1),
    "K": click.IntRange(0),
    "SEED": click.IntRange(0),
    "TIMES": click.FloatRange(0),
}


def panel(group: Group, **named: tuple[str | None, str]) -> dict[str, Declaration]:
    """Declare flags of one panel, each as the word for its value and its help."""
    return {name: Declaration(value, text, group) for name, (value, text) in named.items()}


FILES = panel(
    Group.FILES,
    format=("NAME", "csv, json, parquet, spmf, table, or any Spark source. Default: by name."),
    columns=("COLS", "The columns of files that have no header, as in id,date,sku."),
    join=("FILE...", "Another table with columns of the log."),
    on=("COL...", "A --join's key, or LEFT=RIGHT if it has two names."),
    join_option=("TEXT...", "KEY=VALUE for the --join before it, such as encoding=cp1251."),
    encoding=("NAME", "Of text files. Default: utf-8."),
    multiline=(None, "Allow line breaks in cells of very large files too."),
    option=("KEY=VALUE...", "An option for Spark's reader."),
)
SPARK = panel(
    Group.SPARK,
    master=("URL", "Default: all local cores, or what spark-submit was given."),
    conf=("KEY=VALUE...", "A Spark setting."),
    verbose=(None, "Show how columns were read, each pass, Spark's log, and tracebacks."),
)
CONFIG = panel(Group.OUTPUT, config=("FILE", "A TOML file with any of these options. Flags win."))
MINING_CONFIG = panel(Group.FILES, config=("FILE", "The mining's TOML file, for files and Spark."))
# The keys that the commands on a result take from the mining's config file.
SHARED_KEYS = ["input", *FILES, *SPARK]


def flags(*declared: Mapping[str, Declaration]) -> Callable[[Command], Command]:
    """Add these flags to a command, panel by panel. A flag that is not given is None."""
    pairs = [pair for declarations in declared for pair in declarations.items()]

    def decorate(command: Command) -> Command:
        for name, declaration in sorted(pairs, key=lambda p: [*Group].index(p[1].group))[::-1]:
            command = _as_flag(name, declaration)(command)
        return command

    return decorate


def _as_flag(name: str, declared: Declaration) -> Callable[[Command], Command]:
    spelt, text, value = flag(name), declared.meaning, (declared.value or "").removesuffix("...")
    kind: dict[str, Any] = {"default": None, "type": _NUMBERS.get(value)}
    if not value:
        spelt += f"/{declared.opposite or flag(f'no_{name}')}"
    elif value != declared.value:
        text += " May be repeated."
        kind = {"multiple": True, "callback": _pairs if value == "KEY=VALUE" else None}
    elif value in _ONCE:
        kind = {"multiple": True, "callback": _only_one}
    return click.option(spelt, metavar=value or None, help=text, panel=declared.group.value, **kind)


def _only_one(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    values = list(dict.fromkeys(filter(None, given)))
    if len(values) > 1:
        hint = " Join the conditions with AND." if option.name == "where" else ""
        raise UsageError(
            f"{option.opts[0]} takes one value; got {values[0]!r} and {values[1]!r}.{hint}"
        )
    return values[0] if values else None


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise UsageError(f"{option.opts[0]} takes KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in given)
