"""Compiling every kernel ahead of a job, by running each analysis on a tiny log without Spark."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spark_seqpat.counting.funnels import count_patterns
from spark_seqpat.counting.matches import Wanted, match
from spark_seqpat.counting.named_patterns import patterns_of
from spark_seqpat.histories.memory_store import sort_in_memory
from spark_seqpat.kernels import machine_code, pairs, walk
from spark_seqpat.mining.phases import mine_histories
from spark_seqpat.model.errors import SetupError
from spark_seqpat.model.passes import PassLog
from spark_seqpat.model.reading_options import Extras
from spark_seqpat.model.settings import Settings
from spark_seqpat.model.timing import DAY
from spark_seqpat.offers.backtest import score_split
from spark_seqpat.offers.predictions import predict
from spark_seqpat.offers.request import Request

# Between them, these searches reach every way of counting.
SEARCHES: list[dict[str, Any]] = [
    {"min_confidence": 0},
    {"min_confidence": 0, "max_gap": "30d", "window": "1d", "starts_with": "0"},
    {"algorithm": "apriori-some", "links": False},
    {"algorithm": "dynamic-some", "links": False},
    {"algorithm": "clospan", "links": False},
]


def compile_kernels() -> Path:
    """Compile the kernels into the package's own folder, and return that folder."""
    rehearse()
    folder = machine_code.shipped_folder()
    try:
        for name in machine_code.in_use:
            machine_code.write(Path(str(folder)), name)
    except OSError as error:
        raise SetupError(
            f"The kernels cannot be saved in the package: {error}. Run this as the user who "
            "installed it."
        ) from None
    return Path(str(folder))


def rehearse() -> None:
    """Call every kernel with the types of arguments that a job gives it."""
    rows = _log()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for search in SEARCHES:
            _analyse(rows, search)
        # One customer who has a very long history is searched by other kernels.
        times = pa.array(np.arange(max(pairs.LONG, walk.LONG) + 1) * 1_000_000, rows["time"].type)
        robot = rows.take(np.zeros(len(times), np.int64)).set_column(1, "time", times)
        _analyse(
            pa.concat_tables([rows, robot]), {"max_gap": "30d", "max_length": 3, "from_first": True}
        )


def _analyse(rows: pa.Table, search: dict[str, Any]) -> None:
    columns = {name: name for name in ("customer", "time", "item")}
    settings = Settings.of(columns | {"min_support": "5%"} | search)
    histories, timing = sort_in_memory(rows, settings, tasks=2), settings.timing(instants=True)
    result = mine_histories(histories, settings, PassLog())
    if result.rules is None:
        return
    named = patterns_of(result)
    match(histories, Wanted.of(named, timing))
    for period in None, "month":
        count_patterns(histories, named, timing, Extras(by="by", value="value"), period, PassLog())
    for request in Request(), Request(new_only=True):
        predict(result, histories, request, None)
    split = "1970-05-01"
    before = histories.within(until=split)
    earlier = mine_histories(before, replace(settings, until=split), PassLog())
    list(score_split(earlier, before, split, "28d", Request()))


def _log() -> pa.Table:
    """Return random purchases, in which a third of the customers also buy 20, 21 and 22 in turn."""
    random, planted = np.random.default_rng(0), np.arange(300)
    customers = np.append(random.integers(300, size=1500), planted // 3)
    days = np.append(random.integers(25, size=1500) * 7, planted // 3 + planted % 3 * 9)
    items = np.append(np.minimum(random.geometric(0.2, 1500), 20) - 1, 20 + planted % 3)
    return pa.table(
        {
            "customer": customers,
            "time": pa.array(days * DAY, pa.timestamp("us")),
            "item": items.astype(str),
            "by": customers % 2,
            "value": np.ones(len(items)),
        }
    )
