"""What a stream holds, and what its machine is working on."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from cutwatch.errors import InputError
from cutwatch.model.names import check_fields
from cutwatch.model.roles import (
    AXES,
    CHANNELS,
    LOADS,
    SIGNALS,
    SPINDLES,
    channel_role,
    has_speed,
    load_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)
from cutwatch.model.sight import describe_sight
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S
from cutwatch.model.ticks import SLOW_TICK_S

# A source's clock may be this far off the stated range of periods.
PERIOD_SLACK = 0.05


@dataclass(frozen=True, kw_only=True)
class ChannelWork:
    """What a channel other than the first is working on."""

    channel: int
    spindle: int = 1
    program: str | None = None
    program_digest: str | None = None
    block: int | None = None
    tool: str | None = None

    def __post_init__(self) -> None:
        _check_work(self)


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a stream holds, and what its machine is working on.

    `spindle`, `program`, `block` and `tool` are those of `channel`. A stream's context is that of
    the first channel, with the others' work in `channels`. A cut's is that of its own alone.
    """

    stream: str
    event: Literal["open", "state", "end"] = "open"
    period_s: float
    signals: tuple[str, ...]
    recorded: bool = True
    simulated: bool = False
    program: str | None = None
    program_digest: str | None = None
    block: int | None = None
    tool: str | None = None
    material: str | None = None
    part: str | None = None
    order: str | None = None
    channel: int = 1
    spindle: int = 1
    channels: tuple[ChannelWork, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{16}", self.stream):
            raise InputError(f"the stream id {self.stream!r} is not 16 hexadecimal digits")
        slack = 1.0 - PERIOD_SLACK, 1.0 + PERIOD_SLACK
        if not slack[0] * SHORTEST_PERIOD_S <= self.period_s <= slack[1] * LONGEST_PERIOD_S:
            raise InputError(f"a sample period of {self.period_s} s is not within 1 ms to 2 s")
        _check_signals(self.signals)
        _check_work(self)
        check_fields(self, "material", "part", "order")

    @property
    def load_role(self) -> str:
        """The load of the channel's spindle. If that was not recorded, it is not in `signals`."""
        return _load_role(self.signals, self.spindle)

    @property
    def speed_role(self) -> str:
        return spindle_role(self.spindle, "speed")

    @property
    def cut_signal_role(self) -> str:
        return channel_role(self.channel, "cut_signal")

    @property
    def spindle_is_recorded(self) -> bool:
        return self.spindle in _spindles(self.signals)

    @property
    def axis_load_roles(self) -> tuple[str | None, ...]:
        """The loads of the channel's X, Y and Z; None where it or the position is not recorded."""
        return _axis_load_roles(self.signals, self.channel)

    @property
    def drive_roles(self) -> tuple[str | None, ...]:
        """The loads of the channel's drives, in the kernel's order: its spindle, then its axes."""
        return self.load_role, *self.axis_load_roles

    @property
    def watched_roles(self) -> tuple[str, ...]:
        """The channel's three positions and its cut signal, then its spindle's speed and load."""
        own = (channel_role(self.channel, base) for base in (*AXES, "cut_signal"))
        return *own, self.speed_role, self.load_role

    @property
    def by_path(self) -> bool:
        """Whether cuts are found and indexed by position, rather than by load and time."""
        return _has_positions(self.signals, self.channel)

    @property
    def by_place(self) -> bool:
        """Whether samples come so seldom that a cut is a tool's whole work, judged by place."""
        return self.period_s > SLOW_TICK_S and self.by_path

    @property
    def sight(self) -> str:
        """For people: what the stream can show at all."""
        return describe_sight(self.period_s, self.load_role, by_path=self.by_path)

    def of_channel(self, channel: int) -> "Context":
        """A stream's context as one of its channels has it."""
        if channel == self.channel:
            return replace(self, channels=()) if self.channels else self
        reported = (work for work in self.channels if work.channel == channel)
        return replace(self, channels=(), **vars(next(reported, ChannelWork(channel=channel))))

    def with_work(self, channel: int, **fields: Any) -> "Context":
        """A stream's context with these fields of `ChannelWork` changed for one channel."""
        if channel == self.channel:
            return replace(self, **fields)
        works = {work.channel: work for work in self.channels}
        works[channel] = replace(works.get(channel, ChannelWork(channel=channel)), **fields)
        return replace(self, channels=tuple(works[number] for number in sorted(works)))


def _check_work(work: ChannelWork | Context) -> None:
    for what, number, known in (
        ("channel", work.channel, CHANNELS),
        ("spindle", work.spindle, SPINDLES),
    ):
        if number not in known:
            raise InputError(f"{what} {number} is not within {known[0]} to {known[-1]}")
    check_fields(work, "program", "program_digest", "tool")


@lru_cache
def _check_signals(signals: tuple[str, ...]) -> None:
    if unknown := [role for role in signals if role not in SIGNALS]:
        raise InputError(f"{unknown[0][:40]!r} is not the role of a signal")
    if len(set(signals)) < len(signals):
        raise InputError("the stream names a signal twice")
    if not spindles_in(signals):
        lacking = ("spindle_speed",) if load_of(spindle_drive(1), signals) else LOADS
        raise InputError(f"the stream has no {' or '.join(lacking)}")


_spindles = lru_cache(spindles_in)


@lru_cache
def _load_role(signals: tuple[str, ...], spindle: int) -> str:
    return load_of(spindle_drive(spindle), signals) or spindle_role(spindle, "load")


@lru_cache
def _axis_load_roles(signals: tuple[str, ...], channel: int) -> tuple[str | None, ...]:
    axes = (channel_role(channel, axis) for axis in AXES)
    return tuple(load_of(axis, signals) if axis in signals else None for axis in axes)


@lru_cache
def _has_positions(signals: tuple[str, ...], channel: int) -> bool:
    return has_speed(signals) and any(channel_role(channel, axis) in signals for axis in AXES)


@dataclass(frozen=True, kw_only=True)
class Work:
    """What an MES says that a machine is working on."""

    order: str | None = None
    part: str | None = None
    material: str | None = None
    tool: str | None = None

    def over(self, context: Context) -> Context:
        """The MES knows the workpiece best; the control knows best which tool is cutting."""
        return replace(
            context,
            order=self.order or context.order,
            part=self.part or context.part,
            material=self.material or context.material,
            tool=context.tool or (self.tool if context.channel == 1 else None),
        )
