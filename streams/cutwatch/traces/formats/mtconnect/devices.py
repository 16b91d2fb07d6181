"""MTConnect's device model: data items, their units and the roles that they play. No I/O.

device = pick_device(read_devices(safe_xml.parse(probe_document)), name)
for role, signal in roles(device, mapping).items():
    signal.item.id, signal.value(text)
"""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cutwatch.errors import InputError
from cutwatch.model.roles import AXES, WORK
from cutwatch.traces.formats.safe_xml import Element, local_name
from cutwatch.traces.mapping import notes, units
from cutwatch.traces.mapping.described import Signal, is_spindle_name, number_in
from cutwatch.traces.mapping.roles import assign_roles

log = logging.getLogger(__name__)

UNAVAILABLE = "UNAVAILABLE"

# A type's quantity, its rank, and the unit that the standard gives it.
_TYPES: dict[str, tuple[str | None, int, str | None]] = {
    "POSITION": ("position", 0, "MILLIMETER"),
    "PATH_POSITION": ("position", 4, "MILLIMETER"),
    # An angle that comes on change is too coarse to give a speed, so it gets a role only if mapped.
    "ANGLE": (None, 0, "DEGREE"),
    "ROTARY_VELOCITY": ("speed", 0, "REVOLUTION/MINUTE"),
    "SPINDLE_SPEED": ("speed", 1, "REVOLUTION/MINUTE"),
    "TORQUE": ("torque", 0, "NEWTON_METER"),
    "AMPERAGE": ("current", 0, "AMPERE"),
    "AMPERAGE_AC": ("current", 0, "AMPERE"),
    "AMPERAGE_DC": ("current", 1, "AMPERE"),
    "LOAD": ("load", 0, "PERCENT"),
    "PROGRAM": ("program", 0, None),
    "TOOL_NUMBER": ("tool", 0, None),
    "TOOL_ID": ("tool", 1, None),
    "TOOL_ASSET_ID": ("tool", 2, None),
    # LINE_NUMBER counts lines, and is not the N number that a program shows.
    "LINE_LABEL": ("block", 0, None),
    "BLOCK": ("block", 1, None),
    "LINE": ("block", 2, None),
}
# Other subtypes, such as OVERRIDE and PROGRAMMED, are not what the machine is doing.
_SUB_TYPE_RANKS = {"ACTUAL": 0, "MAIN": 0, "": 1, "ALTERNATING": 1, "ACTIVE": 2, "COMMANDED": 20}
# Added to a subtype's rank. A time series beats all else; then the type counts, then whether a
# position is in machine coordinates.
_TIME_SERIES_RANK, _TYPE_RANK, _WORK_COORDINATES_RANK = -100, 4, 2
_SPEEDS = ("ROTARY_VELOCITY", "SPINDLE_SPEED")
_AXIS_KINDS = ("Linear", "Rotary", "Axis", "Spindle")
# A spindle that is also a C axis may report a load as each, with nothing but names to tell by.
_C_AXIS_LOAD = re.compile(r"C\d*_?load", re.IGNORECASE)
_SPINDLE_ITEM = re.compile(r"S(\d?)_?(?:load|rpm|speed)", re.IGNORECASE)
_UNITS = {
    "MILLIMETER": "mm",
    "CENTIMETER": "cm",
    "METER": "m",
    "INCH": "in",
    "FOOT": "ft",
    "DEGREE": "deg",
    "RADIAN": "rad",
    "REVOLUTION/MINUTE": "rpm",
    "REVOLUTION/SECOND": "rev/s",
    "DEGREE/SECOND": "deg/s",
    "DEGREE/MINUTE": "deg/min",
    "RADIAN/SECOND": "rad/s",
    "NEWTON_METER": "Nm",
    "INCH_POUND": "lbf-in",
    "AMPERE": "A",
    "PERCENT": "%",
    "KILOWATT": "kW",
    "WATT": "W",
    "NEWTON": "N",
    "VOLT": "V",
    "COUNT": "counts",
}


@dataclass(frozen=True, kw_only=True)
class DataItem:
    """An agent reports it in `units`; an adapter in `native_units`, times `native_scale`."""

    id: str
    name: str | None = None
    type: str = ""
    sub_type: str = ""
    category: str = "SAMPLE"
    units: str | None = None
    native_units: str | None = None
    native_scale: float = 1.0
    time_series: bool = False
    sample_rate: float | None = None
    in_work_coordinates: bool = False
    # The key that its adapter sends, if that is neither its name nor its id.
    source: str | None = None
    component: str = ""
    component_name: str = ""
    component_id: str = ""
    on_spindle: bool = False
    # The number of the Path that it belongs to.
    channel: int | None = None


@dataclass(frozen=True)
class Device:
    name: str
    uuid: str
    items: tuple[DataItem, ...]


@dataclass(frozen=True)
class DataItemSignal:
    """A data item, or one `part` of a vector. `factor` brings it to its role's unit."""

    item: DataItem
    signal: Signal
    part: int | None = None
    factor: float = 1.0

    def value(self, text: str) -> float:
        """The number in an observation's text, times `factor`; NaN if it is UNAVAILABLE."""
        try:
            return float(text if self.part is None else text.split()[self.part]) * self.factor
        except (ValueError, IndexError):
            return math.nan


def read_devices(root: Element) -> list[Device]:
    """The machines in an MTConnectDevices document. The agent's own entry is left out."""
    if local_name(root) != "MTConnectDevices":
        raise InputError(f"this is {local_name(root)[:40]}, not an MTConnectDevices document")
    devices = [
        Device(
            device.get("name", ""), device.get("uuid", ""), tuple(_told_apart(list(_items(device))))
        )
        for device in root.iter("{*}Device")
    ]
    if not devices:
        raise InputError("this MTConnectDevices document describes no device")
    return devices


def pick_device(devices: Sequence[Device], wanted: str | None = None) -> Device:
    """The device with that name or uuid, or the only one."""
    found = [device for device in devices if wanted in (None, device.name, device.uuid)]
    if len(found) != 1:
        names = ", ".join(repr(device.name) for device in devices)
        raise InputError(f"name one of the devices {names}")
    return found[0]


def signals_of(items: Sequence[DataItem], *, native: bool = False) -> list[DataItemSignal]:
    """The samples and events as signals. `native` is for an adapter's SHDR, not an agent's XML."""
    found = []
    for item in items:
        if item.category == "CONDITION":
            continue
        signal = _signal(item, native)
        in_space = item.type == "PATH_POSITION" and item.component not in ("Axis", "Linear")
        if in_space or (item.units or "").endswith("_3D"):
            for part, letter in enumerate(AXES):
                name, alias = f"{signal.name}.{letter}", f"{item.id}.{letter}"
                number = "" if item.channel in (None, 1) else str(item.channel)
                axis = letter.upper() + number if in_space else None
                one = replace(signal, name=name, alias=alias, axis=axis)
                found.append(DataItemSignal(item, one, part))
        else:
            found.append(DataItemSignal(item, signal))
    # A path's position stands in only for an axis that does not report its own.
    axes = {c.signal.axis for c in found if c.part is None and c.signal.axis and _is_position(c)}
    own = axes | {axis[0] for axis in axes}
    return [
        replace(c, signal=replace(c.signal, axis=None))
        if c.part is not None and c.signal.axis in own
        else c
        for c in found
    ]


def roles(device: Device, mapping: Mapping[str, str] = {}) -> dict[str, DataItemSignal]:
    """The data item of each role in an agent's documents, `WORK_ROLES` included.

    `mapping` names items by name or id. Raises InputError with the candidates. Pass the text of
    a work role to `changes.reported`.
    """
    found = signals_of(device.items)
    signals = [*(each.signal for each in found), Signal("timestamp", "time")]
    assigned = assign_roles(signals, mapping)
    for note in notes.choices(signals, assigned, mapping):
        log.warning("%s: %s", device.name, note)
    return {
        role: replace(found[i], factor=units.factor_of(role, signals[i]))
        for role, i in assigned.items()
        if i < len(found)
    }


def from_streams(items: Mapping[str, DataItem]) -> dict[str, DataItem]:
    """For items known only from a streams document: a Rotary that has a speed is a spindle."""
    named = _told_apart(list(items.values()))
    turning = {item.component_name for item in named if item.type in _SPEEDS}
    return {
        key: replace(item, on_spindle=True)
        if item.component == "Rotary" and item.component_name in turning
        else item
        for key, item in zip(items, named, strict=True)
    }


def _told_apart(items: Sequence[DataItem]) -> list[DataItem]:
    """Numbers the paths, and gives each axis a name of its own: Mazak calls two spindles C."""
    paths = {i.component_id: number_in(i.component_name) for i in items if i.component == "Path"}
    numbers = {path: number for number, path in enumerate(sorted(paths, key=paths.__getitem__), 1)}
    namesakes: dict[str, dict[str, None]] = defaultdict(dict)
    # A document may list them in any order, so their items' names decide: Srpm before S2rpm.
    for item in sorted(items, key=_spindle_number):
        if item.component in _AXIS_KINDS and _SPINDLE_ITEM.match(item.name or item.id):
            namesakes[item.component_name][item.component_id] = None
    for item in items:
        if item.component in _AXIS_KINDS:
            namesakes[item.component_name][item.component_id] = None

    def told(item: DataItem) -> DataItem:
        if item.component not in _AXIS_KINDS:
            return replace(item, channel=numbers.get(item.component_id))
        place = list(namesakes[item.component_name]).index(item.component_id) + 1
        name = f"{item.component_name or item.component}#{place}"
        return replace(item, component_name=name) if place > 1 else item

    return [told(item) for item in items]


def _spindle_number(item: DataItem) -> int:
    return int(match[1] or 1) if (match := _SPINDLE_ITEM.match(item.name or item.id)) else 1


def positive(text: str | None) -> float | None:
    """An attribute such as `sampleRate`, if it holds a number above zero."""
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def _is_position(each: DataItemSignal) -> bool:
    return each.signal.quantity == "position"


def _items(device: Element) -> Iterator[DataItem]:
    systems = {s.get("id"): s.get("type") for s in device.iter("{*}CoordinateSystem")}
    for group in device.iter("{*}DataItems"):
        component = group.getparent()
        kind, name = local_name(component), component.get("name", "")
        modes = {v.text for v in group.iterfind("*[@type='ROTARY_MODE']/{*}Constraints/{*}Value")}
        turns = any(i.get("type") in _SPEEDS for i in group)
        spindle = kind == "Spindle" or (
            kind == "Rotary" and ("SPINDLE" in modes if modes else turns or is_spindle_name(name))
        )
        for item in group.iterfind("{*}DataItem"):
            system = systems.get(item.get("coordinateSystemIdRef")) or item.get("coordinateSystem")
            yield DataItem(
                id=item.get("id", ""),
                name=item.get("name"),
                type=item.get("type", ""),
                sub_type=item.get("subType", ""),
                category=item.get("category", ""),
                units=item.get("units"),
                native_units=item.get("nativeUnits"),
                native_scale=positive(item.get("nativeScale")) or 1.0,
                time_series=item.get("representation") == "TIME_SERIES",
                sample_rate=positive(item.get("sampleRate")),
                in_work_coordinates=system not in (None, "MACHINE"),
                source=(item.findtext("{*}Source") or "").strip() or None,
                component=kind,
                component_name=name,
                component_id=component.get("id", ""),
                on_spindle=spindle,
            )


def _signal(item: DataItem, native: bool) -> Signal:
    quantity, rank, standard = _TYPES.get(item.type, (None, 0, None))
    sampled = item.category == "SAMPLE"
    if item.sub_type not in _SUB_TYPE_RANKS or (quantity in WORK) == sampled:
        quantity = None
    rank = _TYPE_RANK * rank + _SUB_TYPE_RANKS.get(item.sub_type, 0)
    rank += _WORK_COORDINATES_RANK * item.in_work_coordinates + _TIME_SERIES_RANK * item.time_series
    on_axis = item.component in _AXIS_KINDS
    axis = item.component_name or item.component if on_axis else None
    # Older agents hang the spindle's speed on the controller.
    on_spindle = item.on_spindle or (item.type == "SPINDLE_SPEED" and not on_axis)
    stated = (item.native_units if native else None) or item.units or standard
    unit = re.sub("_3D$", "", stated) if stated else None
    return Signal(
        item.name or item.id,
        quantity,
        axis or ("spindle" if on_spindle else None),
        _UNITS.get(unit or "", unit or None),
        rank,
        on_spindle,
        item.id,
        item.channel,
        unlikely=on_spindle and bool(_C_AXIS_LOAD.fullmatch(item.name or item.id)),
    )
