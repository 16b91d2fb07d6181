"""Every section takes its secret in the same three ways, and none of them reaches a log."""

import base64
import secrets

import pytest

from cutwatch.errors import InputError
from cutwatch.settings import load_settings
from cutwatch.telemetry.logs import redact

SECTIONS = {
    '[security.kafka]\nusername = "u"': lambda plant: plant.security.kafka,
    "[security.redis]": lambda plant: plant.security.redis,
    '[mqtt.andon]\nurl = "mqtt://broker"\nusername = "u"': lambda plant: plant.mqtt["andon"],
    '[machines.a.adapter]\nprotocol = "mtconnect"\nurl = "http://agent"\nusername = "u"': (
        lambda plant: plant.machines["a"].adapter
    ),
}
WAYS = ['NAME = "SECRET"', 'NAME_env = "GIVEN"', 'NAME_variable = "GIVEN"', 'NAME_file = "given"']


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(section, way, name, secret):
        monkeypatch.setenv("GIVEN", secret)
        (tmp_path / "given").write_text(f"\ufeff{secret}\r\n")
        setting = way.replace("NAME", name).replace("SECRET", secret)
        (tmp_path / "cutwatch.toml").write_text(f"{section}\n{setting}")
        return load_settings(tmp_path)

    return load


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("section", SECTIONS)
def test_a_password_is_read_and_then_hidden(load, section, way):
    password = secrets.token_hex()
    plant = load(section, way, "password", password)
    assert password not in repr(plant)
    assert SECTIONS[section](plant).read_password(plant.home) == password
    assert redact(f"refused {password}") == "refused ***"


@pytest.mark.parametrize("way", WAYS)
def test_a_webhooks_secret_is_read_alike(load, way):
    secret = f"whsec_{base64.b64encode(b'the key').decode()}"
    plant = load('[webhooks.mes]\nurl = "http://mes"', way, "secret", secret)
    assert plant.webhooks["mes"].signing_keys(plant.home) == [b"the key"]


@pytest.mark.parametrize("section", SECTIONS)
def test_two_ways_at_once_are_refused(load, section):
    with pytest.raises(InputError, match="only one of"):
        load(section, f"{WAYS[0]}\n{WAYS[1]}", "password", "hunter2")
