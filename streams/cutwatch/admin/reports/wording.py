"""A report for people. The page and the command show the same tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from cutwatch.admin.reports.records import Figures, PeriodReport
from cutwatch.ledger.rules import spell_length

Cell = str | int | None


@dataclass(frozen=True)
class Section:
    # The field of the report that has a record for each row.
    field: str
    title: str
    header: tuple[str, ...]
    rows: list[tuple[Cell, ...]]
    # What to say if there are no rows.
    empty: str


def length(seconds: float | None) -> str | None:
    return spell_length(timedelta(seconds=seconds)) if seconds else None


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    tenths = min(max(round(1000 * share), math.ceil(share)), 999 + math.floor(share))
    return f"{tenths / 10:g}%"


def headlines(total: Figures) -> list[tuple[str, str, str]]:
    """Each a name, its figure, and a remark."""
    watched = "No cuts" if total.watched_share is None else percent(total.watched_share)
    cutting = total.cuts and f"of {length(total.cutting_s) or '0 s'} in {total.cuts:,} cut(s)"
    holes = total.hole_s and f"{length(total.hole_s)} of holes besides"
    slowest = total.answered and f"median of {total.answered:,}; slowest {_wait(total)[1]}"
    unanswered = total.unanswered and f"{total.unanswered:,} not answered"
    stood = total.stops and f"machines stood for {length(total.stood_s) or '0 s'}"
    unarmed = total.would_have_stopped and f"{total.would_have_stopped:,} more if armed"
    return [
        ("Cutting time watched", watched, _joined(cutting, holes)),
        ("Alarms", f"{total.alarms:,}", f"{total.called_false:,} called false"),
        ("Time to answer", _wait(total)[0] or "None", _joined(slowest, unanswered)),
        ("Stops", f"{total.stops:,}", _joined(stood, unarmed)),
    ]


def sections(report: PeriodReport, most: int | None = None) -> list[Section]:
    """`most` limits the rows of the tables that grow with the plant."""
    return [
        Section(
            "unwatched",
            "Why cuts were not watched",
            ("Reason", "Cuts", "Time", "Share"),
            [(x.words, x.cuts, length(x.cutting_s), percent(x.share)) for x in report.unwatched],
            "Every archived cut was watched." if report.total.cuts else "No cut is archived.",
        ),
        Section(
            "holes",
            "Holes, in which cuts may have been missed",
            ("Reason", "Holes", "Time"),
            [(x.words, x.holes, length(x.hole_s)) for x in report.holes],
            "The ledger has none.",
        ),
        Section(
            "causes",
            "Alarms by likely cause",
            ("Cause", "Alarms", "Called true", "Called false"),
            [(x.words, x.alarms, x.called_true, x.called_false) for x in report.causes],
            "No cut raised one.",
        ),
        Section(
            "crying_wolf",
            "Operations that cry wolf",
            ("Operation", "Machine", "Program", "Tool", "Called false", "Alarms"),
            [
                (x.words, x.machine, x.program, x.tool, x.called_false, x.alarms)
                for x in report.crying_wolf
            ],
            "No operation's alarm was called false.",
        ),
        Section(
            "other_events",
            "Other events",
            ("Kind", "Events"),
            [(x.kind.replace("_", " "), x.events) for x in report.other_events],
            "None.",
        ),
        Section(
            "edges",
            "Parts an edge",
            ("Tool", "Machine", "Edges", "Parts an edge", "Fewest", "Most"),
            [
                (
                    (x.tool or "unnamed") + f", channel {x.channel}" * (x.channel > 1),
                    *(x.machine, x.edges, f"{x.parts_an_edge:.1f}", x.fewest_parts, x.most_parts),
                )
                for x in report.edges[:most]
            ],
            "No edge whose whole life was seen was taken out.",
        ),
        Section(
            "machines",
            "Machines, the least watched first",
            ("Machine", "Cutting", "Watched", "Holes", "Alarms", "False", "Answer", "Stops"),
            [_machine_row(each) for each in report.machines[:most]],
            "Nothing is known of any.",
        ),
    ]


def _machine_row(own: Figures) -> tuple[Cell, ...]:
    watched = None if own.watched_share is None else percent(own.watched_share)
    times = length(own.cutting_s), watched, length(own.hole_s)
    return own.machine, *times, own.alarms, own.called_false, _wait(own)[0], own.stops


def _wait(own: Figures) -> Sequence[str | None]:
    """The median and the slowest."""
    waits = own.median_answer_s, own.slowest_answer_s
    return [None if seconds is None else length(seconds) or "0 s" for seconds in waits]


def _joined(*remarks: object) -> str:
    return "; ".join(str(remark) for remark in remarks if remark)
