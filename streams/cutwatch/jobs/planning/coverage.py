"""Before a job runs: where each planned cut's limits will come from, or why there are none."""

from dataclasses import dataclass

from cutwatch.limits.naming.labels import AIR
from cutwatch.limits.proof.wording import reason_for_flaw
from cutwatch.limits.transfer.sources import Catalogue, choose, envelope_of
from cutwatch.model.context import Context
from cutwatch.model.cut import Signature, WatchLevel
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.machine import Machine
from cutwatch.model.program import Feature, Program
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.roles import AXES, LOADS
from cutwatch.model.ticks import TICK_S
from cutwatch.nc.model import Plan, PlannedCut


@dataclass(frozen=True, kw_only=True)
class CoveredCut:
    cut: PlannedCut
    watch: WatchLevel
    source_machines: tuple[str, ...] = ()
    # By what share the load's level may differ from the expected before there is an alarm.
    margin: float | None = None
    reason: str | None = None


def coverage_of(
    catalogue: Catalogue,
    plan: Plan,
    program: Program,
    machine: str,
    material: str | None,
    tool: str | None = None,
    name: str | None = None,
) -> list[CoveredCut]:
    """The choice that a monitor would make now for each cut. `tool` overrides the program's,
    and `name` is its file's.
    """
    target = catalogue.machine(machine)
    contexts = [
        Context(
            stream="0" * 16,
            period_s=TICK_S,
            signals=(*AXES, "spindle_speed", role),
            program=name,
            program_digest=program.job or program.digest,
            tool=tool,
            material=material,
        )
        for role in ([target.main_load] if target.main_load in LOADS else LOADS)
    ]
    covered = []
    for cut, feature in zip(plan.cuts, program.features, strict=True):
        if feature.kind != AIR:
            # An uncalibrated machine's load signal is whichever it has references of.
            options = [_cover(catalogue, target, context, cut, feature) for context in contexts]
            covered.append(min(options, key=lambda option: option.reason is not None))
    return covered


def _cover(
    catalogue: Catalogue, target: Machine, context: Context, cut: PlannedCut, feature: Feature
) -> CoveredCut:
    if not (feature.is_known and feature.feed_mm_rev and feature.speed_rpm):
        why = "; ".join(cut.unknown) or f"the control works out the passes of {cut.cycle}"
        only = f"only references of this very program can watch it: {why}"
        return CoveredCut(cut=cut, watch="breakage", reason=only)
    signature = Signature(
        start=feature.start,
        direction=feature.direction,
        speed_rpm=feature.speed_rpm,
        feed_mm_rev=feature.feed_mm_rev,
    )
    choice = choose(
        catalogue, target, context, signature, joined=False, feature=feature.of_job(context)
    )
    if choice.why:
        return CoveredCut(cut=cut, watch="breakage", reason=str(choice.why))
    envelope = envelope_of(choice, target, context)
    reason = None
    if envelope.flaw:
        reason = reason_for_flaw(envelope.flaw)
    elif envelope.references < FEWEST_TO_ALARM:
        reason = Reason(Why.TOO_FEW_REFERENCES, (str(envelope.references),))
    return CoveredCut(
        cut=cut,
        watch=choice.watch,
        source_machines=tuple(limits.machine for limits in choice.limits),
        margin=envelope.level_share,
        reason=str(reason) if reason else None,
    )
