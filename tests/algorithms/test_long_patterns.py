import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
import in_memory
import strategies as some
from logs import answer
from spark_seqpat import LimitError
from spark_seqpat.algorithms import maximal, support_counter, threshold
from spark_seqpat.kernels import walk, walk_loop

pytestmark = pytest.mark.filterwarnings("ignore::spark_seqpat.SeqpatWarning")
PLANTS = {
    "kit": ["aklmn"],
    "chain": list("kalmn"),
    "repeats": ["ka"] * 3,
    "both": ["kl", "a", "km"],
}
served = some.some_of(
    min_gap=st.integers(0, 2),
    starts_with=st.sampled_from("abk"),
    ends_with=st.sampled_from("abk"),
    containing=st.sampled_from("ack"),
)


@st.composite
def planted(draw):
    """Some customers buy one planted pattern, among and within their other baskets."""
    histories, plant = draw(some.histories), PLANTS[draw(st.sampled_from(sorted(PLANTS)))]
    for baskets in histories[: draw(st.integers(2, 4))]:
        merged, time = dict(baskets[:3]), 0
        for element in plant:
            time += draw(st.integers(1, 3))
            merged[time] = merged.get(time, set()) | set(element)
        baskets[:] = sorted(merged.items())
    return histories


@pytest.mark.parametrize("how", ["named", "cramped", "probed", "auto"])
@given(planted(), st.sampled_from(["closed", "maximal"]), st.integers(2, 3), some.lengths, served)
def test_planted_patterns(monkeypatch, how, histories, kind, count, lengths, filters):
    monkeypatch.setattr(threshold, "TIES", 3)
    if how == "cramped":
        monkeypatch.setattr(support_counter, "BATCH", 100)
        monkeypatch.setattr(walk_loop, "ENDINGS", 1)
    if how == "probed":
        monkeypatch.setattr(walk, "LONG", 5)
    options = {"patterns": kind, "min_count": count, **lengths, **filters}
    if brute_force.has_named_items(histories, None, options):
        found = in_memory.mine(
            histories, algorithm="auto" if how == "auto" else "clospan", **options
        )
        assert found == brute_force.mine(histories, **options)


def parts(count):
    return [f"part {n:02}" for n in range(count)]


def among_others(plant):
    """A hundred of a thousand customers have the plant, and all buy other things."""
    rng = random.Random(0)
    histories = []
    for customer in range(1000):
        baskets = {rng.randrange(120): {f"other {rng.randrange(200)}"} for _ in range(8)}
        for place, element in enumerate(plant(customer) if customer < 100 else ()):
            baskets[2 * place] = baskets.get(2 * place, set()) | set(element)
        histories.append(sorted(baskets.items()))
    return histories


CHAIN = [[part] for part in parts(60)]


@pytest.mark.parametrize(
    ("histories", "count", "longest"),
    [
        ([list(enumerate(map(set, CHAIN)))] * 3, 2, CHAIN),
        ([[(1, set(parts(40)))]] * 2, 2, [parts(40)]),
        (among_others(lambda _: [parts(30)]), 50, [parts(30)]),
        (among_others(lambda n: [parts(3)] * (10 + n * 43 // 100)), 50, [parts(3)] * 31),
        (among_others(lambda _: CHAIN[:40]), 50, CHAIN[:40]),
    ],
    ids=["60 steps", "40 items", "kit", "subscription", "collection"],
)
def test_auto_changes_course_and_holds_few_patterns(histories, count, longest):
    tables = in_memory.mine_tables(histories, min_count=count)
    found = [pattern for pattern in answer(tables) if "part" in str(pattern)]
    assert found == [tuple(map(tuple, longest))]
    assert tables.manifest.algorithm == "clospan"
    assert "always come together: part 00, part 01, part 02" in tables.manifest.changed_course
    assert "changing to clospan" in [step.phase for step in tables.manifest.passes]
    assert max(s.candidates for s in tables.manifest.passes if s.phase == "maximal") < 2000


def test_where_clospan_cannot_serve_the_stop_names_the_cause():
    said = "For 100 customers, these always come together: part 00, .* and 22 more.*serve max_gap="
    with pytest.raises(LimitError, match=said):
        in_memory.mine(
            among_others(lambda _: [parts(30)]), min_count=50, max_gap=9, max_patterns=9999
        )


def test_an_answer_that_really_is_huge_stops():
    """Each customer lacks another item, so every subset is closed."""
    histories = [[(1, set(kit))] for kit in combinations(parts(30), 29)]
    with pytest.raises(LimitError, match="growth phase"):
        in_memory.mine(histories, min_count=2, max_patterns=20_000)


def test_the_backward_phase_tries_only_maximal_containers(monkeypatch):
    walked, cover = [], maximal.cover

    def counting_cover(block, *others):
        walked.append(len(block.histories) - 1)
        cover(block, *others)

    monkeypatch.setattr(maximal, "cover", counting_cover)
    histories = [list(enumerate(map(set, CHAIN[:18])))] * 2
    assert len(in_memory.mine(histories, min_count=2, algorithm="apriori-some")) == 1
    assert sum(walked) < 1000
