"""From a control on loopback to a machine that `up` watches, with no file edited by hand."""

import asyncio
import threading
import time
from contextlib import contextmanager
from itertools import count, repeat, takewhile
from queue import Queue

from cutwatch.adapters.opcua import browsing
from cutwatch.lab.controls.agent import SimulatedAgent
from cutwatch.lab.controls.control import ControlOptions
from cutwatch.lab.controls.mosquitto import find_mosquitto
from cutwatch.lab.controls.serve import address_of, serve
from cutwatch.settings import load_settings
from cutwatch.store.sql import tables
from scrambled import columns_of, part_of
from sites import PATIENCE_S, eventually


@contextmanager
def meanwhile(work):
    thread = threading.Thread(target=work, args=(stop := threading.Event(),))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_each_simulated_control_takes_connect_and_up(site):
    protocols = ["opcua", "mtconnect", *(["mqtt", "edge"] if find_mosquitto() else []), "folder"]
    sections = {protocol: Queue() for protocol in protocols}

    async def controls(stop):
        await asyncio.gather(
            *(
                serve(ControlOptions(name), repeat("ok"), stop, None, ready.put, lambda *_: None)
                for name, ready in sections.items()
            )
        )

    with meanwhile(lambda stop: asyncio.run(controls(stop))):
        for name, ready in sections.items():
            address = address_of(ready.get(timeout=PATIENCE_S))
            [report] = site.answers("connect", address, "--machine", name, "--seconds", 4, "--yes")
            assert report["period_s"] == {"opcua": 0.1, "edge": 0.002}.get(name, 0.008)
        with site.started("up"):
            for name in protocols:
                eventually(lambda name=name: site.rows(tables.cuts, machine=name), f"{name}'s cut")


def test_nodes_with_meaningless_names_behind_a_login(site, node_opcua, monkeypatch):
    made = columns_of(part_of("meters, 100 ms", 1))
    columns = {role: values.tolist() for role, values in made.items() if role != "block"}
    nodes = {role: f"ns=3;i={7000 + 7 * n}" for n, role in enumerate(columns)}
    for n, (role, node) in enumerate(nodes.items()):
        node_opcua.add(node, columns[role][0], browse=f"Line/Cell/DB9/Tag{'abcdefgh'[n]}")
    node_opcua.add("ns=3;s=List", [1.5, 2.5])

    def make_parts(stop):
        """In real time, as this server samples its nodes by its own clock."""
        began, rows = time.time(), len(columns["x"])
        for row in count():
            values = {node: columns[role][row % rows] for role, node in nodes.items()}
            node_opcua.set(values, time=began + row / 10)
            if stop.wait(began + (row + 1) / 10 - time.time()):
                return

    # So that the folders' references come in several answers.
    monkeypatch.setattr(browsing, "REFERENCES_AT_ONCE", 3)
    site.environment["LATHE_PASSWORD"] = "hunter2"
    login = ("--username", "operator", "--password-env", "LATHE_PASSWORD")
    with meanwhile(make_parts):
        site.ask("connect", node_opcua.url, "--machine", "L1", "--yes", "--seconds", 25, *login)

    adapter = load_settings(site.home).machines["L1"].adapter
    assert (adapter.period_ms, adapter.security) == (100, "Basic256Sha256")
    # The part's first seconds need not show every axis's load, or a change of tool.
    assert {"x", "z", "spindle_speed", "spindle_load"} <= adapter.map.keys()
    assert adapter.map.items() <= nodes.items()
    assert "hunter2" not in (site.home / "cutwatch.toml").read_text()
    assert not node_opcua.writes()

    site.environment["LATHE_PASSWORD"] = "wrong"
    refused = site.ask("connect", node_opcua.url, "--machine", "L1", status=2)
    assert "check the user's password" in refused.stderr


def test_an_agent_that_describes_three_positions_and_two_loads_alike(site):
    signals = part_of("meters, 100 ms", 1).signals
    items = {"s_load_c": 0 * signals["x"], "s_load": signals["spindle_load"]}
    components = ""
    for axis in "xz":
        forms = {"absolute": signals[axis] - 7.5, "distance": 0 * signals[axis]}
        own = {f"{axis}_pos_{form}": v for form, v in (forms | {"machine": signals[axis]}).items()}
        listed = "".join(data_item(name, "POSITION") for name in own)
        components += f'<Linear id="{axis}" name="{axis}"><DataItems>{listed}</DataItems></Linear>'
        items |= own
    listed = "".join(data_item(name, "LOAD") for name in ("s_load_c", "s_load"))
    listed += data_item("s_speed", "ROTARY_VELOCITY")
    components += f'<Rotary id="s" name="S"><DataItems>{listed}</DataItems></Rotary>'
    device = f'<Device id="d" name="L 2" uuid="d"><Components>{components}</Components></Device>'
    agent, url = SimulatedAgent(device, "L 2", "d", 131_072), Queue()

    async def report(stop):
        url.put(await agent.listen(0))
        began = time.time()
        for row in takewhile(lambda _: not stop.is_set(), count()):
            for name, values in (items | {"s_speed": signals["spindle_speed"]}).items():
                agent.observe(
                    "Samples", "V", name, began + row / 10, f"{values[row % len(values)]}"
                )
            await asyncio.sleep(0.005)
        await agent.stop()

    with meanwhile(lambda stop: asyncio.run(report(stop))):
        [found] = site.answers("connect", url.get(timeout=PATIENCE_S), "--seconds", 4)

    assert (found["machine"], found["period_s"]) == ("L 2", 0.1)
    assert found["settings"]["adapter"]["map"] == {
        "spindle_speed": "s_speed",
        "spindle_load": "s_load",
        "x": "x_pos_machine",
        "z": "z_pos_machine",
    }


def data_item(name, kind):
    return f'<DataItem id="{name}" category="SAMPLE" type="{kind}" subType="ACTUAL"/>'
