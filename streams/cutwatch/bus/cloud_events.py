"""Alarms and the steps of their life as CloudEvents 1.0: Kafka headers, or one JSON document.

Subscribers know alarm.avsc by its fingerprint, so it cannot gain a field. Those that it lacks go
in the header `details`. That is JSON, because subscribers decode every header as text.
"""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, ValidationError
from pydantic_core import to_json

from cutwatch.alarms.life_cycle import AlarmEvent, arrival
from cutwatch.bus.codec import adapter, decode
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Cause, Finding

log = logging.getLogger(__name__)

Record = TypeVar("Record")

JSON_TYPE = "application/cloudevents+json; charset=utf-8"
DETAILS_HEADER = "details"


@dataclass(frozen=True, kw_only=True)
class AlarmDetails:
    """The fields of `Alarm` that are not in alarm.avsc. Each needs a default."""

    channel: int | None = None
    findings: tuple[Finding, ...] = ()
    cause: Cause | None = None
    operation: str | None = None
    provisional: bool = False
    recorded: bool = False
    sent: AwareDatetime | None = None


def kafka_headers(prefix: str, record: Alarm | AlarmEvent) -> list[tuple[str, str | bytes | None]]:
    """The binary content mode. A subscriber can filter on these without decoding the value."""
    step: tuple[str, str, datetime]
    if isinstance(record, Alarm):
        alarm, step = record, (*arrival(record), record.detected)
    else:
        alarm, step = record.alarm, (record.id, record.change, record.time)
    details = {name: getattr(alarm, name) for name in vars(AlarmDetails())}
    return [
        ("content-type", "application/avro"),
        *((f"ce_{name}", value) for name, value in _attributes(prefix, *step, alarm).items()),
        (DETAILS_HEADER, to_json(details, inf_nan_mode="strings")),
    ]


def decode_with_headers(
    value: bytes | None, headers: Iterable[Any] | None, *kinds: type[Record]
) -> Record:
    """As `decode`, and an alarm gets its details back. Without usable ones it is still an alarm."""
    record: Any = decode(value, *kinds)
    if isinstance(record, Alarm):
        record = _with_details(record, headers)
    elif isinstance(record, AlarmEvent):
        record = replace(record, alarm=_with_details(record.alarm, headers))
    whole: Record = record
    return whole


def as_json(prefix: str, event: AlarmEvent) -> bytes:
    """The structured content mode. `data` is flat: the alarm, its status, and who did what."""
    data = adapter(Alarm).dump_python(event.alarm) | vars(event.status)
    data |= {"change": event.change, "who": event.who, "why": event.why}
    attributes = _attributes(prefix, event.id, event.change, event.time, event.alarm)
    document = {**attributes, "datacontenttype": "application/json", "data": data}
    return to_json(document, inf_nan_mode="null")


def _with_details(alarm: Alarm, headers: Iterable[Any] | None) -> Alarm:
    text = dict(headers or ()).get(DETAILS_HEADER) or b"{}"
    try:
        return replace(alarm, **vars(adapter(AlarmDetails).validate_json(text)))
    except ValidationError as error:
        log.warning("alarm %.40r has unusable details: %s", alarm.id, error.errors()[0]["msg"])
        return alarm


def _attributes(
    prefix: str, event_id: str, change: str, time: datetime, alarm: Alarm
) -> dict[str, str]:
    optional = {"channel": alarm.channel, "signal": alarm.signal, "cause": alarm.cause}
    return {
        "specversion": "1.0",
        "id": event_id,
        "source": f"/{prefix}/machines/{quote(alarm.machine, safe='')}",
        "type": f"cutwatch.alarm.{change}",
        "subject": alarm.id,
        "time": time.astimezone(UTC).isoformat().replace("+00:00", "Z"),
        "machine": alarm.machine,
        "category": alarm.category,
        "kind": alarm.kind,
        "severity": alarm.severity,
        "simulated": "true" if alarm.simulated else "false",
    } | {name: str(value) for name, value in optional.items() if value is not None}
