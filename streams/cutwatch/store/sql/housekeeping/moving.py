"""Copy what machines' limits are built from into another database, which keeps what it has.

Limits themselves are not copied: the receiving plant builds and proves its own from the references.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from cutwatch.limits.reference_set import Role
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Machine
from cutwatch.model.names import derive_id
from cutwatch.model.roles import drive_of
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts, machines, operations, programs, reference_sets
from cutwatch.store.sql.archive.operations import ID_DIGITS, Operation
from cutwatch.store.sql.copying import portable
from cutwatch.store.sql.database import from_json, insert_all_new, insert_new, to_json
from cutwatch.telemetry.clock import now

# Of a machine's row. The rest tells of its place in the plant that it leaves.
_MACHINE = ("calibrations", "axes", "calibrated", "sensitivity", "sisters")
# Of an operation's row: what its references have shown, and what a person has chosen.
_SHOWN, _CHOSEN = ("state", "signature"), ("sensitivity", "name", "choices")
# Of an operation's row: what the receiving plant works out for itself.
_BUILT = ("stale", "limit_version", "reference_count", "level", "proof", "failure", "tried_version")


@dataclass(frozen=True, kw_only=True)
class Moved:
    machine: str
    # Whether the receiving plant did not have the machine.
    created: bool
    # The drives whose calibrations were taken over.
    drives: list[str]
    operations: list[str]
    references: int
    # The operations that had references there already, and stay as they are.
    kept: list[str]

    @property
    def contents(self) -> str:
        operations = f"{len(self.operations)} operation(s) with {self.references} reference(s)"
        return f"{len(self.drives)} calibrated drive(s) and {operations}"

    @property
    def as_imported(self) -> str:
        created = f"Created the new machine {self.machine!r}. " * self.created
        kept = f" {len(self.kept)} had references here, and kept those." * bool(self.kept)
        return f"{created}{self.machine} took over {self.contents}.{kept}"


def copy_machine(source: sa.Connection, target: sa.Connection, machine: Machine) -> Moved:
    [row] = _rows(source, tables.machines, name=machine.name)
    row = {key: row[key] for key in ("name", *_MACHINE)}
    created = insert_new(target, tables.machines, **row)
    known = machines.claim(target, machine.name)
    drives = {drive_of(each.load_role): each for each in machine.every_calibration}
    lacking = {x: fit for x, fit in drives.items() if not known.calibration_of_drive(x)}
    if lacking:
        machines.calibrate(target, machine.name, lacking.values(), now())
        operations.outdate(target, machine.name)
    if machine.sisters and not known.sisters:
        machines.change(target, machine.name, sisters=machine.sisters)

    offered = operations.select(source, tables.operations.c.machine == machine.name)
    _copy_programs(source, target, {each.context.program_digest for each in offered})
    # All are looked up first, or one that has just been copied could pass for the next.
    alike = {each.id: operations.same_as(target, each) for each in offered}
    copied, kept, references = [], [], 0
    for operation in offered:
        members = _rows(source, tables.cuts, operation=operation.id, role=Role.REFERENCE)
        own = alike[operation.id]
        if own and own not in copied and reference_sets.load(target, own).having(Role.REFERENCE):
            kept.append(own)
        elif members or (operation.choices and not own):
            copied.append(_file(source, target, operation, None if own in copied else own))
            references += sum(_copy_reference(source, target, x, copied[-1]) for x in members)
    return Moved(
        machine=machine.name,
        created=created,
        drives=list(drives if created else lacking),
        operations=copied,
        references=references,
        kept=kept,
    )


def _rows(connection: sa.Connection, table: sa.Table, **equal: Any) -> list[dict[str, Any]]:
    rows = connection.execute(sa.select(table).filter_by(**equal)).mappings()
    return [{name: portable(value) for name, value in row.items()} for row in rows]


def _copy_programs(source: sa.Connection, target: sa.Connection, jobs: set[str | None]) -> None:
    """Every edition of these jobs."""
    for program in programs.select(source) if any(jobs) else ():
        if {program.digest, program.job} & (jobs - {None}):
            [row] = _rows(source, tables.programs, digest=program.digest)
            insert_new(target, tables.programs, **row | {"published": False})


def _file(
    source: sa.Connection, target: sa.Connection, operation: Operation, learning: str | None
) -> str:
    """Its id in the target: that of the same one which is `learning` there, or else a free one."""
    [row] = _rows(source, tables.operations, id=operation.id)
    if learning:
        [own] = _rows(target, tables.operations, id=learning)
        unchosen = (key for key in _CHOSEN if own[key] is None)
        decided = {key: row[key] for key in (*_SHOWN, *unchosen) if row[key] is not None}
        operations.change(target, learning, **decided, obstacle=None)
        waiting = sa.update(tables.cuts).filter_by(operation=learning, role=Role.CANDIDATE)
        target.execute(waiting.values(role=None))
        return learning
    row = {key: value for key, value in row.items() if key not in _BUILT}
    while not insert_new(target, tables.operations, **row):
        row["id"] = derive_id(row["id"], operation.machine)[:ID_DIGITS]
    return str(row["id"])


def _copy_reference(
    source: sa.Connection, target: sa.Connection, row: Mapping[str, Any], operation: str
) -> bool:
    """False if a person of the receiving plant has called the cut bad."""
    cut = from_json(Cut, row["record"])
    name = cuts.free_id(target, cut)
    if any(not call["good"] for call in _rows(target, tables.verdicts, subject=name)):
        return False
    taught = cuts.as_taught(replace(cut, id=name))
    own = {"id": name, "verdict": taught.verdict, "record": to_json(taught), "taught": True}
    insert_new(target, tables.cuts, **{**row, **own, "operation": operation})
    cuts.change(target, [name], operation=operation, role=Role.REFERENCE, awaits_limits=False)
    pieces = _rows(source, tables.cut_samples, cut=cut.id)
    insert_all_new(target, tables.cut_samples, [each | {"cut": name} for each in pieces])
    calls = _rows(source, tables.verdicts, subject=cut.id)
    insert_all_new(target, tables.verdicts, [each | {"subject": name} for each in calls])
    return True
