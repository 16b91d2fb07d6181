"""Which of a machine's open alarms most needs a person. The console and MQTT both go by this."""

from collections.abc import Iterable

from cutwatch.alarms.life_cycle import OUTLIER, RANK, Standing

# Alarms of these categories say that the tool may be unfit for the next cut, but for two kinds.
ABOUT_THE_TOOL = ("cut", "cutter")
NOT_ABOUT_THE_TOOL = (OUTLIER, "cutter_unknown")


def holds(each: Standing) -> bool:
    """Whether the next cut should wait: until a critical alarm is cleared, or a warning seen."""
    alarm = each.alarm
    about_tool = alarm.category in ABOUT_THE_TOOL and alarm.kind not in NOT_ABOUT_THE_TOOL
    return alarm.severity == "critical" or (about_tool and not each.status.acknowledged)


def urgency(each: Standing) -> tuple[int, ...]:
    """Greater is more urgent. A lost link yields to its equals, as the machine's state shows it."""
    alarm = each.alarm
    return RANK[alarm.severity], holds(each), not each.status.acknowledged, alarm.category != "link"


def most_urgent(open_alarms: Iterable[Standing]) -> Standing | None:
    """The latest of equals. None if all are shelved."""
    shown = (each for each in open_alarms if each.status.state != "shelved")
    return max(shown, key=lambda each: (urgency(each), each.latest), default=None)
