"""MTConnect devices files: the one that says what a log's keys are, or one on its own."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.traces.files import about, read_bytes, xml_chunks
from cutwatch.traces.formats import safe_xml
from cutwatch.traces.formats.mtconnect import devices as mtconnect
from cutwatch.traces.formats.mtconnect.devices import DataItem, Device
from cutwatch.traces.formats.table import Columns, TableSurvey, TraceFile
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import role_of_each

log = logging.getLogger(__name__)

LIMIT_MIB = 64
# A folder may hold thousands of saved documents. The likeliest names are tried first.
_MOST_TRIED = 50


class DevicesTable:
    """A description of machines, which holds no values."""

    format = "mtconnect-devices"
    _KIND = "an MTConnect devices (probe) document: it describes signals, and holds no samples"

    def __init__(self, file: TraceFile) -> None:
        self._devices = read_devices_file(file.path)
        own = [[c.signal for c in mtconnect.signals_of(device.items)] for device in self._devices]
        self._roles = [role for signals in own for role in role_of_each(signals)]
        self.signals: Sequence[Signal] = [signal for signals in own for signal in signals]

    def survey(self) -> TableSurvey:
        names = ", ".join(device.name for device in self._devices)
        notes = (f"This is {self._KIND}. Devices: {names}.",)
        ends = [(signal, None, None) for signal in self.signals]
        return TableSurvey(ends, 0, notes=notes, roles=self._roles)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        raise InputError(f"this is {self._KIND}; keep it beside an SHDR log or a streams document")


def read_devices_file(path: Path) -> list[Device]:
    read_bytes(path, LIMIT_MIB, 0)
    *_, root = safe_xml.walk(xml_chunks(path))
    return mtconnect.read_devices(root)


def described_beside(path: Path, keys: Sequence[str]) -> tuple[dict[str, DataItem], str]:
    """The items of the device, in the log's folder, that knows most of its keys; and a note."""
    best: dict[str, DataItem] = {}
    note = ""
    for file in _devices_files(path):
        try:
            with about(file):
                devices = read_devices_file(file)
        except InputError as error:
            log.warning("%s", error)
            continue
        for device in devices:
            known = _known(device, keys)
            if len(known) > len(best) and 2 * len(known) >= len(keys):
                best, note = known, f"Signals are described by device {device.name} in {file.name}."
    return best, note


def _devices_files(path: Path) -> list[Path]:
    def unlikely(file: Path) -> tuple[bool, str]:
        return not re.search("(?i)device|probe", file.name), file.name

    beside = [file for file in path.parent.glob("*.[xX][mM][lL]") if file.is_file()]
    return [file for file in sorted(beside, key=unlikely)[:_MOST_TRIED] if _describes(file)]


def _describes(file: Path) -> bool:
    try:
        return safe_xml.root_name(xml_chunks(file)) == "MTConnectDevices"
    except (InputError, OSError):
        return False


def _known(device: Device, keys: Sequence[str]) -> dict[str, DataItem]:
    """An agent matches a key to an item's id, name or source, after any device prefix."""
    items = {
        key: item
        for field in ("source", "name", "id")
        for item in device.items
        if (key := getattr(item, field)) and item.category != "CONDITION"
    }
    found = ((key, items.get(key.removeprefix(f"{device.name}:"))) for key in keys)
    return {key: item for key, item in found if item}
