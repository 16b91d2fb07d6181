"""Build an operation's profile from its references, leaving out any that the rest contradict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median

from cutwatch.method.calibration import at_tick
from cutwatch.method.layout import WINDOWS, tick_length
from cutwatch.method.margins import FULL_SET, Band, Source, build_band
from cutwatch.method.profile import Curve, build_profile, load_along
from cutwatch.method.records import Alarm, Calibration, Cut, Profile, derive_id
from cutwatch.method.rerun import rerun
from cutwatch.method.samples import Recording

# Among fewer references, there is no majority to call one of them odd.
FEWEST_TO_SCREEN = 5
# If more than this share are odd, the operation simply varies, and its limits must be wide.
MOST_OUTLIERS = 1 / 3
# While learning, cuts agree if their levels scatter by no more than this.
AGREEING_SPREAD = 0.06


@dataclass(frozen=True)
class Built:
    profile: Profile
    used: list[Recording]
    # For each reference that was left out, where it leaves the limits of the others.
    outliers: list[Alarm]


def is_candidate(cut: Cut) -> bool:
    """Whether a live cut may become a reference: undisturbed, loaded, and within any limits."""
    passed = cut.verdict == "ok" or (cut.learning and cut.verdict != "alarm")
    return cut.loaded and cut.disturbance is None and passed


def own_band(profile: Profile, sensitivity: float = 1.0) -> Band:
    """The band that a profile gives on the machine that it came from."""
    return build_band((Source(profile),), profile.noise, profile.period_s, sensitivity)


def build(
    recordings: Sequence[Recording], calibration: Calibration | None, vouched: Collection[str] = ()
) -> Built | None:
    """None if no reference has its samples. The cuts in `vouched` are kept however odd they are."""
    # Cuts with and without a tare are on different scales, so use it only if all have one.
    tared = all(recording.cut.air for recording in recordings)
    reruns = [(each, rerun(each, calibration, tared=tared)) for each in recordings]
    usable = [(recording, again.curve) for recording, again in reruns if again]
    if not usable:
        return None

    def profile_of(members: list[tuple[Recording, Curve]], robust: bool = False) -> Profile:
        contexts = [recording.cut.context for recording, _ in members]
        period_s = max(context.period_s for context in contexts)
        noise = calibration and at_tick(calibration, tick_length(period_s)).noise
        return build_profile(
            [curve for _, curve in members],
            period_s=period_s,
            by_path=contexts[0].by_path,
            noise=noise or (0.0,) * WINDOWS,
            robust=robust,
        )

    outliers: list[Alarm] = []
    if len(usable) >= FEWEST_TO_SCREEN:
        band = own_band(profile_of(usable, robust=True))
        judged = (rerun(recording, calibration, band) for recording, _ in usable)
        outliers = [again.alarm for again in judged if again and again.alarm]
        outliers = [alarm for alarm in outliers if alarm.cut not in vouched]
        if len(outliers) > MOST_OUTLIERS * len(usable):
            outliers = []
    odd = {alarm.cut for alarm in outliers}
    kept = [(recording, curve) for recording, curve in usable if recording.cut.id not in odd]
    usual = [(recording, curve) for recording, curve in kept if recording.cut.id not in vouched]
    # While they are few, vouched cuts stay out of the spread, which would widen both sides.
    profile = profile_of(usual if len(usual) > max(len(kept) / 2, FEWEST_TO_SCREEN) else kept)
    loads = tuple(load_along(profile, curve) for each, curve in kept if each.cut.id in vouched)
    profile = replace(profile, references=len(kept), vouched=loads)
    return Built(profile, [recording for recording, _ in kept], outliers)


def alike(candidates: Sequence[Cut]) -> list[Cut]:
    """The candidates of the usual length and about the usual load. This needs no samples."""
    if not candidates:
        return []
    length = median(cut.length for cut in candidates)
    load = median(cut.load or 0.0 for cut in candidates)
    return [
        cut
        for cut in candidates
        if abs(cut.length - length) <= 0.15 * length
        and abs((cut.load or 0.0) - load) <= 0.2 * abs(load)
    ]


def first_agreeing(
    candidates: Sequence[Recording], calibration: Calibration | None, needed: int = FULL_SET
) -> list[Recording] | None:
    """The first candidates that agree with each other in level and shape, if enough do."""
    built = build(candidates, calibration)
    if built is None or len(built.used) < needed or built.profile.level_spread > AGREEING_SPREAD:
        return None
    return built.used[:needed]


def as_outlier(alarm: Alarm) -> Alarm:
    message = f"this reference disagrees with the others and was left out: {alarm.message}"
    name = derive_id(alarm.cut, "outlier")
    return replace(alarm, id=name, kind="reference_outlier", severity="warning", message=message)
