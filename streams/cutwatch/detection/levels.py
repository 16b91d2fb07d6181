"""Each drive's level over a cut, and each tool's over its latest cuts."""

import math
from typing import Any

from cutwatch.detection import timed_cuts
from cutwatch.detection.detectors.envelope.check import LEVEL_EVIDENCE_S
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.detectors.places import PlaceCheck
from cutwatch.detection.detectors.steps.state import StepCheck
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.track import ToolLevel
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Level
from cutwatch.model.ticks import SPINDLE

# A tool's recent level moves this share of the way to each cut's, and counts after so many cuts.
FOLLOWING_SHARE, FEWEST_CUTS = 0.3, 2
# A level with a larger error says too little.
MOST_ERROR = 0.1
# Of a slow source: one sample's error as a share, and that of the idle load, which warmth changes.
SAMPLE_ERROR, IDLE_ERROR = 0.05, 0.15
# More than a magazine holds. The tool that cut longest ago is forgotten first.
MOST_TOOLS = 400


def levels_of(slot: Any, context: Context) -> tuple[Level, ...]:
    channel: ChannelState = slot.channel
    steps: StepCheck = slot.steps
    envelope: EnvelopeCheck = slot.envelope
    if not channel.cut.has_limits:
        return ()
    if channel.input.by_place:
        return _level_by_place(slot.places, context)
    if not context.by_path:
        return timed_cuts.levels_of(slot.course, context)
    levels = []
    for role, own in zip(context.drive_roles, steps.drives, strict=True):
        if role and own.watched and own.level_weight:
            share, error = own.level_sum / own.level_weight, math.sqrt(own.least_level_variance)
            levels.append(Level(signal=role, load=share * own.peak, share=share, error=error))
    fitted = envelope.fit_ticks * channel.tick.seconds >= LEVEL_EVIDENCE_S
    if fitted and not steps.drives[SPINDLE].watched:
        share = envelope.fit_load / envelope.fit_weight
        error, load = envelope.fit_uncertainty / envelope.fit_weight, share * envelope.pinned.peak
        levels.insert(0, Level(signal=context.load_role, load=load, share=share, error=error))
    return tuple(levels)


def _level_by_place(check: PlaceCheck, context: Context) -> tuple[Level, ...]:
    if not check.level_samples:
        return ()
    share = check.level_sum / check.level_weight
    error = math.hypot(SAMPLE_ERROR / check.level_samples**0.5, IDLE_ERROR * check.air / check.peak)
    return (Level(signal=context.load_role, load=share * check.peak, share=share, error=error),)


def recent_level(tools: tuple[ToolLevel, ...], context: Context) -> float | None:
    own = next((each for each in tools if each.tool == context.tool), None)
    return own.level if own and own.cuts >= FEWEST_CUTS else None


def after_cut(tools: tuple[ToolLevel, ...], cut: Cut) -> tuple[ToolLevel, ...]:
    """A cut that raised a warning counts too, so that a lasting change is told once or twice."""
    level = cut.levels[0] if cut.levels else None
    grave = any(finding.severity == "critical" for finding in cut.findings)
    if not level or level.signal != cut.context.load_role or level.error > MOST_ERROR or grave:
        return tools
    others = [each for each in tools if each.tool != cut.context.tool]
    own = next((each for each in tools if each.tool == cut.context.tool), None)
    before, cuts = (own.level, own.cuts) if own else (1.0, 0)
    moved = before + (level.share - before) * FOLLOWING_SHARE
    return (ToolLevel(tool=cut.context.tool, level=moved, cuts=cuts + 1), *others[: MOST_TOOLS - 1])
