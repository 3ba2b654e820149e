"""Small random logs and options. Few items and close times make the awkward cases common."""

import random
from datetime import datetime, timedelta
from itertools import accumulate

from hypothesis import strategies as st

ITEMS = "abcde"
# e has no group, and c sits in two.
X, Y, Z = "[Z > X]", "[Y]", "[Z]"
GROUPS = {"a": [X, Z], "b": [X, Z], "c": [X, Y, Z], "d": [Y], X: [Z]}


def random_histories(
    seed, customers=(2, 7), baskets=(1, 6), items=ITEMS, widths=(1, 1, 1, 2, 2, 3)
):
    rng = random.Random(seed)
    items = items[: rng.randint(min(3, len(items)), len(items))]
    return [
        [
            (time, set(rng.choices(items, k=rng.choice(widths))))
            for time in accumulate(rng.choices([1, 1, 2, 3, 5], k=rng.randint(*baskets)))
        ]
        for _ in range(rng.randint(*customers))
    ]


@st.composite
def _histories(draw):
    """Drawn piece by piece, so that Hypothesis can shrink a failing log."""
    items = st.sampled_from(ITEMS[: draw(st.integers(3, len(ITEMS)))])
    step = st.sampled_from([1, 1, 2, 3, 5])

    def history():
        times = accumulate(draw(step) for _ in range(draw(st.integers(1, 6))))
        widths = st.sampled_from([1, 1, 1, 2, 2, 3])
        return [(time, {draw(items) for _ in range(draw(widths))}) for time in times]

    return [history() for _ in range(draw(st.integers(2, 7)))]


histories = _histories()


def some_of(**options):
    return st.fixed_dictionaries({}, optional=options)


gaps = some_of(
    window=st.integers(0, 3),
    min_gap=st.integers(0, 2),
    max_gap=st.integers(3, 7),
    max_span=st.integers(3, 9),
    max_skip=st.integers(0, 1),
    from_first=st.just(True),
)
# The constraints that are lengths of time.
SPANS = {"window", "min_gap", "max_gap", "max_span"}
lengths = some_of(min_length=st.integers(1, 2), max_length=st.integers(2, 5))
filters = some_of(
    no_repeats=st.just(True),
    starts_with=st.sampled_from(["a", "b", X]),
    ends_with=st.sampled_from("abc"),
    containing=st.sampled_from(["a", "c", Y]),
)
goals = st.one_of(
    st.fixed_dictionaries(
        {"min_count": st.integers(2, 3), "patterns": st.sampled_from(["all", "closed", "maximal"])}
    ),
    st.fixed_dictionaries({"top_k": st.integers(1, 30)}),
)


def shoppers(seed):
    """`pram` soon follows `cot`, `tea` and `cup` go together, and `novelty` is launched late."""
    rng, histories = random.Random(seed), []
    for customer in range(600):
        days = sorted(rng.sample(range(200), rng.choice([4, 8, 30])))
        baskets = [{f"item {int(3000 * rng.random() ** 3)}" for _ in range(3)} for _ in days]
        for day, basket in zip(days, baskets, strict=True):
            if day > 150 and rng.random() < 0.3:
                basket.add("novelty")
        for items, every in (("cot", "pram"), 12), (rng.sample(["tea", "cup"], 2), 7):
            if customer % every == 0:
                first = rng.randrange(len(days) - 1)
                places = first, min(first + rng.randint(1, 3), len(days) - 1)
                for item, place in zip(items, places, strict=True):
                    baskets[place].add(item)
        histories.append(list(zip(days, baskets, strict=True)))
    return histories


def with_dates(histories):
    """Day 0 is a Monday."""
    return [
        [(datetime(2024, 1, 1) + timedelta(days=day), items) for day, items in h] for h in histories
    ]
