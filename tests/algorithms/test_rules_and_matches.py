"""Rules and matches on the real kernels, against the definitions."""

import math
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat.counting.matches import Wanted, match
from spark_seqpat.counting.named_patterns import patterns_of
from spark_seqpat.kernels import walk

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")

UNLIMITED = {"window", "min_gap"}


@pytest.fixture(autouse=True, params=["walked", "probed"])
def search(request, monkeypatch):
    """Some histories, and not all, count as long."""
    if request.param == "probed":
        monkeypatch.setattr(walk, "LONG", 5)


def mine_rules(histories, **options):
    return in_memory.mine_tables(histories, min_count=2, max_items=4, **options)


def whole(rule):
    return as_tuple([*rule["antecedent"], rule["consequent"]])


@given(
    some.histories,
    some.gaps,
    some.filters,
    st.sampled_from([0, 0.5, 0.7, 1]),
    st.sampled_from([1, 1009]),
)
def test_rules_and_their_waits(histories, gaps, filters, confidence, stretch):
    assume(brute_force.has_named_items(histories, None, filters))
    histories = [[(time * stretch, items) for time, items in baskets] for baskets in histories]
    options = {
        name: span * stretch if name in some.SPANS else span for name, span in gaps.items()
    } | filters
    gaps, customers = brute_force.gaps_of(options), len(histories)
    rules = mine_rules(histories, min_confidence=confidence, **options).rules.to_pylist()

    def freq(pattern):
        return brute_force.freq(pattern, histories, gaps)

    members = brute_force.mine(histories, patterns="all", max_items=4, **options)
    assert sorted(map(whole, rules)) == sorted(
        p
        for p, n in members.items()
        if len(p) > 1 and Fraction(n, freq(p[:-1])) >= Fraction(str(confidence))
    )
    for rule in rules:
        pattern = whole(rule)
        assert rule["freq"] == freq(pattern)
        assert rule["confidence"] == freq(pattern) / freq(pattern[:-1])
        lift = rule["confidence"] / (max(freq(pattern[-1:]), 1) / customers)
        assert rule["lift"] == (
            None if options.keys() - UNLIMITED - filters.keys() else pytest.approx(lift)
        )
        assert rule["reverse_freq"] == freq(pattern[::-1])
        assert rule["repurchase"] == set(pattern[-1]).issubset(set().union(*pattern[:-1]))
        waits = sorted(filter(None, (brute_force.wait(pattern, h, gaps) for h in histories)))
        expected = [waits[math.ceil(len(waits) * q / 4) - 1] for q in (1, 2, 3)]
        measured = [rule["wait_p25"], rule["wait_median"], rule["wait_p75"]]
        assert measured == pytest.approx(expected, rel=0.032 if stretch > 1 else 0)


@given(some.histories, some.gaps)
def test_each_match_is_valid_and_ends_earliest_and_they_add_up_to_freq(histories, options):
    gaps = brute_force.gaps_of(options)
    members = brute_force.mine(histories, patterns="all", max_items=4, **options)
    tables = in_memory.mine_tables(histories, min_count=2, patterns="all", max_items=4, **options)
    prepared = in_memory.histories_of(histories, tables.settings)
    by_id = {row["pattern_id"]: as_tuple(row["sequence"]) for row in tables.patterns.to_pylist()}
    matched = []
    for row in match(
        prepared, Wanted.of(patterns_of(tables), tables.settings.timing(False))
    ).to_pylist():
        pattern = by_id[row["pattern_id"]]
        runs = list(zip(row["begins"], row["times"], strict=True))
        valid = brute_force.valid_runs(pattern, histories[row["customer"]], gaps)
        place = [time for time, _ in histories[row["customer"]]].index
        runs = [brute_force.Run(b, e, place(b), place(e), runs[0][0]) for b, e in runs]
        assert all(run in allowed for run, allowed in zip(runs, valid, strict=True))
        assert all(brute_force.follows(b, a, gaps) for a, b in pairwise(runs))
        assert runs[-1].end == min(run.end for run in valid[-1])
        matched.append(pattern)
    assert {pattern: matched.count(pattern) for pattern in members} == members
