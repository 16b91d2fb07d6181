"""Machines and limits read straight from SQL, for judging files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cutwatch.limits.transfer.lenders import Scope
from cutwatch.model.limits import Limits
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import machines, operations, programs
from cutwatch.store.sql.database import Database


class StoredCatalogue:
    """Reads each machine and scope once, so that one command sees one version of each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            # What an MES says of the machines now is not true of a file.
            self.machines = {m.name: replace(m, work=None) for m in machines.every(connection)}
        self._scopes: dict[str, Scope] = {}
        self._programs: dict[str, Program | None] = {}

    def include(self, program: Program | None) -> None:
        """Know a program that came with a file, without storing it."""
        if program:
            with self._database.read() as connection:
                placed = programs.in_its_job(connection, program)
            self._programs[placed.digest] = self._programs[placed.job or placed.digest] = placed

    def program(self, digest: str) -> Program | None:
        if digest not in self._programs:
            with self._database.read() as connection:
                self._programs[digest] = programs.find(connection, digest)
        return self._programs[digest]

    def machine(self, name: str) -> Machine:
        return self.machines.get(name) or Machine(name=name)

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        if scope not in self._scopes:
            by_machine: dict[str, list[Limits]] = defaultdict(list)
            for limits in sorted(self._read(scope), key=lambda limits: limits.operation):
                by_machine[limits.machine].append(limits)
            self._scopes[scope] = Scope(by_machine)
        return self._scopes[scope]

    def _read(self, scope: str) -> list[Limits]:
        with self._database.read() as connection:
            return operations.current_limits(connection, tables.operations.c.scope == scope)


class AlteredCatalogue(StoredCatalogue):
    """The stored limits with one operation's `replaced`, or `only` some versions in their place."""

    def __init__(
        self,
        database: Database,
        *,
        replaced: Limits | None = None,
        only: Sequence[Limits] | None = None,
    ) -> None:
        super().__init__(database)
        self._replaced, self._only = replaced, only

    def _read(self, scope: str) -> list[Limits]:
        known = super()._read(scope) if self._only is None else self._only
        by_operation = {each.operation: each for each in (*known, self._replaced) if each}
        return [each for each in by_operation.values() if each.scope == scope]
