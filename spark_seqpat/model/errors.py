"""Failures that the user can act on. Each carries the command line's exit code."""


class SeqpatError(Exception):
    """A failure whose message says what to do, so that no traceback is needed."""

    exit_code = 1


class UsageError(SeqpatError, ValueError):
    """The options are missing, out of range or at odds with each other."""

    exit_code = 2


class InputError(SeqpatError, ValueError):
    """The data cannot be read as asked."""

    exit_code = 3


class LimitError(SeqpatError):
    """The search would outgrow a limit. It stops, because a truncated answer is a wrong one."""

    exit_code = 4


class TooManyPatterns(LimitError):
    """More patterns are frequent than `max_patterns` allows, so a higher threshold would help."""


class SetupError(SeqpatError):
    """Java, Spark or the executors' Python is not what the job needs."""


class SeqpatWarning(UserWarning):
    """Something that the user should know, but that does not stop the run."""
