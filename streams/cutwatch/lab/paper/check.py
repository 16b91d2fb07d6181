"""Judge recordings by the paper's method, from the references in the archive."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from cutwatch.jobs.check import ISOLATED, Curves, Report, check
from cutwatch.jobs.recompute.limits import MOST_REFERENCES
from cutwatch.lab.paper.isolation import process_load
from cutwatch.lab.paper.judge import Judged, judge
from cutwatch.lab.paper.limits import deal
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment, find_segment
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Calibration
from cutwatch.model.recording import Stream
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database

# Sets of references held in memory at once.
CACHED_VERSIONS = 64


class PaperCheck:
    """The paper takes it as given which references match a cut, so the default method says."""

    def __init__(self, database: Database) -> None:
        self.catalogue = StoredCatalogue(database)
        self._database = database
        self._segments_of = lru_cache(CACHED_VERSIONS)(self._read_segments)

    def check(
        self, streams: Iterable[Stream], options: PaperOptions, curves: bool
    ) -> Iterator[Report]:
        for named in check(self.catalogue, streams, curves=False):
            yield self.judge_again(named, options, curves)

    def judge_again(self, named: Report, options: PaperOptions, curves: bool = False) -> Report:
        """The paper's report on the cuts of the default method's report."""
        stream = named.stream
        judged = [
            judge(
                cut,
                self.segment(stream, cut, options),
                list(self.references(cut, options).values()),
                options,
            )
            for cut in named.cuts
        ]
        return Report(
            stream,
            [each.cut for each in judged],
            [each.alarm for each in judged if each.alarm],
            {1: self._curves(stream, judged, options)} if curves else {},
        )

    def segment(self, stream: Stream, cut: Cut, options: PaperOptions) -> Segment | None:
        calibration = self._calibration(cut.machine, cut.context, options.isolation)
        return find_segment(stream.trace, cut, calibration, options.running_mean)

    def references(self, cut: Cut, options: PaperOptions) -> dict[str, Segment]:
        """The segments that a cut is judged by, under the ids of their cuts."""
        if cut.watch == "scaled":
            return {}
        sources = {
            machine: self._segments_of(version, options.isolation)
            for machine, version in zip(cut.source_machines, cut.limit_versions, strict=True)
        }
        return dict(deal(sources.pop(cut.machine, []), list(sources.values())))

    def _read_segments(self, version: int, isolation: bool) -> list[tuple[str, Segment]]:
        """Newest first."""
        with self._database.read() as connection:
            query = sa.select(tables.limit_versions.c.cuts).filter_by(version=version)
            used = tables.cuts.c.id.in_(connection.scalars(query).one())
            recordings = cuts.recordings(connection, MOST_REFERENCES, used)
        segments = []
        for recording in reversed(recordings):
            cut = recording.cut
            calibration = self._calibration(cut.machine, cut.context, isolation)
            if segment := find_segment(recording.trace(), cut, calibration):
                segments.append((cut.id, segment))
        return segments

    def _calibration(self, machine: str, context: Context, isolation: bool) -> Calibration | None:
        known = self.catalogue.machine(machine)
        return known.calibration_for(context.load_role) if isolation else None

    def _curves(self, stream: Stream, judged: list[Judged], options: PaperOptions) -> Curves:
        calibration = self._calibration(stream.machine, stream.context, options.isolation)
        value, low, high = np.full((3, len(stream.trace)), np.nan)
        for each in judged:
            if each.segment and each.limits:
                rows = each.segment.rows
                value[rows] = each.segment.load
                low[rows], high[rows] = each.limits.along(each.segment)
        count = options.running_mean
        return Curves(
            time=stream.trace.time,
            load=process_load(stream.trace, calibration),
            load_name=ISOLATED if calibration else "as recorded",
            value=value,
            value_name="the segment" if count == 1 else f"mean of {count} samples",
            low=low,
            high=high,
            signals=(stream.context.load_role,),
        )
