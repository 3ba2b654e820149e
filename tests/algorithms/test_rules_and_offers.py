"""Rules, matches and predictions on the real kernels, against the definitions."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat import UsageError
from spark_seqpat.analysis.backtest import METHODS, score_split
from spark_seqpat.analysis.catalogue import Request, catalogue_of
from spark_seqpat.analysis.match import Wanted, match
from spark_seqpat.analysis.mining import mine_histories
from spark_seqpat.analysis.named import patterns_of
from spark_seqpat.analysis.predict import predict
from spark_seqpat.kernels import walk
from spark_seqpat.model.passes import PassLog

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")


@pytest.fixture(autouse=True, params=["walked", "probed"])
def search(request, monkeypatch):
    """Some histories, and not all, count as long."""
    if request.param == "probed":
        monkeypatch.setattr(walk, "LONG", 5)


def mine_rules(histories, **options):
    """Without dates all buyers are recent, so the recent ones are made up."""
    tables = in_memory.mine_tables(histories, min_count=2, max_items=4, **options)
    recent = pa.array([1 + code % 2 for code in range(len(tables.items))], pa.int64())
    return replace(tables, items=tables.items.set_column(3, "recent_freq", recent))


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
    tables = in_memory.mine_tables(histories, min_count=2, patterns="all", max_items=4, **options)
    prepared = in_memory.histories_of(histories, tables.settings)
    by_id = {row["pattern_id"]: as_tuple(row["sequence"]) for row in tables.patterns.to_pylist()}
    matched = []
    for row in match(
        prepared, Wanted.of(patterns_of(tables), tables.settings.timing(False))
    ).to_pylist():
        pattern, runs = (
            by_id[row["pattern_id"]],
            list(zip(row["begins"], row["times"], strict=True)),
        )
        valid = brute_force.valid_runs(pattern, histories[row["customer"]], gaps)
        assert all(run in allowed for run, allowed in zip(runs, valid, strict=True))
        assert all(brute_force.follows(b, a, gaps) for a, b in pairwise(runs))
        assert runs[-1][1] == min(end for _, end in valid[-1])
        matched.append(pattern)
    assert {pattern: matched.count(pattern) for pattern in members} == members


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
    new_only=st.booleans(),
    due_only=st.booleans(),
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
    pairs = [(str(c), item) for c in range(0, 9, 2) for item in ["?", *excluded]]
    exclude = pa.table(list(zip(*pairs, strict=True)), names=["customer", "item"])
    prepared = in_memory.histories_of(customers, tables.settings)
    try:
        rows = predict(catalogue_of(tables, request_), prepared, 1, exclude).to_pylist()
    except UsageError:
        # Nothing that was named can be offered.
        assert request_.items
        rows = []
    for number, baskets in enumerate(customers):
        listed = [row for row in rows if row["customer"] == number]
        assert [row["rank"] for row in listed] == list(range(1, len(listed) + 1))
        expected = expected_list(
            tables, baskets, gaps, 1, request_, set() if number % 2 else excluded
        )
        assert [row["item"] for row in listed] == [item for item, _ in expected]
        assert [row["score"] for row in listed] == pytest.approx([score for _, score in expected])


def test_a_wait_from_one_end_of_int64_to_the_other():
    first, last = -(2**63), 2**63 - 1
    tables = mine_rules([[(first, {"a"}), (last, {"b"})]] * 2, min_confidence=0)
    assert tables.rules["wait_median"][0].as_py() == pytest.approx(2**64, rel=0.032)
    prepared = in_memory.histories_of([[(first, {"a"})], [(last, {"a"})]], tables.settings)
    offers = predict(catalogue_of(tables, Request(top=1)), prepared, None)
    assert offers["rule"].to_pylist() == ["a → b"] * 2
    assert last in offers["due_at"].to_pylist()


@given(some.histories, st.integers(2, 9), st.integers(1, 6), st.integers(1, 3))
def test_the_backtest_scores_each_list_as_defined(histories, split, horizon, top):
    past = {c: [b for b in h if b[0] < split] for c, h in enumerate(histories) if h[0][0] < split}
    assume(past)
    settings = in_memory.settings_of(min_count=2, max_items=3, min_confidence=0)
    before = in_memory.histories_of(histories, settings).within(until=split)
    tables = mine_histories(before, settings, PassLog())
    owned = {c: set().union(*(basket for _, basket in baskets)) for c, baskets in past.items()}
    everything = set().union(*owned.values())
    sellers = sorted(everything, key=lambda i: (-sum(i in items for items in owned.values()), i))

    def habits(baskets, item):
        times = [time for time, basket in baskets if item in basket]
        return -len(times), -max(times), item

    for score in score_split(tables, before, split, horizon, top):
        is_new = score.target == "new"
        offers = predict(catalogue_of(tables, Request(top, is_new)), before, split).to_pylist()
        hits = []
        for c, baskets in past.items():
            passed_over = owned[c] if is_new else set()
            later = [basket for time, basket in histories[c] if split <= time < split + horizon]
            bought = set().union(*later) - passed_over
            rules = [row["item"] for row in offers if row["customer"] == c]
            again = sorted(owned[c], key=partial(habits, baskets))
            listed = dict(zip(METHODS, (rules, sellers, sellers, again), strict=True))[score.method]
            if bought or score.audience == "mailed":
                hits.append(
                    len(bought.intersection([i for i in listed if i not in passed_over][:top]))
                )
        rates = (
            (sum(map(bool, hits)) / len(hits), sum(hits) / len(hits) / top) if hits else (None,) * 2
        )
        assert score[4:] == (len(hits), *rates)
