"""An engineer's changes to one operation. Each is proved and published before it returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from cutwatch.detection.replay import Replay
from cutwatch.errors import InputError
from cutwatch.jobs.recompute.gains import update_gains
from cutwatch.jobs.recompute.limits import MOST_REFERENCES, Basis, rebuild_stale
from cutwatch.jobs.recompute.publish import tell_monitors
from cutwatch.limits.chosen import joined
from cutwatch.limits.reference_set import Role
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.choices import MOST_STRETCHES, Choices, FixedLimit, Span, describe_stretches
from cutwatch.model.findings import FindingKind
from cutwatch.model.machine import Machine
from cutwatch.model.names import check_name, tidy_name
from cutwatch.model.roles import unit_of
from cutwatch.settings import Settings
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, cuts, machines, operations, reference_sets, versions
from cutwatch.store.sql.archive.catalogue import AlteredCatalogue
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.database import Database, to_json
from cutwatch.store.sql.housekeeping.removal import remove_operation


@dataclass(frozen=True)
class Edited:
    # None once it is removed.
    operation: Operation | None
    # What holds now, for people.
    message: str


def signals_of(operation: Operation, machine: Machine) -> list[str]:
    """The loads that can watch it: its spindle's, and those of its calibrated feed axes."""
    axes = filter(None, machine.axes_of(operation.context))
    return [operation.context.load_role, *(axis.load_role for axis in axes)]


@dataclass(frozen=True)
class OperationEditor:
    """Bad input raises InputError, and changes nothing. Nor is a change to the same recorded."""

    settings: Settings
    database: Database
    operation: str
    author: Author

    def name(self, name: str) -> Edited:
        """An empty name takes it away."""
        given = check_name("name", name) if tidy_name(name) else None
        with self.database.write() as connection:
            if (known := self._locked(connection)).name != given:
                own = sa.update(tables.operations).filter_by(id=known.id)
                connection.execute(own.values(name=given))
                kind = ChangeKind.NAMED if given else ChangeKind.UNNAMED
                self._record(connection, known, kind, name=given or "")
        return Edited(replace(known, name=given), f"It is called {given or 'by its cut again'}.")

    def exclude(self, stretch: Span | None = None) -> Edited:
        """All of it, or else one more stretch."""
        if stretch is None:
            return self._choose(lambda old: replace(old, excluded=True), ChangeKind.EXCLUDED)
        by_path = self._check_stretch(stretch)

        def with_stretch(old: Choices) -> Choices:
            if len(stretches := joined((*old.stretches, stretch))) > MOST_STRETCHES:
                raise InputError(f"a cut may have {MOST_STRETCHES} excluded stretches at most")
            return replace(old, stretches=stretches)

        where = describe_stretches([stretch], by_path)
        return self._choose(with_stretch, ChangeKind.STRETCH_EXCLUDED, stretch=where)

    def include(self) -> Edited:
        """Watch all of it again."""
        return self._choose(lambda x: replace(x, excluded=False, stretches=()), ChangeKind.INCLUDED)

    def watch_by(self, signals: Sequence[str]) -> Edited:
        """With none, by every signal that can see it."""
        usable = self._check_signals(signals)
        chosen = tuple(each for each in usable if each in signals)
        chosen = () if len(chosen) == len(usable) else chosen
        kind = ChangeKind.SIGNALS_CHOSEN if chosen else ChangeKind.ALL_SIGNALS
        return self._choose(lambda x: replace(x, signals=chosen), kind, signals=", ".join(chosen))

    def fix_limit(self, most: float | None, signal: str | None = None) -> Edited:
        """With no value, the signal's fixed limit goes. With no signal, it is the spindle's."""
        usable = self._check_signals([signal] if signal else [])
        signal = signal or usable[0]
        new = () if most is None else (FixedLimit(signal=signal, most=most),)
        for limit in new:
            self._check_fixed(limit)

        def with_limit(old: Choices) -> Choices:
            others = (each for each in old.fixed if each.signal != signal)
            return replace(old, fixed=tuple(sorted((*others, *new))))

        kind = ChangeKind.LIMIT_FIXED if new else ChangeKind.LIMIT_UNFIXED
        return self._choose(with_limit, kind, signal=signal, most=most or 0.0, unit=unit_of(signal))

    def teach_again(self) -> Edited:
        """Drop its references, so that it learns from its next cuts. A roll-back undoes that."""
        with self.database.write() as connection:
            known = self._locked(connection)
            before = reference_sets.load(connection, known.id)
            if (after := before.forget()) != before:
                reference_sets.save(connection, before, after)
                self._record(connection, known, ChangeKind.TAUGHT_AGAIN)
        return self._put_in_force()

    def remove(self) -> Edited:
        with self.database.write() as connection:
            known = versions.get_operation(connection, self.operation)
            remove_operation(connection, known.machine, known.id)
            self._record(connection, known, ChangeKind.OPERATION_REMOVED, name=known.title)
        update_gains(self.database)
        tell_monitors(self.settings, self.database)
        return Edited(None, "It is removed. If the cut is made again, it is learned as a new one.")

    def _choose(
        self, step: Callable[[Choices], Choices], kind: ChangeKind, **details: str | float
    ) -> Edited:
        with self.database.write() as connection:
            known = self._locked(connection)
            before = known.choices or Choices()
            if (after := step(before)) != before:
                stored = to_json(after) if after != Choices() else None
                operations.change(connection, known.id, choices=stored)
                self._record(connection, known, kind, **details)
        return self._put_in_force()

    def _put_in_force(self) -> Edited:
        if rebuild_stale(self.database, iter, tables.operations.c.id == self.operation).operations:
            update_gains(self.database)
        tell_monitors(self.settings, self.database)
        with self.database.read() as connection:
            known = versions.get_operation(connection, self.operation)
            if operations.is_stale(connection, known.id):
                why = f" ({known.failure})" if known.failure else ""
                return Edited(known, f"Stored, but not in force until its limits are rebuilt{why}.")
        chosen = "".join(f" {each[0].upper()}{each[1:]}." for each in known.chosen)
        sight = f" Its limits: {known.sees}." if known.sees else " It learns from its next cuts."
        excluded = known.choices and known.choices.excluded
        return Edited(known, f"It holds from the next cut.{chosen}{'' if excluded else sight}")

    def _locked(self, connection: sa.Connection) -> Operation:
        machines.lock(connection, versions.get_operation(connection, self.operation).machine)
        return versions.get_operation(connection, self.operation)

    def _record(
        self, connection: sa.Connection, known: Operation, kind: ChangeKind, **details: str | float
    ) -> None:
        changes.record(connection, self.author, kind, known.machine, known.id, **details)

    def _check_signals(self, signals: Sequence[str]) -> list[str]:
        with self.database.read() as connection:
            basis = Basis.read(connection, self.operation)
        usable = signals_of(basis.operation, basis.machine)
        for signal in set(signals).difference(usable):
            raise InputError(
                f"{signal[:40]!r} is no load that can watch this cut; it has {', '.join(usable)}"
            )
        return usable

    def _check_stretch(self, stretch: Span) -> bool:
        """Returns whether the operation's path is in mm."""
        with self.database.read() as connection:
            by_path = versions.get_operation(connection, self.operation).context.by_path
            made = cuts.newest(
                connection, MOST_REFERENCES, tables.cuts.c.operation == self.operation
            )
        if not 0.0 <= stretch.start < stretch.end < math.inf:
            raise InputError("a stretch runs from 0 or more, at the cut's start, to a later place")
        length = max((cut.length for cut in made), default=math.inf)
        extent = describe_stretches([Span(start=0.0, end=round(length, 2))], by_path)
        if stretch.start >= length:
            raise InputError(f"the stretch lies outside the cut, which runs from {extent}")
        if stretch.start == 0.0 and stretch.end >= length:
            raise InputError(f"that is the whole cut, {extent}: exclude the operation instead")
        return by_path

    def _check_fixed(self, limit: FixedLimit) -> None:
        """As learned limits must, it lets every reference pass."""
        if not 0.0 < limit.most < math.inf:
            raise InputError("a fixed limit must be a load above 0")
        column = tables.cuts.c
        with self.database.read() as connection:
            basis = Basis.read(connection, self.operation)
            own = column.operation == self.operation, column.role == Role.REFERENCE
            references = cuts.recordings(connection, MOST_REFERENCES, *own)
            held = operations.current_limits(connection, tables.operations.c.id == self.operation)
        alone = Choices(excluded=True, fixed=(limit,))
        tried = replace(basis.limits(held[0].curve if held else None), choices=alone)
        replay = Replay(AlteredCatalogue(self.database, replaced=tried))
        judged = filter(None, map(replay.run, references))
        over = sum(
            any(each.kind is FindingKind.OVER_FIXED_LIMIT for each in again.cut.findings)
            for again in judged
        )
        if over:
            raise InputError(
                f"{over} of its {len(references)} good references would alarm at "
                f"{limit.most:g} {unit_of(limit.signal)}: choose a higher limit"
            )
