"""Editions of a program, and the job that they share.

A stream names an edition: the program's text with its subprograms'. That has a plan of its own,
with its lines and block numbers. Editions that differ only in comments, spacing and numbering are
one job, and limits are kept by job. So from here on, a cut's context names the job.
"""

from dataclasses import replace

from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.program import Program


def with_job(context: Context, catalogue: Catalogue) -> Context:
    """The context with its edition's job as the digest. An unknown edition is a job of its own."""
    program = catalogue.program(context.program_digest) if context.program_digest else None
    if program and program.job and program.job != context.program_digest:
        return replace(context, program_digest=program.job)
    return context


def running_plan(
    context: Context, reported: Context | None, catalogue: Catalogue
) -> Program | None:
    """The plan of the edition that the stream reports, unless that has gone on to another job."""
    if not context.program_digest:
        return None
    edition = reported and reported.program_digest and catalogue.program(reported.program_digest)
    if edition and edition.job == context.program_digest:
        return edition
    return catalogue.program(context.program_digest)
