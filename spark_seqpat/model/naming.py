"""How messages name an option: as a keyword in Python, and as a flag on the command line."""

from __future__ import annotations

import difflib
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from spark_seqpat.model.errors import UsageError

_as_flags = ContextVar("as_flags", default=False)
# MLlib's parameters without their letter case, each with our option and any difference.
_FROM_MLLIB = {
    "minsupport": ("min_support", ""),
    "minconfidence": ("min_confidence", ""),
    "maxpatternlength": ("max_items", "It counts items too, and has no limit by default."),
    "sequencecol": ("sequence", ""),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(name: str, value: object = None) -> str:
    """Return the option as the current caller would write it.

    >>> option("max_gap"), option("max_gap", "30d"), option("no_repeats", True)
    ('max_gap=', "max_gap='30d'", 'no_repeats=True')
    >>> with as_flags():
    ...     option("max_gap"), option("max_gap", "30d"), option("no_repeats", True)
    ('--max-gap', '--max-gap 30d', '--no-repeats')
    """
    if not _as_flags.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    if value is False:
        return flag(f"no_{name}")
    return (
        flag(name) if value is None or value is True else f"{flag(name)} {_for_a_shell(str(value))}"
    )


def _for_a_shell(value: str) -> str:
    """Quote a value so that advice can be pasted. Around SQL, double quotes are easier to read."""
    return (
        f'"{value}"' if "'" in value and not re.search(r'["$`\\!]', value) else shlex.quote(value)
    )


@contextmanager
def as_flags() -> Iterator[None]:
    """Make `option` write command-line flags within this block."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


def refuse_unknown(given: Iterable[str], known: Sequence[str], what: str) -> None:
    """Raise UsageError for the first name that is not known, and suggest the nearest one."""
    for name in given:
        if name not in known:
            if (ours := _FROM_MLLIB.get(name.replace("_", "").lower())) and ours[0] in known:
                raise UsageError(f"MLlib's {name} is {option(ours[0])} here. {ours[1]}".strip())
            if name == "maxLocalProjDBSize":
                raise UsageError(f"MLlib's {name} has nothing to tune here. Leave it out.")
            close = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise UsageError(f"There is no {what} {name!r}.{hint}")
