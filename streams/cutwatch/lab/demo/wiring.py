"""The demo's settings, which reach only PLCs that the demo itself serves on loopback.

It is imported before the monitor starts to compile its kernel, so it loads nothing slow.
"""

import tomllib
from pathlib import Path

from cutwatch.lab.controls.ports import HOST, free_port
from cutwatch.settings import FILE_NAME, Settings

FIRST_REGISTER = 0
ARMED = ("L1", "L2", "L3")
# It shows what a machine that is still earning its trust would have been told.
NOT_ARMED = "L4"


def wire(home: Path) -> Settings:
    """They take nothing from the environment. Each role reads them from the file."""
    text = "".join(map(_armed, ARMED)) + f"[machines.{NOT_ARMED}.reaction]\ntrial = true\n"
    (home / FILE_NAME).write_text(text)
    return Settings(home=home, **tomllib.loads(text))


def _armed(machine: str) -> str:
    return f"""[machines.{machine}.reaction]
protocol = "modbus"
url = "modbus://{HOST}:{free_port()}"
first_register = {FIRST_REGISTER}
armed = true
trial = true
"""
