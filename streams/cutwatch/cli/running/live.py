"""The commands that run or feed a plant on this host."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import Finite, Number, common_options, settings, stop_signal
from cutwatch.cli.naming import Named, names_traces
from cutwatch.cli.new_machines import telling_of_new
from cutwatch.cli.output import counter, print_alarm, progress, tell
from cutwatch.cli.running.observed import hand_down, metrics_options
from cutwatch.errors import ServerError

if TYPE_CHECKING:
    from cutwatch.host.console import Console

READY = "cutwatch ready"
# How soon a role that has died is restarted.
TEND_S = 0.1

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The console's port on loopback. [default: 8640, or any if that is taken]",
)


@click.command()
@port_option
@metrics_options
@common_options
def up(port: int | None, metrics_port: int | None, metrics_host: str) -> None:
    """Run every role on this host, with embedded servers for any that are not configured."""
    stop = stop_signal()
    from cutwatch.host.console import Console
    from cutwatch.host.plant import hosted

    plant = settings()
    hand_down(metrics_port, metrics_host)
    with hosted(plant) as host, Console(plant, port) as console:
        if host.wait_ready(stop):
            _announce(console)
        while not stop.wait(TEND_S):
            host.tend()
            console.tend()
    if host.losses:
        raise ServerError(f"stopped, but not all is kept: {'; '.join(host.losses)}")


@click.command()
@click.option("--seconds", type=Number(0), help="Stop this long after it is ready.")
@port_option
@common_options
def demo(seconds: float | None, port: int | None) -> None:
    """Run a simulated plant in which tools fail. It never touches a real one."""
    stop = stop_signal()
    tell("Starting a simulated plant. The first start compiles the kernel, which takes a moment.")
    from cutwatch.host.console import Console
    from cutwatch.host.plant import hosted
    from cutwatch.lab.demo.wiring import wire
    from cutwatch.store.sql.alarms.alarms import AlarmFeed
    from cutwatch.store.sql.database import Database

    hand_down(None)
    with tempfile.TemporaryDirectory(prefix="cutwatch-demo-") as folder:
        own = wire(Path(folder))
        with Database(own) as database, Console(own, port) as console:
            feed = AlarmFeed(database, everything=True)
            # The PLCs outlast the roles, or `react` would report their loss.
            with ExitStack() as cabinets, hosted(own) as host, ExitStack() as production:
                # Only now, so that the monitor compiles its kernel meanwhile.
                from cutwatch.lab.demo import plc

                plcs = cabinets.enter_context(plc.running(own))
                from cutwatch.lab.demo import production as demo

                demo.calibrate(own)
                host.wait_ready(stop)
                tend = production.enter_context(demo.producing(own, host.kafka, plcs, stop))
                if not stop.is_set():
                    _announce(console)
                    tell(demo.INTRODUCTION + " Ctrl-C stops.")
                end = time.monotonic() + (float("inf") if seconds is None else seconds)
                while not stop.wait(TEND_S) and time.monotonic() < end:
                    host.tend()
                    tend()
                    console.tend()
                    for alarm in feed.news():
                        print_alarm(alarm)
                console.stop()
            for alarm in feed.news():
                print_alarm(alarm)


@click.command()
@names_traces
@click.option(
    "--speed",
    type=Number(0),
    default=1.0,
    show_default=True,
    help="How many times as fast as recorded; 0 is the fastest that loses nothing.",
)
@click.option("--spindle-speed", type=Finite(), help="In rpm, for the cutter classifier.")
@click.option("--feed", type=Finite(), help="In mm/min, for the cutter classifier.")
@click.option("--depth", type=Finite(), help="In mm, for the cutter classifier.")
def replay(named: Named, speed: float, **cutting: float | None) -> None:
    """Publish traces as their machine would, each file a stream.

    A recording at 250 Hz or more goes to the cutter classifier too, even if it is no whole trace.
    """
    from cutwatch.adapters.replay import replay
    from cutwatch.adapters.waveforms.replay import replay_waveforms
    from cutwatch.bus.addresses import find_addresses
    from cutwatch.cutter.recording import Cutting
    from cutwatch.traces.runs.replay_files import ReplayReader

    plant = settings()
    reader = ReplayReader(plant, named.mapping, named.time_unit, Cutting(**cutting), named.period_s)
    found = reader.sort(progress(named.runs, "Reading"))
    total, programs = found.samples, found.programs
    machines = {name: reader.streams(runs) for name, runs in found.traces.items()}
    mills = {name: reader.takes(runs) for name, runs in found.waveforms.items()}

    kafka = find_addresses(plant).need_kafka()
    kafka.create_topics()
    if programs:
        from cutwatch.jobs.planning.programs import announce

        announce(plant, find_addresses(plant).redis, programs)
    stop = stop_signal()
    with (
        telling_of_new([*machines, *mills]),
        counter(total, "Replaying") as advance,
        ThreadPoolExecutor(1) as pool,
    ):
        waveforms = mills and pool.submit(replay_waveforms, kafka, mills, speed, stop)
        try:
            if machines:
                replay(kafka, machines, speed, stop, advance)
        except BaseException:
            stop.set()
            raise
    if waveforms:
        waveforms.result()
    if stop.is_set():
        raise KeyboardInterrupt
    recordings = sum(map(len, found.waveforms.values()))
    parts = [f"{total} samples"] * bool(total) + [f"{recordings} as waveforms"] * bool(recordings)
    tell(f"Replayed {len(named.runs)} trace(s), {'; '.join(parts)}.")


def _announce(console: "Console") -> None:
    """The console starts only now, so that it takes no time from the roles that watch."""
    console.start()
    tell(READY)
    tell(f"The console is at {console.address}")


COMMANDS = (up, demo, replay)
