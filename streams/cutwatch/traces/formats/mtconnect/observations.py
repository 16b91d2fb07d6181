"""MTConnect observations from a saved streams document or an adapter's SHDR log."""

import math
import re
from array import array
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cutwatch.errors import InputError
from cutwatch.traces.formats import safe_xml
from cutwatch.traces.formats.mtconnect.devices import UNAVAILABLE, DataItem, positive
from cutwatch.traces.formats.safe_xml import Element, local_name

LONGEST_LINE = 2**24
# A log's clock may step back this far and only have lines out of order.
_OUT_OF_ORDER_S = 2.0
# After a longer step back the log goes on this much later, which makes it a gap.
_AFTER_RESET_S = 60.0

_DOCUMENT_END = b"</MTConnectStreams>"
_LEVELS = {"NORMAL", "WARNING", "FAULT", "UNAVAILABLE"}
_NUMBER_OR_EMPTY = re.compile(r"[\d.]*")
_SEQUENCE = re.compile(r"[0-9]{1,18}")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")


class Observation(NamedTuple):
    """`time` is in seconds, and NaN if there is none. A time series has that of its last value."""

    key: str
    time: float
    text: str
    line: int
    series: bool = False
    rate: float | None = None
    # Its place in an agent's buffer, after the agent's instance. An adapter's log has neither.
    place: tuple[str, int] | None = None


def seconds(stamp: str) -> float:
    """An ISO 8601 time, in UTC if it names no zone. NaN if it is none."""
    try:
        moment = datetime.fromisoformat(stamp)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return math.nan


def in_streams(
    chunks: Iterable[bytes], items: dict[str, tuple[str, DataItem]]
) -> Iterator[Observation]:
    """The samples and events. `items` gains each one's device, and what the document says of it."""
    instance = ""
    for element in _elements(chunks):
        if (key := element.get("dataItemId")) is None:
            instance = element.get("instanceId", instance)
            continue
        if key not in items:
            items[key] = _item(element)
        item = items[key][1]
        if item.category != "CONDITION":
            line, time = element.sourceline, seconds(element.get("timestamp", ""))
            if math.isnan(time):
                raise InputError(f"line {line}: '{key}' has no valid timestamp")
            text, rate = (element.text or "").strip(), positive(element.get("sampleRate"))
            number = element.get("sequence", "")
            place = (instance, int(number)) if _SEQUENCE.fullmatch(number) else None
            yield Observation(key, time, text, line, item.time_series, rate, place)
        safe_xml.forget(element)


def by_the_controls_clock(
    source: Callable[[], Iterator[Observation]], keys: Container[str | None]
) -> Iterator[Observation]:
    """An agent that loses its adapter stamps UNAVAILABLE by its own clock, which may be far off.

    Those of `keys` come last here, each timed between the values next to it in the agent's buffer.
    """
    lost = []
    known: dict[str, tuple[array[int], array[float]]] = {}
    for each in source():
        if each.place is None or each.key not in keys:
            yield each
        elif each.text == UNAVAILABLE:
            lost.append((each.place, each))
        else:
            numbers, times = known.setdefault(each.place[0], (array("q"), array("d")))
            numbers.append(each.place[1])
            times.append(each.time)
            yield each
    ordered = {}
    for instance, (numbers, times) in known.items():
        order = np.argsort(numbers)
        ordered[instance] = np.array(numbers)[order], np.maximum.accumulate(np.array(times)[order])
    for (instance, number), each in lost:
        if instance in ordered:
            places, stamps = ordered[instance]
            at = int(places.searchsorted(number))
            before, after = stamps[max(at - 1, 0)], stamps[min(at, len(stamps) - 1)]
            # Before its first value, a signal is missing in any case.
            if not at:
                continue
            if not before <= each.time <= after:
                each = each._replace(time=float(before + after) / 2)
        yield each


def _elements(chunks: Iterable[bytes]) -> Iterator[Element]:
    """A file may hold many documents in a row, as a streaming request delivers them."""
    for number, pieces in groupby(_by_document(chunks), key=lambda piece: piece[0]):
        try:
            yield from safe_xml.walk(piece for _, piece in pieces)
        except InputError as error:
            raise InputError(f"document {number}, {error}" if number > 1 else str(error)) from None


def _by_document(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The bytes with their document's number, without what stands between two documents."""
    number, between, tail = 1, False, b""
    for chunk in chunks:
        while chunk:
            if between:
                chunk = chunk[start:] if (start := chunk.find(b"<")) >= 0 else b""
                between = not chunk
                continue
            # The closing tag may have begun in the chunk before.
            found = (tail + chunk).find(_DOCUMENT_END)
            end = len(chunk) if found < 0 else found + len(_DOCUMENT_END) - len(tail)
            yield number, chunk[:end]
            tail, chunk = (tail + chunk)[-len(_DOCUMENT_END) :], chunk[end:]
            if found >= 0:
                number, between, tail = number + 1, True, b""


def _item(element: Element) -> tuple[str, DataItem]:
    above = list(element.iterancestors())
    if len(above) < 3:
        raise InputError(f"line {element.sourceline}: this value is in no ComponentStream")
    group, component, device = above[:3]
    tag, kind = local_name(element), component.get("component", "")
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", tag.removesuffix("TimeSeries")).upper()
    item = DataItem(
        id=element.get("dataItemId"),
        name=element.get("name"),
        type=words,
        sub_type=element.get("subType", ""),
        category=local_name(group).upper().removesuffix("S"),
        time_series=tag.endswith("TimeSeries"),
        component=kind,
        component_name=component.get("name", ""),
        component_id=component.get("componentId", ""),
        on_spindle=kind == "Spindle",
    )
    return device.get("name", ""), item


def in_shdr(lines: Iterable[str], skipped: list[int]) -> Iterator[Observation]:
    """The samples and events. Like an agent it passes over bad lines; `skipped` gains the first."""
    time = latest = math.nan
    shift, closing, opened, stamp = 0.0, "", 0, ""
    for number, line in enumerate(lines, 1):
        if len(line) >= LONGEST_LINE:
            raise InputError(f"line {number} is over the limit of {LONGEST_LINE:,} characters")
        text = line.rstrip("\r\n")
        if closing:
            closing = "" if text.strip() == closing else closing
            continue
        if not text.strip() or text.startswith("*"):
            continue
        fields = _UNESCAPED_BAR.split(text) if "\\|" in text else text.split("|")
        if fields[-1].startswith("--multiline--"):
            closing, opened = fields[-1].strip(), number
        if fields[0][:1].isalpha():
            fields.insert(0, "")
        if len(fields) > 1 and fields[1].startswith("@"):
            continue
        if line == text and (len(fields) < 3 or (len(fields) % 2 == 0 and fields[-1])):
            raise InputError(f"line {number} stops before its last value; the file is truncated")
        if fields[0] and fields[0] != stamp:
            stamp, time = fields[0], _line_time(fields[0])
        if len(fields) < 3 or (fields[0] and math.isnan(time)):
            skipped[:] = skipped or [number]
            continue
        found = list(_values(fields))
        if found and time + shift < latest - _OUT_OF_ORDER_S:
            shift = latest + _AFTER_RESET_S - time
        if found and not time + shift <= latest:
            latest = time + shift
        for key, value, series, rate in found:
            yield Observation(key, time + shift, value, number, series, rate)
    if closing:
        raise InputError(f"the text that starts on line {opened} never ends; the file is truncated")


def _line_time(field: str) -> float:
    """A timestamp or relative milliseconds, perhaps with `@` and a duration."""
    stamp = field.partition("@")[0].strip()
    if ":" in stamp:
        return seconds(stamp)
    return float(stamp) / 1000 if re.fullmatch(r"\d{1,15}(\.\d*)?", stamp) else math.nan


def _values(fields: list[str]) -> Iterator[tuple[str, str, bool, float | None]]:
    """A line's keys and values. An empty or numeric would-be key marks a condition or a series."""
    if len(fields) == 4 and fields[3]:
        yield fields[1], fields[3].strip(), False, None  # a message, after its code
        return
    at = 1
    while at + 1 < len(fields):
        key, value, left = fields[at].strip(), fields[at + 1].strip(), len(fields) - at
        longer = left > 3 and _NUMBER_OR_EMPTY.fullmatch(fields[at + 2])
        if value.upper() in _LEVELS and (longer or (len(fields) == 7 and _is_condition(fields))):
            at += 6
        elif longer and _NUMBER_OR_EMPTY.fullmatch(value):
            yield key, fields[at + 3].strip(), True, positive(fields[at + 2])
            at += 4
        else:
            if key:
                yield key, value.strip('"'), False, None
            at += 2


def _is_condition(fields: list[str]) -> bool:
    """A level, code, severity, qualifier and text look like three pairs but for the qualifier."""
    return fields[5].upper() in ("", "HIGH", "LOW")
