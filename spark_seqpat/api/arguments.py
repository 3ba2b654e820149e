"""The keywords of each function of the API. The commands take their flags from the same classes.

This file must stay quick to import, so that --help starts at once.
"""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, overload

from spark_seqpat.model.list_options import ListOptions
from spark_seqpat.model.options import Group, Options, declare, keyword
from spark_seqpat.model.passes import Progress
from spark_seqpat.model.reading_options import Extras, ReadingOptions
from spark_seqpat.model.settings import Constraints, MatchingOptions, Settings
from spark_seqpat.model.timing import Duration, Moment

if TYPE_CHECKING:
    from spark_seqpat.api.conversions import Table

Keywords = ParamSpec("Keywords")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
_PROGRESS = (
    "True lists every pass, and False shows nothing. By default, a terminal or a notebook shows "
    "the pass that is running. An object with the methods of `Progress` is told of each pass."
)


@dataclass(frozen=True, kw_only=True)
class _Products(Options):
    taxonomy: "Table | None" = declare("FILE", "A table of items and their groups.", Group.LEVELS)


@dataclass(frozen=True, kw_only=True)
class PrepareArguments(Extras, _Products, ReadingOptions):
    """The keywords of `prepare`."""


@dataclass(frozen=True, kw_only=True)
class CountArguments(PrepareArguments, MatchingOptions):
    period: Literal["week", "month", "quarter"] | None = declare(
        "PERIOD",
        "Count by the week, month or quarter in which customers completed it.",
        Group.COUNT,
    )
    progress: Progress | bool | None = keyword(_PROGRESS)


@dataclass(frozen=True, kw_only=True)
class _Search(_Products, Settings):
    checkpoint: str | PathLike[str] | None = declare(
        "DIR", "Keep each pass's totals here, and resume from them.", Group.SEARCH
    )
    progress: Progress | bool | None = keyword(_PROGRESS)


@dataclass(frozen=True, kw_only=True)
class MineArguments(_Search):
    output: str | PathLike[str] | None = declare(
        "DIR", "Save the result in this folder, which is tried before mining starts.", Group.OUTPUT
    )
    overwrite: bool = declare(None, "Replace an earlier run's output.", Group.OUTPUT, default=False)


@dataclass(frozen=True, kw_only=True)
class MatchArguments(Constraints):
    from_first: bool | None = declare(  # type: ignore[assignment]
        None,
        "Whether the first step must be in the first basket, in place of the result's.",
        Group.TIME,
    )
    since: Moment | None = declare(
        "TIME", "From this time on, in place of the result's period.", Group.ROWS
    )
    until: Moment | None = declare(
        "TIME", "Before this time, in place of the result's period.", Group.ROWS
    )
    stalled_at: int | None = declare(
        "N", "Those who took this many steps of the one pattern, and not the next.", Group.CUSTOMERS
    )


@dataclass(frozen=True, kw_only=True)
class ExplainArguments(MatchArguments):
    customers: int = declare("N", "How many customers to show.", Group.CUSTOMERS, default=3)


@dataclass(frozen=True, kw_only=True)
class PredictArguments(ListOptions):
    as_of: Moment | None = declare("TIME", "Use only rows before this time.", Group.LIST)
    exclude: "Table | None" = declare(
        "FILE", "A table of earlier offers to leave out, with customer and item.", Group.LIST
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateArguments(PredictArguments, _Search):
    splits: Sequence[Moment] = keyword("The times at which to make a list and score it.", ())
    horizon: Duration = declare(
        "SPAN", "The time after each split that is scored.", Group.BACKTEST, default="28d"
    )
    offers: "Table | None" = declare(
        "FILE", "A list of your own to score, with customer, item and perhaps rank.", Group.BACKTEST
    )


@dataclass(frozen=True)
class Quest(Options):
    """A synthetic log, for the generator that Agrawal and Srikant's paper names Quest.

    `shape` gives four means: baskets per customer (C), items per basket (T), elements per planted
    sequence (S) and items per planted itemset (I).
    """

    customers: int = declare("N", "How many.", Group.CUSTOMERS, default=250_000)
    shape: str = declare("NAME", "Their mean sizes.", Group.CUSTOMERS, default="C10-T5-S4-I1.25")
    seed: int = declare("SEED", "Fixes the random choices.", Group.CUSTOMERS, default=0)
    items: int = declare("N", "Distinct items.", Group.CUSTOMERS, default=10_000)
    itemsets: int = 25_000
    sequences: int = 5_000


@dataclass
class Takes(Generic[Keywords]):
    """A decorator that says which class declares a function's `**given`.

    The decorated function gets the type of that class's constructor, so editors complete it.
    Notebooks and help() read the signature, so that is spelt out too. Each keyword is also
    explained at the end of the docstring's `Args`, in the words of its declaration.
    """

    arguments: Callable[Keywords, Options]

    @overload
    def __call__(self, f: Callable[[A], R]) -> Callable[Concatenate[A, Keywords], R]: ...

    @overload
    def __call__(self, f: Callable[[A, B], R]) -> Callable[Concatenate[A, B, Keywords], R]: ...

    @overload
    def __call__(
        self, f: Callable[[A, B, C], R]
    ) -> Callable[Concatenate[A, B, C, Keywords], R]: ...

    def __call__(self, f: Any) -> Any:
        return self.keeping_type(f)

    def keeping_type(self, f: F) -> F:
        """Decorate a function that has an optional argument, which those types cannot express."""
        signature, declared = inspect.signature(f), inspect.signature(self.arguments).parameters
        *positional, _ = signature.parameters.values()
        named = [keyword.replace(kind=keyword.KEYWORD_ONLY) for keyword in declared.values()]
        vars(f)["__signature__"] = signature.replace(parameters=positional + named)
        f.__doc__ = _with_keywords(inspect.cleandoc(f.__doc__ or ""), self.arguments)
        return f


def _with_keywords(docstring: str, arguments: Any) -> str:
    lines = (
        textwrap.fill(f"{name}: {meaning}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, meaning in arguments.meanings().items()
    )
    return docstring.replace("\n\nReturns:", "\n" + "\n".join(lines) + "\n\nReturns:")
