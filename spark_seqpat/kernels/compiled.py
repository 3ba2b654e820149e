"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from spark_seqpat.kernels.machine_code import MachineCode

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk where possible.

    A kernel calls only kernels of its own file, because `machine_code.py` notices changes to that
    file alone. Hot loops index with unsigned numbers, which spares Numba's test for a negative
    index.
    """
    compiled: Any = numba.njit(function)
    compiled._cache = MachineCode(function)
    return cast(Function, compiled)


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, i)` starts loading `array[i]` into cache. Any i is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(array, index), generate


prefetch: Any = intrinsic(_prefetch)
