"""A demo lathe and its PLC, told over Modbus as `react` would tell it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from cutwatch import sim
from cutwatch.lab.demo import obeying, plc
from cutwatch.lab.demo.lathes import TEACHER
from cutwatch.lab.demo.magazine import with_stations
from cutwatch.lab.demo.wiring import wire
from sites import eventually

STOP_NOW, STOP_AFTER_PART, CHANGE_TOOL = 2, 3, 4
# A part of one drilling, so that it takes seconds.
JOB = sim.random_job(2)
LATHE = replace(TEACHER, job=with_stations(replace(JOB, stages=(JOB.stages[1],))))
DRILL = LATHE.job.tools[0].name


class Part:
    """Stands for the publisher of one part's stream."""

    def __init__(self, made, _machine, context):
        self.tool, self.z = context.tool, []
        made.append(self)

    def send(self, _sequence, _times, signals):
        self.z += signals["z"].tolist()

    def change(self, context):
        self.tool = context.tool

    def close(self):
        pass

    def has_stood_for(self, samples):
        return len(self.z) > samples and np.ptp(self.z[-samples:]) < 0.01


class Cabinet:
    def __init__(self, client):
        self.client, self.made, self._beat = client, [], False

    def beat(self):
        self._beat = not self._beat
        self.client.write_coil(0, self._beat)

    def await_reset(self, *coils):
        eventually(lambda: self.beat() or self.client.read_discrete_inputs(0).bits[0], "reset")
        for coil in coils:
            self.client.write_coil(coil, False)


@pytest.fixture
def cabinet(tmp_path, monkeypatch):
    monkeypatch.setattr(obeying, "Publisher", Part)
    monkeypatch.setattr("cutwatch.lab.demo.lathes.LINE", sim.LineOptions(0.0, 0.0))
    monkeypatch.setattr(obeying, "TOOL_CHANGE_S", 0.1)
    settings, stop = wire(tmp_path), threading.Event()
    host, port = settings.reactions[LATHE.name].server
    with (
        plc.running(settings) as plcs,
        ModbusTcpClient(host, port=port) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        cabinet = Cabinet(client)
        work = pool.submit(
            obeying.ObeyingLathe(LATHE, plcs[LATHE.name]).produce, cabinet.made, stop
        )
        try:
            yield cabinet
        finally:
            stop.set()
            work.result()


def test_it_stops_in_mid_part_and_goes_on_with_a_sister(cabinet):
    whole = next(LATHE.production()).trace.signals["z"]
    eventually(lambda: cabinet.made and np.ptp(cabinet.made[0].z or [0]) > 1, "the first move")
    cabinet.client.write_coil(STOP_NOW, True)
    cabinet.client.write_registers(0, [1, 1, 1])
    cabinet.client.write_coil(CHANGE_TOOL, True)

    cabinet.await_reset(STOP_NOW, CHANGE_TOOL)
    eventually(lambda: cabinet.beat() or (cabinet.made[1:] and cabinet.made[1].z), "the next part")

    held, following = cabinet.made
    assert held.has_stood_for(300)
    assert whole.min() + 1 < held.z[-1] < whole[0] - 1
    assert (held.tool, following.tool) == (DRILL, f"{DRILL}_2")


def test_it_begins_no_part_without_a_heartbeat_or_while_a_stop_is_set(cabinet):
    rows = len(next(LATHE.production()).trace)

    def stands_for(samples):
        eventually(lambda: cabinet.made and len(cabinet.made[0].z) > rows + samples, "a standstill")
        return len(cabinet.made) == 1 and cabinet.made[0].has_stood_for(samples)

    assert stands_for(50)
    cabinet.client.write_coil(STOP_AFTER_PART, True)
    cabinet.beat()
    assert stands_for(len(cabinet.made[0].z) - rows + 50)
    cabinet.client.write_coil(STOP_AFTER_PART, False)
    eventually(lambda: cabinet.beat() or cabinet.made[1:], "the next part")
