"""Report the holes in the ledger: those that go on, and those of the last day."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from cutwatch.admin.doctor.diagnosis import Diagnosis
from cutwatch.admin.ledger_lines import DAY
from cutwatch.ledger.rules import DELIBERATE, describe, spell_length
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry.clock import now

ADVICE = "`cutwatch ledger --holes` lists them with their parts. Check those parts by other means."


def check_ledger(database: Database) -> Iterator[Diagnosis]:
    moment = now()
    with database.read() as connection:
        every = ledger.entries(connection, moment, since=moment - DAY, holes_only=True)
    if not every:
        yield Diagnosis("ok", "ledger", "no hole in the last day")
    for machine, own in groupby(every, lambda hole: hole.machine):
        holes = list(own)
        lengths = ((hole.end or moment) - max(hole.start, moment - DAY) for hole in holes)
        total, latest = spell_length(sum(lengths, timedelta())), holes[-1]
        message = f"{len(holes)} hole(s) in the last day, {total} in all; {describe(latest)}"
        # A machine whose signal is lost may only be off. The signal check reports that.
        blind = latest.end is None and latest.finding not in (*DELIBERATE, "signal_lost")
        yield Diagnosis("problem" if blind else "warning", f"ledger {machine}", message, ADVICE)
