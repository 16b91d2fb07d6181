"""Against the guarded listeners of deploy/local/servers.sh, which no embedded server has."""

import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from archives import FAULT
from cutwatch.adapters.replay import replay
from cutwatch.admin.doctor.plant import Doctor
from cutwatch.bus.addresses import find_addresses
from cutwatch.settings import load_settings
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from parts import good_parts, part
from sites import eventually

FOLDER = os.environ.get("CUTWATCH_LOCAL_SERVERS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs the servers of deploy/local/servers.sh")


@pytest.fixture
def guarded(site, tmp_path):
    """The environment of a plant that reaches all three servers over TLS, with passwords."""
    tls = Path(FOLDER, "tls")
    sasl, mutual, redis = Path(FOLDER, "ports").read_text().split()[4:]
    database = sa.make_url(site.settings.servers.database)
    (tmp_path / "database-password").write_text(f"{database.password}\n")
    variables = {
        "KAFKA": f"127.0.0.1:{sasl}",
        "KAFKA_USERNAME": "cutwatch",
        "KAFKA_PASSWORD_FILE": tls / "password",
        "REDIS": f"redis://127.0.0.1:{redis}/0",
        "REDIS_PASSWORD": (tls / "password").read_text().strip(),
        "DATABASE": database._replace(password=None),
        "DATABASE_PASSWORD_FILE": tmp_path / "database-password",
        "PREFIX": site.settings.servers.prefix,
    } | {f"{server}_CA_FILE": tls / "ca.pem" for server in ("KAFKA", "REDIS", "DATABASE")}
    return SimpleNamespace(tls=tls, mutual=f"127.0.0.1:{mutual}", variables=variables)


@pytest.fixture
def use(site, guarded, monkeypatch):
    def use(**changes):
        for name, value in (guarded.variables | changes).items():
            monkeypatch.setenv(f"CUTWATCH_{name}", str(value))
            site.environment[f"CUTWATCH_{name}"] = str(value)
        return load_settings(site.home)

    return use


def test_every_role_of_up_works_over_tls_with_passwords(site, use):
    site.plant.learn(good_parts("A1"))
    settings = use()

    with site.started("up", "--port", 0):
        kafka = find_addresses(settings).kafka
        replay(kafka, {"A1": [part("A1", FAULT)]}, 0, threading.Event())
        [alarm] = eventually(lambda: site.rows(tables.alarms, category="cut"))
        eventually(lambda: site.messages("alarm-events"))
        findings = site.lines("doctor", "--listen", 1.5)

    assert alarm.record["watch"] == "own"
    assert "over SASL_SSL" in str(findings)
    with Database(settings) as database, database.read() as connection:
        assert connection.scalar(sa.text("SELECT ssl FROM pg_stat_ssl WHERE pid=pg_backend_pid()"))


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-256", "certificate"])
def test_both_kafka_clients_sign_in_in_each_other_way(site, use, guarded, way):
    if way == "certificate":
        files = {"KAFKA_CERTIFICATE_FILE": "client.pem", "KAFKA_KEY_FILE": "client.key"}
        paths = {name: guarded.tls / file for name, file in files.items()}
        use(KAFKA=guarded.mutual, KAFKA_USERNAME="", KAFKA_PASSWORD_FILE="", **paths)
    else:
        use(KAFKA_MECHANISM=way)

    # librdkafka creates the topics, and Faust's client must hold their partitions to be ready.
    with site.started("process") as process:
        assert process.poll() is None


def wrong_passwords(_):
    servers = ("KAFKA", "REDIS", "DATABASE")
    return {f"{server}_PASSWORD_FILE": "" for server in servers} | {
        f"{server}_PASSWORD": "not-the-password" for server in servers
    }


def untrusted(guarded):
    return {f"{s}_CA_FILE": guarded.tls / "client.pem" for s in ("KAFKA", "REDIS", "DATABASE")}


def another_name(guarded):
    """The certificate is for 127.0.0.1."""
    urls = {server: str(guarded.variables[server]) for server in ("KAFKA", "REDIS", "DATABASE")}
    return {server: url.replace("127.0.0.1", "localhost") for server, url in urls.items()}


@pytest.mark.parametrize(
    ("change", "advice"),
    [(wrong_passwords, "password"), (untrusted, "ca_file"), (another_name, "ca_file")],
)
def test_each_server_that_cannot_be_trusted_or_entered_is_named_with_the_remedy(
    use, guarded, change, advice, monkeypatch
):
    monkeypatch.setattr("cutwatch.admin.doctor.kafka.TIMEOUT_S", 2.0)

    findings = list(Doctor(use(**change(guarded)), 1.5).findings())

    assert [(each.level, each.subject) for each in findings] == [
        ("problem", server) for server in ("database", "redis", "kafka")
    ]
    assert all(advice in each.advice for each in findings), findings
    assert "not-the-password" not in str(findings)
