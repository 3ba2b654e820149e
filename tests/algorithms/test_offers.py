"""Predictions and the backtest on the real kernels, against the definitions."""

import math
import random
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat import UsageError
from spark_seqpat.kernels import walk
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.model.passes import PassLog
from spark_seqpat.offers import market, ranking
from spark_seqpat.offers.backtest import score_split
from spark_seqpat.offers.catalogue import Catalogue
from spark_seqpat.offers.predictions import predict
from spark_seqpat.offers.request import Request

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")
requests = st.builds(
    Request,
    top=st.integers(1, 4),
    new_only=st.booleans(),
    due_only=st.booleans(),
    items=st.none() | st.sets(st.sampled_from("abcd?"), min_size=1),
)


def owned(baskets, after=-math.inf):
    return set().union(*(basket for time, basket in baskets if time > after))


def best_rule(rules, baskets, item, gaps, now, due_only):
    """The highest steadied confidence among the rules that fire for the item."""
    best = 0
    for rule in (rule for rule in rules if item in rule["consequent"]):
        runs = brute_force.valid_runs(as_tuple(rule["antecedent"]), baskets, gaps)[-1]
        runs = [run for run in runs if brute_force.is_in_time(run, baskets, now, gaps)]
        if not runs:
            continue
        # The latest match ends with its items, unless ending later lets it skip fewer baskets.
        ends = [run.end for run in runs if run.begin == max(runs).begin]
        if gaps.from_first and len(rule["antecedent"]) == 1 and gaps.max_skip == math.inf:
            anywhere = gaps._replace(from_first=False)
            own = brute_force.valid_runs(as_tuple(rule["antecedent"]), baskets, anywhere)[-1]
            own = [run for run in own if run.end in ends]
            ends = [run.end for run in own if run.begin == max(own).begin]
        end = min(ends) if gaps.max_skip == math.inf else max(ends)
        if item not in owned(baskets, end) and (
            not due_only or rule["wait_p25"] <= now - end <= rule["wait_p75"]
        ):
            best = max(best, rule["freq"] / (round(rule["freq"] / rule["confidence"]) + 20))
    return best


def features(histories, baskets, item, confidence, now):
    """As docs/weekly-list.md lists them. These logs are so short that a period is one time unit."""
    items = sorted(set().union(*map(owned, histories)))
    has = np.array([[i in owned(h) for i in items] for h in histories], float)
    inverse = np.linalg.inv(has.T @ has + market.RIDGE * np.eye(len(items)))
    weights = dict(
        zip(items, -inverse[items.index(item)] / inverse.diagonal()[items.index(item)], strict=True)
    )
    affinity = sum(weights[other] for other in owned(baskets) - {item})
    last = max(h[-1][0] for h in histories)
    buyers, recent = (
        Counter(i for h in histories for i in owned(h, t)) for t in (-math.inf, last - 1)
    )
    trend = (recent[item] * buyers.total() / recent.total() + 10) / (buyers[item] + 10)
    activity = sum(0.5 ** ((now - time) / 4) for time, _ in baskets)
    ages = [now - time for time, basket in baskets if item in basket]
    own = [sum(0.5 ** (age / life) for age in ages) + 0.05 for life in (4, 1, math.inf)]
    own.append((sum(item in b for h in histories for _, b in h) + 3) / (buyers[item] + 2))
    common = 1 + max(affinity, 0) / 0.02, 1 + confidence / 0.05, trend, 1 + recent[item]
    return np.log(
        [math.e, *common, len(owned(baskets)) + 1, activity + 0.1, *(own if ages else [1] * 4)]
    )


@pytest.mark.parametrize("long", [5, 10**6], ids=["probed", "walked"])
@given(
    some.histories, some.gaps, requests, st.sets(st.sampled_from("ab?"), max_size=1), st.booleans()
)
def test_predictions(monkeypatch, long, histories, options, request_, excluded, from_links):
    monkeypatch.setattr(walk, "LONG", long)
    monkeypatch.setattr(market, "RIDGE", 3)
    # Histories end at different times, so that some triggers are fresh and some have expired.
    histories = [[(t - h[-1][0] - n % 3, b) for t, b in h[-5:]] for n, h in enumerate(histories)]
    source = {"links": True} if from_links else {"min_confidence": 0}
    tables = in_memory.mine_tables(histories, min_count=2, max_items=4, **source, **options)
    rules = (tables.links if from_links else tables.rules).to_pylist()
    gaps = brute_force.gaps_of(options)
    pairs = [(str(c), item) for c in range(0, 9, 2) for item in ["?", *excluded]]
    exclude = pa.table(list(zip(*pairs, strict=True)), names=["customer", "item"])
    log = in_memory.histories_of(histories, tables.settings)
    weights = ranking.fit_ranking(Catalogue.of(tables, log.census.items), log).weights
    try:
        rows = predict(tables, log, request_, 1, exclude).to_pylist()
    except UsageError:
        # Nothing that was named can be offered.
        assert request_.items
        rows = []

    on_offer = set().union(*map(owned, histories)) & set(request_.items or "abcde")
    has_sellers = not request_.due_only and (request_.items is None or len(on_offer) > request_.top)
    sellers = set().union(*(owned(h, -1) for h in histories)) if has_sellers else ()
    for number, baskets in enumerate(histories):
        expected, has = {}, owned(baskets)
        for item in (
            on_offer - (set() if number % 2 else excluded) - (has if request_.new_only else set())
        ):
            rule = best_rule(rules, baskets, item, gaps, 1, request_.due_only)
            if rule or (has_sellers and (item in has or item in sellers)):
                score = features(histories, baskets, item, rule, 1) @ weights[int(item in has)]
                ruled = "link" if from_links else "rule"
                expected[item] = (
                    score,
                    "buy again" if item in has else ruled if rule else "best seller",
                )
        listed = [row for row in rows if row["customer"] == number]
        assert [row["rank"] for row in listed] == list(range(1, len(listed) + 1))
        scores = [math.log(row["score"] / (1 - row["score"])) for row in listed]
        best = sorted((score for score, _ in expected.values()), reverse=True)[: request_.top]
        # Only `top` best sellers are proposed, so with more of them a better one may be left out.
        if len(sellers) <= request_.top:
            assert scores == pytest.approx(best, abs=0.02)
        assert (len(scores), scores) == (len(best), sorted(scores, reverse=True))
        assert scores == pytest.approx([expected[row["item"]][0] for row in listed], abs=0.02)
        assert [row["reason"] for row in listed] == [expected[row["item"]][1] for row in listed]
        assert all(
            1 <= row["due_from"] <= row["due_at"] <= row["due_until"]
            for row in listed
            if row["rule"]
        )


def shop(repeats):
    """Customers either stay with their three items, or never buy one twice."""
    rng, histories = random.Random(0), []
    for _ in range(300):
        items = rng.sample([f"i{n}" for n in range(40)], 13)
        histories.append([(t, {items[t % 3 if repeats else t]}) for t in range(13)])
    return histories


@pytest.mark.parametrize("repeats", [True, False])
def test_the_ranking_learns_from_the_log_whether_customers_buy_again(repeats):
    tables = in_memory.mine_tables(shop(repeats), min_count=5, max_items=2, links=True)
    rows = predict(
        tables, in_memory.histories_of(shop(repeats), tables.settings), Request(top=1), None
    )
    assert ("buy again" in rows["reason"].to_pylist(), "link" in rows["reason"].to_pylist()) == (
        repeats,
        not repeats,
    )


def test_a_sample_and_a_narrow_matrix_do_not_depend_on_the_partitions(monkeypatch):
    for module, name, value in (
        (ranking, "SAMPLE_CUSTOMERS", 100),
        (market, "SOURCES", 20),
        (market, "TARGETS", 9),
    ):
        monkeypatch.setattr(module, name, value)
    tables, lists = in_memory.mine_tables(shop(False), min_count=5, max_items=2, links=True), []
    for partitions in 3, 5:
        monkeypatch.setattr(in_memory, "PARTITIONS", partitions)
        rows = predict(
            tables, in_memory.histories_of(shop(False), tables.settings), Request(), None
        )
        lists.append(rows.sort_by([("customer", "ascending"), ("rank", "ascending")]))
    assert (lists[0], len(lists[0])) == (lists[1], 3000)


def test_new_can_mean_a_new_category():
    groups = {"milk": ["[Dairy]"], "oat milk": ["[Dairy]"], "tea": ["[Drinks]"]}
    histories = [[(1, {"milk"}), (2, {"oat milk", "tea", "loose"})]] * 3 + [[(2, {"milk"})]]
    tables = in_memory.mine_tables(histories, groups, min_count=2, max_items=2, links=True)
    log = in_memory.histories_of(histories, tables.settings, groups)
    new, novel = (
        set(predict(tables, log, request, None)["item"].to_pylist())
        for request in (Request(new_only=True), Request(new_category=True))
    )
    assert (new, novel) == ({"oat milk", "tea", "loose"}, {"tea", "loose"})


def test_a_wait_from_one_end_of_int64_to_the_other():
    first, last = -(2**63), 2**63 - 1
    tables = in_memory.mine_tables(
        [[(first, {"a"}), (last, {"b"})]] * 2, min_count=2, min_confidence=0
    )
    assert tables.rules["wait_median"][0].as_py() == pytest.approx(2**64, rel=0.032)
    log = in_memory.histories_of([[(first, {"a"})], [(last, {"a"})]], tables.settings)
    offers = predict(tables, log, Request(new_only=True), None)
    assert (offers["rule"].to_pylist(), offers["due_at"].to_pylist()) == (["a → b"] * 2, [last] * 2)


@given(some.histories, st.integers(2, 9), st.integers(1, 6), requests)
def test_the_backtest_scores_each_list_as_defined(histories, split, horizon, request_):
    past = {c: [b for b in h if b[0] < split] for c, h in enumerate(histories) if h[0][0] < split}
    everything, top = set().union(*map(owned, past.values())), request_.top
    assume(past)
    settings = in_memory.settings_of(min_count=2, max_items=3, min_confidence=0)
    before = in_memory.histories_of(histories, settings).within(until=split)
    tables = mine_histories(before, settings, PassLog())
    sellers = sorted(everything, key=lambda i: (-sum(i in owned(b) for b in past.values()), i))
    rows = [
        (str(c), item, rank) for c in past for item, rank in (("c", 1.0), ("a", 2.0), ("b", None))
    ]
    beside = pa.table(list(zip(*rows, strict=True)), names=["customer", "item", "rank"])

    def habits(baskets, item):
        times = [time for time, basket in baskets if item in basket]
        return -len(times), -max(times), item

    try:
        scores = list(score_split(tables, before, split, horizon, request_, beside, has_list=True))
    except UsageError:
        # Nothing that was named can be offered.
        assert request_.items
        return
    assert len(scores) == (10 if request_.new_only else 20)
    offers = {}
    for target in {score.target for score in scores}:
        asked = Request(top, target == "new", request_.due_only, request_.items)
        try:
            offers[target] = predict(
                tables, before, asked, split, beside.filter(beside["rank"].is_null())
            ).to_pylist()
        except UsageError:
            offers[target] = []
    for score in scores:
        hits, products = [], set()
        for c, baskets in past.items():
            allowed = set(
                "acde" if request_.items is None else everything.intersection(request_.items)
            ) - {"b"}
            allowed -= owned(baskets) if score.target == "new" else set()
            bought = owned([b for b in histories[c] if b[0] < split + horizon], split - 1) & allowed
            listed = {
                "rules": [row["item"] for row in offers[score.target] if row["customer"] == c],
                "buy again": sorted(owned(baskets), key=partial(habits, baskets)),
            }.get(score.method, sellers)
            listed = [item for item in listed if item in allowed][:top]
            listed = ["c", "a"][:top] if score.method == "your list" else listed
            products.update(listed)
            if bought or score.audience == "mailed":
                hits.append(len(bought.intersection(listed)))
        rates = (
            (sum(map(bool, hits)) / len(hits), sum(hits) / len(hits) / top) if hits else (None,) * 2
        )
        assert score[4:] == (len(hits), *rates, len(products))


def test_scores_do_not_rise_with_the_number_of_customers_alone():
    rng, means = np.random.default_rng(0), []
    for customers in 20_000, 250_000:
        log = {
            "customer": np.arange(customers).repeat(10),
            "time": np.tile(np.arange(10), customers),
            "item": rng.choice(4, 10 * customers, p=[0.5, 0.3, 0.15, 0.05]),
        }
        settings = in_memory.settings_of(min_support=0.1, max_items=2, links=True)
        histories = in_memory.prepare(log, settings)
        tables = mine_histories(histories, settings, PassLog())
        means.append(np.mean(predict(tables, histories, Request(), None)["score"]))
    assert means[1] == pytest.approx(means[0], abs=0.01)


def test_an_offer_says_whether_it_is_due():
    followed = [[(0, {"a"}), (wait, {"b"})] for wait in (10, 20, 30, 40, 50)]
    tables = in_memory.mine_tables(followed, min_count=2, links=True)
    log = in_memory.histories_of(
        [[(time, {"a"})] for time in (95, 70, 0)] + followed, tables.settings
    )
    rows = predict(tables, log, Request(new_only=True), 100).sort_by("customer")
    assert rows["timing"].to_pylist() == ["earlier than usual", "usual time", "later than usual"]
