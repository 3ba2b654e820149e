"""Exact sequential pattern mining on Apache Spark. Start with `mine`.

`count` follows given patterns as a funnel. `prepare` sorts a log once for many calls, and
`evaluate` backtests a list. The module `plot` draws pictures, and `ml` fits a Spark ML pipeline.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_seqpat.model.errors import (
    InputError,
    LimitError,
    SeqpatError,
    SeqpatWarning,
    SetupError,
    UsageError,
)

if TYPE_CHECKING:
    from spark_seqpat.api.count import count
    from spark_seqpat.api.evaluate import evaluate
    from spark_seqpat.api.mine import mine
    from spark_seqpat.api.prepare import PreparedHistories, prepare
    from spark_seqpat.api.result import Result, diff, load
    from spark_seqpat.counting.explanations import Basket, Explanation
    from spark_seqpat.model.passes import Pass, Progress
    from spark_seqpat.offers.scoring import Score

__version__ = "0.3.0"
__all__ = [
    "Basket",
    "Explanation",
    "InputError",
    "LimitError",
    "Pass",
    "PreparedHistories",
    "Progress",
    "Result",
    "Score",
    "SeqpatError",
    "SeqpatWarning",
    "SetupError",
    "UsageError",
    "count",
    "diff",
    "evaluate",
    "load",
    "mine",
    "prepare",
]

# The module that has each name which is imported only at its first use.
_HOMES = {
    **{name: f"api.{name}" for name in ("count", "evaluate", "mine", "prepare")},
    **dict.fromkeys(("Result", "diff", "load"), "api.result"),
    **dict.fromkeys(("Basket", "Explanation"), "counting.explanations"),
    "PreparedHistories": "api.prepare",
    **{"Pass": "model.passes", "Progress": "model.passes", "Score": "offers.scoring"},
}


def __getattr__(name: str) -> Any:
    # Executors import this package for its kernels, and must not need the driver's libraries.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in ("ml", "plot"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
