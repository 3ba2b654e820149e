"""The pieces of the shuffle, each against the plain way of doing its job."""

import pickle
from collections import Counter
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import in_memory
from spark_seqpat.histories import parcels, shuffle
from spark_seqpat.histories.fold import fold
from spark_seqpat.histories.tally import Tally
from spark_seqpat.kernels.grouping import by_owner_and_time, numbered
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ragged import Stepped

TYPES = {"number": pa.int64(), "text": pa.string(), "value": pa.float64(), "key": pa.binary()}
int64s = st.integers(-(2**63), 2**63 - 1) | st.integers(0, 300) | st.just(0)
cells = st.tuples(
    st.none() | int64s,
    st.none() | st.text(max_size=3),
    st.none() | st.floats(allow_nan=False),
    st.none() | st.binary(max_size=3),
)


@example([[[(1, "", 0.0, b"")]], [[], [(2**40, "", 0.0, b"")]], [[]]])
@given(st.lists(st.lists(st.lists(cells, max_size=4), min_size=1, max_size=3), min_size=1))
def test_parcels_of_several_senders_open_as_their_rows(senders):
    sent = []
    for groups in senders:
        rows, starts = [r for g in groups for r in g], np.cumsum([0, *map(len, groups)])
        columns = {
            name: (pa.array([row[n] for row in rows], kind), starts)
            for n, (name, kind) in enumerate(TYPES.items())
        }
        sent += parcels.cut(columns).to_pylist()
    opened = pa.table(parcels.joined(pa.array(sent), TYPES))
    assert opened.schema == pa.schema(TYPES)
    received = [tuple(row.values()) for row in opened.to_pylist()]
    assert received == [row for groups in senders for group in groups for row in group]


@given(st.lists(int64s), st.sampled_from([1, 7, 86_400_000_000]))
def test_stepped_values_come_back_whole(values, unit):
    values = np.array([value // unit * unit if value > 0 else value for value in values], np.int64)
    assert pickle.loads(pickle.dumps(Stepped.of(values))).values.tolist() == values.tolist()


@pytest.mark.parametrize("distinct", [1, 3000, 10**15])
def test_numbering_and_sorting_many_rows(distinct):
    random = np.random.default_rng(0)
    values = random.integers(-distinct, distinct, 50_000) << 10
    places, ids = numbered(pa.array(values))
    assert ids.to_pylist() == list(dict.fromkeys(values.tolist()))
    assert (ids.to_numpy()[places] == values).all()
    owners = random.zipf(1.5, len(values)) % 500
    assert (by_owner_and_time(owners, 500, values) == np.lexsort((values, owners))).all()


def test_customers_whose_hashes_are_equal_stay_apart(monkeypatch):
    monkeypatch.setattr(shuffle, "hashes_of", lambda ids: np.zeros(len(ids), np.uint64))
    ids = ["7", "07", str(2**64 + 7), "a" * 64, "a" * 63 + "b"]
    events, _ = in_memory.read({"customer": ids, "time": [1] * 5, "item": ["tea"] * 5})
    assert events == sorted((customer, 1, "tea") for customer in ids)


def dealt(buckets, stripes=1):
    """Deal a chunk of 200,000 labelled rows as if the log had this many buckets."""
    random, options = np.random.default_rng(0), in_memory.settings_of(min_count=1, label="label")
    items = [f"item {number}" for number in random.integers(4000, size=200_000)]
    who = random.integers(10**6, size=10_000).repeat(20)
    rows = pa.table({"customer": who, "time": who % 700, "item": items, "label": items})
    ((tally, chunk),) = fold(rows.to_batches(), options)
    plan = shuffle.Shuffle.of(options, Clock("number"), tally, 1)
    return replace(plan, buckets=buckets, stripes=stripes).deal(chunk, task=5)


def test_the_bytes_of_a_row_hardly_depend_on_the_number_of_buckets():
    assert dealt(2500).cells.nbytes < 1.5 * dealt(8).cells.nbytes < 1.5 * 3 * 200_000


def test_a_huge_log_is_dealt_to_few_places_in_each_round():
    options = in_memory.settings_of(min_count=1)
    rows = pa.table({"customer": [1], "time": [1], "item": [1]})
    tally = reduce(Tally.plus, (tally for tally, _ in fold(rows.to_batches(), options)))
    plan = shuffle.Shuffle.of(
        options, Clock("number"), replace(tally, entries=10**11, tasks=9999), 8
    )
    assert (plan.stripes, plan.buckets) == (158, 158 * 159)
    sent = Counter(dealt(plan.buckets, plan.stripes).numbers.tolist())
    assert sent == Counter(range(5 * 159, 6 * 159))
