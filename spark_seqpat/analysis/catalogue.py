"""What a result has on offer: its rules as scored offers, and the best sellers."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_seqpat.kernels.offers import Offers
from spark_seqpat.model.errors import SeqpatWarning, UsageError
from spark_seqpat.model.lookup import ItemLookup
from spark_seqpat.model.matcher import Matcher
from spark_seqpat.model.naming import option
from spark_seqpat.model.ragged import Ints, Mask, changes, starts_of
from spark_seqpat.model.reading_options import check_count
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.taxonomy import is_group
from spark_seqpat.model.timing import FOREVER, SECOND
from spark_seqpat.model.vocabulary import Vocabulary

# Made-up customers that steady a share of few. docs/weekly-list.md says how they were chosen.
NON_FOLLOWERS, AVERAGE_BUYERS = 20, 10
# The greatest float that fits an int64.
_LONGEST = 2.0**63 - 1024


@dataclass(frozen=True)
class Request:
    """The arguments of `Result.predict` that shape the offers."""

    top: int = 10
    new_only: bool = False
    due_only: bool = False
    items: Iterable[object] | None = None

    def __post_init__(self) -> None:
        check_count("top", self.top)


class Catalogue(NamedTuple):
    """The offers, with each one's three wait quartiles, rule text and rule id."""

    matcher: Matcher
    offers: Offers
    waits: Ints
    items: pa.Array
    labels: pa.Array
    rules: pa.Array
    rule_ids: pa.Array


def catalogue_of(tables: Tables, request: Request) -> Catalogue:
    rules, vocabulary = tables.require_rules(), Vocabulary(tables.items)
    clock, recent = tables.clock, tables.items["recent_freq"].to_numpy()
    antecedents = vocabulary.encode(rules["antecedent"].combine_chunks())
    matcher, nodes = Matcher.of(antecedents, tables.settings.timing(clock.instants))

    consequents = rules["consequent"].combine_chunks()
    rule = pc.list_parent_indices(consequents).to_numpy()
    item = pc.index_in(
        consequents.flatten().cast(vocabulary.items.type), vocabulary.items
    ).to_numpy()
    score = _steadied_confidence(rules)[rule] * _trend(recent, vocabulary.freq)[item]
    lookup = ItemLookup(tables.items, tables.taxonomy)
    named = None if request.items is None else _named_items(lookup, request.items)
    on_offer = _on_offer(tables, named)
    order = np.lexsort((rule, -score, item, nodes[rule]))
    order = order[on_offer[item[order]]]
    if not request.due_only:
        order = order[changes(nodes[rule[order]], item[order])]
    order = order[np.lexsort((item[order], -score[order], nodes[rule[order]]))]
    rule, item, score = rule[order], item[order], score[order]

    unit = SECOND if clock.instants else 1
    columns = (rules[f"wait_{name}"].to_numpy()[rule] for name in ("p25", "median", "p75"))
    waits = np.array([np.rint(np.minimum(c, _LONGEST)).astype(np.int64) * unit for c in columns])
    offers = Offers(
        starts=starts_of(np.bincount(nodes[rule], minlength=matcher.trie.nodes)),
        items=item,
        scores=score,
        opens=waits[0].copy() if request.due_only else np.full(len(rule), -FOREVER),
        closes=waits[2].copy() if request.due_only else np.full(len(rule), FOREVER),
        fillers=_fillers(recent, on_offer, request),
        alphabet=len(recent),
        top=min(request.top, max(1, len(recent))),
        # Rules for one item differ in their waits, so under due_only a node may list it repeatedly.
        enough=len(rule) if request.due_only else request.top,
        new_only=bool(request.new_only),
    )
    if named is not None:
        _check_offered(lookup, named, offers)
    texts = (rules[name].take(rule).combine_chunks() for name in ("pattern", "pattern_id"))
    return Catalogue(matcher, offers, waits, vocabulary.items, vocabulary.labels, *texts)


def _steadied_confidence(rules: pa.Table) -> NDArray[np.float64]:
    freq = rules["freq"].to_numpy()
    antecedent_freq = np.rint(freq / rules["confidence"].to_numpy())
    steadied: NDArray[np.float64] = freq / (antecedent_freq + NON_FOLLOWERS)
    return steadied


def _trend(recent: Ints, freq: Ints) -> NDArray[np.float64]:
    """Confidence spans the whole log; an item's recent share of its buyers brings it up to date."""
    average = recent.sum() / max(1, freq.sum())
    shares: NDArray[np.float64] = (recent + AVERAGE_BUYERS * average) / (freq + AVERAGE_BUYERS)
    return shares


def _on_offer(tables: Tables, named: dict[str, int] | None) -> Mask:
    if named is not None:
        return np.isin(np.arange(len(tables.items)), list(named.values()))
    if tables.settings.mixes_levels:
        # A department would outrank every product in it.
        return ~is_group(tables.items["item"].combine_chunks())
    return np.ones(len(tables.items), np.bool_)


def _named_items(lookup: ItemLookup, names: Iterable[object]) -> dict[str, int]:
    """Return each name with its item's code, or with -1 if the result has no such item."""
    names = [names] if isinstance(names, str | int) else names
    codes = {str(name): lookup.find(name, option("items")) for name in names}
    return {name: -1 if code is None else code for name, code in codes.items()}


def _check_offered(lookup: ItemLookup, named: dict[str, int], offers: Offers) -> None:
    """Say which of the named items nobody can be offered. If that is all of them, stop."""
    offered = {*offers.items.tolist(), *offers.fillers.tolist()}
    reasons = [
        f"no rule leads to {name!r}." if code >= 0 else lookup.not_found(name, "frequent item")
        for name, code in named.items()
        if code not in offered
    ]
    said = " ".join(f"{reason[0].upper()}{reason[1:]}" for reason in reasons[:10])
    if len(reasons) == len(named):
        raise UsageError(f"None of {option('items')} can be offered. {said}".strip())
    if reasons:
        message = f"{len(reasons):,} of {option('items')} cannot be offered. {said}"
        warnings.warn(message, SeqpatWarning, stacklevel=4)


def _fillers(recent: Ints, on_offer: Mask, request: Request) -> Ints:
    """Recent best sellers. With no more items named than ranks, they would give all to everyone."""
    if request.due_only or (request.items is not None and on_offer.sum() <= request.top):
        return np.empty(0, np.int64)
    order = np.argsort(-recent, kind="stable")
    return order[on_offer[order] & (recent[order] > 0)]
