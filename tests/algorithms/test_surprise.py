import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import as_tuple
from spark_seqpat.analysis import surprise
from spark_seqpat.kernels import walk
from spark_seqpat.model.tables import is_finding
from spark_seqpat.report.findings import finding_sentences
from strategies import shoppers, with_dates

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")


def whole(rule):
    return as_tuple([*rule["antecedent"], rule["consequent"]])


def is_tested(rule):
    return len(rule[-1]) == 1 and not any(rule[-1][0] in element for element in rule[:-1])


def assert_columns(table, histories, gaps, period_of, possible):
    tested, p_values = [row for row in table.to_pylist() if is_tested(whole(row))], []
    assert table["q_value"].null_count == table["expected"].null_count == len(table) - len(tested)
    for row in tested:
        seen, mean = brute_force.new_buyers(whole(row), histories, gaps, period_of)
        assert (row["new_buyers"], row["expected"]) == (seen, pytest.approx(mean))
        assert row["surprise"] == (pytest.approx(seen / mean) if mean else None)
        p_values.append(1 - sum(mean**k / math.factorial(k) for k in range(seen)) / math.exp(mean))
    if possible is not None:
        expected = brute_force.q_values(p_values, possible)
        assert [row["q_value"] for row in tested] == pytest.approx(expected)


@pytest.mark.parametrize("how", ["walked", "probed", "cramped"])
@given(some.histories, some.gaps, some.filters, some.lengths, st.booleans())
def test_links_and_rules(monkeypatch, how, histories, gaps, filters, lengths, mixed_levels):
    monkeypatch.setattr(surprise, "NUMBERED_PERIODS", 3)
    if how == "probed":
        monkeypatch.setattr(walk, "LONG", 5)
    if how == "cramped":
        monkeypatch.setattr(surprise, "RATES", 6)
        monkeypatch.setattr(walk, "ENDINGS", 1)
    groups = some.GROUPS if mixed_levels else {}
    assume(brute_force.has_named_items(histories, groups, filters))
    options = {"min_count": 2, "max_items": 3, "min_confidence": 0, **gaps, **filters}
    tables = in_memory.mine_tables(histories, groups, links=True, **options, **lengths)
    frequent = brute_force.mine(histories, groups, patterns="all", **options)
    links = {p: n for p, n in frequent.items() if [*map(len, p)] == [1, 1]}
    assert {whole(row): row["freq"] for row in tables.links.to_pylist()} == links

    times = [time for baskets in histories for time, _ in baskets]
    width, seen = (max(times) - min(times)) // 3 + 1, brute_force.extended(histories, groups)
    for table in tables.links, tables.rules:
        assert_columns(
            table, seen, brute_force.gaps_of(gaps), lambda t: (t - min(times)) // width, None
        )


def test_planted_links_come_first_and_a_launch_is_no_finding():
    tables = in_memory.mine_tables(with_dates(shoppers(0)), min_count=20, max_items=2, links=True)
    found = tables.links["pattern"].filter(is_finding(tables.links)).to_pylist()
    assert (found[0], set(found[1:])) == ("cot → pram", {"tea → cup", "cup → tea"})
    assert tables.links["pattern"][:3].to_pylist() == found
    others = tables.links["freq"][3:].to_pylist()
    assert others == sorted(others, reverse=True)
    assert "item 0 → novelty" in tables.links["pattern"].to_pylist()
    heading, first, second = finding_sentences(tables)
    assert heading.startswith("3 findings among")
    assert first.startswith("After cot, 50 started buying pram, against ")
    assert ("either order" in first, "either order" in second) == (False, True)


@pytest.mark.parametrize(
    "filters", [{}, {"starts_with": "cot"}, {"containing": "cot"}, {"ends_with": "pram"}], ids=str
)
def test_dates_have_rates_by_week_and_every_possible_rule_is_a_test(filters):
    kept = {"cot", "pram", "tea", "cup"}
    histories = [
        [(t, b & kept | {f"rare {n} {t}"}) for t, b in h[:6]]
        for n, h in enumerate(shoppers(1)[:200])
    ]
    options = {"min_count": 5, "max_items": 2, "min_confidence": 0, "links": True}
    tables = in_memory.mine_tables(with_dates(histories), **options, **filters)
    pairs = [((a,), (b,)) for a in kept for b in kept - {a}]
    possible = sum(brute_force.passes_filters(pair, filters, {}) for pair in pairs)
    assert is_finding(tables.links).any()
    for table in tables.links, tables.rules:
        assert_columns(table, histories, brute_force.NO_GAPS, lambda day: day // 7, possible)


def test_top_k_has_the_links_that_are_as_frequent_as_its_last_pattern():
    tables = in_memory.mine_tables(shoppers(0), top_k=80, links=True)
    pairs = [p for p in tables.patterns.to_pylist() if [*map(len, p["sequence"])] == [1, 1]]
    assert sorted(tables.links["pattern"].to_pylist()) == sorted(p["pattern"] for p in pairs) != []
