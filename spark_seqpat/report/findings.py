"""A result's findings as its readers meet them: in a table with names, and in plain words."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.findings.themes import repeated_pairs
from spark_seqpat.model.account import counted
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.notices import warn
from spark_seqpat.model.ragged import Ints
from spark_seqpat.model.result_tables import LEADS_TO, Tables, is_finding
from spark_seqpat.model.timing import SECOND, spell
from spark_seqpat.report.provenance import gap_words, other_limits

OVERSTATED = (
    "This result was mined with an older measure of surprise, which overstated findings: it found "
    "many where there was nothing to find. Mine the log again to mend that. The patterns, counts "
    "and confidences are right."
)


def warn_if_overstated(tables: Tables) -> None:
    if tables.has_older_surprise:
        warn(OVERSTATED)


def item_codes(tables: Tables, links: pa.Table) -> tuple[Ints, Ints]:
    """Return the row of `tables.items` for each link's first item, and for its second."""
    items = tables.items["item"].combine_chunks()
    firsts, thens = (
        places_in(pc.list_flatten(links[side], recursive=True).combine_chunks(), items)
        for side in ("antecedent", "consequent")
    )
    return firsts, thens


def findings_table(tables: Tables) -> pa.Table:
    """Return the links that are findings, after the labels of their two items."""
    links = tables.require_links()
    findings = links.filter(is_finding(links))
    firsts, thens = (tables.items["label"].take(codes) for codes in item_codes(tables, findings))
    return findings.add_column(0, "antecedent_label", firsts).add_column(
        1, "consequent_label", thens
    )


def finding_sentences(tables: Tables, most: int = 5) -> list[str]:
    """Return a heading and the first findings, or nothing if the result has no links."""
    if tables.links is None or not len(tables.links):
        return []
    if tables.has_older_surprise:
        return [OVERSTATED]
    findings = findings_table(tables)
    first = findings[:most]
    first = first.filter(~repeated_pairs(*item_codes(tables, first))).to_pylist()
    heading = " ".join([findings_heading(tables), *other_limits(tables.settings)])
    return [heading, *(_sentence(row, tables) for row in first)]


def findings_heading(tables: Tables) -> str:
    """Say how many findings there are, and for how many of them an order was shown."""
    links = tables.require_links()
    if not (count := int(is_finding(links).sum())):
        return "No findings: no product was shown to bring clearly more new buyers to another."
    leading = pc.sum(pc.equal(links["direction"], LEADS_TO)).as_py()
    themes = counted(pc.count_distinct(links["theme"]).as_py(), "theme")
    heading = f"{counted(count, 'finding')} among {counted(len(links), 'link')}, in {themes}."
    if leading == count:
        return f"{heading} {'It has' if count == 1 else 'Each has'} a proven order."
    order = (
        f"{leading:,} of the findings {'has' if leading == 1 else 'have'}"
        if leading
        else "None has"
    )
    return f"{heading} {order} a proven order. Any finding is good for choosing an audience."


def rounded(figure: float) -> str:
    """Round a figure that is not a count. The terminal and the report both do it here, and once.

    >>> rounded(1234.4), rounded(7.846), rounded(0.0321)
    ('1234', '7.8', '0.032')
    """
    return format(figure, ".0f" if figure >= 100 else ".1f" if figure >= 1 else ".2g")


def first_wait_in_words(wait: float, tables: Tables) -> str:
    if tables.clock.instants:
        return spell(wait * SECOND, instants=True)
    unit = "basket" if tables.settings.sequence else "time unit"
    return f"{wait:g} {unit}{'' if wait == 1 else 's'}"


def _sentence(finding: dict[str, Any], tables: Tables) -> str:
    """New buyers obey the result's gaps and the test of order does not, so each says which."""
    gaps = gap_words(tables.settings)
    apart = ", however far apart" if gaps or other_limits(tables.settings) else ""
    started = (
        f"After {finding['antecedent_label']}, {finding['new_buyers']:,} started buying "
        f"{finding['consequent_label']}{gaps and f' {gaps} later'}, against "
        f"{rounded(finding['expected'])} expected ({rounded(finding['surprise'])}×)."
    )
    if finding["direction"] != LEADS_TO:
        return f"{started} They go together; no order was shown."
    return (
        f"{started} The first leads to the second: of {finding['both']:,} who started both on "
        f"different visits{apart}, {finding['in_order']:,} did so in this "
        f"order, against {rounded(finding['in_order_expected'])} by chance. "
        f"Their median wait was {first_wait_in_words(finding['first_wait'], tables)}."
    )
