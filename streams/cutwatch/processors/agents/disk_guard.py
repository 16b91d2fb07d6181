"""Archive less as the disk runs out, so that the last of its room is left for alarms."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from cutwatch.errors import ServerError
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples, PackedSamples
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.pruning import Foundations
from cutwatch.store.sql.room import Room, Shortage, empty_log, measure
from cutwatch.store.sql.tables import cut_samples, cuts

# On a full disk the log cannot grow, so a transaction must fit into it as it is.
EVENTS_AT_ONCE = 20


class DiskGuard:
    """Wraps `take`, which archives cuts and their samples.

    With no room for cuts, they wait if the broker keeps them. Otherwise they are left out, and the
    ledger records the hole: the embedded broker would soon forget them, and meanwhile hold up the
    replays and folders that pace themselves by the archive.
    """

    def __init__(self, database: Database, take: Callable[..., None], *, may_wait: bool) -> None:
        self._database, self._take, self._may_wait = database, take, may_wait
        self._foundations = Foundations()
        self._no_cuts = False
        # Cuts that have lost some of their samples, and have not ended yet.
        self._broken: set[str] = set()

    def __call__(self, *events: Cut | CutSamples | PackedSamples) -> None:
        while events:
            shortage = self._shortage(measure(self._database))
            if shortage == Shortage.NO_CUTS:
                self._refuse(events)
                return
            count = EVENTS_AT_ONCE if shortage == Shortage.NO_SAMPLES else len(events)
            given, events = events[:count], events[count:]
            self._take(*(each for each in given if _cut_of(each) not in self._broken))
            ended = {each.id for each in given if isinstance(each, Cut)}
            if shortage == Shortage.NO_SAMPLES:
                self._drop_samples(ended)
                empty_log(self._database)
            self._broken -= ended

    def _shortage(self, room: Room | None) -> Shortage:
        if room is None:
            return Shortage.NONE
        # Archiving resumes only once a whole reserve is free, to avoid many short holes.
        still = self._no_cuts and room.bytes < room.reserve_bytes
        self._no_cuts = still or room.shortage == Shortage.NO_CUTS
        return Shortage.NO_CUTS if self._no_cuts else room.shortage

    def _refuse(self, events: Sequence[Cut | CutSamples | PackedSamples]) -> None:
        if self._may_wait:
            raise ServerError("the archive's disk is full, so cuts wait in Kafka")
        self._broken.update(map(_cut_of, events))
        self._broken.difference_update(each.id for each in events if isinstance(each, Cut))

    def _drop_samples(self, ended: set[str]) -> None:
        """Samples come before their cut, which alone tells whether anything will need them."""
        settled = (cuts.c.role.is_(None), ~cuts.c.awaits_limits)
        with self._database.write() as connection:
            own = sa.select(cuts.c.id, cuts.c.machine).where(cuts.c.id.in_(ended))
            unneeded = self._foundations.free(connection, connection.execute(own).all(), *settled)
            connection.execute(sa.delete(cut_samples).where(cut_samples.c.cut.in_(unneeded)))


def _cut_of(event: Cut | CutSamples | PackedSamples) -> str:
    return event.id if isinstance(event, Cut) else event.cut
