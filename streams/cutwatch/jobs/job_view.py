"""A job as an engineer reads it: one part's cuts with their loads, and how each operation fares."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from cutwatch.admin.places import place_of
from cutwatch.errors import NotFoundError
from cutwatch.limits.naming.part_cycle import latest_cycle
from cutwatch.model.cut import Coverage, Cut, Verdict, WatchLevel
from cutwatch.model.reasons import Why, code_of
from cutwatch.model.recording import Recording
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import jobs, operations, samples
from cutwatch.store.sql.archive.jobs import Tally
from cutwatch.store.sql.archive.operations import Operation

# A whole cycle has about as many points as a page is wide in pixels, and no cut fewer than this.
CYCLE_POINTS, FEWEST_POINTS = 900, 4
# Of a longer cycle, only so many pieces of samples are read, evenly apart.
MOST_PIECES = 200


@dataclass(frozen=True, kw_only=True)
class CycleCut:
    id: str
    operation: str | None
    channel: int
    tool: str | None
    # From the start of the part's first cut.
    start_s: float
    end_s: float
    length: float
    verdict: Verdict
    coverage: Coverage
    taught: bool
    watch: WatchLevel | None
    reason: str | None
    # When each value of `loads` was recorded; none if its samples are no longer kept.
    times_s: list[float]
    # By role: the size of the load as it was recorded, with friction and inertia.
    loads: dict[str, list[float]]

    @property
    def state(self) -> str:
        """The one word that it is drawn by."""
        if self.taught:
            return "taught"
        return self.verdict if self.coverage == "watched" else self.coverage


@dataclass(frozen=True, kw_only=True)
class JobOperation:
    operation: Operation
    tally: Tally


@dataclass(frozen=True, kw_only=True)
class Job:
    machine: str
    program: str | None
    # Of the part that is shown.
    part: str | None
    time: datetime | None
    simulated: bool
    cycle: list[CycleCut]
    # In the order of the cycle, and then those that this part did not have.
    operations: list[JobOperation]


def read_job(
    connection: sa.Connection, machine: str, program: str | None, part: str | None = None
) -> Job:
    """With this `part`, or else the latest whole one. Raises NotFoundError."""
    column = tables.operations.c
    own = operations.select(connection, column.machine == machine, column.program == program)
    tallies = {each.id: jobs.tally(connection, each.id) for each in own}
    if part:
        cuts = jobs.cuts_of_part(connection, machine, program, part)
    else:
        newest = [each.newest for each in tallies.values() if each.newest]
        cuts = jobs.latest_cuts(connection, machine, program, newest)
    cycle = latest_cycle(cuts)
    if not (cycle or (own and not part)):
        what = f"program {program[:40]!r}" if program else "job without a program"
        raise NotFoundError(
            f"{machine[:40]} has no {what}" + f" with the part {part!r}" * bool(part)
        )

    order = list(dict.fromkeys(cut.operation for cut in cycle if cut.operation))
    # A planned cut serves every program that has it, and is filed under the first.
    if shared := set(order) - tallies.keys():
        own += operations.select(connection, column.id.in_(shared))
        tallies |= {name: jobs.tally(connection, name) for name in shared}
    places = {name: place for place, name in enumerate(order)}
    own.sort(key=lambda each: places.get(each.id, len(order)))
    recordings = samples.recordings(connection, cycle, most_pieces=MOST_PIECES)
    began_s = min((cut.start_s for cut in cycle), default=0.0)
    lasted_s = max((cut.end_s for cut in cycle), default=0.0) - began_s
    return Job(
        machine=machine,
        program=program,
        part=cycle[0].context.part if cycle else None,
        time=cycle[-1].time if cycle else None,
        simulated=any(cut.context.simulated for cut in cycle),
        cycle=[_drawn(each, began_s, lasted_s) for each in recordings],
        operations=[JobOperation(operation=each, tally=tallies[each.id]) for each in own],
    )


def _drawn(recording: Recording, began_s: float, lasted_s: float) -> CycleCut:
    cut: Cut = recording.cut
    sequence = recording.rows["sequence"]
    rows = recording.rows[(sequence >= cut.start_sequence) & (sequence <= cut.end_sequence)]
    points = max(round(CYCLE_POINTS * (cut.end_s - cut.start_s) / (lasted_s or 1.0)), FEWEST_POINTS)
    starts = np.unique(np.linspace(0, len(rows), points, endpoint=False).astype(int))[: len(rows)]
    counts = np.diff(starts, append=len(rows))

    def means(values: np.ndarray) -> list[float]:
        sums = np.add.reduceat(np.nan_to_num(values, posinf=0.0), starts) if len(rows) else counts
        return [float(each) for each in (sums / counts).round(3)]

    recorded = (role for role in cut.context.drive_roles if role in (rows.dtype.names or ()))
    before_end_s = (rows["sequence"] - cut.end_sequence) * cut.context.period_s
    return CycleCut(
        id=cut.id,
        operation=cut.operation,
        channel=cut.context.channel,
        tool=place_of(cut).tool,
        start_s=cut.start_s - began_s,
        end_s=cut.end_s - began_s,
        length=cut.length,
        verdict=cut.verdict,
        coverage=cut.coverage,
        taught=code_of(cut.why_not_ok) is Why.TAUGHT,
        watch=cut.watch,
        reason=cut.reason,
        times_s=means(cut.end_s - began_s + before_end_s),
        loads={role: means(np.abs(rows[role].astype(float))) for role in filter(None, recorded)},
    )
