"""Date a wear warning by when its cut reached Kafka: it may have waited there for hours."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut


class CutAges:
    """Of the batch in hand. A cut's own time will not do, as it is by the control's clock."""

    def __init__(self) -> None:
        self._cuts: list[tuple[Cut, float]] = []

    def note(self, batch: Iterable[tuple[object, float]]) -> None:
        """Each record with its message's timestamp, in Unix seconds."""
        self._cuts = [(each, sent) for each, sent in batch if isinstance(each, Cut) and sent > 0]

    def dated(self, warning: Alarm) -> Alarm:
        """An edge's warning names a cut of the cycle before, so the first since stands for it."""
        for cut, sent in self._cuts:
            if cut.machine == warning.machine and cut.time >= warning.time:
                return replace(warning, sent=datetime.fromtimestamp(sent, UTC))
        return warning
