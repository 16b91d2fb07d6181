"""The lathe that every simulated control reports on: one turning pass a part, without a break."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, cycle, repeat

from cutwatch import sim
from cutwatch.model.signals import Trace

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


def story(good_parts: int) -> Iterator[str]:
    """After the good parts, every third is faulty."""
    shift = [case for fault in FAULTS for case in (fault, "ok", "ok")]
    return chain(repeat("ok", good_parts), cycle(shift))


def part(case: str, number: int, period_s: float) -> Trace:
    trace = sim.simulate(LATHE, JOB, case, seed=number, period_s=period_s).trace
    return replace(trace, signals={r: v for r, v in trace.signals.items() if r != "y"})
