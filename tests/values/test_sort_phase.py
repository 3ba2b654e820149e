"""Rows to histories, against a plain loop over the rows."""

from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import in_memory
from spark_seqpat import LimitError
from spark_seqpat.histories import census, fold, shared_items, shuffle
from spark_seqpat.mining.planning import plan_search

DAYS = ["2003-06-24", "25.06.2003", "2003-06-25", "2003-06-26"]
rows = st.tuples(
    st.sampled_from(["ann", " ann", "bob", "7", "cy", None, "NA"]),
    st.sampled_from([*DAYS, *DAYS, "0", "soon", None]),
    st.sampled_from(["a", "b", " b", "c", "", None]),
    st.sampled_from(["Tea", "tea", "Cup", None]),
    st.sampled_from([None, None, None, "where", "malformed:x"]),
)


def reason_of(customer, time, item, _, verdict):
    tests = {
        "malformed": verdict == "malformed:x",
        "no_customer": customer in (None, "NA"),
        "no_time": time in (None, "0"),
        "no_item": not item,
        "where": verdict == "where",
        "unreadable_time": time == "soon",
        "outside_period": time == DAYS[-1],
    }
    return next((reason for reason, applies in tests.items() if applies), None)


@given(
    st.lists(rows, min_size=3, max_size=40),
    st.sampled_from([1, 10**6]),
    st.sampled_from([0, 2, 99]),
)
def test_events_labels_and_the_account(monkeypatch, log, size, shared):
    monkeypatch.setattr(shuffle, "BUCKET", size)
    monkeypatch.setattr(shuffle, "ONE_ROUND", 3 if size == 1 else 4096)
    monkeypatch.setattr(shared_items, "MOST_SHARED", shared)
    monkeypatch.setattr(in_memory, "PARTITIONS", 12 if size == 1 else 3)
    monkeypatch.setattr(census, "HELD", size)
    monkeypatch.setattr(fold, "CHUNK", size)
    log = [*log, ("dee", DAYS[0], "a", None, None)]
    columns = [pa.array(column, "string") for column in zip(*log, strict=True)]
    table = pa.table(columns, ["customer", "time", "item", "label", "verdict"])
    settings = in_memory.settings_of(min_count=1, label="label", until=DAYS[-1])
    histories = in_memory.prepare(pa.Table.from_batches(table.to_batches(4)), settings)

    used = [row for row in log if reason_of(*row) is None]
    events = {(c.strip(), DAYS[2] if t == DAYS[1] else t, i.strip()) for c, t, i, *_ in used}
    assert in_memory.events_of(histories, histories.store.values) == sorted(events)
    size, items, *_ = histories.census
    assert size.account.skipped == Counter(filter(None, (reason_of(*row) for row in log)))
    assert (size.account.used, size.customers) == (len(used), len({c for c, *_ in events}))

    labels, buyers = defaultdict(Counter), Counter(i for _, i in {(c, i) for c, _, i in events})
    for _, _, item, label, _ in used:
        labels[item.strip()].update([label] if label else [])
    assert [tuple(row.values()) for row in items.to_pylist()] == [
        (item, buyers[item], min(labels[item], key=lambda n: (-labels[item][n], n), default=None))
        for item in sorted(buyers, key=lambda item: (-buyers[item], item))
    ]


def test_the_driver_is_told_of_the_commonest_items_only(monkeypatch):
    monkeypatch.setattr(census, "MOST_ITEMS", 10)
    log = [[(1, {"tea", f"voucher {customer}"})] for customer in range(50)]
    histories = in_memory.histories_of(log, in_memory.settings_of(min_count=2))
    found = histories.census
    assert (found.items["item"].to_pylist(), found.floor) == (["tea"], 2)
    with pytest.raises(LimitError, match="single items"):
        plan_search(histories, in_memory.settings_of(min_count=1))
