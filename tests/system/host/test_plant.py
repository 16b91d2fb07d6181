"""`up` is killed, or stopped, and started again with other embedded servers."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from cutwatch.adapters.waveforms.publisher import WaveformPublisher
from cutwatch.api import LiveMachine
from cutwatch.bus.sender import Sender
from cutwatch.settings import Servers
from cutwatch.store.sql import tables
from parts import FACING, good_parts, part, save
from sites import PATIENCE_S, Site, eventually, has_ended, role_of

pytestmark = pytest.mark.embedded

ROLES = ("monitor", "recompute", "process", "serve")
JOB = {"tool": FACING.tool, "material": FACING.material}


@pytest.fixture
def site(tmp_path, configured_servers):
    return Site(tmp_path / "home", Servers())


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_role_outlives_a_killed_up_not_even_a_suspended_one(site):
    with site.started("up") as up:
        assert "console" in up.stdout.readline()
        roles = [role_of(up, name) for name in ROLES]
        os.kill(roles[0], signal.SIGSTOP)
        up.kill()
        try:
            eventually(lambda: all(map(has_ended, roles)), "the roles to end")
        finally:
            if not has_ended(roles[0]):
                os.kill(roles[0], signal.SIGKILL)


def test_every_client_follows_a_restart_or_says_that_it_cannot(site, tmp_path):
    site.plant.learn(good_parts("A1", program=None, program_digest=None))
    _, listing = save(tmp_path / "slow", [part("A2")])
    sent = 0

    def make(case, seed):
        nonlocal sent
        trace = part("A1", case, seed).trace
        machine.send(sequence=sent + np.arange(len(trace)), **trace.signals)
        # A gap, as each simulated part begins at rest.
        sent += len(trace) + 100

    with ExitStack() as clients:
        with site.started("up") as up:
            follower = clients.enter_context(site.started("alarms", "--follow", ready=False))
            stray = clients.enter_context(site.started("recompute", "--every", 1, status=2))
            slow = ("replay", "--list", listing, "--speed", 0.01)
            replaying = clients.enter_context(
                site.started(*slow, ready=False, status=2, stderr=subprocess.PIPE)
            )
            eventually(lambda: site.messages("samples"), "the replay to begin")
            machine = LiveMachine("A1", 0.008, home=site.settings)
            machine.send(**JOB)
            make("ok", 100)
            eventually(lambda: site.rows(tables.cuts, machine="A1", role=None), "the first cut")
            sender = Sender(site.kafka)
            mill = WaveformPublisher(sender, "mill", 1000, ("spindle_current",))
            up.kill()

        assert "`cutwatch up` has stopped" in replaying.communicate(timeout=PATIENCE_S)[1]
        stray.wait(PATIENCE_S)
        # More than the broker holds at once.
        for seed in range(100):
            make("ok", 100 + seed % 3)
        make("missing", 101)
        mill.send({"spindle_current": np.ones(mill.window)})

        with site.started("up"):
            assert "A1" in follower.stdout.readline()
            make("breakage", 102)
            sender.flush()
            assert len(site.messages("waveforms")) == 1
            # The machine falls silent without signing off.
            eventually(
                lambda: site.rows(tables.alarms, machine="A1", kind="signal_lost"), "silence"
            )
            machine.close()

    assert len(site.rows(tables.cuts, machine="A1", verdict="ok", role=None)) == 101
    assert len(site.rows(tables.alarms, machine="A1", category="cut")) == 2
