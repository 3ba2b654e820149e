"""Terminal output. Results go to standard output, and progress and messages to standard error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spark_seqpat.model.notices import printable
from spark_seqpat.model.result_tables import LEADS_TO
from spark_seqpat.model.timing import SECOND, spell
from spark_seqpat.report.findings import rounded
from spark_seqpat.report.summary import percent

Columns = dict[str, Callable[[dict[str, Any]], str]]
_MEASURES: dict[str, Columns] = {
    "length": {"steps": lambda row: str(len(row["sequence"]))},
    "lift": {"lift": lambda row: figure(row["lift"], ".1f")},
    "surprise": {
        "new buyers": lambda row: figure(row["new_buyers"], ","),
        "expected": lambda row: "" if row["expected"] is None else rounded(row["expected"]),
        "surprise": lambda row: "" if row["surprise"] is None else rounded(row["surprise"]),
        "q": lambda row: figure(row["q_value"], ".1g"),
    },
}


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def showing_log() -> Iterator[None]:
    """Print what the package logs, for --verbose."""
    logger, handler = logging.getLogger("spark_seqpat"), _Saying()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], texts: int = 1) -> None:
    """Print rows as a table.

    The last `texts` columns are text, which may wrap on a terminal. The others are figures, which
    are aligned to the right.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        is_text = place >= len(headings) - texts
        table.add_column(
            Text(printable(heading)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())
    sys.stdout.flush()


def print_patterns(patterns: pa.Table, also: Sequence[str] = ()) -> None:
    """Print patterns. `also` names further measures to show, such as the one sorted by."""
    _print_rows(patterns, {"support": lambda row: percent(row["support"])}, also, "pattern")


def print_rules(rules: pa.Table, instants: bool, also: Sequence[str] = ()) -> None:
    def wait(stored: float | None) -> str:
        return "" if stored is None else spell(stored * (SECOND if instants else 1), instants)

    columns: Columns = {
        "confidence": lambda row: percent(row["confidence"]),
        "median wait": lambda row: wait(row["wait_median"]),
    }
    if "direction" in rules.column_names:
        columns["first wait"] = lambda row: wait(row["first_wait"])
        columns["order"] = _order_cell
    _print_rows(rules, columns, also, "rule")


def _order_cell(link: dict[str, Any]) -> str:
    """Give a finding's evidence for its order, as in `leads to: 86 of 106, 68 by chance`."""
    if link["direction"] is None:
        return ""
    said = link["direction"] if link["direction"] == LEADS_TO else "not shown"
    counts = f"{link['in_order']:,} of {link['both']:,}, "
    return f"{said}: {counts}{rounded(link['in_order_expected'])} by chance"


def figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _print_rows(table: pa.Table, columns: Columns, also: Sequence[str], kind: str) -> None:
    columns = {"customers": lambda row: f"{row['freq']:,}", **columns}
    for name in filter(_MEASURES.__contains__, also):
        columns |= _MEASURES[name]
    rows = (
        [*(cell(row) for cell in columns.values()), row["pattern"]] for row in table.to_pylist()
    )
    print_table([*columns, kind], rows)
