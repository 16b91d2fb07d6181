"""An MTConnect agent's `current` and `sample` documents, read into a grid. No I/O."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from cutwatch.adapters.plain_samples import unix_time
from cutwatch.adapters.resampling.blocks import work_of
from cutwatch.adapters.resampling.grid import AVAILABLE, Grid
from cutwatch.adapters.resampling.jitter import StampedValues
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS, WORK_ROLES
from cutwatch.traces.formats.mtconnect import devices
from cutwatch.traces.formats.mtconnect.devices import UNAVAILABLE, DataItemSignal, Device
from cutwatch.traces.formats.safe_xml import Element, local_name
from cutwatch.traces.sampling.working_spindle import WorkingSpindles

# The items of one moment share their timestamp.
_moment = lru_cache(maxsize=1024)(unix_time)


class OutOfRangeError(Exception):
    """The agent no longer holds, or never held, the sequence that was asked for."""

    def __init__(self, instance: str) -> None:
        super().__init__(instance)
        self.instance = instance


@dataclass(frozen=True)
class BufferPosition:
    """Where an agent's buffer stands after a document."""

    instance: str
    next_sequence: int
    last_sequence: int
    buffer_size: int


def read_position(root: Element) -> BufferPosition:
    """Raises OutOfRangeError, or ConnectionError for any other error document."""
    header = root.find("{*}Header")
    if local_name(root) == "MTConnectError":
        # Up to version 2.5 the code is an attribute; since then it is the element's name.
        errors = [e for e in root.iter() if e.get("errorCode") or local_name(e) == "OutOfRange"]
        if any(e.get("errorCode", "OUT_OF_RANGE") == "OUT_OF_RANGE" for e in errors):
            raise OutOfRangeError("" if header is None else header.get("instanceId", ""))
        said = " ".join([*(e.get("errorCode", "") for e in errors), *root.itertext()])
        raise ConnectionError(f"the agent answers: {' '.join(said.split())[:300]}")
    if local_name(root) != "MTConnectStreams" or header is None:
        raise InputError(f"this is {local_name(root)[:40]}, not an MTConnectStreams document")
    try:
        numbers = [int(header.get(name)) for name in ("nextSequence", "lastSequence", "bufferSize")]
    except (TypeError, ValueError):
        raise InputError("the Header lacks nextSequence, lastSequence or bufferSize") from None
    return BufferPosition(header.get("instanceId", ""), *numbers)


class DeviceReader:
    """Puts the observations of one device's data items into `grid`, by their roles."""

    def __init__(
        self, device: Device, mapping: Mapping[str, str], period_s: float, hold_s: float
    ) -> None:
        by_role = devices.roles(device, mapping)
        self._uuid = device.uuid
        self._by_item: dict[str, list[tuple[str, DataItemSignal | None]]] = defaultdict(list)
        for role, signal in by_role.items():
            self._by_item[signal.item.id].append((role, signal))
        roles = [role for role in by_role if role in SIGNALS]
        if item := next((i for i in device.items if i.type == "AVAILABILITY"), None):
            self._by_item[item.id].append((AVAILABLE, None))
            roles.append(AVAILABLE)
        self._series: dict[str, StampedValues] = defaultdict(StampedValues)
        self.grid = Grid(roles, period_s, hold_s)
        self.by_speed = WorkingSpindles(by_role)
        # The agent's stamp on an AVAILABLE that waits for a value with the control's.
        self._available_at: float | None = None

    def read(self, root: Element, first_sequence: int = 0) -> None:
        """Take in a document's observations from that sequence on, in the agent's order."""
        found = []
        try:
            for stream in root.iter("{*}DeviceStream"):
                if stream.get("uuid", self._uuid) == self._uuid:
                    for element in stream.iter():
                        if (item := element.get("dataItemId")) in self._by_item:
                            found.append((int(element.get("sequence")), item, element))
            for sequence, item, element in sorted(found, key=itemgetter(0)):
                if sequence >= first_sequence:
                    time = _moment(element.get("timestamp"))
                    for role, signal in self._by_item[item]:
                        self._observe(role, signal, time, element)
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError("an observation has no valid sequence or timestamp") from None
        # A standing machine may have no other value to send.
        if self._available_at is not None and self.grid.stands:
            self.grid.observe_untimed(AVAILABLE, self._available_at, 1.0)
            self._available_at = None

    def _observe(
        self, role: str, signal: DataItemSignal | None, time: float, element: Element
    ) -> None:
        """An agent stamps UNAVAILABLE and AVAILABLE by its own clock, which may be far off."""
        text = (element.text or "").strip()
        if role in WORK_ROLES:
            # As in a file, the last tool and program stand: a short drop must not end their cut.
            if text not in ("", UNAVAILABLE):
                self.grid.change(time, work_of(role, text))
        elif signal is None and text == "AVAILABLE":
            self._available_at = time
        elif signal is None:
            self._available_at = None
            self.grid.observe_untimed(role, time, math.nan)
        elif text not in ("", UNAVAILABLE):
            self._observe_value(role, signal, time, text, element.get("sampleRate"))
        elif not signal.item.time_series:
            self.grid.observe_untimed(role, time, math.nan)

    def _observe_value(
        self, role: str, signal: DataItemSignal, time: float, text: str, stated_rate: str | None
    ) -> None:
        if self._available_at is not None:
            self.grid.observe(AVAILABLE, time, 1.0)
            self._available_at = None
        if not signal.item.time_series:
            self.grid.observe(role, time, signal.value(text))
        else:
            rate = devices.positive(stated_rate) or signal.item.sample_rate
            if rate is None:
                raise InputError(f"the time series {signal.item.id!r} has no sampleRate")
            values = [signal.value(each) for each in text.split()]
            self.grid.extend(role, self._series[role].times(time, len(values), rate), values)
