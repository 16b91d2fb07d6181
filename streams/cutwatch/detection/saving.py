"""The kernel's state as a snapshot holds it: only what a successor needs, packed without loss."""

from dataclasses import replace
from typing import Any, NamedTuple

import cramjam
import numpy as np

from cutwatch.detection.channel import lead_in_samples
from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.kernel.run import SLOT, Slot
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.packing import QUICKEST, pack
from cutwatch.detection.track import ChannelSnapshot, CutStatus, Snapshot, Track
from cutwatch.limits.envelope_table import TABLE_COLUMNS, Table
from cutwatch.limits.production.schedule import wanting_roles
from cutwatch.model.context import Context
from cutwatch.model.names import derive_id
from cutwatch.model.samples import CutSamples, unpack
from cutwatch.model.ticks import Records

# Only a kernel with the same layout, packed in the same way, can carry on from another's bytes.
LAYOUT = derive_id(SLOT.descr, TABLE_COLUMNS, "planes")
_DOUBLE, _FLOAT, _COUNT = 8, 4, 2


class FrozenChannel(NamedTuple):
    track: Track
    status: CutStatus | None
    slot: bytes
    table: Table


class Frozen(NamedTuple):
    """A plain copy of a machine's whole state."""

    machine: str
    context: Context
    channels: tuple[FrozenChannel, ...]
    rows: Records

    def snapshot(self) -> Snapshot:
        channels, wanted = [], 0
        for track, status, copied, table in self.channels:
            slot = Slot.from_buffer_copy(copied)
            kernel, ahead = _pack_slot(slot), _pack_table(table, slot.channel)
            channels.append(ChannelSnapshot(track=track, status=status, kernel=kernel, table=ahead))
            wanted = max(wanted, _rows_wanted(track, slot.channel))
        ring = _pack_rows(self.rows[max(len(self.rows) - wanted, 0) :], self.context.signals)
        state = Snapshot(context=self.context, layout=LAYOUT, channels=tuple(channels), ring=ring)
        return replace(state, checksum=state.checksum_for(self.machine))


def _rows_wanted(track: Track, channel: ChannelState) -> int:
    """How many of the newest raw samples may yet be archived: with a cut, or with a collision."""
    source = channel.input
    lead_in = lead_in_samples(track.context, bool(wanting_roles(track.machine, track.context)))
    oldest = channel.motion.start_tick * channel.tick.samples - lead_in
    oldest = min(oldest, source.collision_sequence) if source.aftermath_ticks else oldest
    return max(source.sequence + 1 - oldest, source.ring_pending)


def _pack_slot(slot: Any) -> bytes:
    for detector in DETECTORS:
        if detector.trim:
            detector.trim(getattr(slot, detector.name), slot.channel)
    return _by_planes(np.frombuffer(slot, np.uint8), _DOUBLE)


def unpack_slot(packed: bytes) -> bytes:
    return _from_planes(packed, _DOUBLE)


def _pack_table(table: Table, channel: ChannelState) -> bytes:
    """A row differs little from the last. Those that the tool has passed are left blank."""
    if not len(table):
        return b""
    bits = table.view(np.uint32).T.copy()
    if channel.input.by_path and not channel.input.by_place:
        bits[:, : min(int(channel.cut.anchor_path / channel.place.step), len(table) - 1)] = 0
    bits[:, 1:] ^= bits[:, :-1]
    return _by_planes(bits.view(np.uint8), _FLOAT)


def unpack_table(packed: bytes) -> Table:
    changes = np.frombuffer(packed and _from_planes(packed, _FLOAT), np.uint32)
    return np.bitwise_xor.accumulate(changes.reshape(TABLE_COLUMNS, -1).T).view(np.float32)


def _pack_rows(rows: Records, signals: tuple[str, ...]) -> bytes:
    piece = CutSamples(cut="", machine="", first_sequence=0, signals=signals, rows=rows.tobytes())
    return len(rows).to_bytes(_COUNT) + pack(piece).columns


def unpack_rows(packed: bytes, signals: tuple[str, ...]) -> Records:
    return unpack(int.from_bytes(packed[:_COUNT]), signals, packed[_COUNT:])


def _by_planes(numbers: Any, size: int) -> bytes:
    """The first byte of each number, then the second: their high bytes are alike."""
    return bytes(cramjam.zstd.compress(numbers.reshape(-1, size).T.tobytes(), QUICKEST))


def _from_planes(packed: bytes, size: int) -> bytes:
    planes = np.frombuffer(bytes(cramjam.zstd.decompress(packed)), np.uint8)
    return planes.reshape(size, -1).T.tobytes()
