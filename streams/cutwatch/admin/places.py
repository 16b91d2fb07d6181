"""Where on its machine a cut or an alarm arose, and why: as fields, and in words for people."""

from collections.abc import Collection
from dataclasses import dataclass

from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.findings import Cause
from cutwatch.model.roles import PARTS, channels_in, spindles_in
from cutwatch.store.sql.archive.operations import Operation

CAUSES: dict[Cause | None, str] = {
    "breakage": "a broken tool",
    "chipping": "a chipped edge",
    "no_contact": "a missing tool or part",
    "overload": "an overload",
    "collision": "a collision",
}


@dataclass(frozen=True, kw_only=True)
class Place:
    channel: int
    spindle: int
    # As the control or the user named it, or else as its program does.
    tool: str | None
    # The role of the load that is watched.
    signal: str


def place_of(work: Cut | Operation) -> Place:
    context = work.context
    return Place(
        channel=context.channel,
        spindle=context.spindle,
        tool=context.tool or (work.feature.tool if work.feature else None),
        signal=context.load_role,
    )


def reason_code(cut: Cut) -> str | None:
    """What `Cut.reason` says in words: the kind of its last finding, or else why it is not ok."""
    if cut.findings:
        return cut.findings[-1].kind.value
    return cut.why_not_ok.code.value if cut.why_not_ok else None


def describe_place(context: Context) -> str:
    """Such as "channel 2, spindle 1". It leaves out whatever the machine has only one of."""
    return _describe(context.signals, context.channel, context.spindle)


def describe_alarm_place(alarm: Alarm, signals: Collection[str] = ()) -> str:
    """As `describe_place`. An alarm does not hold its machine's `signals`, so give any known."""
    if alarm.category == "link":
        return ""
    role = PARTS.get(alarm.signal or "")
    return _describe(signals, alarm.channel, role.spindle if role else None)


def describe_cause(cause: Cause | None) -> str:
    """Empty unless there is a likely one."""
    return f"likely {CAUSES[cause]}" if cause in CAUSES else ""


def _describe(signals: Collection[str], channel: int | None, spindle: int | None) -> str:
    numbered = (
        ("channel", channel, channels_in(signals)),
        ("spindle", spindle, spindles_in(signals)),
    )
    return ", ".join(
        f"{word} {number}" for word, number, known in numbered if number and {number, *known} != {1}
    )
