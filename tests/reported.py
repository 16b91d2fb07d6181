"""Made-up cuts and alarms, for the tests of reports."""

from dataclasses import replace

from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature
from cutwatch.model.names import derive_id
from cutwatch.model.reasons import Reason
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.archive import archive
from receivers import alarm

CONTEXT = Context(stream="0" * 16, period_s=0.008, signals=("z", "spindle_speed", "spindle_torque"))


def cut_at(time, machine, seconds, why_unwatched=None, tool="T1"):
    return Cut(
        id=derive_id(time, machine, why_unwatched),
        machine=machine,
        context=replace(CONTEXT, tool=tool),
        time=time,
        start_s=0,
        end_s=seconds,
        start_sequence=0,
        end_sequence=0,
        length=10,
        verdict="unmonitored" if why_unwatched else "ok",
        why_not_ok=why_unwatched and Reason(why_unwatched),
        signature=Signature(start=(0, 0, 0), direction=(0, 0, 1), speed_rpm=900, feed_mm_rev=1),
    )


def alarmed(database, time, machine, cause, tool="T1"):
    """Archive a cut of 10 s with its critical alarm, and return that."""
    cut = replace(cut_at(time, machine, 10, tool=tool), verdict="alarm", learning=True)
    fields = {"cause": cause, "severity": "critical", "time": time, "detected": time}
    raised = alarm(f"alarm of {cut.id}", machine, cut=cut.id, tool=tool, **fields)
    archive(database, cut)
    archive_alarm(database, raised)
    return raised
