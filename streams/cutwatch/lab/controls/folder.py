"""A control that exports a trace after every part."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cutwatch.lab.controls.lathe import JOB, Burst, Section
from cutwatch.model.signals import Trace
from cutwatch.traces import write_trace


class Exporter:
    def __init__(self, folder: Path | None, period_s: float) -> None:
        self._scratch = TemporaryDirectory(prefix="cutwatch-traces-")
        self._folder = (folder or Path(self._scratch.name)).absolute()
        self._period_s = period_s
        self._bursts: list[Burst] = []

    async def start(self) -> Section:
        self._folder.mkdir(parents=True, exist_ok=True)
        named = {"program": JOB.name, "tool": JOB.tool}
        return {"protocol": "folder", "path": str(self._folder), "settle_s": 1, **named}

    async def report(self, burst: Burst) -> None:
        self._bursts.append(burst)
        if burst.ends_part:
            bursts, self._bursts = self._bursts, []
            signals = {r: np.concatenate([b.signals[r] for b in bursts]) for r in burst.signals}
            sequence = np.arange(len(signals["x"]))
            trace = Trace(
                self._period_s, sequence.astype(float) * self._period_s, sequence, signals
            )
            write_trace(trace, self._folder / time.strftime("trace-%Y%m%d-%H%M%S.csv"))

    async def stop(self) -> None:
        self._scratch.cleanup()
