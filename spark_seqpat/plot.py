"""Pictures for a slide, as Matplotlib figures. They need the extra `spark-seqpat[plot]`.

Each function returns a figure. A notebook draws it, and `figure.savefig("name.png")` saves it.
"""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from spark_seqpat.findings.themes import repeated_pairs
from spark_seqpat.model.errors import SetupError, UsageError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.result_tables import THEN, is_finding
from spark_seqpat.report.findings import OVERSTATED, findings_table, item_codes, rounded
from spark_seqpat.report.provenance import limits_in_words
from spark_seqpat.report.summary import percent

try:
    from matplotlib.figure import Figure
except ImportError:
    raise SetupError("Pictures need Matplotlib: pip install 'spark-seqpat[plot]'.") from None

if TYPE_CHECKING:
    from spark_seqpat.api.result import Result

__all__ = ["before_and_after", "findings", "funnel", "over_time"]

BLUE, GREEN, GREY = "#2459b3", "#0b7a63", "#b4bcc9"
# A picture of counts has a line for each segment, up to this many.
MOST_LINES = 8
_ORDER = "Findings with a proven order come first. Groups of related products take turns."


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Let a notebook draw the figure, which it otherwise does only after `pyplot` is used."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def findings(result: Result, top: int = 8) -> Figure:
    """Draw the first findings: how many customers started buying, against how many were expected.

    Args:
        result: What `mine` or `load` returned. It must have links.
        top: The number of findings to draw.

    Returns:
        A figure with two bars for each finding.

    Example:
        >>> plot.findings(result, top=5).savefig("findings.png")
    """
    tables, top = result.tables, _rows_asked(top)
    if tables.has_older_surprise:
        raise UsageError(OVERSTATED)
    table = findings_table(tables)
    rows = table.filter(~repeated_pairs(*item_codes(tables, table)))[:top].to_pylist()
    title = "After one product, more customers start buying another" if rows else "No findings"
    figure, (axes,) = _figure(title, f"{_ORDER} {limits_in_words(tables.settings)}")
    names = [
        f"{_short(row['antecedent_label'])}\n{row['direction']} {_short(row['consequent_label'])}"
        for row in rows
    ]
    started = [f"{row['new_buyers']:,} ({rounded(row['surprise'])}×)" for row in rows]
    _bars(axes, names, [row["new_buyers"] for row in rows], started, GREEN, -0.2, "Started")
    expected = [row["expected"] for row in rows]
    _bars(axes, names, expected, [*map(rounded, expected)], GREY, 0.2, "Expected")
    if rows:
        figure.legend(loc="outside lower right", ncols=2, frameon=False)
    return figure


def before_and_after(result: Result, item: object, top: int = 7) -> Figure:
    """Draw what the buyers of one product most often buy before it, and after it.

    Args:
        result: What `mine` or `load` returned. It must have links.
        item: The product's id or label.
        top: The number of products on each side.

    Returns:
        A figure with a bar for each product. The links that are findings are in colour.

    Example:
        >>> plot.before_and_after(result, "walls").savefig("walls.png")
    """
    tables, top = result.tables, _rows_asked(top)
    links = tables.require_links().sort_by([("freq", "descending")])
    code = ItemLookup(tables.items, tables.taxonomy).require(
        item, "item", "frequent item of this result"
    )
    (firsts, thens), labels = item_codes(tables, links), tables.items["label"]
    name, buyers = labels[code].as_py(), tables.items["freq"][code].as_py()
    note = f"Shares are of its {buyers:,} buyers, and overlap. Findings are in colour. "
    title = f"Before and after {_short(name)}"
    figure, sides = _figure(title, note + limits_in_words(tables.settings), columns=2)
    found = is_finding(links) & (not tables.has_older_surprise)
    ends = ("Bought before", thens, firsts, BLUE), ("Bought after", firsts, thens, GREEN)
    for axes, (heading, own, other, colour) in zip(sides, ends, strict=True):
        rows = ((own == code) & (other != code)).nonzero()[0][:top]
        freq = pc.take(links["freq"], rows).to_pylist()
        names = [
            textwrap.fill(_short(label, 48), 24) for label in labels.take(other[rows]).to_pylist()
        ]
        colours = [colour if is_found else GREY for is_found in found[rows]]
        _bars(
            axes,
            names,
            freq,
            [f"{n:,} ({percent(n / buyers)})" for n in freq],
            colours,
            rows=min(top, 7),
        )
        axes.set_title(heading if len(rows) else f"{heading}: nothing is common enough", loc="left")
    # Bars of equal length stand for equal counts on both sides.
    sides[0].set_xlim(sides[1].set_xlim(0, max(axes.get_xlim()[1] for axes in sides)))
    return figure


def funnel(counts: Any) -> Figure:
    """Draw how many customers take each step of one pattern.

    Args:
        counts: What `count` returned for one pattern, or that as a pandas DataFrame. Its segments
            and periods are added up.

    Returns:
        A figure with a bar for each step.

    Example:
        >>> counts = count(df, "foundation -> walls -> roof", **columns)
        >>> plot.funnel(counts).savefig("funnel.png")
    """
    rows, pattern = _of_one_pattern(counts)
    freq, names = [sum(step) for step in zip(*rows["steps"], strict=True)], pattern.split(THEN)
    if len(names) != len(freq):
        # An item has an arrow in its own name.
        names = [f"Step {number}" for number in range(1, len(freq) + 1)]
    shares = ["", *(f" ({percent(n / m)} of those before)" if m else "" for m, n in pairwise(freq))]
    figure, (axes,) = _figure(_short(pattern, 190), "Customers who took each step")
    texts = [f"{n:,}{share}" for n, share in zip(freq, shares, strict=True)]
    _bars(axes, [textwrap.fill(_short(name, 90), 32) for name in names], freq, texts, BLUE)
    return figure


def over_time(counts: Any) -> Figure:
    """Draw how many customers first complete one pattern in each period.

    Args:
        counts: What `count` returned for one pattern with `period`, or that as a pandas DataFrame.

    Returns:
        A figure with one line, or with one for each of the largest segments.

    Example:
        >>> counts = count(df, "foundation -> walls", period="quarter", **columns)
        >>> plot.over_time(counts).savefig("trend.png")
    """
    rows, pattern = _of_one_pattern(counts)
    if "period" not in rows:
        raise UsageError("These counts have no periods. Give count period='month', say.")
    note = "Customers who first completed it. The first and the last period may be partial."
    rows = rows.assign(
        line=rows["segment"].fillna("(none)").astype(str) if "segment" in rows else ""
    )
    largest = rows.groupby("line")["freq"].sum().sort_values(ascending=False, kind="stable").index
    if len(largest) > MOST_LINES:
        note += f" These are the {MOST_LINES} largest of {len(largest):,} segments."
    figure, (axes,) = _figure(_short(pattern, 190), note)
    parts = (rows[rows["line"] == name].sort_values("period") for name in largest[:MOST_LINES])
    lines = [axes.plot(part["period"], part["freq"], marker="o")[0] for part in parts]
    axes.set_ylim(bottom=0)
    axes.yaxis.get_major_locator().set_params(integer=True)
    if "segment" in rows:
        figure.legend(
            lines, [*map(_short, largest[:MOST_LINES])], loc="outside right center", frameon=False
        )
    return figure


def _figure(title: str, note: str, columns: int = 1) -> tuple[Figure, Sequence[Any]]:
    """Return a figure in the shape of a slide, and its axes."""
    figure = _Figure(figsize=(11, 6.2), layout="constrained")
    figure.suptitle(textwrap.fill(title, 70), x=0.01, ha="left", fontsize=16, fontweight="bold")
    figure.supxlabel(textwrap.fill(note, 130), x=0.01, ha="left", fontsize=10, color="#566173")
    all_axes = [*figure.subplots(1, columns, squeeze=False)[0]]
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes


def _bars(
    axes: Any,
    names: list[str],
    values: list[Any],
    texts: list[str],
    colour: Any,
    shift: float = 0,
    label: str | None = None,
    rows: int = 1,
) -> None:
    """Draw a labelled bar for each name, from the top down. A `shift` makes room for a second.

    There is room for at least so many `rows`, so that a lone bar is not drawn huge.
    """
    places = [place + shift for place in range(len(names))]
    bars = axes.barh(places, values, 0.4 if shift else 0.7, color=colour or GREY, label=label)
    axes.bar_label(bars, texts, padding=4)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), rows) - 0.4, -0.6)
    axes.margins(x=0.3 if shift else 0.6)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)


def _rows_asked(top: int) -> int:
    if top < 1:
        raise UsageError(f"top= is a whole number from 1 up; got {top!r}.")
    return top


def _short(name: str, most: int = 42) -> str:
    """Cut a name to fit. Its dollar signs are escaped, or Matplotlib would see a formula."""
    return (name if len(name) <= most else f"{name[: most - 1]}…").replace("$", r"\$")


def _of_one_pattern(counts: Any) -> tuple[Any, str]:
    rows = counts.toPandas() if hasattr(counts, "toPandas") else counts
    if "steps" not in rows or rows["pattern_id"].nunique() != 1:
        raise UsageError("Give what count returned for one pattern, or filter its rows to one.")
    return rows, rows["pattern"].iloc[0]
