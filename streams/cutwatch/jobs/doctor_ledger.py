"""Report the holes in the ledger: those that go on, and those of the last day."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from cutwatch.clock import now
from cutwatch.jobs.findings import Finding
from cutwatch.jobs.ledger_lines import DAY
from cutwatch.method.ledger import DELIBERATE, describe, spell_length
from cutwatch.store import ledger
from cutwatch.store.database import Database

ADVICE = "`cutwatch ledger --holes` lists them with their parts. Check those parts by other means."


def check_ledger(database: Database) -> Iterator[Finding]:
    moment = now()
    with database.read() as connection:
        every = ledger.entries(connection, moment, since=moment - DAY, holes_only=True)
    if not every:
        yield Finding("ok", "ledger", "no hole in the last day")
    for machine, own in groupby(every, lambda hole: hole.machine):
        holes = list(own)
        lengths = ((hole.end or moment) - max(hole.start, moment - DAY) for hole in holes)
        total, latest = spell_length(sum(lengths, timedelta())), holes[-1]
        message = f"{len(holes)} hole(s) in the last day, {total} in all; {describe(latest)}"
        # A machine whose signal is lost may only be off. That is for the listening to judge.
        blind = latest.end is None and latest.finding not in (*DELIBERATE, "signal_lost")
        yield Finding("problem" if blind else "warning", f"ledger {machine}", message, ADVICE)
