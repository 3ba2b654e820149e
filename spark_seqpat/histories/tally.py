"""What is learnt about a log while it is scanned. It is small, and tallies add up in any order."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_seqpat.kernels.grouping import numbered
from spark_seqpat.model.account import Account, Reason
from spark_seqpat.model.clock import Clock
from spark_seqpat.model.ragged import Ints
from spark_seqpat.values.readings import Surveys, added
from spark_seqpat.values.survey import Survey

# A reason's number is its place in this list, so the least number is the first reason that applies.
REASONS = list(Reason)
USABLE = len(REASONS)


@dataclass(frozen=True)
class Tally:
    """What some chunks of rows have shown.

    `skipped` counts the rows that were not packed. `if_numbers` has more such rows, whose time is a
    placeholder such as 0. Whether that means "no time" depends on whether the column holds dates,
    which we learn only after the scan, so they are counted apart.
    """

    skipped: Account = field(default_factory=Account)
    if_numbers: Account = field(default_factory=Account)
    survey: Survey = field(default_factory=Survey)
    columns: Surveys = field(default_factory=dict)  # of the text columns that SQL uses
    rounded_id: str = ""  # an id that a spreadsheet has spoilt, if there is one
    entries: int = 0  # the items in all packed baskets
    id_bytes: int = 0  # about how many bytes their times, ids and labels take in the shuffle
    common_items: tuple[pa.Table, ...] = ()  # the proposals of `shared_items.py`
    types: dict[str, pa.DataType] = field(default_factory=dict)  # as `Baskets.own_types` has them
    chunks: int = 0  # the pieces in which they were packed
    tasks: int = 0  # the tasks that packed any

    def plus(self, other: Tally) -> Tally:
        return Tally(
            self.skipped.plus(other.skipped),
            self.if_numbers.plus(other.if_numbers),
            self.survey.plus(other.survey),
            added(self.columns, other.columns),
            max(self.rounded_id, other.rounded_id),
            self.entries + other.entries,
            self.id_bytes + other.id_bytes,
            self.common_items + other.common_items,
            self.types | other.types,
            self.chunks + other.chunks,
            self.tasks + other.tasks,
        )

    def skipped_under(self, clock: Clock) -> Account:
        """Return all the skipped rows, now that the clock tells what a placeholder means."""
        if_dates = Account.of(Reason.NO_TIME, self.if_numbers.read)
        return self.skipped.plus(if_dates if clock.instants else self.if_numbers)


class Verdicts:
    """What the reader has found wrong with each row, as `reason` or `reason:detail`, or null."""

    def __init__(self, rows: pa.Table) -> None:
        self._codes: Ints = np.full(len(rows), -1, np.int32)
        distinct = pa.array([], pa.string())
        if "verdict" in rows.column_names:
            self._codes, distinct = numbered(rows["verdict"])
        parts = pc.extract_regex(distinct, "(?s)^(?P<reason>[a-z_]+):?(?P<detail>.*)")
        reasons, self._details = parts.flatten()
        numbers = pc.index_in(reasons, pa.array([reason.value for reason in REASONS])).to_numpy()
        self.reasons: Ints = np.append(numbers, USABLE).astype(np.int8)[self._codes]

    def account(self, reasons: Ints) -> Account:
        """Return the account of the rows that are not USABLE, given each row's reason."""
        account, skipped = Account(), np.flatnonzero(reasons != USABLE)
        reasons = reasons[skipped]
        for number in np.flatnonzero(np.bincount(reasons)):
            rows, reason = skipped[reasons == number], REASONS[number]
            codes = np.unique(self._codes[rows[self.reasons[rows] == number]])
            details = self._details.take(codes)
            if reason is Reason.WHERE_BLANK:
                columns = frozenset(filter(None, details.to_pylist()))
                account = account.plus(Account(blank_columns=columns))
            account = account.plus(Account.of(reason, len(rows), pc.min(details).as_py()))
        return account
