"""Warning the user, in Python and on the command line alike."""

import inspect
import re
import warnings

from spark_seqpat.model.errors import SeqpatWarning


def warn(message: str) -> None:
    """Issue a `SeqpatWarning` that points at the user's own line, however deep it arises."""
    level, frame, skipped = 1, inspect.currentframe(), ("spark_seqpat", "contextlib", "functools")
    while frame and frame.f_globals.get("__name__", "").startswith(skipped):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SeqpatWarning, stacklevel=level)


def printable(text: str) -> str:
    """Escape the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
