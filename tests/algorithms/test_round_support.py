"""A run that names no threshold, and the advice of one that stops at the limit."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import answer
from spark_seqpat import LimitError
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.model.passes import PassLog

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")


@given(some.histories, some.gaps, some.filters, st.sampled_from([12, 40, 10**6]))
def test_the_patterns_are_those_of_the_support_that_was_chosen(histories, gaps, filters, limit):
    assume(brute_force.has_named_items(histories, None, filters))
    options = {"max_items": 4, **gaps, **filters}
    try:
        tables = in_memory.mine_tables(histories, max_patterns=limit, **options)
    except LimitError:
        # Only a log in which too much is common to everyone may be refused.
        anywhere = brute_force.gaps_of(gaps)._replace(from_first=False)
        assert len(brute_force.frequent(histories, 2, anywhere, max_items=4)) > limit
        return
    named = in_memory.settings_of(min_support=tables.manifest.chosen_support)
    assert named.minimum_count(len(histories)) == tables.manifest.min_count
    assert answer(tables) == brute_force.mine(
        histories, min_count=tables.manifest.min_count, **options
    )


def test_the_choice_keeps_the_budget_and_links_go_lower_on_any_partitioning(monkeypatch):
    chosen = []
    for monkeypatched in 1, 5:
        monkeypatch.setattr(in_memory, "PARTITIONS", monkeypatched)
        tables = in_memory.mine_tables(
            some.shoppers(0), links=True, patterns="all", max_patterns=2000, min_confidence=0
        )
        chosen.append((tables.manifest.min_count, tables.manifest.link_min_count, answer(tables)))
    min_count, for_links, patterns = chosen[0]
    assert chosen[0] == chosen[1]
    assert 100 < len(patterns) <= 2000
    assert for_links == min(tables.links["freq"].to_pylist()) < min_count
    assert min(tables.rules["freq"].to_pylist()) >= min_count
    assert tables.links["pattern"][0].as_py() == "cot → pram"


def test_a_long_pattern_that_everyone_has_needs_no_threshold_either():
    tables = in_memory.mine_tables([[(1, set(map(str, range(40))))]] * 3)
    assert (tables.manifest.chosen_support, [len(p[0]) for p in answer(tables)]) == ("100%", [40])


@pytest.mark.parametrize(
    "options", [{}, {"patterns": "all"}, {"max_length": 1, "links": True}], ids=str
)
def test_a_run_that_stops_names_a_support_that_finishes(options):
    options = {"max_patterns": 3000, **options}
    with pytest.raises(LimitError) as stopped:
        in_memory.mine(some.shoppers(0), min_count=2, **options)
    (support,) = re.findall(r"It finishes with min_support='(.+?)'", str(stopped.value))
    assert in_memory.mine(some.shoppers(0), min_support=support, **options)


def test_a_search_that_is_sure_to_pass_the_limit_stops_long_before_it():
    histories = [[(day, {"abcdefgh"[day % 8]}) for day in range(40)]] * 2
    settings, log = in_memory.settings_of(min_count=2, patterns="all"), PassLog()
    with pytest.raises(LimitError, match="past the 5,000,000"):
        mine_histories(in_memory.histories_of(histories, settings), settings, log)
    phases = [step.phase for step in log.passes]
    assert sum(step.frequent for step in log.passes[: phases.index("checking the limit")]) < 500_000
