import os
import shutil
import subprocess
from pathlib import Path

import pytest
from redis.connection import parse_url

from cutwatch.bus.addresses import announce, find_addresses, hold_home
from cutwatch.errors import InputError
from cutwatch.settings import load_settings
from cutwatch.settings.security import Security

DEPLOY = Path(__file__).parents[3] / "deploy"
AWKWARD = "p@ss/w:rd #?%&é"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text="", **variables):
        (tmp_path / "cutwatch.toml").write_text(text)
        for name, value in variables.items():
            monkeypatch.setenv(f"CUTWATCH_{name}", value)
        return load_settings(tmp_path)

    return load


def test_a_kafka_login_goes_over_tls_unless_that_is_switched_off(load):
    login = '[security.kafka]\nusername = "u"\npassword = "secret-1"\n'

    def protocol(text):
        return load(text).security.kafka.librdkafka()["security.protocol"]

    assert protocol("") == "PLAINTEXT"
    assert protocol("[security.kafka]\ntls = true") == "SSL"
    assert protocol(login) == "SASL_SSL"
    assert protocol(login + "tls = false") == "SASL_PLAINTEXT"


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n  \r\n"])
def test_a_password_file_in_the_home_reads_the_same_however_it_was_saved(load, tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved.format(AWKWARD).encode())

    settings = load('[security.redis]\npassword_file = "secret"', REDIS="redis://ann@cache:1/3")

    expected = {"host": "cache", "port": 1, "db": 3, "username": "ann", "password": AWKWARD}
    assert parse_url(find_addresses(settings).redis) == expected


def test_a_variable_goes_over_the_files_password_in_either_form(load):
    settings = load('[security.database]\npassword_file = "gone"', DATABASE_PASSWORD=AWKWARD)

    assert settings.security.database.libpq() == {"password": AWKWARD}
    assert AWKWARD not in repr(settings)


def test_a_child_role_gets_exactly_its_parents_settings(load, tmp_path, monkeypatch):
    text = '[security.kafka]\nusername = "u"\npassword = "secret-1"\nca_file = "ca.pem"'
    for security in (load(text, REDIS_TLS="true").security, Security()):
        for name, value in security.variables().items():
            monkeypatch.setitem(os.environ, name, value)
        assert load_settings(tmp_path / "elsewhere").security == security


def test_embedded_servers_are_given_no_secrets(load):
    settings = load(KAFKA_USERNAME="u", KAFKA_PASSWORD="secret-1", REDIS_PASSWORD="secret-2")
    with hold_home(settings):
        announce(settings, {"kafka": "127.0.0.1:1", "redis": "redis://127.0.0.1:1/0"})
        addresses = find_addresses(settings)

    assert "secret" not in f"{addresses.kafka.client_settings()} {addresses.redis}"


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ('[security.kafka]\npassword = "secret-1"', {}, "security.kafka: .*go together"),
        ("[security.kafka]\nverify = false", {}, "security.kafka.verify: no such setting"),
        ('[security.redis]\ntls = false\nca_file = "a"', {}, "tls = false"),
        ('[security.redis]\nkey_file = "a"', {}, "certificate_file and key_file"),
        ("security = 1", {}, "cutwatch.toml: security"),
        ("", {"KAFKA_MECHANISM": "md5"}, "^CUTWATCH_KAFKA_MECHANISM: .*SCRAM"),
        ("", {"KAFKA_PASSWORD": "secret-1"}, "CUTWATCH_KAFKA_.*go together"),
        ("[retention]\nsamples_days = 0", {}, "retention.samples_days"),
        ("[retention]\ncuts_days = nan", {}, "retention.cuts_days"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(load, text, variables, message):
    with pytest.raises(InputError, match=message) as raised:
        load(text, **variables)

    assert "secret-1" not in str(raised.value)


@pytest.mark.parametrize("content", [None, b"", "secret".encode("utf-16"), b"one\ntwo\n"])
@pytest.mark.parametrize("setting", ["password_file", "ca_file"])
def test_a_file_that_cannot_be_used_is_named(load, tmp_path, setting, content):
    if content is not None:
        (tmp_path / "given").write_bytes(content)

    with pytest.raises(InputError, match=f"given: security.database.{setting}: "):
        load(f'[security.database]\n{setting} = "given"').security.database.libpq()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_key_that_is_not_the_certificates_is_named(load, tmp_path):
    script = DEPLOY / "local/certificates.sh"
    subprocess.run([script, tmp_path / "tls"], check=True, capture_output=True)
    text = '[security.kafka]\ncertificate_file = "tls/client.pem"\nkey_file = "tls/{}.key"'

    assert load(text.format("client")).security.kafka.librdkafka()["security.protocol"] == "SSL"
    with pytest.raises(InputError, match=r"server\.key"):
        load(text.format("server")).security.kafka.librdkafka()


def test_the_settings_for_kubernetes_ask_for_tls_everywhere():
    security = load_settings(DEPLOY / "kubernetes/base").security

    assert security.kafka.uses_tls
    assert security.redis.uses_tls
    assert security.database.uses_tls
