"""Runs the real adapter on proposed settings, publishing nothing, before they are written."""

import threading
from collections.abc import Iterator

from cutwatch.adapters.discovery.source import Discovery, Entry, checked
from cutwatch.adapters.service import try_adapters
from cutwatch.errors import InputError
from cutwatch.settings import MachineSettings, Settings

# Most sources give samples within the first time. One that has not is given the second.
_TRIES_S = (2.0, 10.0)
# A slow source also needs so many of its periods.
_PERIODS = 4


def problems_with(
    discovery: Discovery, plant: Settings, machine: str, entry: Entry, pace_s: float
) -> Iterator[str]:
    own = checked(MachineSettings, entry)
    try:
        discovery.try_entry(entry)
    except InputError as error:
        yield str(error)
    if not (own.adapter and own.adapter.is_live):
        return
    plant = plant.model_copy(update={"machines": {machine: own}})
    for seconds in _TRIES_S:
        timer = threading.Timer(seconds + _PERIODS * pace_s, (stop := threading.Event()).set)
        timer.daemon = True
        timer.start()
        (link,) = try_adapters(plant, {machine: own.adapter}, stop)
        if link.is_watched:
            return
    yield from link.notices.problems.values() or ["no usable samples came with these settings"]
