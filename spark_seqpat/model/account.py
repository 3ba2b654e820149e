"""What became of every row of the input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from spark_seqpat.model.errors import InputError


class Reason(str, Enum):
    """Why a row was not used. The values are the manifest's keys."""

    NO_CUSTOMER = "no_customer"
    NO_TIME = "no_time"
    NO_ITEM = "no_item"
    WHERE = "where"
    OUTSIDE_PERIOD = "outside_period"
    MALFORMED = "malformed"
    UNREADABLE_TIME = "unreadable_time"
    UNREADABLE_NUMBER = "unreadable_number"
    UNDECODABLE = "undecodable"
    OPEN_QUOTE = "open_quote"


WORDS = {
    Reason.NO_CUSTOMER: "with no customer",
    Reason.NO_TIME: "with no time",
    Reason.NO_ITEM: "with no item",
    Reason.WHERE: "left out by --where",
    Reason.OUTSIDE_PERIOD: "outside the period",
    Reason.MALFORMED: "malformed",
    Reason.UNREADABLE_TIME: "with an unreadable time",
    Reason.UNREADABLE_NUMBER: "with an unreadable number",
    Reason.UNDECODABLE: "with bytes that do not decode",
    Reason.OPEN_QUOTE: "with a quoted cell that runs over further rows",
}

# Skipping these would lose an unknown share of the log, so --skip-bad-rows does not apply.
_FATAL = {
    Reason.UNDECODABLE: "Name the file's encoding, as in --encoding windows-1252 or windows-1251.",
    Reason.OPEN_QUOTE: "Close the quote, or give --multiline if the cell really holds those lines.",
}
_BAD = {
    Reason.MALFORMED: "Mend the file,",
    Reason.UNREADABLE_TIME: "Give its spelling with --time-format,",
    Reason.UNREADABLE_NUMBER: "--where compares it with a number: quote that to compare text,",
}


@dataclass
class Account:
    used: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[tuple[str | None, int, str | None]]) -> Account:
        """Add up (reason, rows, example) records. A reason of None means used."""
        account = cls()
        for reason, rows, example in records:
            if reason is None:
                account.used += rows
            elif rows:
                account.skipped[reason] += rows
                if example is not None:
                    account.examples[reason] = min(example, account.examples.get(reason, example))
        return account

    def records(self) -> list[tuple[str | None, int, str | None]]:
        skipped = [
            (reason, rows, self.examples.get(reason)) for reason, rows in self.skipped.items()
        ]
        return [(None, self.used, None), *skipped]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Account:
        return cls(stored["used"], Counter(stored["skipped"]))

    @property
    def read(self) -> int:
        return self.used + self.skipped.total()

    def as_json(self) -> dict[str, Any]:
        skipped = {
            reason.value: self.skipped[reason.value] for reason in Reason if reason in self.skipped
        }
        return {"read": self.read, "used": self.used, "skipped": skipped}

    def check(self, skip_bad_rows: bool) -> None:
        """Stop at bad rows, naming one of them."""
        remedies = _FATAL | {
            reason: f"{remedy} or leave such rows out with --skip-bad-rows."
            for reason, remedy in _BAD.items()
            if not skip_bad_rows
        }
        for reason, remedy in remedies.items():
            if rows := self.skipped[reason.value]:
                raise InputError(
                    f"{counted(rows, 'row')} {WORDS[reason]}, such as "
                    f"{self.examples[reason.value]}. {remedy}"
                )

    def require_rows(self) -> None:
        if not self.used:
            why = describe_skipped(self.as_json()["skipped"])
            raise InputError(
                f"No usable rows: {why}. Check the column names, --where and the dates given."
                if why
                else "No usable rows: the input has none, or none in the period."
            )


def describe_skipped(skipped: dict[str, int]) -> str:
    return ", ".join(f"{rows:,} {WORDS[Reason(reason)]}" for reason, rows in skipped.items())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
