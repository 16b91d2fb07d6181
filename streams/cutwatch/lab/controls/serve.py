"""Run the lathe in real time behind one protocol."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module

import numpy as np

from cutwatch.errors import InputError
from cutwatch.lab.controls import protocols
from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions, SimulatedControl
from cutwatch.lab.controls.lathe import JOB, part


async def serve(
    options: ControlOptions,
    cases: Iterator[str],
    stop: threading.Event,
    seconds: float | None,
    on_ready: Callable[[AdapterSection], None],
    on_part: Callable[[int, str], None],
) -> None:
    control = control_for(options)
    try:
        section = await control.start()
        on_ready(section | {"material": JOB.material, "simulated": True})
        with suppress(TimeoutError):
            await asyncio.wait_for(produce(control, cases, stop, on_part), seconds)
    except OSError as error:
        raise InputError(f"the simulated {options.protocol} control: {error}") from None
    finally:
        await control.stop()


async def produce(
    control: SimulatedControl,
    cases: Iterator[str],
    stop: threading.Event,
    on_part: Callable[[int, str], None] = lambda number, case: None,
) -> None:
    """Make a part of each case in real time, until stopped."""
    period_s, began, made = control.period_s, time.time(), 0
    size = max(1, round(control.burst_ms / 1e3 / period_s))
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


def control_for(options: ControlOptions) -> SimulatedControl:
    """Each protocol's library is loaded only when it is asked for."""
    module = import_module(f"{protocols.__name__}.{options.protocol}")
    control: SimulatedControl = module.CONTROL(options)
    return control


def address_of(section: AdapterSection) -> str:
    """What `cutwatch connect` takes."""
    address = section.get("url") or section["path"]
    return f"{address}/{section['topic']}" if "topic" in section else str(address)


def toml_of(machine: str, section: AdapterSection) -> str:
    """JSON spells these strings, numbers and truth values as TOML does."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in section.items()]
    return "\n".join([f"[machines.{json.dumps(machine, ensure_ascii=False)}.adapter]", *lines, ""])
