"""What became of every row of the input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from spark_seqpat.model.errors import InputError


class Fate(str, Enum):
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
    Fate.NO_CUSTOMER: "with no customer",
    Fate.NO_TIME: "with no time",
    Fate.NO_ITEM: "with no item",
    Fate.WHERE: "left out by --where",
    Fate.OUTSIDE_PERIOD: "outside the period",
    Fate.MALFORMED: "malformed",
    Fate.UNREADABLE_TIME: "with an unreadable time",
    Fate.UNREADABLE_NUMBER: "with an unreadable number",
    Fate.UNDECODABLE: "with bytes that do not decode",
    Fate.OPEN_QUOTE: "with a quoted cell that runs over further rows",
}

# Skipping these would lose an unknown share of the log, so --skip-bad-rows does not apply.
_FATAL = {
    Fate.UNDECODABLE: "Name the file's encoding, as in --encoding windows-1252 or windows-1251.",
    Fate.OPEN_QUOTE: "Close the quote, or give --multiline if the cell really holds those lines.",
}
_BAD = {
    Fate.MALFORMED: "Mend the file,",
    Fate.UNREADABLE_TIME: "Give its spelling with --time-format,",
    Fate.UNREADABLE_NUMBER: "--where compares it with a number: quote that number to compare text,",
}


@dataclass
class Account:
    used: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[tuple[str | None, int, str | None]]) -> Account:
        """Add up (fate, rows, example) records. A fate of None means used."""
        account = cls()
        for fate, rows, example in records:
            if fate is None:
                account.used += rows
            elif rows:
                account.skipped[fate] += rows
                if example is not None:
                    account.examples[fate] = min(example, account.examples.get(fate, example))
        return account

    def records(self) -> list[tuple[str | None, int, str | None]]:
        skipped = [(fate, rows, self.examples.get(fate)) for fate, rows in self.skipped.items()]
        return [(None, self.used, None), *skipped]

    def as_json(self) -> dict[str, Any]:
        skipped = {fate.value: self.skipped[fate.value] for fate in Fate if fate in self.skipped}
        return {"read": self.used + self.skipped.total(), "used": self.used, "skipped": skipped}

    def check(self, skip_bad_rows: bool) -> None:
        """Stop at bad rows, naming one of them."""
        remedies = _FATAL | {
            fate: f"{remedy} or leave such rows out with --skip-bad-rows."
            for fate, remedy in _BAD.items()
            if not skip_bad_rows
        }
        for fate, remedy in remedies.items():
            if rows := self.skipped[fate.value]:
                raise InputError(
                    f"{counted(rows, 'row')} {WORDS[fate]}, such as "
                    f"{self.examples[fate.value]}. {remedy}"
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
    return ", ".join(f"{rows:,} {WORDS[Fate(fate)]}" for fate, rows in skipped.items())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
