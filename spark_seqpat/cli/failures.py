"""A failed Spark job as one line, in place of a hundred lines of Java."""

import re

from spark_seqpat.model.errors import InputError, LimitError, SeqpatError

_CAUSE = re.compile(r"\w+(Exception|Error)\b.*:|^\[[A-Z_.]+\]")
_FILE = re.compile(r"(?:while reading file|footer for file:?) (\S+?)\.?(?:\s|$)")
_BAD_DATA = re.compile(
    r"CAST_INVALID_INPUT|DIVIDE_BY_ZERO|EOFException: Unexpected end|ZipException"
)


def in_one_line(error: Exception) -> SeqpatError:
    """Call this while Spark still runs: a Java exception's text lives in the JVM."""
    text = str(error)
    lines = text.splitlines() or [type(error).__name__]
    cause = ([line for line in lines if _CAUSE.search(line)] or lines[:1])[-1]
    cause = cause.removeprefix("Caused by: ")[:500]
    if "OutOfMemoryError" in text:
        return LimitError(
            "Spark ran out of memory. Raise spark.executor.memory, "
            "or on one machine spark.driver.memory."
        )
    if file := _FILE.search(text):
        return InputError(f"Cannot read {file[1]}: {cause}")
    if _BAD_DATA.search(text):
        return InputError(cause)
    return SeqpatError(f"Spark failed: {cause} (--verbose shows the traceback)")
