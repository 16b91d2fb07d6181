"""Where on its references' course a cut may be, as its feed is not known."""

import math

from cutwatch.detection.detectors.course.state import CourseCheck, reset
from cutwatch.detection.detectors.detector import WARNING, report
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import ChannelState, Shared
from cutwatch.limits.envelope_table import HIGH, LOW

# As shares of the references' feed: the fastest that an override gives; the slowest that a cut
# could have and yet seem to keep their course; and the slowest once it has left that.
FASTEST, SLOWEST_UNNOTICED, SLOWEST = 1.25, 0.8, 0.45
# Nobody holds the feed, or turns its knob there and back, in less than this.
SHORTEST_HOLD_S = 0.5
# The references' load has fallen where it is under this share of what it was.
FALLEN_SHARE = 0.7
# So many rows are looked at, at most. Their bounds already span the rows around them.
MOST_ROWS = 24
# The level counts after this long.
LEVEL_EVIDENCE_S = 0.12


@stage
def begin_again(own: CourseCheck, channel: ChannelState) -> None:
    """What came before was not the entry."""
    fast = own.fast
    reset(own)
    own.fast, channel.timed.lost = fast, False


@stage
def level_range(own: CourseCheck) -> tuple[float, float]:
    """The least and the most that the cut's own level may be."""
    if own.fit_s < LEVEL_EVIDENCE_S:
        return own.margins.least_level, own.margins.most_level
    return own.fit_load / own.fit_weight, own.fit_load / own.fit_weight


@apart
def bounds_at_any_feed(
    own: CourseCheck, channel: ChannelState, shared: Shared
) -> tuple[float, float]:
    """The least and the most load of the references, wherever the cut may be on their course."""
    cut, place = channel.cut, channel.place
    slowest = SLOWEST if own.departed else SLOWEST_UNNOTICED
    first = min(int(slowest * cut.path / place.step), place.table_rows - 1)
    last = min(int(FASTEST * cut.path / place.step), place.table_rows - 1)
    may_be_over = FASTEST * cut.path >= cut.known_length
    least, most = 0.0 if may_be_over else math.inf, 0.0
    risen = 0.0
    for step in range(first, last + 1, 1 + (last - first) // MOST_ROWS):
        row = place.table_start + step
        low, most = shared.tables[row, LOW], max(most, shared.tables[row, HIGH])
        # A load that has been taken up cannot go back to what it was before the entry.
        if row >= place.row or low < FALLEN_SHARE * risen:
            least = min(least, low)
        risen = max(risen, low)
    least = min(least, shared.tables[place.row, LOW])
    return least, most


@apart
def alarm(
    own: CourseCheck,
    channel: ChannelState,
    kind: int,
    severity: int,
    value: float,
    limit: float,
    window_s: float,
) -> int:
    """As `report`. With no cut signal, a load that came back may be the next cut's."""
    if not own.departed:
        own.departed, own.departed_level = True, level_range(own)[0]
    if channel.cut.advisory or channel.timed.no_cut:
        return 0
    if own.resumed and not channel.timed.has_signal:
        if own.loss.excusable:
            return 0
        severity = WARNING
    return report(channel, kind, severity, value, limit, window_s)
