"""`cutwatch react --test`: walk through a machine's outputs with a person who stands at it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import TypeVar

import click

from cutwatch.cli.common import wants_json
from cutwatch.cli.output import print_json, tell
from cutwatch.errors import InputError, ServerError
from cutwatch.model.reactions import Action
from cutwatch.reactions.line import BEAT_S, RESET_POLL_S
from cutwatch.reactions.plc import Caller, Plc, Value, connector_of
from cutwatch.settings import FILE_NAME, Settings
from cutwatch.settings.reactions import FLAGS, RESET, PlcSettings

Result = TypeVar("Result")

PROBLEM = 3
# How long an output stays set, a read-back may take, and a person has to press reset.
HOLD_S, READ_BACK_S, PRESS_S = 2.0, 2.0, 30.0
EFFECTS = {
    "heartbeat": "The PLC will take cutwatch for alive.",
    "watching": "The PLC will take the cut for watched.",
    "stop_now": "The machine should stop at once.",
    "stop_after_part": "The machine should stop after its part.",
    "change_tool": "The control may call a sister tool.",
    "reject_part": "The part may be rejected.",
}
# No cause has this code and no turret this tool, so that nothing is blocked for it.
SAMPLE_DETAILS: dict[str, Value] = {"cause": 99, "channel": 1, "tool": 9999, "tool_name": "test"}


def walk_through(plant: Settings, machine: str) -> int:
    """The exit status: 0 if all that was tried has worked."""
    section = plant.of_machine(machine).reaction
    if not isinstance(section, PlcSettings):
        cause = f"[machines.{machine}.reaction] names no protocol and url"
        raise InputError(f"{plant.home / FILE_NAME}: {cause}")
    walk = _Walk(section, Caller(machine, plant.home))
    walk.on_plc(_need_quiet)
    tell(f"{section.url} answers. Test only while {machine} is not producing.")
    results = [
        _try(name, f"Set {name} for {HOLD_S:g} s? {EFFECTS[name]}", walk, {name: True})
        for name in FLAGS
    ]
    if walk.details:
        values = {name: SAMPLE_DETAILS[name] for name in walk.details}
        listed = ", ".join(f"{name} = {value}" for name, value in values.items())
        results.append(_try("details", f"Write {listed} for {HOLD_S:g} s?", walk, values))
    pressed = (
        walk.on_plc(_press) if _agrees(f"Will you press reset within {PRESS_S:g} s?") else None
    )
    results.append(_report(RESET, pressed, "it rose and fell", "it did not rise and fall"))
    return PROBLEM if False in results else 0


class _Walk:
    """Connects for each step, as a PLC drops a connection that waits for a person."""

    def __init__(self, section: PlcSettings, caller: Caller) -> None:
        self._section, self._caller = section, caller
        self.details: tuple[str, ...] = ()

    def on_plc(self, step: Callable[[Plc], Awaitable[Result]]) -> Result:
        async def connected() -> Result:
            async with connector_of(self._section)(self._section, self._caller) as plc:
                self.details = plc.details
                return await step(plc)

        try:
            return asyncio.run(connected())
        except Exception as error:  # Each protocol's library has errors of its own.
            raise ServerError(
                f"{self._section.url}: {str(error) or type(error).__name__}"
            ) from None


async def _need_quiet(plc: Plc) -> None:
    """The test would fight a running worker, and clear a stop that is meant."""
    before, _ = await plc.read(), await plc.read_reset()
    if held := [action for action in Action if before[action] is not False]:
        raise InputError(f"{held[0]} is set, so reset the machine first")
    for _ in range(3):
        await asyncio.sleep(BEAT_S * 0.7)
        if (await plc.read())["heartbeat"] != before["heartbeat"]:
            raise InputError("its heartbeat is running: disarm the machine, or stop `react`, first")


def _try(name: str, question: str, walk: _Walk, values: dict[str, Value]) -> bool | None:
    async def pulse(plc: Plc) -> bool:
        rest = {name: type(value)() for name, value in values.items()}
        async with AsyncExitStack() as stack:
            # Even after a Ctrl-C.
            stack.push_async_callback(plc.write, rest)
            arrived = await _arrives(plc, values)
            await asyncio.sleep(HOLD_S)
        return await _arrives(plc, rest) and arrived

    worked = walk.on_plc(pulse) if _agrees(question) else None
    return _report(name, worked, "set, read back and cleared", "it was not read back as written")


async def _arrives(plc: Plc, values: Mapping[str, Value]) -> bool:
    async def is_there() -> bool:
        return values.items() <= (await plc.read()).items()

    await plc.write(values)
    return await _within(READ_BACK_S, is_there)


async def _press(plc: Plc) -> bool:
    async def is_low() -> bool:
        return not await plc.read_reset()

    for level in (is_low, plc.read_reset, is_low):
        if not await _within(PRESS_S, level):
            return False
    return True


async def _within(seconds: float, holds: Callable[[], Awaitable[bool]]) -> bool:
    deadline = time.monotonic() + seconds
    while not (held := await holds()) and time.monotonic() < deadline:
        await asyncio.sleep(RESET_POLL_S)
    return held


def _agrees(question: str) -> bool:
    return click.confirm(question, default=False, err=True)


def _report(name: str, worked: bool | None, good: str, bad: str) -> bool | None:
    """None for what was skipped."""
    result = {True: "ok", False: "failed", None: "skipped"}[worked]
    if wants_json():
        print_json({"signal": name, "result": result})
    else:
        tell(f"{name}: {result}{'' if worked is None else f', {good if worked else bad}'}")
    return worked
