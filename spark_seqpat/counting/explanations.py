"""A few customers' baskets, with a pattern's match marked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_seqpat.counting.matches import STATUSES, Wanted
from spark_seqpat.counting.named_patterns import Named
from spark_seqpat.histories.baskets import Baskets
from spark_seqpat.histories.seam import Histories
from spark_seqpat.histories.view import View
from spark_seqpat.model.account import counted
from spark_seqpat.model.ids import places_in
from spark_seqpat.model.notices import printable

_MEANINGS = {
    "together": "the basket of their last step had the next step's items too.",
    "waiting": "the log ends before their time is up.",
    "stalled": "all the others.",
}


class Basket(NamedTuple):
    """One basket, ready to be shown.

    `matched` has the items that match the pattern's element number `step`, counted from 1. `step`
    is None if the basket is no part of the match.
    """

    time: str
    step: int | None
    matched: list[str]
    others: list[str]


class Explanation(NamedTuple):
    """A pattern's text and freq, and the id and baskets of a few customers who match it.

    With `stalled_at`, `freq` counts those who stalled. `statuses` then has their number for each
    status, and `status_of` has the status of each customer in `histories`. `limits` puts the time
    constraints into words.
    """

    pattern: str
    freq: int
    histories: list[tuple[Any, list[Basket]]]
    statuses: dict[str, int]
    status_of: dict[Any, str]
    limits: str = ""

    def __repr__(self) -> str:
        lines = [*self.summary()]
        for heading, rows in self.tables():
            lines += [
                "",
                heading,
                *(f"{time:<20}{step or '':>3}  {items}" for time, step, items in rows),
            ]
        return "\n".join(map(printable, lines))

    def summary(self) -> Iterator[str]:
        """Yield the lines that say how many customers there are."""
        stalled = " stalled" if self.statuses else ""
        yield f"{self.pattern}: {counted(self.freq, 'customer')}{stalled}."
        if self.limits:
            yield self.limits
        for status, customers in self.statuses.items():
            yield f"{customers:>9,} {status}: {_MEANINGS[status]}"

    def tables(self) -> Iterator[tuple[str, list[list[Any]]]]:
        """Yield a heading for each customer, and rows of a time, a step and a basket as text."""
        for customer, baskets in self.histories:
            status = self.status_of.get(customer)
            yield f"customer {customer}" + (f", {status}" if status else ""), _basket_rows(baskets)


def explain(histories: Histories, named: Named, wanted: Wanted, most: int) -> Explanation:
    """Explain one pattern with the baskets of `most` customers: the matching ones of lowest id."""
    (size := histories.census.size).account.require_rows()
    split = partial(_explain_bucket, histories.view, named, wanted, most, size.last_time)
    (explanation,) = histories.store.exchange(split, partial(_first_customers, most))
    return explanation


def _explain_bucket(
    view: View,
    named: Named,
    wanted: Wanted,
    most: int,
    log_end: int,
    stored: Baskets,
) -> Iterator[tuple[int, Explanation]]:
    (vocabulary, pattern, choices), (baskets, block) = named, wanted.seen(view, stored)
    runs: dict[int, list[list[int]]] = {}
    for found in wanted.matches(block):
        times = block.times[found.runs[:, ::-1]].tolist()
        runs |= zip(found.histories.tolist(), times, strict=True)
    ids, elements = baskets.customers.to_pylist(), pattern.litemsets.take(pattern.sequences.values)
    items = baskets.items["item"].combine_chunks()
    codes, labels = places_in(items, vocabulary.items), vocabulary.labels.to_pylist()
    # A choice is never shown itself. In its place, those of its items that were bought are marked.
    serves = [{code} for code in range(len(labels))]
    for code, groups in enumerate(choices["groups"] if choices else ()):
        serves[code] |= set(places_in(groups.values, vocabulary.items).tolist())
    real = len(choices) if choices else len(labels)

    def marked(basket: int, match: list[list[int]]) -> Basket:
        time = baskets.times[basket].as_py()
        entries = baskets.contents[basket]
        rows = zip(codes[entries], *baskets.items.take(entries).to_pydict().values(), strict=True)
        bought = sorted(
            {(c, labels[c] if c >= 0 else label or str(i)) for c, i, label in rows if c < real}
        )
        step = next((i for i, (begin, end) in enumerate(match) if begin <= time <= end), None)
        wanted_here = set() if step is None else set(elements[step].tolist())
        needed = {code for code in range(real) if serves[code] & wanted_here}
        matched = [name for code, name in bought if code in needed]
        others = [name for code, name in bought if code not in needed]
        number = step + 1 if matched and step is not None else None
        return Basket(view.basket_clock.spell(time), number, matched, others)

    firsts = sorted(runs, key=lambda history: _by_id(ids[history]))[:most]
    shown = [
        (ids[h], [marked(int(b), runs[h]) for b in np.flatnonzero(baskets.owners == h)])
        for h in firsts
    ]
    counts, status_of = {}, {}
    if wanted.not_taken:
        statuses = wanted.statuses(block, log_end)
        counts = dict(
            zip(STATUSES, np.bincount(statuses[[*runs]], minlength=3).tolist(), strict=True)
        )
        status_of = {ids[history]: STATUSES[statuses[history]] for history in firsts}
    yield 0, Explanation(vocabulary.texts(pattern)[0].as_py(), len(runs), shown, counts, status_of)


def _first_customers(most: int, parts: Iterable[Explanation]) -> Explanation:
    parts = list(parts)
    shown = sorted((h for part in parts for h in part.histories), key=lambda h: _by_id(h[0]))
    counts = {name: sum(part.statuses[name] for part in parts) for name in parts[0].statuses}
    known = {customer: status for part in parts for customer, status in part.status_of.items()}
    status_of = {customer: known[customer] for customer, _ in shown[:most] if known}
    return Explanation(
        parts[0].pattern, sum(p.freq for p in parts), shown[:most], counts, status_of
    )


def _by_id(customer: Any) -> tuple[bool, Any]:
    """Return a key that sorts ids with None last. A whole sequence need not have a customer."""
    return customer is None, customer


def _basket_rows(baskets: list[Basket]) -> list[list[Any]]:
    """Return the table rows for one customer's baskets.

    In a history of more than 12 baskets, only the matched ones and their neighbours are shown. Each
    run of other baskets becomes one row that says how many they are.
    """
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
