import pytest

import in_memory
from brute_force import history
from spark_seqpat import LimitError
from spark_seqpat.algorithms import dynamic_some
from strategies import random_histories

CHAIN = [history("a|b|c|d|e|f|g")] * 2


@pytest.mark.parametrize("algorithm", ["apriori-all", "apriori-some", "dynamic-some", "gsp"])
def test_a_named_algorithm_is_not_swapped_and_stops_at_the_limit(algorithm):
    histories = [[(1, set(map(str, range(40))))]] * 2
    said = r"litemset phase.*20,000 of max_patterns=.*algorithm='clospan'.*min_support="
    with pytest.raises(LimitError, match=said):
        in_memory.mine(histories, min_count=2, max_patterns=20_000, algorithm=algorithm)


def test_the_limit_is_exact_and_never_truncates():
    assert len(in_memory.mine(CHAIN, min_count=2, patterns="all", max_patterns=127)) == 127
    with pytest.raises(LimitError):
        in_memory.mine(CHAIN, min_count=2, patterns="all", max_patterns=126)


@pytest.mark.parametrize(
    ("module", "limit"), [(dynamic_some, "MAX_ON_THE_FLY"), (dynamic_some, "INTERMEDIATE_BUDGET")]
)
def test_dynamic_some_stops_when_its_candidates_outgrow_memory(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 50)
    with pytest.raises(LimitError, match="algorithm='apriori-some'"):
        in_memory.mine(CHAIN, min_count=2, algorithm="dynamic-some")


@pytest.mark.parametrize(
    "narrowing",
    [
        {"starts_with": "e"},
        {"ends_with": "e"},
        {"no_repeats": True},
        {"max_length": 2},
        {"max_items": 2},
        {"max_span": 3},
        {"max_skip": 0},
        {"from_first": True},
    ],
    ids=str,
)
def test_filters_shrink_the_search(narrowing):
    def candidates(**options):
        tables = in_memory.mine_tables(histories, min_count=4, patterns="all", **options)
        return sum(step.frequent for step in tables.manifest.passes[:-1])

    histories = random_histories(5, customers=(30, 30), baskets=(4, 7))
    assert candidates(**narrowing) < 0.8 * candidates()


def test_top_k_never_holds_what_a_low_threshold_would():
    wide = [[(1, set(map(str, range(40))))]] * 2
    assert len(in_memory.mine(wide + [history("x|y")] * 9, top_k=3, max_patterns=100)) == 3
