from datetime import timedelta

import pytest

from cutwatch.telemetry.clock import now
from parts import part


@pytest.mark.parametrize(
    ("path", "query", "status"),
    [
        ("alarms", {"limit": 0}, 422),
        ("alarms", {"cursor": 10**30}, 422),
        ("alarms", {"since": "0001-01-01T00:00+05:00"}, 422),
        ("alarms/none", {}, 404),
        ("cuts", {"cursor": "9" * 40}, 422),
        ("cuts", {"machine": "a\0"}, 400),
        ("cuts/none/curve", {}, 404),
        ("operations/none/preview", {"sensitivity": 1}, 404),
        ("operations/none/preview", {"sensitivity": "nan"}, 422),
        ("live", {"machine": "none"}, 404),
    ],
)
def test_a_bad_query_gets_one_message(shop, path, query, status):
    assert isinstance(shop.get(path, status, **query)["detail"], str)


@pytest.mark.parametrize(
    "body",
    [
        '{"minutes": NaN}',
        '{"minutes": 5, "wyh": "typo"}',
        '{"minutes": 5, "why": "\\ud800"}',
        '{"minutes": 5, "who": "a\\nb"}',
        '{"until": "2001-01-01T00:00:00Z"}',
        f'{{"until": "{(now() + timedelta(days=1)).replace(tzinfo=None).isoformat()}"}}',
        "[" * 30_000,
        "{}",
    ],
    ids=range(8),
)
def test_a_bad_body_gets_one_message_and_changes_nothing(shop, body):
    _, alarm = shop.make(part("A1", "missing"))
    json = {"Content-Type": "application/json"}

    response = shop.client.post(f"/api/alarms/{alarm.id}/shelve", content=body, headers=json)

    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)
    assert shop.get(f"alarms/{alarm.id}")["status"]["state"] == "raised"
