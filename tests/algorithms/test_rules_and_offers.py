"""Rules, matches and predictions on the real kernels, against the definitions."""

import math
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat.algorithms.search import find_frequent
from spark_seqpat.analysis.packing import pack
from spark_seqpat.analysis.rows import offer_rows
from spark_seqpat.analysis.rules import find_rules
from spark_seqpat.api.predict import Request, catalogue_of
from spark_seqpat.kernels.walk import find
from spark_seqpat.model.census import LogSize
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.matcher import Selection
from spark_seqpat.model.tables import Tables
from spark_seqpat.model.vocabulary import Vocabulary


def mine_rules(histories, **options):
    run = in_memory.Run(histories, min_count=2, max_items=4, **options)
    items = pa.table({"item": pa.array(run.items, pa.string()), "freq": run.query.item_freq})
    vocabulary = Vocabulary.labelled(items, {})
    frequent = find_frequent(run, run.query, run.log)
    rules = find_rules(
        run.counter(),
        run.query,
        frequent,
        vocabulary,
        LogSize(None, len(histories), tick=1),
        Clock("number"),
    )
    manifest = SimpleNamespace(settings=run.query.settings, clock=Clock("number"))
    recent = pa.array([1 + code % 2 for code in range(len(items))], pa.int64())
    return Tables(manifest, None, vocabulary.table.append_column("recent_freq", recent), rules)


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
    histories = [[(time * stretch, items) for time, items in baskets] for baskets in histories]
    options = {name: span * stretch for name, span in gaps.items()} | filters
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
        lift = rule["confidence"] / (freq(pattern[-1:]) / customers)
        assert rule["lift"] == (None if "max_gap" in options else pytest.approx(lift))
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
    run, patterns = in_memory.Run(histories, min_count=2, **options), list(members)
    block, matched = in_memory.block_of(histories, run.codes), []
    for found in find(block, Selection.of(run.encode(patterns), run.query.timing), trace=4):
        for customer, number, traced in zip(*found, strict=True):
            pattern = patterns[number]
            runs = [tuple(block.times[run]) for run in traced[: len(pattern)][::-1]]
            valid = brute_force.valid_runs(pattern, histories[customer], gaps)
            assert all(run in allowed for run, allowed in zip(runs, valid, strict=True))
            assert all(brute_force.follows(b, a, gaps) for a, b in pairwise(runs))
            assert runs[-1][1] == min(end for _, end in valid[-1])
            matched.append(pattern)
    assert {pattern: matched.count(pattern) for pattern in patterns} == members


def expected_list(tables, baskets, gaps, now, request, excluded):
    items = tables.items.to_pylist()
    code = {row["item"]: place for place, row in enumerate(items)}
    bought = set().union(*(basket for _, basket in baskets))
    on_offer = set(code) if request.items is None else set(code) & set(request.items)
    allowed = on_offer - excluded - (bought if request.new_only else set())
    share = sum(row["recent_freq"] for row in items) / max(1, sum(row["freq"] for row in items))
    best = {}
    for rule in tables.rules.to_pylist():
        runs = brute_force.valid_runs(as_tuple(rule["antecedent"]), baskets, gaps)[-1]
        begin = max((first for first, _ in runs), default=None)
        if begin is None or now - begin > gaps.max_gap:
            continue
        end = min(last for first, last in runs if first == begin)
        if request.due_only and not rule["wait_p25"] <= now - end <= rule["wait_p75"]:
            continue
        since = set().union(*(basket for time, basket in baskets if time > end))
        for item in allowed.intersection(rule["consequent"]) - since:
            row = items[code[item]]
            steadied = rule["freq"] / (round(rule["freq"] / rule["confidence"]) + 20)
            score = steadied * ((row["recent_freq"] + 10 * share) / (row["freq"] + 10))
            best[item] = max(score, best.get(item, 0))
    listed = sorted(best.items(), key=lambda offer: (-offer[1], code[offer[0]]))
    if not request.due_only and (request.items is None or len(on_offer) > request.top):
        rest = sorted(
            allowed - set(best), key=lambda item: (-items[code[item]]["recent_freq"], code[item])
        )
        listed += [(item, None) for item in rest]
    return listed[: request.top]


requests = st.builds(
    Request,
    top=st.integers(1, 4),
    as_of=st.none(),
    new_only=st.booleans(),
    due_only=st.booleans(),
    exclude=st.none(),
    items=st.none() | st.sets(st.sampled_from("abcd?"), min_size=1),
)


@given(
    some.histories, some.histories, some.gaps, requests, st.sets(st.sampled_from("ab?"), max_size=1)
)
def test_predictions(mined, customers, options, request_, excluded):
    tables, gaps = mine_rules(mined, min_confidence=0, **options), brute_force.gaps_of(options)
    # Histories end at different times, so that some triggers are fresh and some have expired.
    customers = [[(t - h[-1][0] - n % 3, b) for t, b in h] for n, h in enumerate(customers)]
    customers.append([(0, {"unknown"})])
    batch = pa.RecordBatch.from_pylist(
        [
            {
                "customer": number,
                "events": [{"time": t, "item": item} for t, items in baskets for item in items],
                "excluded": ["?", *excluded] if number % 2 == 0 else None,
                "rows": 1,
                "skipped": 0,
            }
            for number, baskets in enumerate(customers)
        ]
    )
    for name in "reason", "example":
        batch = batch.append_column(name, pa.nulls(len(batch), pa.string()))
    (packed,) = pack([batch])
    rows = [r for b in offer_rows(catalogue_of(tables, request_), 1, packed) for r in b.to_pylist()]
    for number, baskets in enumerate(customers):
        listed = [row for row in rows if row["customer"] == number]
        assert [row["rank"] for row in listed] == list(range(1, len(listed) + 1))
        expected = expected_list(
            tables, baskets, gaps, 1, request_, set() if number % 2 else excluded
        )
        assert [row["item"] for row in listed] == [item for item, _ in expected]
        assert [row["score"] for row in listed] == pytest.approx([score for _, score in expected])
