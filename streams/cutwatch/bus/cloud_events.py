"""Alarms and the steps of their life as CloudEvents 1.0: Kafka headers, or one JSON document."""

from datetime import UTC, datetime
from urllib.parse import quote

from pydantic_core import to_json

from cutwatch.alarms.life_cycle import AlarmEvent, arrival
from cutwatch.bus.codec import adapter
from cutwatch.model.alarm import Alarm

JSON_TYPE = "application/cloudevents+json; charset=utf-8"


def kafka_headers(prefix: str, record: Alarm | AlarmEvent) -> list[tuple[str, str | bytes | None]]:
    """The binary content mode. A subscriber can filter on these without decoding the value."""
    if isinstance(record, Alarm):
        attributes = _attributes(prefix, *arrival(record), record.detected, record)
    else:
        attributes = _attributes(prefix, record.id, record.change, record.time, record.alarm)
    return [
        ("content-type", "application/avro"),
        *((f"ce_{name}", value) for name, value in attributes.items()),
    ]


def as_json(prefix: str, event: AlarmEvent) -> bytes:
    """The structured content mode. `data` is flat: the alarm, its status, and who did what."""
    data = adapter(Alarm).dump_python(event.alarm) | vars(event.status)
    data |= {"change": event.change, "who": event.who, "why": event.why}
    attributes = _attributes(prefix, event.id, event.change, event.time, event.alarm)
    document = {**attributes, "datacontenttype": "application/json", "data": data}
    return to_json(document, inf_nan_mode="null")


def _attributes(
    prefix: str, event_id: str, change: str, time: datetime, alarm: Alarm
) -> dict[str, str]:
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
    }
