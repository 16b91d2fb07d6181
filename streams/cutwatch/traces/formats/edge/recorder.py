"""Sinumerik Edge's high-frequency JSON, one header or payload item at a time. No I/O.

header = read_header(document["Header"])
columns = roles(header, mapping)
for item in document["Payload"]:
    rows = read_rows(header, item)        # None if the item holds none
    for cycle, change in events.read(item): ...
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change, Floats
from cutwatch.traces.mapping.changes import reported
from cutwatch.traces.mapping.described import Signal, is_spindle_name
from cutwatch.traces.mapping.roles import assign_roles
from cutwatch.traces.sampling.clock import Indices

CYCLE_RANGE = 2**31
MOST_SIGNALS = 2000
# Beyond this, a float no longer holds every whole number.
EXACT_INTEGERS = 2**53
# A cycle time outside these is a damaged one.
_SHORTEST_CYCLE_MS, _LONGEST_CYCLE_MS = 0.001, 1e6

# An address's quantity, unit and rank. ENC_POS is the encoder that closes the position loop.
_KINDS = {
    "ENC_POS": ("position", None, 0),
    "ENC2_POS": ("position", None, 2),
    "ENC1_POS": ("position", None, 1),
    "CTRL_POS": ("position", None, 3),
    "DES_POS": ("position", None, 4),
    "TORQUE": ("torque", "Nm", 0),
    "CURRENT": ("current", "A", 0),
    "LOAD": ("load", "%", 0),
}
# The folders of the standard, manufacturer and user cycles, which are no part of a part program.
_CYCLES = re.compile(r"CYCLES?_DIR|_(?:CST|CMA|CUS|SYF)_DIR|/(?:CST|CMA|CUS)\.DIR", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """`signals` are named by `Address`, in the order of a row's values."""

    signals: tuple[Signal, ...]
    period_s: float
    cycle_column: int


def read_header(header: Any) -> Header:
    """From the parsed `Header` object. Raises InputError."""
    listed = header.get("SignalListHFData") if isinstance(header, dict) else None
    if not listed or not isinstance(listed, list):
        raise InputError("Header.SignalListHFData lists no high-frequency signals")
    if len(listed) > MOST_SIGNALS:
        raise InputError(f"Header.SignalListHFData lists over the limit of {MOST_SIGNALS} signals")
    signals = tuple(_signal(entry, number) for number, entry in enumerate(listed, 1))
    cycle = next((i for i, signal in enumerate(signals) if signal.quantity == "time"), None)
    if cycle is None:
        raise InputError("Header.SignalListHFData has no CYCLE, so the rows have no time")
    try:
        period_ms = float(header.get("CycleTimeMs"))
    except (TypeError, ValueError, OverflowError):
        period_ms = 0.0
    if not _SHORTEST_CYCLE_MS < period_ms < _LONGEST_CYCLE_MS:
        raise InputError("Header.CycleTimeMs is missing, or is no time in milliseconds")
    return Header(signals, period_ms / 1000, cycle)


def _signal(entry: Any, number: int) -> Signal:
    address = entry.get("Address") or entry.get("Name") if isinstance(entry, dict) else None
    if not isinstance(address, str):
        raise InputError(f"entry {number} of Header.SignalListHFData has no Address")
    kind = address.partition("|")[0].upper()
    if kind == "CYCLE":
        return Signal(address, "time")
    axis = entry.get("Axis") if isinstance(entry.get("Axis"), str) else None
    # CMD_SPEED has no role: it is the motor's setpoint, before any gear.
    quantity, unit, rank = _KINDS.get(kind, (None, "deg/s" if kind == "CMD_SPEED" else None, 0))
    alias = f"{kind}|{axis}" if axis else None
    return Signal(address, quantity, axis, unit, rank, is_spindle_name(axis), alias)


def roles(header: Header, mapping: Mapping[str, str] = {}) -> dict[str, int]:
    """The column of each role, `time` being CYCLE. Raises InputError with the `--map` line.

    A spindle gives `spindle_angle`, for `speed_from_angle`. Values are in cutwatch's
    units, unless the user maps another signal: `units.factor_of` gives that one's factor.
    """
    return assign_roles(header.signals, mapping)


def read_rows(header: Header, item: Any) -> Floats | None:
    """A payload item's `HFData`: a row a cycle, a column a signal, NaN for null."""
    if not isinstance(item, dict):
        raise InputError("this is not a JSON object")
    if not (rows := item.get("HFData")):
        return None
    width = len(header.signals)
    if not isinstance(rows, list) or any(not isinstance(row, list) for row in rows):
        raise InputError("HFData is not a list of rows")
    if odd := [len(row) for row in rows if len(row) != width]:
        raise InputError(f"a row of HFData has {odd[0]} values, and the header lists {width}")
    try:
        values = np.array(rows, dtype=np.float64).reshape(len(rows), width)
    except (TypeError, ValueError, OverflowError):
        raise InputError("HFData holds a value that is not a number") from None
    if not (np.abs(values[:, header.cycle_column]) < EXACT_INTEGERS).all():
        raise InputError("a row of HFData has no CYCLE")
    return values


def unwrap_cycles(cycles: Floats | Indices, previous: int | None = None) -> Indices:
    """CYCLE counted on past its 31 bits, from `previous`, the last result of the call before.

    A repeated message or a restarted control still steps backwards.
    """
    raw = cycles.astype(np.int64)
    start = raw[0] if previous is None else previous
    steps = (np.diff(raw, prepend=start) + CYCLE_RANGE // 2) % CYCLE_RANGE - CYCLE_RANGE // 2
    counted: Indices = start + np.cumsum(steps)
    return counted


class Events:
    """Block and call events as changes of work. Keeps one stream's state: make one a stream.

    The program is the file that is running and the block its N number; a cycle counts as the
    block that called it. Given several `channels`, each event goes to the one that it names. With
    one, the first channel that reports is followed, as channel 1.
    """

    def __init__(self, channels: Collection[int] = (1,)) -> None:
        # For each of the control's channels that is followed, the channel of its changes.
        self._followed = {number: number for number in channels} if len(channels) > 1 else {}
        self._in_cycle: dict[int, bool] = {}

    def read(self, item: Mapping[str, Any]) -> list[tuple[int | None, Change]]:
        """Each event's raw CYCLE, after which it holds, and its change, whose `row` is 0."""
        found = []
        for kind, read in (("HFCallEvent", self._call), ("HFBlockEvent", self._block)):
            events = item.get(kind)
            for event in events if isinstance(events, list) else [events]:
                if isinstance(event, dict) and (channel := self._channel_of(event)):
                    change = read(event, channel)
                    cycle = event.get("HFProbeCounter")
                    known = isinstance(cycle, int) and abs(cycle) < EXACT_INTEGERS
                    if change != Change(0):
                        found.append((cycle if known else None, replace(change, channel=channel)))
        return found

    def _channel_of(self, event: Mapping[str, Any]) -> int | None:
        if not re.fullmatch(r"[0-9]{1,2}", stated := str(event.get("Channel"))):
            return min(self._followed.values(), default=1)
        self._followed = self._followed or {int(stated): 1}
        return self._followed.get(int(stated))

    def _call(self, event: Mapping[str, Any], channel: int) -> Change:
        path = str(event.get("Path") or "")
        self._in_cycle[channel] = _CYCLES.search(path) is not None
        # The control's own spelling of SHAFT.MPF is _N_SHAFT_MPF.
        name = re.sub(r"^_N_(.+)_([MS]PF)$", r"\1.\2", path.rpartition("/")[2])
        return Change(0) if self._in_cycle[channel] else reported(0, "program", name)

    def _block(self, event: Mapping[str, Any], channel: int) -> Change:
        in_cycle = self._in_cycle.get(channel)
        block = None if in_cycle else reported(0, "block", event.get("GCode")).block
        return replace(reported(0, "tool", event.get("ActiveTool")), block=block)
