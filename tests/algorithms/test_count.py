import math
from collections import Counter
from datetime import datetime, timedelta
from functools import cache
from itertools import product

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from spark_seqpat import InputError, LimitError
from spark_seqpat.counting import cohort_kernels as kernels
from spark_seqpat.counting import cohorts
from spark_seqpat.counting import funnels as count
from spark_seqpat.counting import segment_ratios as compare
from spark_seqpat.counting.explanations import explain
from spark_seqpat.counting.matches import Wanted, match
from spark_seqpat.counting.named_patterns import listed_patterns, patterns_in
from spark_seqpat.kernels import walk
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.reading_options import Extras

MONDAY = datetime(2024, 1, 1)
elements = st.sets(st.sampled_from(["a", "b", "c", "absent", some.X]), min_size=1, max_size=2)
patterns = st.lists(elements.map(lambda e: tuple(sorted(e))), min_size=1, max_size=3).map(tuple)


def counted(rows, wanted, by=None, period=None, value=None, groups=None, **options):
    """`rows` are (customer, day, items, segment, value)."""
    settings = in_memory.settings_of(groups, min_count=1, **options)
    columns = dict(
        zip(
            ("customer", "time", "item", "by", "value"),
            map(list, zip(*rows, strict=True)),
            strict=True,
        )
    )
    columns["time"] = [MONDAY + timedelta(days=day) for day in columns["time"]]
    columns |= {
        "by": pa.array(columns["by"], pa.string()),
        "value": pa.array(columns["value"], "double"),
    }
    histories = in_memory.prepare(columns, settings, in_memory.taxonomy_of(groups))
    named = listed_patterns(pa.array([[list(e) for e in p] for p in wanted]), histories)
    timing = settings.timing(True)
    return count.count_patterns(
        histories, named, timing, Extras(by, value), period, PassLog()
    ).table


def segment_of(rows):
    having = [(-day, segment) for _, day, _, segment, _ in rows if segment is not None]
    return min(having, default=(0, None))[1]


def mantel_haenszel(strata):
    """From (ours with it, ours, others with it, others) for each band."""
    strata = [(a, n, c, m, n + m) for a, n, c, m in strata if n + m]
    top = sum(a * m / t for a, _, _, m, t in strata)
    bottom = sum(c * n / t for _, n, c, _, t in strata)
    if not (top and bottom):
        return [math.inf if top else 0 if bottom else None, None, None]
    spread = sum((a + c) * n * m / t**2 - a * c / t for a, n, c, m, t in strata)
    reach = math.exp(1.9599639845 * math.sqrt(max(spread, 0) / top / bottom))
    return [top / bottom, top / bottom / reach, top / bottom * reach]


def shrink_limits(monkeypatch, how):
    """Shrink the limits, so that a tiny log takes the paths that a large one would."""
    monkeypatch.setattr(cohorts, "ITEM_BANDS", 1)
    monkeypatch.setattr(cohorts, "BASKET_BANDS", 1)
    monkeypatch.setattr(kernels, "LARGE_COHORT", 2 if how == "in large cohorts" else 99)
    if how == "cramped":
        monkeypatch.setattr(count, "COHORT_COUNTS", 5)
        monkeypatch.setattr(count, "VALUES", 5)
        monkeypatch.setattr(compare, "PIECE", 5)
        monkeypatch.setattr(kernels, "HELD", 5)
        monkeypatch.setattr(walk, "LONG", 5)


def random_rows(histories, rng):
    """Shuffled rows with random segments and values.

    A basket becomes either one row, or a row for each item with one of the items repeated.
    """
    rows = [
        (customer, day, part, rng.choice(["x", "y", None]), rng.choice([1.25, -3.1, 7e6, None]))
        for customer, baskets in enumerate(histories)
        for day, items in baskets
        for part in rng.choice([[sorted(items)], [[item] for item in [*sorted(items), min(items)]]])
    ]
    rng.shuffle(rows)
    return rows


class Customer:
    """What `count` should make of one customer, worked out by brute force."""

    def __init__(self, rows, baskets, groups, gaps, by, weekly):
        self.rows, self.groups, self.gaps, self.weekly = rows, groups, gaps, weekly
        (self.baskets,) = brute_force.extended([baskets], groups)
        self.segment = segment_of(rows) if by else None
        # `shrink_limits` leaves one band for each doubling.
        self.band = sum(len(row[2]) for row in rows).bit_length(), len(baskets).bit_length()
        self.periods = {self.period_of(day) for day, _ in baskets}
        self.earliest_runs = cache(self._earliest_runs)

    def period_of(self, day):
        return day // 7 if self.weekly else 0

    def _earliest_runs(self, pattern):
        """For each step, its first and last day in the earliest match up to there, or None."""
        runs = brute_force.valid_runs(pattern, self.baskets, brute_force.gaps_of(self.gaps))
        return [min(step, key=lambda run: (run[1], -run[0]), default=None) for step in runs]

    def completes(self, pattern, period, step=-1):
        """Whether the customer first reaches this step of the pattern in this period."""
        run = self.earliest_runs(pattern)[step]
        return run is not None and self.period_of(run[1]) == period

    def last_step_value(self, pattern):
        first, last, *_ = self.earliest_runs(pattern)[-1]
        return sum(
            value or 0
            for _, day, items, _, value in self.rows
            if first <= day <= last
            and brute_force.with_groups(items, self.groups) & set(pattern[-1])
        )


def assert_funnel(row, pattern, period, ours):
    steps = [sum(c.completes(pattern, period, step) for c in ours) for step in range(len(pattern))]
    assert (row["steps"], row["freq"], row["customers"]) == (steps, steps[-1], len(ours))
    assert row["support"] == (steps[-1] / len(ours) if ours else None)


def assert_value(row, pattern, period, ours):
    value = sum(c.last_step_value(pattern) for c in ours if c.completes(pattern, period))
    assert row["value"] == pytest.approx(value, abs=1e-6)


def assert_ratios(row, pattern, period, ours, others):
    def tally(customers, band):
        in_band = [c for c in customers if c.band == band]
        return sum(c.completes(pattern, period) for c in in_band), len(in_band)

    bands = {c.band for c in ours + others}
    ratios = mantel_haenszel([(*tally(ours, band), *tally(others, band)) for band in bands])
    assert [row["ratio"], row["ratio_low"], row["ratio_high"]] == pytest.approx(ratios)


@pytest.mark.parametrize("how", ["walked", "in large cohorts", "cramped"])
@given(
    some.histories, st.lists(patterns, min_size=1, max_size=4, unique=True), some.gaps,
    st.booleans(), st.booleans(), st.booleans(), st.randoms(use_true_random=False),
)  # fmt: skip
def test_every_column(monkeypatch, how, histories, wanted, gaps, by, weekly, mixed_levels, rng):
    """Counting is the slow part, so each random log is counted once for all the columns."""
    shrink_limits(monkeypatch, how)
    rows, groups = random_rows(histories, rng), some.GROUPS if mixed_levels else {}
    options = {name: f"{n}d" if name in some.SPANS else n for name, n in gaps.items()}
    table = counted(
        rows, wanted, by and "by", "week" if weekly else None, "value", groups, **options
    )

    customers = [
        Customer([row for row in rows if row[0] == number], baskets, groups, gaps, by, weekly)
        for number, baskets in enumerate(histories)
    ]
    segments = sorted({c.segment for c in customers}, key=lambda s: (s is None, s))
    active = set().union(*(c.periods for c in customers))
    expected = product(wanted, segments, range(min(active), max(active) + 1))
    for row, (pattern, segment, period) in zip(table.to_pylist(), expected, strict=True):
        assert row.get("segment") == segment
        assert row.get("period", MONDAY.date()) == (MONDAY + timedelta(weeks=period)).date()
        ours = [c for c in customers if period in c.periods and c.segment == segment]
        others = [c for c in customers if period in c.periods and c.segment != segment]
        assert_funnel(row, pattern, period, ours)
        assert_value(row, pattern, period, ours)
        if by:
            assert_ratios(row, pattern, period, ours, others)


def test_the_test_is_the_usual_one_for_large_counts_and_wary_of_small_ones():
    def shoppers(segment, buyers, others):
        return [
            (f"{segment}{n}", 0, ["a" if n < buyers else "b"], segment, 0)
            for n in range(buyers + others)
        ]

    q_values = counted(shoppers("x", 5150, 4850) + shoppers("y", 4850, 5150), [[["a"]]], "by")[
        "q_value"
    ]
    z = 150 / math.sqrt(20_000 / 16)
    assert math.log(q_values[0].as_py()) == pytest.approx(
        math.log(math.erfc(z / math.sqrt(2))), rel=0.05
    )
    alone = counted(shoppers("x", 1, 0) + shoppers("y", 60, 940), [[["a"]]], "by")
    assert alone["q_value"][0].as_py() > 0.05


def test_a_segment_is_that_of_the_latest_row_even_within_one_basket():
    rows = [(1, 0.25, ["a"], "early", 0), (1, 0.5, ["b"], "late", 0), (1, 0.75, ["b"], None, 0)]
    assert counted(rows, [[["a", "b"]]], "by", basket="day").select(
        ["segment", "freq"]
    ).to_pylist() == [{"segment": "late", "freq": 1}]


def test_limits(monkeypatch):
    rows = [(n, n, ["a"], str(n), 1e13) for n in range(9)]
    with pytest.raises(InputError, match="value= is past"):
        counted(rows, [[["a"]]], value="value")
    for module, limit in (count, "MOST_ROWS"), (cohorts, "MOST_SEGMENTS"):
        monkeypatch.setattr(module, limit, 8)
        with pytest.raises(
            LimitError, match="limit is 8" if module is count else "more than 8 values"
        ):
            counted(rows, [[["a"]]], "by")


@pytest.mark.parametrize("long", [3, 10**6], ids=["probed", "walked"])
@given(some.histories, patterns, some.gaps, st.integers(1, 2))
def test_who_stalled(monkeypatch, long, histories, pattern, gaps, step):
    monkeypatch.setattr(walk, "LONG", long)
    assume(step < len(pattern))
    settings = in_memory.settings_of(min_count=1, **gaps)
    log = in_memory.histories_of(histories, settings)
    named = listed_patterns(pa.array([[list(element) for element in pattern]]), log)
    rows = match(log, Wanted.of(named, settings.timing(False), step)).to_pylist()
    runs = [brute_force.valid_runs(pattern, h, brute_force.gaps_of(gaps)) for h in histories]
    assert {row["customer"]: row["times"][-1] for row in rows} == {
        c: min(run.end for run in own[step - 1])
        for c, own in enumerate(runs)
        if own[step - 1] and not own[step]
    }
    log_end, limits = max(h[-1][0] for h in histories), brute_force.gaps_of(gaps)
    for row in rows:
        baskets, reached = histories[row["customer"]], runs[row["customer"]][step - 1]
        has_time = any(brute_force.is_in_time(r, baskets, log_end + 1, limits) for r in reached)
        waits = has_time and gaps.keys() & {"max_gap", "max_span"}
        at_once = *pattern[: step - 1], pattern[step - 1] + pattern[step]
        together = brute_force.freq(at_once, [baskets], limits)
        assert row["status"] == ("together" if together else "waiting" if waits else "stalled")
    explained = explain(log, named, Wanted.of(named, settings.timing(False), step), 2)
    assert +Counter(explained.statuses) == Counter(row["status"] for row in rows)


choices = st.lists(st.sets(st.sampled_from("abc"), min_size=1).map(sorted), min_size=1, max_size=2)


@given(some.histories, st.lists(choices, min_size=1, max_size=3), some.gaps)
def test_a_choice_is_served_by_any_of_its_items(histories, steps, gaps):
    histories = [*histories, [(0, {*"abc"})]]
    settings = in_memory.settings_of(min_count=1, **gaps)
    log, timing = in_memory.histories_of(histories, settings), settings.timing(False)
    named = patterns_in(log, [" -> ".join(" + ".join(map("|".join, step)) for step in steps)])
    plain = [*product(*(product(*step) for step in steps))]
    expected = [
        customer
        for customer, baskets in enumerate(histories)
        if any(brute_force.freq(p, [baskets], brute_force.gaps_of(gaps)) for p in plain)
    ]
    assert sorted(match(log, Wanted.of(named, timing))["customer"].to_pylist()) == expected
    table = count.count_patterns(log, named, timing, Extras(), None, PassLog()).table
    assert table["freq"].to_pylist() == [len(expected)]
    for _, baskets in explain(log, named, Wanted.of(named, timing), 1).histories:
        assert {basket.step for basket in baskets if basket.matched} == {*range(1, len(steps) + 1)}
        assert {name for b in baskets for name in b.matched + b.others} <= {*some.ITEMS}
