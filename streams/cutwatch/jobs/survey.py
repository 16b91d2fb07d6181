"""Where each machine's limits come from, as a monitor would choose them now."""

from dataclasses import dataclass

from cutwatch.limits.naming.operations import scope_of
from cutwatch.limits.transfer.similarity import similarity
from cutwatch.limits.transfer.sources import choose
from cutwatch.model.cut import WatchLevel
from cutwatch.model.machine import Machine
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.database import Database


@dataclass(frozen=True, kw_only=True)
class MachineCoverage:
    """One cut on one machine, named by its own operation or else by another machine's."""

    operation: str
    channel: int
    signal: str
    program: str | None
    tool: str | None
    material: str | None
    # How many references each source machine gives, best source first.
    references: dict[str, int]
    watch: WatchLevel
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Survey:
    machine: str
    status: str
    similarity: dict[str, float]
    covers: list[MachineCoverage]


def survey(database: Database) -> list[Survey]:
    catalogue = StoredCatalogue(database)
    with database.read() as connection:
        known = operations.select(connection)
    return [
        Survey(
            machine=target.name,
            status=_status(target),
            similarity={
                name: similarity(target, other, target.main_load)
                for name, other in catalogue.machines.items()
            },
            covers=_covers(catalogue, target, known),
        )
        for target in catalogue.machines.values()
    ]


def _status(machine: Machine) -> str:
    if not machine.calibrations:
        return "not calibrated"
    return "calibrated" if machine.healthy else "has left its calibration"


def _covers(
    catalogue: StoredCatalogue, target: Machine, known: list[Operation]
) -> list[MachineCoverage]:
    covers: list[MachineCoverage] = []
    listed: set[str] = set()
    for operation in sorted(known, key=lambda each: each.machine != target.name):
        context = operation.context
        if (
            operation.id in listed
            or scope_of(target.name, context, operation.feature) != operation.scope
        ):
            continue
        choice = choose(catalogue, target, context, operation.signature, False, operation.feature)
        same = () if choice.watch == "scaled" else choice.limits
        used = {limits.operation for limits in (*same, choice.own) if limits}
        # The same cut on further machines leads to the same choice, and is listed once.
        if listed.isdisjoint(used) or operation.machine == target.name:
            sources = zip(choice.limits, choice.sources, strict=True)
            covers.append(
                MachineCoverage(
                    operation=operation.id,
                    channel=context.channel,
                    signal=context.load_role,
                    program=context.program,
                    tool=context.tool,
                    material=context.material,
                    references={limits.machine: each.curve.references for limits, each in sources},
                    watch=choice.watch,
                    reason=str(choice.why) if choice.why else None,
                )
            )
        listed |= used
    return covers
