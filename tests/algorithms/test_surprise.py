"""Every column of links and rules that findings rest on, against the definitions."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat.findings import order, order_kernels, rules, visits
from spark_seqpat.kernels import walk, walk_loop
from spark_seqpat.model.result_tables import OF_FINDINGS, is_finding
from strategies import shoppers, with_dates

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")


def whole(rule):
    return as_tuple([*rule["antecedent"], rule["consequent"]])


def is_tested(rule):
    return len(rule[-1]) == 1 and not any(rule[-1][0] in element for element in rule[:-1])


def assert_surprise(table, histories, gaps, period_of, min_count, possible=None):
    tested, p_values = [row for row in table.to_pylist() if is_tested(whole(row))], []
    assert table["q_value"].null_count == table["expected"].null_count == len(table) - len(tested)
    appetites = brute_force.appetites(histories, min_count)
    for row in tested:
        seen, mean = brute_force.new_buyers(whole(row), histories, gaps, period_of, appetites)
        assert (row["new_buyers"], row["expected"]) == (seen, pytest.approx(mean))
        assert row["surprise"] == (pytest.approx(seen / mean) if mean else None)
        p_values.append(brute_force.poisson_tail(seen, 1.25 * mean))
    if possible is not None:
        expected = brute_force.q_values(p_values, possible)
        assert [row["q_value"] for row in tested] == pytest.approx(expected)


def assert_order(findings, histories, period_of, time_unit=1):
    p_values = []
    for row in findings:
        (x,), (y,) = whole(row)
        expected = brute_force.order(x, y, histories, period_of, order.DAILY_FROM)
        expected["first_wait"] *= time_unit
        assert {name: row[name] for name in expected} == pytest.approx(expected)
        chance = min(1, expected["in_order_expected"] / row["both"])
        p_values.append(brute_force.binomial_tail(row["in_order"], row["both"], chance))
    q_values = brute_force.q_values(p_values, len(findings))
    assert [row["order_q_value"] for row in findings] == pytest.approx(q_values)
    directions = ["leads to" if q <= 0.05 else "goes with" for q in q_values]
    assert [row["direction"] for row in findings] == directions


def has_new_buyers(links):
    """A tiny log has no findings, so this stands in for the test that would choose them."""
    return np.asarray(links["new_buyers"].fill_null(0)) > 0


@pytest.mark.parametrize("how", ["walked", "probed", "cramped"])
@given(some.histories, some.gaps, some.filters, some.lengths, st.booleans())
def test_links_and_rules(monkeypatch, how, histories, gaps, filters, lengths, mixed_levels):
    monkeypatch.setattr(visits, "NUMBERED_PERIODS", 5)
    monkeypatch.setattr(order, "DAILY_FROM", 3)
    monkeypatch.setattr(rules, "is_finding", has_new_buyers)
    if how == "probed":
        monkeypatch.setattr(walk, "LONG", 5)
    if how == "cramped":
        monkeypatch.setattr(visits, "RATES", 12)
        monkeypatch.setattr(walk_loop, "ENDINGS", 1)
        monkeypatch.setattr(order, "BINS", 4)
        monkeypatch.setattr(order_kernels, "PIECE", 1)
    groups = some.GROUPS if mixed_levels else {}
    assume(brute_force.has_named_items(histories, groups, filters))
    options = {"min_count": 2, "max_items": 3, "min_confidence": 0, **gaps, **filters}
    tables = in_memory.mine_tables(histories, groups, links=True, **options, **lengths)
    frequent = brute_force.mine(histories, groups, patterns="all", **options)
    links = {p: n for p, n in frequent.items() if [*map(len, p)] == [1, 1]}
    assert {whole(row): row["freq"] for row in tables.links.to_pylist()} == links
    wanted = [p for p in frequent if len(p) > 1 and brute_force.passes_filters(p, lengths, groups)]
    assert sorted(map(whole, tables.rules.to_pylist())) == sorted(wanted)

    times = [time for baskets in histories for time, _ in baskets]
    width, seen = (max(times) - min(times)) // 5 + 1, brute_force.extended(histories, groups)

    def period_of(time):
        return (time - min(times)) // width

    for table in tables.links, tables.rules:
        assert_surprise(table, seen, brute_force.gaps_of(gaps), period_of, min_count=2)
    findings = tables.links.filter(has_new_buyers(tables.links)).to_pylist()
    assert_order(findings, seen, period_of)
    for name in OF_FINDINGS:
        assert tables.links[name].null_count == len(links) - len(findings)


@pytest.mark.parametrize(
    "filters", [{}, {"starts_with": "cot"}, {"containing": "cot"}, {"ends_with": "pram"}], ids=str
)
def test_dates_have_rates_by_week_and_every_possible_rule_is_a_test(filters):
    kept = {"cot", "pram", "tea", "cup", "item 0", "item 1", "item 2"}
    histories = [
        [(t, b & kept | {f"rare {n}"}) for t, b in h[:8]] for n, h in enumerate(shoppers(1))
    ]
    options = {"min_count": 2, "max_items": 2, "min_confidence": 0, "links": True}
    tables = in_memory.mine_tables(with_dates(histories), **options, **filters)
    pairs = [((a,), (b,)) for a in kept for b in kept - {a}]
    possible = sum(brute_force.passes_filters(pair, filters, {}) for pair in pairs)
    for table in tables.links, tables.rules:
        assert_surprise(table, histories, brute_force.NO_GAPS, lambda day: day // 7, 2, possible)
    findings = tables.links.filter(is_finding(tables.links)).to_pylist()
    assert findings
    assert_order(findings, histories, lambda day: day // 7, time_unit=86_400)


def test_the_least_confidence_changes_no_figure_of_the_rules_that_stay():
    options = {"min_count": 20, "max_items": 3, "links": True}
    every, confident = (
        in_memory.mine_tables(shoppers(0), min_confidence=least, **options).rules.to_pylist()
        for least in (0, 0.5)
    )
    assert confident == [rule for rule in every if rule["confidence"] >= 0.5] != every


def test_top_k_has_the_links_and_figures_of_a_lower_threshold():
    tables = in_memory.mine_tables(shoppers(0), top_k=80, links=True)
    assert tables.manifest.link_min_count < tables.least_freq
    named = in_memory.mine_tables(shoppers(0), min_count=tables.manifest.link_min_count, links=True)
    assert tables.links.to_pylist() == named.links.to_pylist() != []
