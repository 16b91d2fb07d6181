"""Run the lathe in real time behind one protocol."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.lab.controls.lathe import JOB, Burst, Control, Section, part

# Each protocol's usual sample period, and how many ms of samples it sends at once.
USUAL_MS = {
    "mqtt": (8, 40),
    "edge": (2, 100),
    "mtconnect": (8, 48),
    "opcua": (100, 100),
    "folder": (8, 200),
}


@dataclass(frozen=True)
class Options:
    protocol: str
    machine: str
    port: int = 0
    broker: str | None = None
    folder: Path | None = None
    period_ms: float | None = None

    @property
    def period_s(self) -> float:
        return (self.period_ms or USUAL_MS[self.protocol][0]) / 1e3


async def serve(
    options: Options,
    cases: Iterator[str],
    stop: threading.Event,
    seconds: float | None,
    on_ready: Callable[[Section], None],
    on_part: Callable[[int, str], None],
) -> None:
    control = control_for(options)
    try:
        section = await control.start()
        on_ready(section | {"material": JOB.material, "simulated": True})
        with suppress(TimeoutError):
            await asyncio.wait_for(produce(control, options, cases, stop, on_part), seconds)
    except OSError as error:
        raise InputError(f"the simulated {options.protocol} control: {error}") from None
    finally:
        await control.stop()


async def produce(
    control: Control,
    options: Options,
    cases: Iterator[str],
    stop: threading.Event,
    on_part: Callable[[int, str], None] = lambda number, case: None,
) -> None:
    """Make a part of each case in real time, until stopped."""
    period_s, began, made = options.period_s, time.time(), 0
    size = max(1, round(USUAL_MS[options.protocol][1] / 1e3 / period_s))
    for number, case in enumerate(cases, 1):
        trace = part(case, number, period_s)
        on_part(number, case)
        for row in range(0, len(trace), size):
            signals = {role: values[row : row + size] for role, values in trace.signals.items()}
            times = began + period_s * (made + np.arange(len(signals["x"])))
            await asyncio.sleep(times[-1] - time.time())
            if stop.is_set():
                return
            await control.report(Burst(made, times, signals, row + size >= len(trace)))
            made += len(times)


def control_for(options: Options) -> Control:
    """Each protocol's library is loaded only when it is asked for."""
    if options.protocol == "opcua":
        from cutwatch.lab.controls.opcua import SinumerikServer

        return SinumerikServer(options.port, options.period_s)
    if options.protocol == "mtconnect":
        from cutwatch.lab.controls.mtconnect import LatheAgent

        return LatheAgent(options.port, options.period_s)
    if options.protocol == "folder":
        from cutwatch.lab.controls.folder import Exporter

        return Exporter(options.folder, options.period_s)
    from cutwatch.lab.controls.mqtt import MqttSender

    edge = options.protocol == "edge"
    return MqttSender(options.machine, options.broker, options.port, options.period_s, edge)


def toml_of(machine: str, section: Section) -> str:
    """JSON spells these strings, numbers and truth values as TOML does."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in section.items()]
    return "\n".join([f"[machines.{json.dumps(machine, ensure_ascii=False)}.adapter]", *lines, ""])
