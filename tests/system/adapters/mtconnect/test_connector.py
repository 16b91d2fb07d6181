"""The MTConnect adapter against an agent on loopback."""

import asyncio
import re
from contextlib import asynccontextmanager

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from controls import EPOCH, Cable, linked, ramp, reading, until
from cutwatch.adapters.connector import RECONNECT
from cutwatch.adapters.mtconnect.connector import MTConnectConnector
from cutwatch.lab.controls.agent import SimulatedAgent
from cutwatch.lab.controls.control import ControlOptions
from cutwatch.lab.controls.protocols.mtconnect import LatheAgent


@asynccontextmanager
async def following(buffer_size=4096):
    """An agent whose first 100 samples have arrived, with the cable to it."""
    agent, cable = LatheAgent(ControlOptions("mtconnect"), buffer_size), Cable()
    section = await agent.start()
    link, source, heard = linked(section | {"url": await cable.lay(section["url"])})
    await agent.report(ramp(0, 1))
    try:
        async with reading(MTConnectConnector(link, source)):
            await until(lambda: agent._streams)
            await send(agent, 1, 100)
            await until(lambda: len(heard.samples) == 100)
            yield agent, cable, heard
    finally:
        cable.remove()
        await agent.stop()


async def send(agent, first, end):
    for row in range(first, end, 11):
        await agent.report(ramp(row, min(11, end - row)))


async def arrived(heard, row):
    await until(lambda: heard.samples["spindle_torque"][-1] == row)
    samples = heard.samples
    assert samples["x"] == pytest.approx(0.01 * samples["spindle_torque"], abs=1e-3)
    return samples["spindle_torque"].tolist()


def test_a_reconnect_resumes_by_sequence_with_nothing_lost_or_repeated():
    async def scenario():
        async with following() as (agent, cable, heard):
            cable.pull()
            await send(agent, 100, 400)
            cable.plug()

            assert await arrived(heard, 399) == list(range(400))
            assert heard.streams == 1
            assert (heard.contexts[-1].program, heard.contexts[-1].tool) == ("SHAFT.MPF", "1")

    asyncio.run(scenario())


def test_a_buffer_that_has_moved_on_gives_a_gap_in_the_same_stream():
    async def scenario():
        async with following(buffer_size=512) as (agent, cable, heard):
            cable.pull()
            await send(agent, 100, 1000)
            await until(lambda: not agent._streams)
            cable.plug()
            await until(lambda: agent._streams)
            await send(agent, 1000, 1100)

            assert await arrived(heard, 1099) == [*range(100), *range(999, 1100)]
            assert (heard.samples["sequence"] == heard.samples["spindle_torque"]).all()

    asyncio.run(scenario())


def test_a_new_instance_is_a_new_stream_even_where_its_sequence_fits():
    async def scenario():
        async with following() as (agent, _, heard):
            agent.restart()
            await send(agent, 5000, 5200)
            for row in range(5200, 9000, 10):
                await send(agent, row, row + 10)
                await asyncio.sleep(0.02)
                if heard.streams == 2:
                    break

            rows = await arrived(heard, row + 9)
            assert heard.streams == 2
            assert rows[100] >= 5199

    asyncio.run(scenario())


@pytest.mark.parametrize("agent_ahead_s", [0, 20, -20])
@pytest.mark.parametrize("item", ["avail", "spindle_speed"])
def test_only_the_time_that_is_unavailable_is_lost_whatever_the_agents_clock(item, agent_ahead_s):
    async def scenario():
        async with following() as (agent, _, heard):
            agent.observe("Samples", "Any", item, EPOCH + 0.8 + agent_ahead_s, "UNAVAILABLE")
            agent.observe("Events", "Program", "program", EPOCH + agent_ahead_s, "UNAVAILABLE")
            agent.observe("Events", "Any", "avail", EPOCH + 1.04 + agent_ahead_s, "AVAILABLE")
            await send(agent, 130, 200)

            assert await arrived(heard, 199) == [*range(100), *range(130, 200)]
            assert (heard.streams, {each.program for each in heard.contexts}) == (1, {"SHAFT.MPF"})

    asyncio.run(scenario())


@pytest.mark.parametrize("restarts", [False, True])
def test_an_agent_that_answers_is_followed_again_with_no_wait(restarts):
    async def scenario():
        agent = LatheAgent(ControlOptions("mtconnect"), 512)
        link, source, _ = linked(await agent.start())
        connector = MTConnectConnector(link, source)

        async def read_once(row):
            """With no `keep_reading`, whose waits lie between two calls of `read`."""
            task = asyncio.create_task(connector.read())
            await until(lambda: agent._streams or task.done())
            before = link.samples
            await send(agent, row, row + 50)
            await until(lambda: link.samples >= before + 50 or task.done())
            assert task.cancel()
            await until(lambda: not agent._streams)

        await send(agent, 0, 100)
        await read_once(100)
        if restarts:
            agent.restart()
        await send(agent, 150, 160 if restarts else 1000)
        await read_once(160 if restarts else 1000)
        await agent.stop()
        return link.notices.problems

    assert ("instance" if restarts else "range") in asyncio.run(scenario())


class OldAgent(LatheAgent):
    """Like cppagent 1.4, it knows its device by name only."""

    def probe(self):
        return super().probe().replace('uuid="lathe"', 'uuid="M-1234"')

    def streams(self, *document):
        return super().streams(*document).replace('uuid="lathe"', 'uuid="M-1234"')


@pytest.mark.parametrize("device", ["M-1234", "mill"])
def test_a_device_is_found_by_its_uuid_and_a_wrong_one_gets_the_names(device):
    async def scenario():
        agent = OldAgent(ControlOptions("mtconnect"))
        link, source, heard = linked(await agent.start() | {"device": device})
        await send(agent, 0, 1)
        async with reading(MTConnectConnector(link, source)):
            await until(lambda: agent._streams or heard.events)
            await send(agent, 1, 20)
            await until(lambda: link.samples or heard.events)
        await agent.stop()
        return [event.message.rpartition(": ")[2] for event in heard.events]

    assert asyncio.run(scenario()) == ["name one of the devices 'lathe'"] * (device == "mill")


def test_one_document_that_cannot_be_read_is_a_gap_and_is_not_asked_for_again(monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.connector.AFTER_REFUSAL", RECONNECT)

    async def scenario():
        async with following(buffer_size=131_072) as (agent, _, heard):
            agent.observe("Events", "Block", "block", EPOCH + 0.8, "N10 (\x1b)")
            await until(lambda: heard.events)
            agent.observe("Events", "Block", "block", EPOCH + 0.9, "N20")
            await send(agent, 100, 200)
            for row in range(200, 5000, 10):
                await send(agent, row, row + 10)
                await asyncio.sleep(0.02)
                if len(heard.samples) > 100:
                    break

            assert len(heard.samples) > 100
            assert heard.streams == 1

    asyncio.run(scenario())


def twin_device():
    def items(name, category, *types):
        listed = (f'<DataItem id="{name}_{t}" category="{category}" type="{t}"/>' for t in types)
        return f"<DataItems>{''.join(listed)}</DataItems>"

    parts = [("Linear", name, "SAMPLE", "POSITION", "LOAD") for name in ("Z1", "Z2")]
    parts += [("Rotary", name, "SAMPLE", "ROTARY_VELOCITY", "LOAD") for name in ("S1", "S2")]
    parts += [("Path", name, "EVENT", "TOOL_NUMBER", "x:SPINDLE") for name in ("path1", "path2")]
    inner = "".join(f'<{tag} id="{n}" name="{n}">{items(n, *of)}</{tag}>' for tag, n, *of in parts)
    return f'<Device name="twin" uuid="twin"><Components>{inner}</Components></Device>'


def test_two_paths_are_two_channels_and_one_unavailable_drive_stops_no_other():
    async def scenario():
        agent = SimulatedAgent(twin_device(), "twin", "twin")
        section = {"protocol": "mtconnect", "url": await agent.listen(0)}
        link, source, heard = linked(section | {"map": {"c2_spindle": "path2_x:SPINDLE"}})
        steady = {"S1_ROTARY_VELOCITY": 900, "S2_ROTARY_VELOCITY": 700, "Z1_LOAD": 4, "Z2_LOAD": 5}
        steady |= {"path1_TOOL_NUMBER": 1, "path2_TOOL_NUMBER": 21, "path2_x:SPINDLE": 2}

        def report(row):
            moving = {"Z1_POSITION": row, "Z2_POSITION": -row, "S1_LOAD": row}
            moving["S2_LOAD"] = "UNAVAILABLE" if 10 <= row < 20 else 2 * row
            for item, value in (steady | moving).items():
                agent.observe("Samples", "Any", item, EPOCH + row / 10, str(value))

        report(0)
        try:
            async with reading(MTConnectConnector(link, source)):
                await until(lambda: agent._streams)
                for row in range(1, 30):
                    report(row)
                await until(lambda: link.samples == 30)
        finally:
            await agent.stop()
        return heard

    heard = asyncio.run(scenario())

    samples, second = heard.samples, heard.contexts[-1].of_channel(2)
    assert samples["spindle_load"].tolist() == list(range(30))
    assert samples["c2_z"] == pytest.approx(-np.arange(30), abs=1e-3)
    assert np.flatnonzero(np.isnan(samples["spindle2_load"])).tolist() == list(range(10, 20))
    assert (samples["c2_z_load"][0], second.tool, second.spindle) == (5, "21", 2)


def haas(shared_data, mapping):
    """A server that answers with a real control's documents, and does not stream."""
    folder = shared_data / "formats" / "mtconnect"
    samples = (folder / "haas-samples.xml").read_text()
    # The files were saved minutes apart, so `current` is made to end where the samples begin.
    current = re.sub(
        r'timestamp="[^"]*"',
        'timestamp="2023-05-10T17:40:53.240Z"',
        (folder / "haas-current.xml").read_text(),
    )
    current = re.sub(r'nextSequence="\d+"', 'nextSequence="5160"', current)
    documents = {"probe": (folder / "haas-probe.xml").read_text(), "current": current}

    async def answer(request):
        return web.Response(text=documents.get(request.match_info["request"], samples))

    async def scenario():
        app = web.Application()
        app.router.add_get("/TM-1P/{request}", answer)
        async with Server(app) as server:
            section = {"protocol": "mtconnect", "url": str(server.make_url("/")), "device": "TM-1P"}
            link, source, heard = linked(section | {"map": mapping})
            async with reading(MTConnectConnector(link, source)):
                await until(lambda: heard.events or link.samples > 10)
        return heard

    return asyncio.run(scenario())


def test_a_real_haas_is_reported_to_have_no_spindle_load(shared_data):
    [event] = haas(shared_data, {}).events

    assert (event.kind, "spindle load" in event.message) == ("source_unusable", True)


def test_a_real_haas_is_measured_and_sampled_at_one_second(shared_data):
    heard = haas(shared_data, {"spindle_load": "FeedrateOverride"})

    assert (heard.events, heard.contexts[-1].period_s) == ([], 1)
    assert heard.samples["sequence"].tolist() == list(range(len(heard.samples)))
    assert heard.samples["x"][1:4] == pytest.approx([-404.5, -435.3, -450.8], abs=0.1)
