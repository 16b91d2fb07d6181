"""What a proof needs of the detection engine, which lies above it: to run a cut again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.recording import Recording
from cutwatch.model.ticks import Records


@dataclass(frozen=True)
class Replayed:
    # With the archived cut's id, and the verdict that it has now.
    cut: Cut
    # Its alarm, and then the same again if it was escalated.
    alarms: list[Alarm]
    # The fields asked for of the cut's `LOG` rows, and the recording's row that each came from.
    ticks: Records
    rows: NDArray[np.intp]
    # The idle load that was taken off; None if the load was left whole.
    air_load: float | None


class Replayer(Protocol):
    def run(
        self,
        recording: Recording,
        *,
        logged: Sequence[str] = ...,
        tared: bool = ...,
        inertia: float = ...,
    ) -> Replayed | None: ...


ReplayerOf = Callable[[Catalogue], Replayer]
