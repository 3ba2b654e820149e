"""How an option is declared: once, as a field of a dataclass.

    max_gap: Duration | None = declare("SPAN", "The longest wait.", Group.TIME, Bears.TIMING)

That one line gives the flag `--max-gap` with its help, the config key, and the keyword with its
type and default. `Bears` says what the option has an effect on. From that it follows, for example,
whether two results must share its value to be compared.
"""

from __future__ import annotations

import enum
import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from spark_seqpat.model.errors import UsageError
from spark_seqpat.model.naming import option, refuse_unknown

Kind = TypeVar("Kind", bound="Options")


class Group(enum.Enum):
    """The panels of --help, in their order."""

    COUNT = "What to count"
    BACKTEST = "Backtest"
    LIST = "The list"
    CUSTOMERS = "Customers"
    COLUMNS = "Columns"
    GOAL = "How common"
    ROWS = "Rows and times"
    TIME = "Time constraints"
    LEVELS = "Hierarchies"
    FILTERS = "Filters"
    FILES = "Reading files"
    SEARCH = "The search"
    OUTPUT = "Output"
    SPARK = "Spark"


class Bears(enum.Flag):
    """What an option has an effect on. Code that needs a set of options asks for it by these."""

    NOTHING = 0
    EVENTS = enum.auto()  # which purchases a log is taken to hold
    SPELLING = enum.auto()  # how one file's cells are read; another file may need another value
    PERIOD = enum.auto()  # which stretch of the log is used
    LABELS = enum.auto()  # only what items are called
    GOAL = enum.auto()  # how common a pattern must be, and which kind is written
    TIMING = enum.auto()  # what counts as a match
    FILTER = enum.auto()  # leaves out patterns, however common they are
    ITEM = enum.auto()  # names an item that patterns must have
    ALL_COUNTS = enum.auto()  # needs counts that a backward phase would skip
    UNCLOSED = enum.auto()  # needs patterns that CloSpan would skip


class Declaration(NamedTuple):
    """`value` is the word for the flag's value in --help, or None for a switch.

    N is a whole number from 1 up, K is one from 0 up, and COL and COLS name columns. A word that
    ends in three dots lets the flag be repeated.
    """

    value: str | None
    help: str
    group: Group
    bears: Bears = Bears.NOTHING
    default: Any = None
    opposite: str | None = None  # the switch that turns it off, if that is not --no-NAME

    @property
    def meaning(self) -> str:
        """The help, followed by the default if there is one."""
        if self.default in (None, ()) or self.default is False:
            return self.help
        if self.value is None:
            return f"{self.help} On by default."
        return (
            f"{self.help} Default: {self.default:{',' if isinstance(self.default, int) else ''}}."
        )


def declare(*parts: Any, **named_parts: Any) -> Any:
    """Return a dataclass field. The arguments are those of `Declaration`."""
    declaration = Declaration(*parts, **named_parts)
    return field(default=declaration.default, metadata={"declaration": declaration})


def keyword(meaning: str, default: Any = None) -> Any:
    """Return a dataclass field for an option that only Python has."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Options:
    """The base of every set of options. An instance has been validated."""

    @classmethod
    def of(cls: type[Kind], given: Mapping[str, Any]) -> Kind:
        """Make the options from keywords. None means the default, and a misspelling is named."""
        refuse_unknown(given, cls.names(), "option")
        return cls(**{name: plain(value) for name, value in given.items() if value is not None})

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        return {
            f.name: f.metadata["declaration"] for f in fields(cls) if "declaration" in f.metadata
        }

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Return what each keyword means, in the order of --help. Flags become keywords."""
        declared = sorted(
            cls.declarations().items(), key=lambda pair: [*Group].index(pair[1].group)
        )
        meanings = {
            name: re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", d.meaning)
            for name, d in declared
        }
        return meanings | {
            f.name: f.metadata["meaning"] for f in fields(cls) if "meaning" in f.metadata
        }

    @classmethod
    def names(cls, bearing_on: Bears | None = None) -> list[str]:
        """Return the names of all the options, or of those that bear on any of these things."""
        if bearing_on is None:
            return [f.name for f in fields(cls)]
        return [
            name for name, declared in cls.declarations().items() if declared.bears & bearing_on
        ]

    def __post_init__(self) -> None:
        for f in fields(self):
            if (value := getattr(self, f.name)) is None or "declaration" not in f.metadata:
                continue
            literals = (kind for kind in (f.type, *get_args(f.type)) if get_origin(kind) is Literal)
            if (choices := get_args(next(literals, None))) and value not in choices:
                raise UsageError(f"{option(f.name)} is one of {', '.join(choices)}; got {value!r}.")
            if f.metadata["declaration"].value is None and isinstance(value, str):
                raise UsageError(f"{option(f.name)} is True or False; got the text {value!r}.")
            least = {"N": 1, "K": 0}.get(f.metadata["declaration"].value)
            if least is not None and (type(value) is not int or value < least):
                raise UsageError(
                    f"{option(f.name)} is a whole number from {least} up; got {value!r}."
                )

    def only(self, kind: type[Kind]) -> Kind:
        """Return the part of these options that another class declares too."""
        return kind(**{name: getattr(self, name) for name in kind.names()})

    def as_json(self) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(self).items()}

    def differing(self, other: Options, names: Iterable[str]) -> list[str]:
        """Return those of these options that mean something else in the other set."""
        return [name for name in names if self._meaning(name) != other._meaning(name)]

    def _meaning(self, name: str) -> object:
        """Return a value to compare. Columns may be in any letter case, and no zone means UTC."""
        value = getattr(self, name)
        if str(self.declarations()[name].value).startswith("COL"):
            return " ".join(str(value).split()).casefold()
        return (value or "UTC") if name == "timezone" else value


def plain(value: Any) -> Any:
    """Return a value as JSON can hold it, so that a stored result keeps its settings."""
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value
