"""Whole commands on large and on awkward inputs, with their peak memory."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.enlarged import original
from bench.measure import SEQPAT, read_folder, run_command, table
from bench.workloads import JOURNEY_FLAGS, QUEST_FLAGS, RETAIL_FLAGS, Places

HEADINGS = [
    "Run",
    "Exit code",
    "Seconds",
    "In passes",
    "Driver, GB",
    "JVM, GB",
    "Largest worker, GB",
]


def _mine(places: Places, name: str, *arguments: object, heap: str = "4g") -> list[Any]:
    output = places.out / "scale"
    saving = "--output", output, "--overwrite", "--conf", f"spark.driver.memory={heap}"
    done = run_command([*SEQPAT, "mine", *arguments, *saving])
    with (places.out / "commands.log").open("a") as log:
        log.write(f"{name}\n{done.output}\n")
    passes = read_folder(output).manifest.passes if done.exit_code == 0 else []
    seconds = sum(step.seconds for step in passes) or ""
    return [name, str(done.exit_code), done.seconds, seconds, *(f"{gb:.2f}" for gb in done[2:5])]


def _quest(places: Places, customers: int, *options: object) -> Path:
    path = places.out / "-".join(["quest", str(customers), *map(str, options)])
    if not (path / "_SUCCESS").exists():
        done = run_command([*SEQPAT, "generate", path, "--customers", customers, *options])
        print(f"Generated {customers:,} customers in {done.seconds:.0f} s.", file=sys.stderr)
    return path


def scale(places: Places) -> None:
    small = _quest(places, 250_000)
    options = *QUEST_FLAGS, "--min-support", "0.25%"

    def rows() -> Iterator[list[Any]]:
        yield _mine(places, "Quest 0.25%, 250,000 customers", small, *options)
        yield _mine(
            places,
            "… 250,000 customers, with too little memory for the blocks",
            small,
            *options,
            "--conf",
            "spark.memory.fraction=0.1",
            heap="1g",
        )
        yield _mine(
            places,
            "… 250,000 customers and a robot with 100,000 baskets",
            small,
            _robot(places, small),
            *options,
        )

    table(HEADINGS, rows())


def limits(places: Places) -> None:
    wide = places.out / "wide.spmf"
    wide.write_text((" ".join(map(str, range(40))) + " -1 -2\n") * 2)

    def rows() -> Iterator[list[Any]]:
        many, options = _many_items(places), (*QUEST_FLAGS, "--min-count", 20)
        yield _mine(places, "50,000 frequent items", many, *options, heap="2g")
        robot = _robot(places, many)
        yield _mine(places, "… and a robot that buys them all", many, robot, *options, heap="2g")
        for name, kind in ("Two customers share a 40-item basket", "maximal"), ("… `all`", "all"):
            yield _mine(places, name, wide, "--min-count", 2, "--patterns", kind, heap="1g")
        kit = _with_a_kit(places), *RETAIL_FLAGS, "--min-support", "2%"
        yield _mine(places, "Retail 2%, and a kit of 30 items for 200 customers", *kit, heap="1g")
        guest = _with_a_guest(places), *RETAIL_FLAGS, "--min-support", "1%", "--window", "1d"
        yield _mine(places, "Retail and one id with 2 million rows, `--window 1d`", *guest)
        journey = places.journey / "transactions.parquet"
        yield _mine(
            places, "Journey 0.5%", journey, *JOURNEY_FLAGS, "--min-support", "0.5%", heap="1g"
        )

    table(HEADINGS, rows())


def _robot(places: Places, log: Path) -> Path:
    """One customer who buys the log's first half million rows, five to a basket."""
    rows, path = pq.read_table(log).slice(0, 500_000), places.out / "robot.parquet"
    times = np.arange(len(rows)) // 5
    robot = {"customer": np.full(len(rows), -1), "time": times, "item": rows["item"]}
    pq.write_table(pa.table(robot).cast(rows.schema), path)
    return path


def _with_a_guest(places: Places) -> Path:
    """Online Retail, and one customer who has random rows of it at random times."""
    log, random, path = (
        original(places, "Retail"),
        np.random.default_rng(0),
        places.out / "guest.parquet",
    )
    times = log["InvoiceDate"].to_numpy()
    rows = log.take(random.integers(len(log), size=2_000_000))
    guest = {name: rows[name] for name in rows.column_names}
    guest["CustomerID"] = np.zeros(len(rows), np.int64)
    guest["InvoiceDate"] = times.min() + random.random(len(rows)) * (times.max() - times.min())
    pq.write_table(pa.concat_tables([log, pa.table(guest, log.schema)]), path)
    return path


def _with_a_kit(places: Places) -> Path:
    """Online Retail, with 30 more items in one basket of each of 200 customers."""
    log, path = original(places, "Retail"), places.out / "kit.parquet"
    bought = log.drop_null().filter(pc.field("Quantity") > 0)
    firsts = np.unique(bought["CustomerID"].to_numpy(), return_index=True)[1]
    rows = bought.take(np.repeat(np.random.default_rng(0).choice(firsts, 200, replace=False), 30))
    codes = pa.array([f"KIT{n}" for n in range(30)] * 200)
    kit = rows.set_column(rows.column_names.index("StockCode"), "StockCode", codes)
    pq.write_table(pa.concat_tables([log, kit]), path)
    return path


def _many_items(places: Places) -> Path:
    """100,000 customers buy 40 of 50,000 equally likely items, in 10 baskets."""
    rows, path = np.arange(4_000_000), places.out / "many-items.parquet"
    items = np.random.default_rng(0).integers(50_000, size=len(rows))
    pq.write_table(pa.table({"customer": rows // 40, "time": rows % 10, "item": items}), path)
    return path
