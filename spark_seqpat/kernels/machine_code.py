"""Keeping compiled kernels in files that can be shipped with the package.

Numba's own cache is not read from a zip or from a folder that is read-only, which is how clusters
hold a package. Here the code for one kernel and one set of argument types is one file. Its name is
a hash of those types, the kernel's source file, the processor and the versions. So it is found
wherever the package lies, and the code for several processors can lie side by side.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from spark_seqpat import __version__

# The folder within this package. Tools already know to leave `__pycache__` out of version control.
FOLDER = "__pycache__/machine_code"
# The name and the content of every file that this process has loaded or compiled.
# `seqpat compile` and scripts/make_zip.py ship these.
in_use: dict[str, bytes] = {}


class MachineCode(NullCache):  # type: ignore[misc]
    """The cache of one kernel, with the two methods that Numba calls around compiling."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            # A file that is missing or cut short only means that the kernel is compiled again.
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                parts = pickle.loads(content := (folder / name).read_bytes())
                in_use[name] = content
                return CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        name = self._file_name(signature, compiled.codegen)
        in_use[name] = numba.core.serialize.dumps(compiled._reduce())
        for folder in _folders():
            if isinstance(folder, Path):
                with suppress(OSError):
                    return write(folder, name)
        return None

    def _file_name(self, signature: Any, codegen: Any) -> str:
        module, name = self._function.__module__, self._function.__name__
        versions = __version__, numba.__version__, sys.version_info[:2]
        key = repr((_source(module), str(signature), codegen.magic_tuple(), versions))
        return f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def shipped_folder() -> Any:
    """Return the folder within the package. It is a `Path` unless the package is in a zip."""
    return resources.files("spark_seqpat.kernels") / FOLDER


def write(folder: Path, name: str) -> None:
    """Write one of the files `in_use`. It appears whole, since other workers may be reading."""
    folder.mkdir(parents=True, exist_ok=True)
    (partial := folder / f".{uuid.uuid4().hex}").write_bytes(in_use[name])
    partial.replace(folder / name)


def _folders() -> list[Any]:
    """Return where to look: in the package, and then in the user's own cache, if they have one."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [shipped_folder(), *([Path(home, "spark-seqpat")] if os.path.isabs(home) else [])]


@cache
def _source(module: str) -> str:
    package, _, name = module.rpartition(".")
    return hashlib.sha256((resources.files(package) / f"{name}.py").read_bytes()).hexdigest()
