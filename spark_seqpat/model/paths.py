"""Paths and URLs as text. Nothing here needs Spark."""

import os
import re
from pathlib import Path

# The file that marks a folder as a result.
MARKER = "_SEQPAT"
_FILE_SCHEME = "^file:(//)?"


def is_local(path: str) -> bool:
    """Under spark-submit, a path without a scheme is on the cluster's default file system."""
    has_scheme = re.match(r"[A-Za-z][\w+.-]+:/", path)
    return path.startswith("file:") or not (has_scheme or "PYSPARK_GATEWAY_PORT" in os.environ)


def local_path(path: str) -> Path:
    return Path(re.sub(_FILE_SCHEME, "", path))


def shown(path: str) -> str:
    """A path or URL fit to print and to store: without user, password or parameters.

    >>> shown("s3a://key:se/cret@bucket/log?sig=1"), shown("jdbc:sqlserver://db;password=x")
    ('s3a://bucket/log', 'jdbc:sqlserver://db')
    >>> shown("jdbc:oracle:thin:scott/tiger@db:1521"), shown("file:/data/a@b;c.csv")
    ('jdbc:oracle:db:1521', '/data/a@b;c.csv')
    """
    if path.startswith("file:") or not re.match(r"[A-Za-z][\w+.-]+:", path):
        return re.sub(_FILE_SCHEME, "", path)
    path = re.sub(r"(?i)[?;:,(&]\s*[\w.-]+=.*", "", path)
    path = re.sub(
        r"^(jdbc:\w+:)[^/]*/?[^/].*@" if "://" not in path else r"(://)[^/]*:.*@", r"\1", path
    )
    return re.sub(r"[?;].*", "", path)
