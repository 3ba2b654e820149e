import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import answer
from spark_seqpat import UsageError
from spark_seqpat.algorithms import apriori_some, maximal, on_the_fly, support_counter, waves
from spark_seqpat.kernels import pairs, support, transform, walk, walk_loop

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")
ALGORITHMS = ["apriori-all", "apriori-some", "dynamic-some", "gsp", "clospan"]


@pytest.fixture(params=["roomy", "cramped", "long histories"])
def budgets(request, monkeypatch):
    """Cramped budgets send small inputs down the paths that large ones take."""
    if request.param == "cramped":
        for module, name, value in [
            (support_counter, "BATCH", 60),
            (support_counter, "SIEVE_ITEMS", 0),
            (support_counter, "SIEVE_WAIVES", 0),
            (waves, "LOOKAHEAD", 12),
            (apriori_some, "SKIP_BUDGET", 40),
            (maximal, "BLOCK", 10),
            (on_the_fly, "HELD", 20),
            (support, "PLANES_PER_ENTRY", 10**9),
            (transform, "PIECE", 4),
        ]:
            monkeypatch.setattr(module, name, value)
    if request.param == "long histories":
        monkeypatch.setattr(support, "MOST_PLANES", 0)
        monkeypatch.setattr(walk, "LONG", 5)
        monkeypatch.setattr(pairs, "LONG", 4)
        monkeypatch.setattr(pairs, "PIECE", 8)


def agree(histories, groups=None, **options):
    if not brute_force.has_named_items(histories, groups, options):
        with pytest.raises(UsageError, match="no item of the log is named"):
            in_memory.mine(histories, groups, **options)
        return
    expected = brute_force.mine(histories, groups, **options)
    assert in_memory.mine(histories, groups, **options) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(some.histories, st.integers(2, 3), some.lengths, st.integers(1, 3))
def test_every_algorithm_finds_the_maximal_patterns(
    budgets, algorithm, histories, count, lengths, step
):
    agree(histories, algorithm=algorithm, min_count=count, step=step, **lengths)


@pytest.mark.parametrize("algorithm", ["apriori-all", "gsp"])
@given(some.histories, some.goals, some.lengths, some.filters, st.integers(2, 8))
def test_kinds_filters_and_top_k(budgets, algorithm, histories, goal, lengths, filters, max_items):
    agree(histories, algorithm=algorithm, max_items=max_items, **goal, **lengths, **filters)


@given(some.histories, some.goals, some.gaps)
def test_time_constraints(budgets, histories, goal, gaps):
    agree(histories, max_items=5, **goal, **gaps)


@given(some.histories, some.goals, some.gaps, some.lengths, some.filters, st.booleans())
def test_everything_at_once(budgets, histories, goal, gaps, lengths, filters, mixed_levels):
    groups = some.GROUPS if mixed_levels else None
    agree(histories, groups, max_items=3 if groups else 5, **goal, **gaps, **lengths, **filters)


@given(some.histories, some.goals, some.gaps)
def test_mixed_levels(histories, goal, gaps):
    agree(histories, some.GROUPS, max_items=3, **goal, **gaps)


@given(some.histories, st.lists(st.integers(1, 4), min_size=12, max_size=12))
def test_apriori_some_is_right_whichever_lengths_it_skips(histories, jumps):
    run = in_memory.Run(histories, min_count=2)
    sequences = run.search()
    apriori_some.apriori_some(sequences, lambda k, _: k + jumps[k % 12])
    assert run.answer(sequences.frequent()) == brute_force.mine(histories, min_count=2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [{"algorithm": name} for name in ALGORITHMS] + [{"max_gap": 4, "window": 1}],
    ids=[*ALGORITHMS, "gaps"],
)
def test_histories_of_more_than_64_baskets(seed, options):
    """The filler z is frequent, so the first customer's other baskets really lie past the 64th."""
    first, second, third = some.random_histories(seed, customers=(3, 3), items="abc")
    long = [(time - 70, {"z"}) for time in range(70)] + first
    agree([long, [(0, {"z"}), *second], third], min_count=2, max_length=3, **options)


@given(some.histories, some.gaps, some.filters)
def test_times_at_both_ends_of_int64(histories, gaps, filters):
    ends = [[(t - 2**63 - 1 if t < 6 else t + 2**63 - 31, b) for t, b in h] for h in histories]
    agree(ends, min_count=2, max_items=4, min_confidence=0, **gaps, **filters)


def test_a_basket_of_thousands_of_items():
    wide = {f"i{n}" for n in range(3000)}
    histories = [[(1, wide), (2, {"z"})], *([(1, {item}), (2, {"z"})] for item in wide)]
    assert in_memory.mine(histories, min_count=2) == {((item,), ("z",)): 2 for item in wide}


def test_outputs_larger_than_the_kernels_buffers():
    items = [f"i{n:04}" for n in range(1500)]
    assert len(items) ** 2 / 2 > max(pairs.PIECE, walk_loop.PIECE)
    run = in_memory.Run([list(enumerate({item} for item in items))] * 2, min_count=2)
    rows, freq, *_ = run.counter.count_ordered(len(items), "test", 2)
    assert len(rows) == 1500 * 1499 // 2
    assert (rows[:, 0] < rows[:, 1]).all()
    assert set(freq) == {2}
    patterns = run.search().space.as_patterns([rows])
    assert set(run.counter.count(patterns, "test")) == {2}


@pytest.mark.parametrize("gaps", [{}, {"max_gap": 9, "window": 1}], ids=str)
def test_the_sieve_sends_fewer_pairs_and_loses_none(monkeypatch, gaps):
    monkeypatch.setattr(support_counter, "SIEVE_ITEMS", 0)
    histories = some.random_histories(0, customers=(300, 300), items="abcdefghijklmnop")
    options = {"min_count": 14, "max_items": 2, "patterns": "all", **gaps}
    tables = in_memory.mine_tables(histories, **options)
    assert answer(tables) == brute_force.mine(histories, **options)
    sieves = [step for step in tables.manifest.passes if step.phase == "sieve"]
    assert len(sieves) == 2
    assert sieves[0].frequent < sieves[0].candidates
    assert any(len(pattern) == 2 for pattern in answer(tables))
