import json
import math
from dataclasses import fields, replace

import pytest

from cutwatch.alarms.life_cycle import AlarmEvent, Status
from cutwatch.bus.cloud_events import AlarmDetails, as_json, decode_with_headers, kafka_headers
from cutwatch.bus.codec import encode, header, schema
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Finding, FindingKind
from receivers import alarm

FINDING = Finding(
    kind=FindingKind.LOAD_FELL,
    detector="envelope",
    severity="critical",
    signal="spindle2_torque",
    value=0.5,
    limit=6.0,
    time_s=3.5,
    sequence=1750,
)
PLAIN = alarm("a", signal=FINDING.signal)
BROKEN = replace(PLAIN, channel=2, cause="breakage", findings=(FINDING,))
ENDLESS = replace(BROKEN, findings=(replace(FINDING, limit=math.inf),))
STEP = AlarmEvent(
    id="e", change="raised", time=BROKEN.time, who="Ana", why=None, status=Status(), alarm=BROKEN
)


@pytest.mark.parametrize("record", [PLAIN, BROKEN, ENDLESS, STEP])
def test_value_and_headers_give_the_whole_record_back(record):
    headers = kafka_headers("plant", record)

    assert decode_with_headers(encode(record), headers, Alarm, AlarmEvent) == record


def test_every_field_of_an_alarm_is_in_the_schema_or_in_the_details():
    in_schema = [field["name"] for field in schema("Alarm")["fields"]]

    assert {*in_schema, *vars(AlarmDetails())} == {field.name for field in fields(Alarm)}


def test_subscribers_meet_the_released_schemas_and_only_text_headers():
    assert encode(BROKEN) == encode(PLAIN)
    assert [header(name)[2:].hex() for name in ("Alarm", "AlarmEvent")] == [
        "526ba228aa71428d",
        "641df380647240c6",
    ]
    texts = {k: v if isinstance(v, str) else v.decode() for k, v in kafka_headers("plant", BROKEN)}
    expected = {"ce_channel": "2", "ce_signal": "spindle2_torque", "ce_cause": "breakage"}
    assert texts.items() >= expected.items()
    assert "ce_channel" not in dict(kafka_headers("plant", PLAIN))


@pytest.mark.parametrize("details", [None, b"", b"\xff", b"[]", b'{"cause": "ghosts"}'])
def test_an_alarm_without_usable_details_is_still_an_alarm(details):
    headers = None if details is None else [("details", details)]

    assert decode_with_headers(encode(BROKEN), headers, Alarm) == PLAIN


def test_details_of_a_later_release_are_read_as_far_as_they_are_known():
    headers = [("details", b'{"channel": 3, "reaction": "stop_now"}')]

    assert decode_with_headers(encode(PLAIN), headers, Alarm).channel == 3


def test_the_json_event_holds_the_details():
    event = json.loads(as_json("plant", STEP))

    assert (event["channel"], event["cause"], event["data"]["channel"]) == ("2", "breakage", 2)
    assert event["data"]["findings"][0]["kind"] == "load_fell"
