"""The lathe that every simulated control reports on: one turning pass a part, without a break."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, cycle, repeat
from typing import Protocol

from cutwatch import sim
from cutwatch.model.signals import Floats, Trace

LATHE = sim.build_fleet(1)[0]
_TURNING = sim.turning(rpm=1500)
# It ends where it starts, at one speed, so that parts join with no jump in any signal.
# It feeds from a standstill: at 100 ms, the end of a rapid approach would blur where a cut starts.
_APPROACH, _PASS, _LIFT = _TURNING.moves[:3]
_CLEAR_Z = 4.0
JOB = replace(
    _TURNING,
    name="SHAFT.MPF",
    start=(_PASS.x, _CLEAR_Z),
    moves=(_PASS, _LIFT, replace(_LIFT, z=_CLEAR_Z), replace(_APPROACH, z=_CLEAR_Z)),
)
FAULTS = ("breakage", "groove", "missing", "worn", "inclusion")

Section = dict[str, object]


@dataclass(frozen=True)
class Burst:
    """Consecutive samples. `first` counts from the shift's start, and `time` is Unix time."""

    first: int
    time: Floats
    signals: dict[str, Floats]
    ends_part: bool = False


class Control(Protocol):
    async def start(self) -> Section:
        """Listen, and return the adapter's settings that reach it."""

    async def report(self, burst: Burst) -> None: ...

    async def stop(self) -> None: ...


def story(good_parts: int) -> Iterator[str]:
    """After the good parts, every third is faulty."""
    shift = [case for fault in FAULTS for case in (fault, "ok", "ok")]
    return chain(repeat("ok", good_parts), cycle(shift))


def part(case: str, number: int, period_s: float) -> Trace:
    trace = sim.simulate(LATHE, JOB, case, seed=number, period_s=period_s).trace
    return replace(trace, signals={r: v for r, v in trace.signals.items() if r != "y"})
