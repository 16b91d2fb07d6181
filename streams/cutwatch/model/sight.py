"""What a source can show at all, by its sample period and its kind of signal."""

from enum import StrEnum, auto

from cutwatch.model.roles import quantity_of
from cutwatch.model.ticks import COARSE_TICK_S, SLOW_TICK_S


class Sight(StrEnum):
    # A drive's own torque or current, every few milliseconds.
    DRIVE = auto()
    # A smoothed load in percent, or any load that comes too seldom to show a drive's dynamics.
    METER = auto()
    # Too few samples to find where a pass begins, so a tool's whole work is judged, by place.
    SLOW = auto()


_SEES = {
    Sight.DRIVE: "a break at once, chipping, missing tools, overload, collisions and wear",
    Sight.METER: "breaks within a few samples, missing tools and parts, overload and wear",
    Sight.SLOW: "a lasting loss of a tool's load, its absence, overload and wear",
}
_SEES_BY_TIME = "a break, overload and wear in heavy cuts. It cannot show a collision"
_MISSES = {
    Sight.DRIVE: "",
    Sight.METER: "a brief spike, most chipped edges, or most collisions",
    Sight.SLOW: "anything that is over within two samples, a chipped edge, or a collision",
}


def sight_of(period_s: float, load_role: str) -> Sight:
    if period_s > SLOW_TICK_S:
        return Sight.SLOW
    metered = period_s > COARSE_TICK_S or quantity_of(load_role) == "load"
    return Sight.METER if metered else Sight.DRIVE


def describe_sight(period_s: float, load_role: str, *, by_path: bool) -> str:
    """What it can show, where a cut stands clear of its noise, and what it cannot."""
    sight = sight_of(period_s, load_role)
    if not by_path:
        return f"{_every(period_s)} and with no positions, it can show {_SEES_BY_TIME}"
    sees = f"{_every(period_s)}, it can show {_SEES[sight]}"
    return f"{sees}. It cannot show {_MISSES[sight]}" if _MISSES[sight] else sees


def limit_of_ok(period_s: float, load_role: str) -> str | None:
    """What `ok` does not vouch for with such a source; None if that needs no saying."""
    sight = sight_of(period_s, load_role)
    if sight is Sight.DRIVE:
        return None
    return (
        f"{_every(period_s).lower()}, so an event of under {blind_time(period_s)} may have passed"
    )


def blind_time(period_s: float) -> str:
    """Two samples, as one alone raises no alarm. A meter smooths over about as long at 100 ms."""
    return in_words(max(2 * period_s, 0.2))


def in_words(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1.0 else f"{seconds:.1f} s"


def _every(period_s: float) -> str:
    return f"Sampled every {in_words(period_s)}"
