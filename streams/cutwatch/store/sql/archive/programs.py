"""The planned cuts of NC programs by their digests, and the job that each is an edition of.

A job's first edition is stored a second time, under the digest of its bare code. That is how
later editions find it.
"""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from cutwatch.bus.codec import decode, encode
from cutwatch.model.program import Feature, Program
from cutwatch.store.sql.database import insert_new
from cutwatch.store.sql.tables import operations, programs


def add(connection: sa.Connection, program: Program) -> Program:
    """Returns it with its job. One digest can plan differently, as when blank lines move a cut;
    the latest counts.
    """
    program = in_its_job(connection, program)
    if program.code and program.job:
        first = find(connection, program.code)
        if not first or (first.job != program.job and not _has_limits(connection, first.job)):
            _put(connection, replace(program, digest=program.code))
        if program.job == program.main and not _has_job(find(connection, program.job)):
            # No later edit of a subprogram may take these limits for its own.
            _put(connection, replace(program, digest=program.job))
    _put(connection, program)
    return program


def in_its_job(connection: sa.Connection, program: Program) -> Program:
    """The program as `add` would store it."""
    if not program.code:
        return program
    stored, first = find(connection, program.digest), find(connection, program.code)
    if stored and stored.code == program.code:
        job = stored.job
    else:
        job = _learned_under(connection, program) or (first.job if first else program.code)
    features = program.features
    if first and first.job == job and len(first.features) == len(features):
        # Comments name a mill's features, and limits are kept by that name.
        pairs = zip(features, first.features, strict=True)
        features = tuple(new if new.lathe else replace(new, kind=old.kind) for new, old in pairs)
    return replace(program, job=job, features=features)


def find(connection: sa.Connection, digest: str) -> Program | None:
    return next(iter(select(connection, programs.c.digest == digest)), None)


def select(connection: sa.Connection, *conditions: Any) -> list[Program]:
    return [
        decode(record, Program)
        for record in connection.scalars(sa.select(programs.c.record).where(*conditions))
    ]


def _put(connection: sa.Connection, program: Program) -> None:
    record = encode(program)
    if not insert_new(connection, programs, digest=program.digest, record=record):
        changed = sa.update(programs).filter_by(digest=program.digest)
        connection.execute(
            changed.where(programs.c.record != record).values(record=record, published=False)
        )


def _learned_under(connection: sa.Connection, program: Program) -> str | None:
    """The digest under which this edition's cuts were learned before it had a job, if any.

    That is its own if it ran with no plan. Version 0.1.0 went by the main file's alone, so there
    only the stored plan can show that a subprogram has been edited since.
    """
    for digest in filter(None, dict.fromkeys((program.digest, program.main))):
        stored = find(connection, digest)
        if stored is None:
            if _has_limits(connection, digest):
                return digest
        elif not stored.job and (digest == program.digest or _cuts(stored) == _cuts(program)):
            return digest
    return None


def _cuts(program: Program) -> list[Feature]:
    return [replace(feature, line=0, blocks=()) for feature in program.features]


def _has_job(program: Program | None) -> bool:
    return bool(program and program.job)


def _has_limits(connection: sa.Connection, digest: str | None) -> bool:
    named = operations.c.context["program_digest"].as_string() == digest
    return bool(
        connection.scalar(sa.select(sa.exists().where(named, operations.c.reference_count > 0)))
    )
