"""The sentences that describe a result, the same in the terminal, the notebook and the report."""

from __future__ import annotations

import pyarrow.compute as pc

from spark_seqpat.model.account import Account, counted, is_outsized
from spark_seqpat.model.naming import option
from spark_seqpat.model.result_tables import Tables, steps


def headline(tables: Tables) -> str:
    manifest = tables.manifest
    kind = "" if manifest.kind == "all" else f"{manifest.kind} "
    least = tables.least_freq
    return (
        f"{counted(manifest.patterns, kind + 'pattern')}, {several_steps(tables):,} of several "
        f"steps, each shared by at least {least:,} of {counted(manifest.customers, 'customer')} "
        f"({percent(least / manifest.customers)})"
        + ("." if manifest.rules is None else f"; {counted(manifest.rules, 'rule')}.")
    )


def threshold_sentence(tables: Tables) -> str | None:
    """Say which thresholds the run chose for itself, and how to choose another."""
    manifest, sentences = tables.manifest, []
    if support := manifest.chosen_support:
        sentences.append(
            f"No threshold was given, so the run chose {option('min_support', support)}. "
            "Give a lower one for more patterns, or a higher one for fewer."
        )
    if (least := manifest.link_min_count) and least < tables.least_freq:
        sentences.append(f"Links and findings go down to {counted(least, 'customer')}.")
    return " ".join(sentences) or None


def used_sentence(rows: Account) -> str:
    skipped = f"; skipped {rows.describe_skipped()}" if rows.skipped else ""
    alone = (
        f" {counted(n, 'row')} had no partner in {t}." for t, n in rows.without_partner.items()
    )
    return f"Read {counted(rows.read, 'row')} and used {rows.used:,}{skipped}.{''.join(alone)}"


def rows_sentence(tables: Tables) -> str:
    manifest, rows = tables.manifest, tables.manifest.rows
    sentences = [used_sentence(rows)]
    if period := [option(name) for name in manifest.not_read if name != "where"]:
        sentences.append(f"Rows outside {' and '.join(period)} were not read.")
    if "where" in manifest.not_read:
        sentences.append(f"Folders that {option('where')} rules out were not read.")
    if manifest.items_without_group:
        sentences.append(f"Items with no group in the taxonomy: {manifest.items_without_group:,}.")
    largest = manifest.largest_customer_rows or 0
    if is_outsized(largest, rows.used, manifest.customers):
        sentences.append(f"One customer has {largest / rows.used:.0%} of the rows used.")
    return " ".join(filter(None, [*sentences, rows.advice_on_blanks()]))


def course_sentence(tables: Tables) -> str | None:
    if (reason := tables.manifest.changed_course) is None:
        return None
    return f"{reason} The search changed to CloSpan, which need not list a long pattern's parts."


def advice(tables: Tables) -> str | None:
    """Say what to try when there is no pattern of several steps."""
    settings, manifest = tables.settings, tables.manifest
    if several_steps(tables) or settings.max_length == 1:
        return None
    if (mark := manifest.item_separator_seen) and not settings.item_separator:
        spelt = option("item_separator", mark)
        return f"No pattern has several steps. The items look like baskets, which {spelt} splits."
    tries = []
    if settings.top_k:
        tries.append(option("min_length", 2))
    elif manifest.min_count > 2:
        lower = option("min_count", max(2, manifest.min_count // 2))
        tries.append(f"a lower threshold, such as {lower}")
    for name in "max_gap", "max_span", "max_skip":
        if getattr(settings, name) is not None:
            tries.append(f"a wider {option(name)}")
    if settings.since is not None:
        tries.append("a longer period")
    if not settings.levels:
        tries.append(f"product groups ({option('taxonomy')} with {option('level')})")
    tries.append(f"checking that {option('customer')} names people who come back, and not receipts")
    return f"No pattern has several steps. Try {'; or '.join(tries)}."


def several_steps(tables: Tables) -> int:
    return pc.sum(pc.greater(steps(tables.patterns), 1)).as_py() or 0


def percent(share: float) -> str:
    """
    >>> percent(0.0201), percent(0.001004), percent(1)
    ('2.0%', '0.10%', '100.0%')
    """
    return f"{share:.1%}" if share >= 0.01 or share == 0 else f"{share * 100:#.2g}%"
