"""Each adapter, from a server on loopback through `cutwatch up` to an alarm."""

import asyncio
import threading
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from controls import Cable, needs_mosquitto, until
from cutwatch.adapters.publishing.programs import name_digest
from cutwatch.adapters.service import configured, try_adapters
from cutwatch.lab.controls.control import ControlOptions
from cutwatch.lab.controls.lathe import JOB, part
from cutwatch.lab.controls.mosquitto import find_mosquitto
from cutwatch.lab.controls.serve import control_for, produce, toml_of
from cutwatch.model.reasons import Why
from cutwatch.model.recording import Stream, describe
from cutwatch.settings import Settings
from cutwatch.store.sql import tables
from cutwatch.traces import write_trace
from sites import open_site

OVER_MQTT = ("mqtt", "edge")
OTHERS = ("mtconnect", "opcua", "folder")
EACH = [*(pytest.param(name, marks=needs_mosquitto) for name in OVER_MQTT), *OTHERS]


class Share:
    """What a cable is to a server: a mount that can go away."""

    def __init__(self, path):
        self._path = path

    async def lay(self, folder):
        self._folder = folder
        self.plug()
        return str(self._path)

    def pull(self):
        self._path.unlink()

    def plug(self):
        self._path.symlink_to(self._folder)

    remove = pull


class Lathe:
    """A machine that is named after its protocol, and has a tool of its own."""

    def __init__(self, site, protocol):
        self.site, self.name = site, protocol
        self.control = control_for(ControlOptions(protocol, protocol))
        self.cable = Share(site.home / "share") if protocol == "folder" else Cable()
        self.next_case = []

    async def connect(self):
        section = await self.control.start()
        key = "path" if self.name == "folder" else "url"
        section |= {key: await self.cable.lay(section[key]), "tool": self.name, "material": "steel"}
        with (self.site.home / "cutwatch.toml").open("a") as file:
            file.write(toml_of(self.name, section))
        self.site.plant.learn(self._reference(number) for number in range(100, 109))

    async def shift(self, stop):
        cases = iter(lambda: self.next_case.pop() if self.next_case else "ok", None)
        making = asyncio.create_task(produce(self.control, cases, stop))
        await self._archived(tables.cuts, verdict="ok")
        self.cable.pull()
        await self._archived(tables.alarms, kind="signal_lost")
        self.cable.plug()
        await self._archived(tables.alarms, kind="signal_restored")
        self.next_case.append("breakage")
        await self._archived(tables.cuts, verdict="alarm")
        return making

    async def _archived(self, table, **equal):
        while not await asyncio.to_thread(self.site.rows, table, machine=self.name, **equal):
            await asyncio.sleep(0.3)

    def _reference(self, number):
        trace = part("ok", number, self.control.period_s)
        if self.name == "opcua":
            signals = dict(trace.signals)
            signals["spindle_load"] = signals.pop("spindle_torque")
            trace = replace(trace, signals=signals)
        named = {"program_digest": name_digest(JOB.name), "tool": self.name, "material": "steel"}
        return Stream(self.name, trace, describe(trace, **named))


async def work(site, protocols):
    async with AsyncExitStack() as stack:
        lathes, dead = [Lathe(site, protocol) for protocol in protocols], Cable()
        for lathe in lathes:
            stack.push_async_callback(lathe.control.stop)
            await lathe.connect()
            stack.callback(lathe.cable.remove)
        section = {"protocol": "mtconnect", "url": await dead.lay("http://127.0.0.1:0")}
        dead.remove()
        with (site.home / "cutwatch.toml").open("a") as file:
            file.write(toml_of("never", section))

        up, stop = site.started("up"), threading.Event()
        await asyncio.to_thread(up.__enter__)
        stack.callback(stop.set)
        stack.push_async_callback(asyncio.to_thread, up.__exit__, None, None, None)
        site.second = asyncio.create_task(asyncio.to_thread(site.run, "adapter", status=2))
        shifts = asyncio.gather(*(lathe.shift(stop) for lathe in lathes))
        await until(shifts.done, "every machine's alarm")
        shifts.result()
        await site.second


@pytest.fixture(scope="module")
def worked(tmp_path_factory, configured_servers):
    """A plant after one shift, in which every cable was pulled and then every tool broke."""
    with open_site(tmp_path_factory.mktemp("adapters"), configured_servers) as site:
        asyncio.run(work(site, (*OVER_MQTT, *OTHERS) if find_mosquitto() else OTHERS))
        yield site


def events_of(site, machine):
    """But for the brief holes that a simulated control leaves when its host is busy."""
    events = [row.record for row in sorted(site.rows(tables.alarms, machine=machine))]
    return [each for each in events if (each["kind"], each["severity"]) != ("not_watched", "info")]


@pytest.mark.parametrize("protocol", EACH)
def test_a_source_that_is_cut_off_and_restored_raises_one_event_each_and_then_its_alarm(
    worked, protocol
):
    lost, restored, alarm = events_of(worked, protocol)

    assert (lost["kind"], restored["kind"]) == ("signal_lost", "signal_restored")
    assert (alarm["category"], alarm["program"], alarm["tool"]) == ("cut", JOB.name, protocol)
    assert alarm["time"] > lost["time"]


@pytest.mark.parametrize("protocol", EACH[:3])
def test_what_the_server_kept_meanwhile_is_judged_in_the_same_stream(worked, protocol):
    cuts = [row.record for row in worked.rows(tables.cuts, machine=protocol)]
    live = [cut for cut in cuts if not cut["context"]["recorded"]]

    assert len({cut["context"]["stream"] for cut in live}) == 1
    assert Why.LOST_SAMPLES not in {cut["why_not_ok"]["code"] for cut in live if cut["why_not_ok"]}


def test_a_machine_that_never_connects_raises_one_event(worked):
    assert [event["kind"] for event in events_of(worked, "never")] == ["signal_lost"]


def test_a_second_adapter_for_the_same_machines_is_refused(worked):
    assert "already running" in worked.second.result().stderr


def test_the_simulators_lines_are_all_that_an_adapter_needs(site):
    with site.started("simulate", "mtconnect", ready=False) as simulator:
        lines = "".join(iter(simulator.stdout.readline, "\n"))
        (site.home / "cutwatch.toml").write_text(lines)

        [report] = site.lines("adapter", "--test", 3)

    assert report["measured_period_s"] == pytest.approx(0.008, rel=0.01)
    assert report["signals"] == ["x", "z", "spindle_speed", "spindle_torque"]
    assert report["channels"] == [{"channel": 1, "spindle": 1, "program": JOB.name, "tool": "1"}]
    assert site.lines("adapter", "--test", 0.5, status=3)[0]["problems"]


def test_trying_a_folder_counts_its_samples_and_leaves_its_files_to_be_taken(site):
    trace = part("ok", 1, 0.008)
    write_trace(trace, site.home / "traces" / "a.csv")
    section = {"protocol": "folder", "path": "traces", "settle_s": 0.1}
    settings = Settings(home=site.home, machines={"mill": {"adapter": section}})

    for _ in range(2):
        stop = threading.Event()
        threading.Timer(2, stop.set).start()
        [link] = try_adapters(settings, configured(settings), stop)
        assert link.samples == len(trace)
