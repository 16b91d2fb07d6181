"""A control that exports a trace after every part."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions, SimulatedControl
from cutwatch.lab.controls.lathe import JOB
from cutwatch.model.signals import Trace
from cutwatch.traces import write_trace


class Exporter(SimulatedControl):
    usual_period_ms, burst_ms = 8, 200

    def __init__(self, options: ControlOptions) -> None:
        super().__init__(options)
        self._scratch = TemporaryDirectory(prefix="cutwatch-traces-")
        self._folder = (options.folder or Path(self._scratch.name)).absolute()
        self._bursts: list[Burst] = []

    async def start(self) -> AdapterSection:
        self._folder.mkdir(parents=True, exist_ok=True)
        named = {"program": JOB.name, "tool": JOB.tool}
        return {"protocol": "folder", "path": str(self._folder), "settle_s": 1, **named}

    async def report(self, burst: Burst) -> None:
        self._bursts.append(burst)
        if burst.ends_part:
            bursts, self._bursts = self._bursts, []
            signals = {r: np.concatenate([b.signals[r] for b in bursts]) for r in burst.signals}
            sequence = np.arange(len(signals["x"]))
            trace = Trace(self.period_s, sequence.astype(float) * self.period_s, sequence, signals)
            write_trace(trace, self._folder / time.strftime("trace-%Y%m%d-%H%M%S.csv"))

    async def stop(self) -> None:
        self._scratch.cleanup()


CONTROL = Exporter
