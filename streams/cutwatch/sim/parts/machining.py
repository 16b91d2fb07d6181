"""One part, from the blank to its trace and its truth."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Change
from cutwatch.sim.materials import MATERIALS
from cutwatch.sim.parts.conditions import FAULT_CAUSES, GOOD_PART_CASES, PartConditions
from cutwatch.sim.parts.faults import ForceChange, collide, draw_caught_chip, draw_force_change
from cutwatch.sim.parts.forces import PassForces, pass_forces
from cutwatch.sim.parts.jobs.program import MAIN_SPINDLE, SUB_SPINDLE, TOOL_SPINDLE, PartJob
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool
from cutwatch.sim.parts.machine.centres import TurningCentre
from cutwatch.sim.parts.machine.interpolator import Interpolator, Panel, TimedMove
from cutwatch.sim.parts.machine.recording import RecordingOptions, record_run
from cutwatch.sim.parts.machine.servo import follow_tracks
from cutwatch.sim.parts.operator import OPTIONAL_STOP_S, draw_panel
from cutwatch.sim.parts.passes import ToolPass, plan_passes
from cutwatch.sim.parts.truth import SimulatedPart, TrueCut, TrueFault
from cutwatch.sim.seeding import random_stream

# Whatever begins in a cut begins within this share of its way through the material.
ONSET_SHARES = (0.1, 0.8)
# An axis only creeps over the last of its move, so a cut is over when this much is left.
IN_POSITION_MM = 0.02
# A long blank has this much more on its face, as a share of the usual stock.
LONG_BLANK_SHARES = (0.8, 2.0)
# A part that the PLC holds is recorded for this much longer. A thread's pass, which no control
# interrupts, ends within it.
HELD_S = 3.0


def make_part(
    centre: TurningCentre,
    job: PartJob,
    conditions: PartConditions | None = None,
    options: RecordingOptions | None = None,
) -> SimulatedPart:
    """Machine one part. Raises InputError for an unknown case, or a tool that cannot have it."""
    return _Machining(
        centre, job, conditions or PartConditions(), options or RecordingOptions()
    ).part()


def tools_for(case: str, job: PartJob) -> list[TurretTool]:
    """The tools that a case can befall."""
    if case not in (cases := (*GOOD_PART_CASES, *FAULT_CAUSES)):
        raise InputError(f"there is no case {case!r}; choose from {', '.join(cases)}")
    match case:
        case "missing_part" | "long_blank":
            return [job.uses[0].tool]
        case "collision_on_centre":
            return [tool for tool in job.tools if tool.kind is ToolKind.DRILL]
        case "collision":
            return [tool for tool in job.tools if tool.kind is not ToolKind.DRILL]
        case "restart":
            # After the last stage the part is off the machine.
            return [tool for tool in job.tools if all(use.tool != tool for use in job.stages[-1])]
        case "hold" | "override_turned":
            # A control ignores both while it cuts a thread.
            return [tool for tool in job.tools if tool.kind is not ToolKind.THREADER]
    return list(job.tools)


class _Machining:
    """The case begins in the pass `_target`, or in the approach to it."""

    def __init__(
        self,
        centre: TurningCentre,
        job: PartJob,
        conditions: PartConditions,
        options: RecordingOptions,
    ) -> None:
        self._centre, self._job, self._options = centre, job, options
        self._case = conditions.case
        random = random_stream(conditions.seed, "part", centre.name, job.name)
        self._for_case, self._for_chips, self._for_forces, self._for_sensors = random.spawn(4)
        if self._case == "long_blank":
            extra = job.face_stock_mm * self._for_case.uniform(*LONG_BLANK_SHARES)
            conditions = replace(conditions, blank=replace(conditions.blank, face_mm=extra))
        self._conditions = conditions
        self._passes = plan_passes(job, conditions)
        self._target = self._draw_target()
        if self._case in ("breakage", "missing_tool"):
            place = self._place_of(self._target)
            self._passes = plan_passes(job, conditions, lost_from=self._target)
            self._target = self._passes[place]
        share = self._for_case.uniform(*ONSET_SHARES)
        self._onset_mm = self._target.fed_at(0.0 if self._from_first_contact else share)
        panel = draw_panel(self._case, job, self._target, self._undisturbed_onset_s, self._for_case)
        self._recuts: list[ToolPass] = []
        if self._case == "restart":
            job, stages = self._start_over(job)
            panel = Panel(stop_before_stage=stages, wait_s=self._for_case.uniform(*OPTIONAL_STOP_S))
        if conditions.held_s is not None:
            panel = panel.held(conditions.held_s, conditions.held_s + HELD_S)
        self._control = control = Interpolator(centre, job, conditions, panel)
        # A meter is read by a logger, whose clock knows nothing of the cycle.
        steps = round(options.period_s / options.step_s)
        self._first_step = int(self._for_sensors.integers(steps)) if options.meters else 0
        time_s = options.steps_until(control.end_s)
        self._run = follow_tracks(control.spindles, control.turrets, centre.lathe.axes, time_s)

    def part(self) -> SimulatedPart:
        conditions, run = self._conditions, self._run
        cuts = self._cut_all()
        fault = self._fault(cuts[self._place_of(self._target)])
        trace = record_run(
            self._centre,
            run,
            conditions.coldness,
            self._options,
            self._changes(),
            self._for_sensors,
            self._first_step,
        )
        ages = {
            conditions.reported_name(tool): conditions.edge_of(tool).age_lives
            for tool in self._job.tools
        }
        in_order = tuple(sorted(cuts, key=lambda cut: cut.start_s))
        made = SimulatedPart(trace, conditions, in_order, fault, ages)
        return made if conditions.held_s is None else made.until(conditions.held_s + HELD_S)

    @property
    def _from_first_contact(self) -> bool:
        return self._case in ("missing_tool", "missing_part", "long_blank")

    def _draw_target(self) -> ToolPass:
        wanted = self._conditions.tool
        tools = [tool for tool in tools_for(self._case, self._job) if wanted in (None, tool.name)]
        if not tools:
            raise InputError(
                f"{self._job.name} has no tool {wanted!r} that {self._case} can befall"
            )
        tool = tools[self._for_case.integers(len(tools))]
        passes = [cut for cut in self._passes if cut.use.tool == tool]
        return passes[0 if self._from_first_contact else self._for_case.integers(len(passes))]

    def _start_over(self, job: PartJob) -> tuple[PartJob, int]:
        """Break the job off after the target's stage, and run it again from its beginning.

        Returns the whole run as a job, and how many stages come before the stop.
        """
        stages = 1 + next(at for at, uses in enumerate(job.stages) if self._target.use in uses)
        begun = replace(job, stages=job.stages[:stages])
        whole = replace(job, stages=begun.stages + job.stages)
        place, fed_mm = self._place_of(self._target), dict.fromkeys(job.channels, 0.0)
        for use in begun.uses:
            fed_mm[use.channel] += sum(
                math.dist((before.x, before.z), (move.x, move.z))
                for before, move in pairwise(use.moves)
                if move.feed_mm_rev is not None
            )
        made = plan_passes(begun, self._conditions)
        self._recuts = [cut.later(fed_mm[cut.use.channel]) for cut in made]
        rest = [cut.later(fed_mm[cut.use.channel]) for cut in self._passes[len(made) :]]
        self._passes = [*made, *self._recuts, *rest]
        self._target = made[place]
        return whole, stages

    def _place_of(self, cut: ToolPass) -> int:
        return next(place for place, each in enumerate(self._passes) if each is cut)

    def _undisturbed_onset_s(self) -> float:
        control = Interpolator(self._centre, self._job, self._conditions, Panel())
        return control.turrets[self._target.use.channel].time_fed(self._onset_mm)

    def _time_fed(self, cut: ToolPass, fed_mm: float) -> float:
        fed_mm = min(fed_mm, cut.moves[-1].step_ends_mm[-1] - IN_POSITION_MM)
        fed = self._run.turrets[cut.use.channel].fed_mm
        return float(self._run.time_s[np.searchsorted(fed, fed_mm)])

    def _cut_all(self) -> list[TrueCut]:
        """Add each pass's forces to the run."""
        run, target, case = self._run, self._target, self._case
        change = draw_force_change(case, self._for_case)
        # Without a tool or a part, not even the first touch is felt.
        onset_s = 0.0 if self._from_first_contact else self._time_fed(target, self._onset_mm)
        with_chip = self._for_chips.integers(len(self._passes), size=self._conditions.caught_chips)
        target_place = self._place_of(target)
        cuts = []
        for place, cut in enumerate(self._passes):
            use = cut.use
            forces = pass_forces(
                cut,
                run.turrets[use.channel],
                run.set_rpm[use.spindle],
                self._options.step_s,
                MATERIALS[self._job.material],
                self._conditions,
                self._for_forces,
            )
            start_s, end_s = (self._time_fed(cut, fed_mm) for fed_mm in cut.material_mm)
            if place in with_chip:
                caught_s = self._for_chips.uniform(start_s, end_s)
                forces = self._changed(forces, draw_caught_chip(self._for_chips), caught_s)
            faulty = self._fault_acts_on(cut, place - target_place)
            if faulty and change:
                forces = self._changed(forces, change, onset_s)
            recut = any(cut is each for each in self._recuts)
            if not recut:
                run.torque_nm[use.spindle][forces.span] += forces.torque_nm
                run.thrust_n[use.channel][:, forces.span] += forces.thrust_n
            name = self._conditions.reported_name(use.tool)
            cuts.append(
                TrueCut(
                    use.channel,
                    use.spindle,
                    name,
                    start_s,
                    end_s,
                    "recut" if recut else "faulty" if faulty else "sound",
                )
            )
        return cuts

    def _fault_acts_on(self, cut: ToolPass, passes_after_target: int) -> bool:
        match self._case:
            case "breakage" | "chipping" | "missing_tool":
                return cut.use.tool == self._target.use.tool and passes_after_target >= 0
            case "missing_part":
                return cut.use.spindle != SUB_SPINDLE
            case "overload" | "long_blank":
                return passes_after_target == 0
        return False

    def _changed(self, forces: PassForces, change: ForceChange, onset_s: float) -> PassForces:
        cutting, thrust = change.factors(self._run.time_s[forces.span] - onset_s, self._for_chips)
        return PassForces(forces.span, forces.torque_nm * cutting, forces.thrust_n * thrust)

    def _fault(self, cut: TrueCut) -> TrueFault | None:
        if (cause := FAULT_CAUSES.get(self._case)) is None:
            return None
        times_s = self._time_fed(self._target, self._onset_mm), cut.end_s
        if cause == "collision":
            on_centre = self._target.use.tool.kind is ToolKind.DRILL
            rapid = self._approach(on_centre)
            times_s = collide(self._run, rapid, on_centre=on_centre, random=self._for_case)
        return TrueFault(cause, cut.channel, cut.tool, *times_s)

    def _approach(self, on_centre: bool) -> TimedMove:
        """The target tool's rapid towards the work: a drill's is its second, on the centre line."""
        moves = self._control.turrets[self._target.use.channel].moves
        first, second, *_ = (move for move in moves if move.use is self._target.use)
        return second if on_centre else first

    def _changes(self) -> tuple[Change, ...]:
        job, changes = self._job, list[Change]()

        def row(time_s: float) -> int:
            first_s = self._first_step * self._options.step_s
            return max(math.ceil((time_s - first_s) / self._options.period_s), 0)

        for channel, turret in self._control.turrets.items():
            program = job.program_name(channel) if self._options.blocks else None
            for number, (time_s, use) in enumerate(turret.tool_changes):
                hidden = use.spindle == TOOL_SPINDLE and not self._options.tool_spindle
                changes.append(
                    Change(
                        row(time_s) if number else 0,
                        program=program,
                        tool=self._conditions.reported_name(use.tool),
                        spindle=MAIN_SPINDLE if hidden else use.spindle,
                        channel=channel,
                    )
                )
            for move in turret.moves if self._options.blocks else ():
                block = job.block_number(move.use, move.index)
                changes.append(Change(row(move.start_s), block=block, channel=channel))
        return tuple(sorted(changes, key=lambda change: (change.row, change.channel)))
