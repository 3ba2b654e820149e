"""What the first pass learns about some histories."""

from __future__ import annotations

import math
from typing import NamedTuple

import pyarrow as pa

from spark_seqpat.model.account import Account
from spark_seqpat.model.timing import FOREVER


class LogSize(NamedTuple):
    """The size of some histories, and the account of their rows. `tick` divides all their times."""

    account: Account
    customers: int = 0
    entries: int = 0
    largest_partition: int = 0
    widest_basket: int = 0
    first_time: int = FOREVER
    last_time: int = -FOREVER
    tick: int = 0

    def plus(self, other: LogSize) -> LogSize:
        return LogSize(
            Account.of(self.account.records() + other.account.records()),
            self.customers + other.customers,
            self.entries + other.entries,
            max(self.largest_partition, other.largest_partition),
            max(self.widest_basket, other.widest_basket),
            min(self.first_time, other.first_time),
            max(self.last_time, other.last_time),
            math.gcd(self.tick, other.tick),
        )


class Census(NamedTuple):
    """`items` has `item` and `freq`, commonest first. A row's number is the item's code."""

    log_size: LogSize
    min_count: int
    items: pa.Table
