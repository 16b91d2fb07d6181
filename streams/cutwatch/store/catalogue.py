"""Machines and limits read straight from SQL, for judging files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cutwatch.method.records import Limits, Machine, Program
from cutwatch.store import machines, operations, programs, tables
from cutwatch.store.database import Database


class StoredCatalogue:
    """Reads each machine and scope once, so that one command sees one version of each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            # What an MES says of the machines now is not true of a file.
            self.machines = {m.name: replace(m, work=None) for m in machines.every(connection)}
        self._scopes: dict[str, dict[str, list[Limits]]] = {}
        self._programs: dict[str, Program | None] = {}

    def include(self, program: Program | None) -> None:
        """Know a program that came with a file, without storing it."""
        if program:
            self._programs[program.digest] = program

    def program(self, digest: str) -> Program | None:
        if digest not in self._programs:
            with self._database.read() as connection:
                found = programs.select(connection, tables.programs.c.digest == digest)
            self._programs[digest] = found[0] if found else None
        return self._programs[digest]

    def machine(self, name: str) -> Machine:
        return self.machines.get(name) or Machine(name=name)

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        if scope not in self._scopes:
            by_machine: dict[str, list[Limits]] = defaultdict(list)
            with self._database.read() as connection:
                found = operations.current_limits(connection, tables.operations.c.scope == scope)
            for limits in sorted(found, key=lambda limits: limits.operation):
                by_machine[limits.machine].append(limits)
            self._scopes[scope] = dict(by_machine)
        return self._scopes[scope]
