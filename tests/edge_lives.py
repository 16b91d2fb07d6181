"""A tool that is worn out and changed again and again, as the archive would be told of it."""

from datetime import timedelta

from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Level, Signature
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.telemetry import clock

SIGNALS = ("z", "z_current", "spindle_speed", "spindle_torque")


def wear_edges(database, *lives, machine="L", part_s=60, tools=("CNMG",), ago=timedelta()):
    """Each life is so many parts of one cut, and the last ends `ago`. Thrust rises by 3% a part.

    The tool is named by each of `tools` in turn. Returns the warnings.
    """
    ages, raised = [age for parts in lives for age in range(parts)], []
    for number, age in enumerate(ages):
        time = clock.now() - ago - timedelta(seconds=part_s * (len(ages) - number))
        shares = {"spindle_torque": 1 + 0.008 * age, "z_current": 1 + 0.03 * age}
        tool = tools[number % len(tools)]
        cut = Cut(
            id=f"{machine} {time}",
            machine=machine,
            context=Context(stream="0" * 16, period_s=0.008, signals=SIGNALS, tool=tool),
            time=time,
            length=10,
            verdict="unmonitored",
            signature=Signature(start=(0, 0, 0), direction=(0, 0, 1), speed_rpm=900, feed_mm_rev=1),
            load=shares["spindle_torque"],
            loaded=True,
            learning=True,
            levels=tuple(Level(signal=x, load=y, share=y, error=0.02) for x, y in shares.items()),
            **dict.fromkeys(("start_s", "end_s", "start_sequence", "end_sequence"), 0),
        )
        # Twice, which must change nothing.
        take_cuts(database, raised.append, cut, cut)
    return raised
