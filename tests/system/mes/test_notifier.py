"""Subscribers as `cutwatch process` finds them in cutwatch.toml, over TLS with a plant's own CA."""

import shutil
import ssl
import subprocess

import pytest

from cutwatch.bus.kafka import Kafka
from cutwatch.errors import InputError
from cutwatch.mes.notifier import configured, notifying
from cutwatch.settings import load_settings
from cutwatch.store.sql.alarms import deliveries
from receivers import SECRET, Endpoint, Mosquitto, alarm
from sites import eventually


def run(folder, command):
    if not shutil.which(program := command.split()[0]):
        pytest.skip(f"{program} is not installed")
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@pytest.fixture
def home(tmp_path):
    run(
        tmp_path,
        "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out plant.pem "
        "-subj /CN=plant -addext subjectAltName=IP:127.0.0.1",
    )
    return tmp_path


def subscribers(home, database, text):
    (home / "cutwatch.toml").write_text(text)
    found = configured(load_settings(home), Kafka("unused", "plant"), database)
    return {name: each for name, each in found.items() if name != "kafka"}


def failures(database, subscribers, count):
    def settled():
        with database.read() as connection:
            left = deliveries.undelivered(connection)
        return len(left) == count and all(each.error for each in left) and left

    with notifying(database, subscribers):
        return {each.subscriber: each.error for each in eventually(settled)}


def test_an_endpoint_is_trusted_only_with_its_ca(home, database, store, monkeypatch):
    monkeypatch.setenv("MES_SECRET", SECRET)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(home / "plant.pem", home / "key.pem")
    store(alarm("a"))
    with Endpoint() as mes:
        mes.socket = tls.wrap_socket(mes.socket, server_side=True)
        url = mes.listen().url.replace("http", "https")
        hook = f'url = "{url}"\nsecret_variable = "MES_SECRET"'
        text = f'[webhooks.wary]\n{hook}\n[webhooks.mes]\n{hook}\nca_file = "plant.pem"'
        failed = failures(database, subscribers(home, database, text), 1)
    assert "certificate is not trusted" in failed["webhooks.wary"]
    assert mes.ids() == ["a"]


def test_a_broker_takes_only_the_right_password(home, database, store, caplog):
    run(home, "mosquitto_passwd -b -c passwords plant hush")
    options = f"certfile {home}/plant.pem\nkeyfile {home}/key.pem\npassword_file {home}/passwords\n"
    store(alarm("a"))
    with Mosquitto(home, options) as broker:
        url = broker.url.replace("mqtt", "mqtts")
        both = f'url = "{url}"\nca_file = "plant.pem"\nusername = "plant"\npassword = '
        text = f'[mqtt.right]\n{both}"hush"\n[mqtt.wrong]\n{both}"hush!"'
        failed = failures(database, subscribers(home, database, text), 1)
    assert "Not authorized" in failed["mqtt.wrong"]
    assert "hush" not in caplog.text


@pytest.mark.parametrize(
    ("line", "said"),
    [('categories = ["cuts"]', "'cuts' is not one of cut"), ('ca_file = "none.pem"', r"none\.pem")],
)
def test_a_slip_is_named(tmp_path, database, line, said):
    text = f'[webhooks.mes]\nurl = "https://127.0.0.1"\nsecret = "{SECRET}"\n{line}'
    with pytest.raises(InputError, match=said):
        subscribers(tmp_path, database, text)
