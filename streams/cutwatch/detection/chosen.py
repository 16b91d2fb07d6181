"""Tell the kernel what people have chosen for the open cut, and say what that makes of it."""

from datetime import datetime

from cutwatch.detection.kernel.exclusion import Chosen
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.kernel.structs import clear
from cutwatch.model.choices import Choices, Span, describe_stretches
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.reasons import Reason, Why, code_of


def apply(channel: ChannelState, context: Context, own: Limits | None) -> None:
    """`own` is the cut's operation on this machine. A lender's choices are no concern of it."""
    if not (choices := own.choices if own else None) and not channel.cut.has_choices:
        return
    chosen, choices = _opened(channel), choices or Choices()
    chosen.excluded, chosen.stretches = choices.excluded, len(choices.stretches)
    for number, span in enumerate(choices.stretches):
        chosen.starts[number], chosen.ends[number] = span.start, span.end
    fixed = {limit.signal: limit.most for limit in choices.fixed}
    chosen.ignored = 0
    for drive, role in enumerate(context.drive_roles):
        chosen.ignored |= (bool(choices.signals) and role not in choices.signals) << drive
        chosen.most[drive] = fixed.get(role or "", 0.0)


def switch_rework(
    channel: ChannelState, machine: Machine, time: datetime, again: Cut | None
) -> None:
    """A cut that is judged `again` is rework if it was then, however the switch stands now."""
    was = again and code_of(again.why_no_reference) is Why.REWORK_SWITCHED
    if was if again else machine.reworks_at(time):
        _opened(channel).rework = True


def reworks(channel: ChannelState) -> bool:
    return channel.cut.has_choices and channel.chosen.rework


def why_left_out(channel: ChannelState) -> Reason | None:
    """Why a broken tool would raise no alarm anywhere in the cut, by a person's choice."""
    if channel.cut.has_choices and channel.chosen.excluded:
        return Reason(Why.EXCLUDED)
    return Reason(Why.REWORK_SWITCHED) if reworks(channel) else None


def why_partly_left_out(channel: ChannelState) -> Reason | None:
    chosen = channel.chosen
    if not (channel.cut.has_choices and chosen.stretches):
        return None
    spans = [Span(start=chosen.starts[n], end=chosen.ends[n]) for n in range(chosen.stretches)]
    return Reason(Why.STRETCH_EXCLUDED, (describe_stretches(spans, channel.input.by_path),))


def _opened(channel: ChannelState) -> Chosen:
    if not channel.cut.has_choices:
        clear(channel.chosen)
        channel.cut.has_choices = True
    return channel.chosen
