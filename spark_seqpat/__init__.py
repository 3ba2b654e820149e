"""Exact sequential pattern mining on Apache Spark: `mine`, then `Result`, `load` and `evaluate`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_seqpat.model.errors import InputError, LimitError, SeqpatError, SetupError, UsageError

if TYPE_CHECKING:
    from spark_seqpat.api.evaluate import evaluate
    from spark_seqpat.api.mine import mine
    from spark_seqpat.api.result import Result, load

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "LimitError",
    "Result",
    "SeqpatError",
    "SetupError",
    "UsageError",
    "evaluate",
    "load",
    "mine",
]

_HOMES = {"mine": "mine", "Result": "result", "load": "result", "evaluate": "evaluate"}


def __getattr__(name: str) -> Any:
    # Executors import this package for its kernels, and must not need the driver's libraries.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
