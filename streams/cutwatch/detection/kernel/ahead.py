"""Have the CPU fetch the next machines' state while it works on this one's.

A large plant's state is not in any cache, and a tick would wait for each line of it in turn.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic
from numpy.typing import NDArray

from cutwatch.detection.detectors.envelope.state import WINDOW_RING, EnvelopeCheck
from cutwatch.detection.detectors.steps.blocks import past_block
from cutwatch.detection.detectors.steps.state import DriveSteps
from cutwatch.detection.kernel.gather import Words, next_row
from cutwatch.detection.kernel.motion import past
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import NO_SLOT, ChannelState
from cutwatch.limits.drive_curve import STEP_WINDOWS
from cutwatch.limits.envelope_table import TABLE_COLUMNS, Table
from cutwatch.model.ticks import DRIVES, WINDOWS, Records

LINE_BYTES = 64
# The state of so many channels stays in the caches anyway.
CACHED_SLOTS = 512
# What most ticks read of each struct stands before these fields.
_CHANNEL_BYTES = ChannelState.seen.offset  # type: ignore[attr-defined]
_ENVELOPE_BYTES = EnvelopeCheck.violation.offset + LINE_BYTES  # type: ignore[attr-defined]
_STEPS_BYTES = DriveSteps.past.offset  # type: ignore[attr-defined]
# Where the step detector's windows begin, in blocks: those of a fall, and most of a rise.
_BLOCKS_BACK = (0, 3, 6, 12, *STEP_WINDOWS)
_TICKS_AT = DriveSteps.ticks.offset  # type: ignore[attr-defined]
_ROW_BYTES = TABLE_COLUMNS * ctypes.sizeof(ctypes.c_float)


def _type_fetch(_: Any, start: Any, offset: Any) -> Any:
    """Begin to fetch the line that is `offset` bytes into a record or an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data, byte, word = arguments[0], ir.IntType(8).as_pointer(), ir.IntType(32)
        if isinstance(start, types.Array):
            data = context.make_array(start)(context, builder, data).data
        address = builder.gep(builder.bitcast(data, byte), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        # To read, into every cache, as data.
        hints = word(0), word(3), word(1)
        builder.call(
            get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *hints]
        )

    return types.void(start, types.intp), emit


_fetch = intrinsic(_type_fetch)


@stage
def _fetch_bytes(start: Any, count: int) -> None:
    for offset in range(0, count, LINE_BYTES):
        _fetch(start, offset)


@apart
def _fetch_fields(slot: Any) -> None:
    _fetch_bytes(slot.channel, _CHANNEL_BYTES)
    _fetch(slot.channel.roles, 0)
    _fetch(slot.collision, 0)
    _fetch_bytes(slot.axis_collision, 2 * LINE_BYTES)
    _fetch_bytes(slot.envelope, _ENVELOPE_BYTES)
    for drive in range(DRIVES):
        _fetch(slot.steps.drives[drive], 0)
        _fetch(slot.steps.drives[drive], _TICKS_AT)


@apart
def _fetch_rows(slot: Any, rings: Words, tables: Table) -> None:
    channel, envelope = slot.channel, slot.envelope
    _fetch(rings, (next_row(channel) + 1) * rings.itemsize)
    for ticks in range(-1, 3):
        _fetch(past(channel, ticks), 0)
    if not (channel.cut.open and channel.cut.checking):
        return
    for line in range(3):
        _fetch(tables, channel.place.row * _ROW_BYTES + line * LINE_BYTES)
    for window in range(-1, WINDOWS):
        back = channel.tick.window_ticks[window] if window >= 0 else 0
        sums = envelope.sums[(envelope.checked + 1 - back) & (WINDOW_RING - 1)]
        _fetch_bytes(sums, 2 * LINE_BYTES)
    for drive in range(DRIVES):
        steps = slot.steps.drives[drive]
        if steps.watched:
            _fetch_bytes(steps, _STEPS_BYTES)
            if steps.ticks + 1 == steps.block_ticks:
                for back in _BLOCKS_BACK:
                    _fetch_bytes(past_block(steps, back - 1), 2 * LINE_BYTES)


@stage
def _begins_at(machines: NDArray[np.intp], order: NDArray[np.intp], turn: int) -> int:
    """The slot of the machine whose frames begin at this place of the order, if any's do."""
    if turn >= len(order) or machines[order[turn]] == machines[order[turn - 1]]:
        return NO_SLOT
    return int(machines[order[turn]])


@stage
def fetch_ahead(
    slots: Records,
    rings: Words,
    tables: Table,
    machines: NDArray[np.intp],
    order: NDArray[np.intp],
    turn: int,
) -> None:
    """In two steps, as a slot's fields say which rows of its rings and its table are next."""
    if len(slots) <= CACHED_SLOTS:
        return
    soon, later = _begins_at(machines, order, turn + 1), _begins_at(machines, order, turn + 2)
    if later != NO_SLOT:
        _fetch_fields(slots[later])
    if soon != NO_SLOT:
        _fetch_rows(slots[soon], rings, tables)
