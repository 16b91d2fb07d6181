"""Each protocol, against a server of another implementation than its client's."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, contextmanager

import paho.mqtt.client as paho
import pytest

from controls import until
from cutwatch.lab.controls.mosquitto import find_mosquitto, mosquitto
from cutwatch.model.alarm import Alarm
from cutwatch.model.handshakes import Handshake, Pulse
from cutwatch.reactions.line import Line
from cutwatch.reactions.plc import Caller
from cutwatch.reactions.reactor import Reactor
from cutwatch.settings import MachineSettings
from cutwatch.settings.reactions import FLAGS
from plcs import modbus_plcs
from reacting import alarm

ACTIONS = FLAGS[2:]
ON_BREAKAGE = {"stop_now", "change_tool", "reject_part"}


class Notes:
    """Stands in for the journal, whose Kafka answers once `answers` is set."""

    def __init__(self):
        self.records, self.answers = [], asyncio.Event()
        self.answers.set()

    def note(self, *records):
        self.records += records

    def save(self, state):
        self.state = state

    async def settled(self):
        await self.answers.wait()

    def kinds(self):
        return [each.kind for each in self.records]


@asynccontextmanager
async def acting(home, section, state=None, check_turn=lambda: None):
    settings = MachineSettings(reaction={"armed": True, **section}).reaction
    reactor = Reactor(state or Handshake(machine="lathe-1"), settings, Notes())

    async def live():
        while True:
            heard = {"heard": time.time(), "sampled": time.time()}
            reactor.take_pulse(
                Pulse(machine="lathe-1", open=True, real=True, watching=True, **heard)
            )
            reactor.review()
            await asyncio.sleep(0.1)

    line = Line(reactor, settings, Caller("lathe-1", home, check_turn))
    tasks = [asyncio.create_task(each) for each in (line.keep(), live())]
    try:
        yield reactor
    finally:
        while running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=1)


class ModbusSide:
    def __init__(self, plcs):
        self.section = {"protocol": "modbus", "url": plcs.url(), "first_register": 2}
        self.is_set, self.reset = plcs.is_set, plcs.reset


class OpcUaSide:
    def __init__(self, server):
        self.section = {"protocol": "opcua", "url": server.url}
        self._server = server
        for name in (*FLAGS, "reset"):
            server.add(f"ns=2;s=cutwatch.{name}", False, writable=True)
        server.add("ns=2;s=cutwatch.cause", 0, writable=True, data_type="Int16")
        server.add("ns=2;s=cutwatch.tool_name", "", writable=True)

    def is_set(self, name):
        return self._server.get(f"ns=2;s=cutwatch.{name}")

    def reset(self, high):
        self._server.set({"ns=2;s=cutwatch.reset": high})


class MqttSide:
    TOPIC = "cutwatch/lathe-1/reaction"

    def __init__(self, port):
        self.section = {"protocol": "mqtt", "url": f"mqtt://127.0.0.1:{port}"}
        self.echoes, self._heard = True, {}
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_message = self._hear
        self.client.connect("127.0.0.1", port)
        self.client.subscribe([(f"{self.TOPIC}/{name}", 1) for name in ("actions", "signals")])
        self.client.loop_start()

    def is_set(self, name):
        return self._heard.get(name)

    def reset(self, high):
        self.client.publish(f"{self.TOPIC}/reset", "TRUE" if high else "0")

    def _hear(self, client, _, message):
        self._heard = self._heard | json.loads(message.payload)
        if self.echoes and message.topic.endswith("actions"):
            client.publish(f"{self.TOPIC}/echo", message.payload)


@contextmanager
def mqtt_side():
    if not find_mosquitto():
        pytest.skip("it needs Mosquitto")
    with mosquitto() as port:
        side = MqttSide(port)
        yield side
        side.client.disconnect()


@pytest.fixture(params=["modbus", "opcua", "mqtt"])
def side(request):
    if request.param == "opcua":
        yield OpcUaSide(request.getfixturevalue("node_opcua"))
    elif request.param == "mqtt":
        with mqtt_side() as side:
            yield side
    else:
        with modbus_plcs(request.getfixturevalue("plc_folder"), registers=5) as plcs:
            yield ModbusSide(plcs)


def actions(side):
    return {name for name in ACTIONS if side.is_set(name)}


async def may_reset(reactor):
    await until(lambda: reactor.state.latches[0].resettable, "reset to be seen low")


def test_a_stop_is_read_back_outlasts_its_worker_and_ends_with_a_reset(side, tmp_path):
    async def run():
        async with acting(tmp_path, side.section) as reactor:
            await until(lambda: side.is_set("heartbeat") and side.is_set("watching"))
            await until(lambda: not side.is_set("heartbeat"))
            reactor.take_alarm(alarm())
            await may_reset(reactor)
        assert reactor.journal.kinds() == ["decided", "written", "read_back"]

        async with acting(tmp_path, side.section, reactor.journal.state) as successor:
            await until(lambda: not successor.error)
            assert actions(side) == ON_BREAKAGE
            successor.journal.answers.clear()
            side.reset(True)
            await until(lambda: successor.journal.kinds() == ["reset"])
            # Cleared before Kafka has the reset, it would be set again after a crash.
            await asyncio.sleep(0.2)
            assert actions(side) == ON_BREAKAGE
            successor.journal.answers.set()
            await until(lambda: not actions(side) and not successor.state.releasing)

    asyncio.run(run())


def test_an_action_whose_latch_was_lost_stays_until_a_reset(side, tmp_path):
    async def run():
        async with acting(tmp_path, side.section) as reactor:
            await until(lambda: not reactor.error)
            reactor.take_alarm(alarm())
            await may_reset(reactor)
        async with acting(tmp_path, side.section) as forgetful:
            await until(lambda: not forgetful.error)
            assert actions(side) == ON_BREAKAGE
            side.reset(True)
            await until(lambda: not actions(side))

    asyncio.run(run())


def test_a_stop_that_a_dead_plc_missed_is_critical_and_arrives_as_a_late_one(plc_folder, tmp_path):
    with modbus_plcs(plc_folder) as gone:
        section = {"protocol": "modbus", "url": gone.url()}

    async def run():
        async with acting(tmp_path, section) as reactor:
            reactor.take_alarm(alarm())
            await until(lambda: "failed" in reactor.journal.kinds())
            for _ in ("it is back", "it has restarted"):
                with modbus_plcs(plc_folder, port=gone.ports[0]) as plcs:
                    await until(lambda p=plcs: len(p.actions()) == 3)
                assert plcs.actions() == {"stop_after_part", "change_tool", "reject_part"}
        return next(each for each in reactor.journal.records if isinstance(each, Alarm))

    event = asyncio.run(run())

    assert (event.kind, event.severity) == ("reaction_failed", "critical")
    assert event.message.endswith("it takes no connection")


def test_a_stop_that_only_the_broker_has_did_not_arrive(tmp_path):
    async def run(side):
        async with acting(tmp_path, side.section) as reactor:
            await until(lambda: not reactor.error)
            reactor.take_alarm(alarm())
            await until(lambda: "failed" in reactor.journal.kinds())
            assert "read_back" not in reactor.journal.kinds()

    with mqtt_side() as side:
        side.echoes = False
        asyncio.run(run(side))


def test_a_worker_whose_lease_has_run_out_writes_nothing(plcs, tmp_path):
    lapsed = []

    def check_turn():
        if lapsed:
            raise ConnectionError("lapsed")

    async def run():
        section = {"protocol": "modbus", "url": plcs.url()}
        async with acting(tmp_path, section, check_turn=check_turn) as reactor:
            await until(lambda: not reactor.error)
            lapsed.append(True)
            reactor.take_alarm(alarm())
            await until(lambda: reactor.error == "lapsed")

    asyncio.run(run())
    assert not plcs.actions()


def test_a_missing_node_or_one_of_the_wrong_type_is_named(node_opcua, tmp_path):
    async def error(**nodes):
        async with acting(tmp_path, side.section | {"nodes": nodes}) as reactor:
            await until(lambda: reactor.state.plc_error)
            return reactor.error

    side = OpcUaSide(node_opcua)
    node_opcua.add("ns=2;s=Word", 0, writable=True)

    assert asyncio.run(error(tool="ns=2;s=Tool")) == "it has no node ns=2;s=Tool for tool"
    assert "is Int32, and stop_now needs Boolean" in asyncio.run(error(stop_now="ns=2;s=Word"))
