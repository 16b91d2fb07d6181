"""What a simulated control is given, and what it must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cutwatch.model.signals import Floats

# The content of `[machines.ID.adapter]`.
AdapterSection = dict[str, object]


@dataclass(frozen=True)
class ControlOptions:
    """Those of `cutwatch simulate`."""

    protocol: str
    machine: str = "lathe"
    port: int = 0
    broker: str | None = None
    folder: Path | None = None
    period_ms: float | None = None


@dataclass(frozen=True)
class Burst:
    """Consecutive samples. `first` counts from the shift's start, and `time` is Unix time."""

    first: int
    time: Floats
    signals: dict[str, Floats]
    ends_part: bool = False


class SimulatedControl(ABC):
    # The sample period of such a control, and how many ms of samples it sends at once.
    usual_period_ms: ClassVar[float]
    burst_ms: ClassVar[float]

    def __init__(self, options: ControlOptions) -> None:
        self.period_s = (options.period_ms or self.usual_period_ms) / 1e3

    @abstractmethod
    async def start(self) -> AdapterSection:
        """Listen, and return the adapter's settings that reach it."""

    @abstractmethod
    async def report(self, burst: Burst) -> None: ...

    @abstractmethod
    async def stop(self) -> None: ...
