"""From a plain program's text to its plan."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

from cutwatch.nc.model import Feature, Plan, PlannedCut, Point

WORD = re.compile(r'(LIMS|[A-Z])=?("[^"]*"|[-+]?[\d.]+)')


def read_program(text: str, name: str, load: Callable[[str], str | None]) -> Plan:
    """The cuts of a turning program made of straight moves."""
    cuts: list[PlannedCut] = []
    rapids = []
    at: Point = (0.0, 0.0, 0.0)
    held: dict[str, float] = {}
    tool, rapid, constant, after_rapid = None, True, False, True
    scale = 1.0 if "DIAMOF" in text else 0.5
    for line, block in enumerate(text.splitlines(), 1):
        words = {}
        for letter, value in WORD.findall(block.split(";")[0].upper()):
            if letter == "T":
                tool = value.strip('"')
            elif letter == "G":
                rapid = float(value) == 0 if float(value) < 4 else rapid
                constant = float(value) == 96 if float(value) in (96, 97) else constant
            else:
                words[letter] = held[letter] = float(value)
        end = (held.get("X", 0.0) * scale, 0.0, held.get("Z", 0.0))
        if end != at and rapid:
            rapids.append((at, end))
            after_rapid = True
        elif end != at:
            speed, feed, girth = held["S"], held["F"], 2e-3 * math.pi * max(abs(at[0]), 1e-6)
            rpm = min(speed / girth, held.get("LIMS", math.inf)) if constant else speed
            feature: Feature = "facing" if end[2] == at[2] else "turning"
            number = int(words["N"]) if "N" in words else None
            cut = PlannedCut(
                line=line,
                block=number,
                blocks=() if number is None else (number,),
                feature=feature,
                tool=tool,
                feed_mm_rev=feed,
                feed_mm_min=feed * rpm,
                cutting_speed_m_min=speed if constant else speed * girth,
                speed_rpm=rpm,
                constant_cutting_speed=constant,
                speed_limit_rpm=held.get("LIMS"),
                path=(at, end),
                length_mm=math.dist(at, end),
                duration_s=60 * math.dist(at, end) / (feed * rpm),
                first_after_rapid=after_rapid,
            )
            axis = 2 if feature == "facing" else 0
            before = [c.path[0][axis] for c in cuts if c.feature == feature]
            depth = (before[-1] if before else 0.0) - at[axis]
            cuts.append(replace(cut, depth_mm=depth if depth > 0 else None))
            after_rapid = False
        at = end
    return Plan(cuts=tuple(cuts), lathe=True, rapids=tuple(rapids))
