"""The OPC UA adapter against asyncua's server on loopback."""

import asyncio
import stat
from types import SimpleNamespace

import pytest
from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole

from controls import EPOCH, Cable, linked, ramp, reading, until
from cutwatch.adapters.opcua.connector import OpcUaConnector
from cutwatch.adapters.opcua.nodes import sinumerik_node, sinumerik_work
from cutwatch.bus.opcua import own_certificate
from cutwatch.lab.controls.control import ControlOptions
from cutwatch.lab.controls.protocols.opcua import NODES, SinumerikServer

PERIOD_S = 0.02
LOGIN = {"username": "operator", "password": "hunter2", "security": "Basic256Sha256"}


def only_the_operator(_, username=None, password=None, certificate=None):
    return User(role=UserRole.User) if (username, password) == ("operator", "hunter2") else None


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    """One server with encryption and a login, as its start takes seconds."""
    server = SinumerikServer(ControlOptions("opcua", period_ms=PERIOD_S * 1e3))
    server.server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
    server.server.iserver.set_user_manager(SimpleNamespace(get_user=only_the_operator))
    certificate, key = own_certificate(tmp_path_factory.mktemp("server"), "server")
    with asyncio.Runner() as runner:
        runner.run(server.server.load_certificate(certificate))
        runner.run(server.server.load_private_key(key))
        section = runner.run(server.start()) | LOGIN
        yield SimpleNamespace(server=server, section=section, run=runner.run, own=certificate)
        runner.run(server.stop())


async def produce(server, rows, done):
    """Report samples at their own pace until `done`; returns the next row."""
    for row in rows:
        await server.report(ramp(row, 1, PERIOD_S))
        await asyncio.sleep(PERIOD_S)
        if done():
            return row + 1
    raise AssertionError("the samples did not arrive")


def test_the_preset_follows_a_lathe_through_a_bad_value_and_a_reconnect(control, tmp_path):
    async def scenario():
        cable, server = Cable(), control.server
        url = await cable.lay(server.url)
        link, source, heard = linked(control.section | {"url": url}, tmp_path)
        async with reading(OpcUaConnector(link, source)):
            row = await produce(server, range(4000), lambda: link.samples > 30)
            bad = ua.StatusCodes.BadSensorFailure
            await server.write(NODES["spindle_torque"], None, EPOCH + row * PERIOD_S, bad)
            row = await produce(server, range(row + 5, 4000), lambda: link.samples > 60)
            assert link.gaps == 1
            cable.pull()
            await until(lambda: "connection" in link.notices.problems)
            cable.plug()
            await produce(server, range(row + 10, 4000), lambda: link.samples > 90)
        cable.remove()
        return link, heard

    link, heard = control.run(scenario())

    samples, context = heard.samples, heard.contexts[-1]
    assert (heard.streams, link.gaps, heard.events) == (1, 2, [])
    assert len(set(samples["spindle_load"] - samples["sequence"])) == 1
    assert samples["z"] == pytest.approx(-0.02 * samples["spindle_load"], abs=1e-3)
    assert context.signals == ("x", "z", "spindle_speed", "spindle_load")
    assert (context.program, context.tool) == ("SHAFT.MPF", "DNMG150608")
    assert link.pace.pace_s == pytest.approx(PERIOD_S, rel=0.05)
    key = tmp_path / "adapters" / "opcua" / "cutwatch-key.pem"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_the_preset_follows_two_channels_and_the_spindle_that_each_works_on(control, tmp_path):
    server, master = control.server, sinumerik_node("State/acMsNum", 2)
    further = {
        # The second channel lists the first's X too, and the sub-spindle is the control's third.
        **{sinumerik_node("MachineAxis/name", 2, n): a for n, a in enumerate(("X1", "Z2"), 1)},
        sinumerik_node("MachineAxis/actToolBasePos", 2, 2): -40.0,
        sinumerik_node("MachineAxis/aaLoad", 2, 2): 11.0,
        sinumerik_node("Spindle/actSpeed", 1, 3): 700.0,
        sinumerik_node("Spindle/driveLoad", 1, 3): 33.0,
        sinumerik_node("State/acMsNum", 1): 1,
        master: 3,
        sinumerik_work(2)["tool"]: "DRILL",
    }

    async def scenario():
        await server.add_nodes(further)
        await server.report(ramp(0, 1, PERIOD_S))
        for node, value in further.items():
            await server.write(node, value, EPOCH)
        section = control.section | {"channel": [1, 2], "spindle": [1, 3]}
        link, source, heard = linked(section, tmp_path)
        async with reading(OpcUaConnector(link, source)):
            row = await produce(server, range(4000), lambda: link.samples > 10)
            before = link.context.of_channel(2)
            await server.write(master, 2, EPOCH + row * PERIOD_S)
            await produce(server, range(row, 4000), lambda: link.context.of_channel(2).spindle != 2)
        return heard.samples, before, link.context.of_channel(2)

    samples, before, after = control.run(scenario())

    columns = ["c2_z", "c2_z_load", "spindle2_speed", "spindle2_load"]
    assert set(samples[columns].tolist()) == {(-40, 11, 700, 33)}
    assert "c2_x" not in before.signals
    assert (before.tool, before.load_role) == ("DRILL", "spindle2_load")
    assert after.load_role not in after.signals


def refusal(control, home, **changed):
    async def scenario():
        link, source, heard = linked(control.section | changed, home)
        async with reading(OpcUaConnector(link, source)):
            [event] = await until(lambda: heard.events)
        assert (event.kind, link.samples) == ("source_unusable", 0)
        return event.message

    return control.run(scenario())


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"password": "hunter3"}, "BadUserAccessDenied"),
        ({"security": "none"}, 'it offers security = "Basic256Sha256"'),
        ({"map": {"spindle_torque": "ns=2;s=Typo"}}, "BadNodeIdUnknown"),
        ({"map": {"x": "Position X"}}, "map.x"),
        ({"server_certificate": "missing.der"}, "no such file"),
    ],
)
def test_what_a_person_must_mend_is_named(control, tmp_path, changed, cause):
    message = refusal(control, tmp_path, **changed)

    assert cause in message
    assert "hunter" not in message


def test_a_server_with_another_certificate_than_at_first_is_refused(control, tmp_path):
    refusal(control, tmp_path, password="hunter3")
    [kept] = tmp_path.glob("adapters/opcua/server-*.der")
    assert kept.read_bytes() == control.own.read_bytes()
    kept.write_bytes(own_certificate(tmp_path, "earlier")[0].read_bytes())

    assert "is not the one in" in refusal(control, tmp_path)


def test_a_server_that_grants_only_a_slow_interval_is_refused(control, tmp_path, monkeypatch):
    service = control.server.server.iserver.subscription_service
    create = service.create_subscription

    async def slowly(parameters, *others, **named):
        parameters.RequestedPublishingInterval = 2500
        return await create(parameters, *others, **named)

    monkeypatch.setattr(service, "create_subscription", slowly)

    assert "only every 2500 ms" in refusal(control, tmp_path)
