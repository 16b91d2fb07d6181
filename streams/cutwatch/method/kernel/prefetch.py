"""Ask for a machine's state ahead of its turn. A large plant's outgrow the CPU's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cutwatch.method.layout import STATE

CACHE_LINE = 64
# Each tick uses nearly every field before the rings.
_BUSY_BYTES = STATE.fields["friction_table"][1]  # type: ignore[index]
_FOR_WRITING, _KEEP_NEAR, _DATA = 1, 3, 1


def _prefetch(_: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        start = builder.bitcast(arguments[0], cgutils.voidptr_t)
        for offset in range(0, _BUSY_BYTES, CACHE_LINE):
            line = builder.gep(start, [word(offset)])
            builder.call(hint, [line, word(_FOR_WRITING), word(_KEEP_NEAR), word(_DATA)])

    return types.none(state), emit


prefetch = intrinsic(_prefetch)
