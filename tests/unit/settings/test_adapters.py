import pytest

from cutwatch.adapters.service import configured
from cutwatch.errors import InputError
from cutwatch.lab.controls.serve import toml_of
from cutwatch.settings import load_settings

MQTT = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "a", "period_ms": 8}
OPC = {"protocol": "opcua", "url": "opc.tcp://127.0.0.1", "preset": "sinumerik"}


def load(home, section):
    (home / "cutwatch.toml").write_text(toml_of('lathe "1"', section))
    return configured(load_settings(home))['lathe "1"']


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        (MQTT | {"protocol": "modbus"}, "'mqtt', 'mtconnect', 'opcua', 'folder'"),
        (MQTT | {"period_ms": 0.008}, "period_ms"),
        (MQTT | {"period_ms": 2500}, "period_ms"),
        (MQTT | {"topic": "$share/lathe"}, "GROUP"),
        (MQTT | {"format": "edge"}, "leave period_ms out"),
        (MQTT | {"topic": "a/#/b"}, "whole level"),
        (MQTT | {"url": "broker:1883"}, "mqtt://HOST:PORT"),
        (MQTT | {"url": "mqtt://broker:port"}, "Port"),
        (MQTT | {"url": "mqtt://me:hunter2@broker"}, "apart from it"),
        (MQTT | {"password": "hunter2"}, "needs a username"),
        (MQTT | {"ca_file": "ca.pem"}, "mqtts://"),
        (MQTT | {"topik": "a"}, "topik: no such setting"),
        (MQTT | {"map.c5_z": "a"}, "'c5_z' is not one of"),
        (OPC | {"spindle": [1, 2, 3, 4, 5]}, "spindle"),
        (OPC | {"channel": [2, 2]}, "listed twice"),
        (OPC | {"certificate": "a.der"}, "both certificate and private_key"),
        ({"protocol": "opcua", "url": OPC["url"]}, "map each role"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(tmp_path, section, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(tmp_path, section)

    assert "cutwatch.toml: machines.lathe" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_password_comes_from_the_settings_a_variable_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LATHE_PASSWORD", "hunter2")
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfhunter2\r\n")
    ways = {"password": "hunter2", "password_env": "LATHE_PASSWORD", "password_file": "secret"}

    for key, value in ways.items():
        source = load(tmp_path, OPC | {"username": "me", key: value})
        assert source.read_password(tmp_path) == "hunter2"
        assert "hunter2" not in repr(source)
    with pytest.raises(InputError, match="UNSET_PASSWORD is not set"):
        load(tmp_path, OPC | {"username": "me", "password_env": "UNSET_PASSWORD"}).read_password(
            tmp_path
        )


def test_a_home_with_no_adapter_says_how_to_get_one(tmp_path):
    with pytest.raises(InputError, match="cutwatch simulate"):
        configured(load_settings(tmp_path))
