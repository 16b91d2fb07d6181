"""What is said of a cut: its verdict, the reason, and the words of its alarm."""

from cutwatch.detection.track import OpenCut
from cutwatch.limits.fade import faded_early
from cutwatch.limits.proof.wording import FLAWS
from cutwatch.model.alarm import Severity
from cutwatch.model.cut import Air, Verdict
from cutwatch.model.layout import (
    CLIPPED,
    CRITICAL,
    DIFFERS,
    FEED_TOO_LOW,
    LEVEL,
    LOST_SAMPLES,
    OFF_PATH,
    PAST_END,
    SPEED_CHANGED,
    WINDOWS_S,
    State,
)

UNITS = {"spindle_torque": "Nm", "spindle_current": "A", "spindle_load": "%"}
JOINED = "the stream began in mid-cut"
STANDING = "the spindle was not turning"
DIAMETER = "X moves twice as far as programmed: set x_is_diameter for this machine"
LOST = "samples were lost or invalid"
STRAY = "the spindle carried load while no cut was seen: are all positions recorded?"
TOO_FEW = "the cut differs from its references, which are too few to raise an alarm"
FADED_EARLY = "the load ended early near the axis, where the limits cannot see: check the tool"
CLIPPING = "the load is clipped at its sensor's range, so an overload would not show"
BLINDNESS = {
    LOST_SAMPLES: LOST,
    CLIPPED: CLIPPING,
    SPEED_CHANGED: "the spindle changed speed, which only a calibration can allow for",
    OFF_PATH: "the cut left the path of its references",
    PAST_END: "the cut ran past the end of its references",
    FEED_TOO_LOW: "the feed was too far below that of its references",
}
# A feed move shorter than this, with no load and no limits, only positions the tool.
POSITIONING_S = 0.5
# In samples: over four hours at 8 ms. Building limits needs about 400 bytes for each.
LONGEST_REFERENCE = 2_000_000


def is_loaded(s: State, air: Air | None) -> bool:
    """Whether the cut's load stood clearly above that of the air before it."""
    if air is None:
        return False
    noise = max(air.noise, float(s["idle_noise"]))
    return bool(s["peak_load"] > 2.0 * noise + 0.15 * abs(air.load))


def only_positions(cut: OpenCut, s: State, seconds: float, loaded: bool) -> bool:
    """Whether a feed move with no limits merely took the tool somewhere, and is no cut at all."""
    if not (cut.unwatched and s["by_path"] and s["air_ticks"]) or cut.alarm:
        return False
    if s["retraces"]:
        # The last chip of the cut before is still fading, so the peak says nothing.
        return bool(s["feeding_load"] < 0.3 * abs(s["air_load"]) * s["feeding_ticks"])
    if loaded or cut.air is None or (cut.joined and not s["swift"]):
        return False
    return bool(seconds < POSITIONING_S or cut.planned_air or s["swift"])


def judge(cut: OpenCut, s: State) -> tuple[Verdict, str | None]:
    """A cut is ok only if all of it was checked, against limits that a fault would have left."""
    if cut.alarm:
        return "alarm", cut.alarm.message
    reason = why_unwatched(cut, s)
    if not reason and s["pending"]:
        reason = "the load left its limits just as the cut ended"
    elif not reason and s["end_path"] < cut.length - s["tolerance"]:
        covered = s["end_path"] / cut.length
        reason = f"the cut ended after {covered:.0%} of the path of its references"
    elif not reason and faded_early(s):
        reason = FADED_EARLY
    return ("unmonitored", reason) if reason else ("ok", None)


def why_unwatched(cut: OpenCut, s: State) -> str | None:
    """Why the cut can no longer be ok, however it goes on; None while it is watched."""
    blind = int(s["blind"])
    blindness = (reason for bit, reason in BLINDNESS.items() if blind & bit)
    if reason := cut.unwatched or next(blindness, None):
        return reason
    if cut.flaw:
        return FLAWS[cut.flaw]
    return TOO_FEW if blind & DIFFERS else None


def disturbance(cut: OpenCut, s: State, loaded: bool) -> str | None:
    """Why the cut must not serve as a reference, if there is a reason."""
    if cut.joined and not (loaded and -s["least_load"] < 0.25 * s["peak_load"]):
        return JOINED
    if cut.unwatched in (STANDING, DIAMETER):
        return cut.unwatched
    if (
        s["sequence"] - cut.start_sequence - s["standing"] * s["samples_per_tick"]
        > LONGEST_REFERENCE
    ):
        return "the cut is too long to be a reference"
    if s["blind"] & SPEED_CHANGED:
        return BLINDNESS[SPEED_CHANGED]
    if s["blind"] & LOST_SAMPLES:
        return BLINDNESS[LOST_SAMPLES]
    if s["held"]:
        return "the feed was held"
    return "the feed or speed was overridden" if cut.overridden else None


def by_limits(s: State) -> bool:
    """Whether an alarm now is the limits', and not that of the check that needs none."""
    return bool(s["checking"] and not s["cautious"])


def severity_of(s: State) -> Severity:
    return "critical" if s["severity"] == CRITICAL else "warning"


def window_of(s: State) -> float | None:
    """The length of the window that failed; None if it was the cut's overall level."""
    return None if s["window"] == LEVEL else max(WINDOWS_S[s["window"]], float(s["tick_s"]))


def describe_violation(s: State, load_role: str) -> tuple[str, str]:
    """The kind of an alarm and its message, which say what was seen and claim no cause."""
    verb = "rose" if s["value"] > s["limit"] else "fell"
    place = f"{s['path']:.1f} mm" if s["by_path"] else f"{s['path']:.2f} s"
    seen = f"load {verb}" if by_limits(s) else "load spiked and fell"
    return f"load_{verb}", f"{seen} to {_against_limit(s, load_role)}, {place} into the cut"


def describe_collision(s: State, load_role: str) -> tuple[str, str]:
    return "collision", f"load rose to {_against_limit(s, load_role)} during a rapid move"


def _against_limit(s: State, load_role: str) -> str:
    return f"{s['value']:.4g} {UNITS[load_role]} (limit {s['limit']:.4g})"
