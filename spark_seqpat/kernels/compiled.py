"""How every kernel is compiled."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk where possible.

    A kernel calls only kernels of its own file, because Numba's cache notices changes to that file
    alone. Hot loops index with unsigned numbers, which spares Numba's test for a negative index.
    """
    compiled: Any = numba.njit(function)
    # From a zip, an unwritable cache would fail at the first call; from a folder, it fails here.
    if os.path.isfile(function.__code__.co_filename):
        with suppress(RuntimeError):
            compiled.enable_caching()
    return cast(Function, compiled)
