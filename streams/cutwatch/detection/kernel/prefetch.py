"""Ask for a machine's state ahead of its turn. A large plant's outgrow the CPU's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cutwatch.detection.kernel.stage import stage
from cutwatch.model.layout import MOTION_RING, RAW_RING, STATE, WINDOW_RING, WINDOWS, State, Table

CACHE_LINE = 64
# Each tick uses nearly every field before the rings.
_FIELD_BYTES = STATE.fields["friction_table"][1]  # type: ignore[index]
_FOR_READING, _KEEP_NEAR, _DATA = 0, 3, 1


def _type_hint(_: Any, target: Any) -> Any:
    """`target` is a state, for all its fields, or a row of an array, for both its ends."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = cgutils.int32_t
        if isinstance(target, types.Array):
            row = context.make_array(target)(context, builder, arguments[0])
            start = builder.bitcast(row.data, cgutils.voidptr_t)
            offsets = [word(0), builder.mul(row.nitems, row.itemsize)]
        else:
            start = builder.bitcast(arguments[0], cgutils.voidptr_t)
            offsets = [word(offset) for offset in range(0, _FIELD_BYTES, CACHE_LINE)]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in offsets:
            line = builder.gep(start, [offset])
            builder.call(call, [line, word(_FOR_READING), word(_KEEP_NEAR), word(_DATA)])

    return types.none(target), emit


# It reads nothing, so an address out of bounds does no harm.
_hint = intrinsic(_type_hint)


@stage
def prefetch(later: State, s: State, limits: Table) -> None:
    """Ask for the fields of `later`, and for the rows that the next tick of `s` will need."""
    _hint(later)
    _hint(s.raw_ring[s.raw_count & (RAW_RING - 1)])
    for back in (0, 1, s.lag, 4 * s.lag):
        _hint(s.motion_ring[(s.tick + 1 - back) & (MOTION_RING - 1)])
    if s.cutting and s.checking:
        _hint(limits[s.table_start + int(s.path / s.step)])
        _hint(s.window_ring[(s.checked + 1) & (WINDOW_RING - 1)])
        for window in range(WINDOWS):
            _hint(s.window_ring[(s.checked + 1 - s.window_ticks[window]) & (WINDOW_RING - 1)])
