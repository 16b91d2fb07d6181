"""An adapter refuses a unit that it does not understand, as the readers of files do."""

import json
from types import SimpleNamespace

import pytest

from controls import EPOCH, linked
from cutwatch.adapters.mqtt.connector import Subscriber

MQTT = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "lathe", "period_ms": 8}


@pytest.mark.parametrize("key", ["spindle_speed [inc/s]", "spindle_torque [kgf·m]", "x [thou]"])
def test_samples_in_an_unknown_unit_are_reported_and_not_published(key):
    sample = {"time": EPOCH, "x": 1, "spindle_speed": 900, "spindle_torque": 2}
    sample[key] = sample.pop(key.split()[0])
    link, source, heard = linked(MQTT)

    Subscriber(link, source).take(
        [SimpleNamespace(payload=json.dumps(sample).encode(), retain=False)]
    )

    [event] = heard.events
    assert (event.kind, len(heard.samples)) == ("bad_message", 0)
    assert f"'{key}' is in" in event.message
