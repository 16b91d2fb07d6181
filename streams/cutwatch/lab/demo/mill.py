"""The demo's mill, whose cutter wears and then chips."""

import threading
from collections.abc import Iterator
from itertools import cycle

from cutwatch import sim
from cutwatch.adapters.waveforms.replay import replay_waveforms
from cutwatch.bus.kafka import Kafka
from cutwatch.cutter.recording import Currents, Cutting, Example
from cutwatch.cutter.take import Take
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import cutter_models

MACHINE, TOOL = "M1", "face mill 32"
STORY = ("good", "worn", "broken", "good", "good", "good")
PASS_S = 8.0
# A model does not judge a cutter unlike those it was trained on, so it gets many, and a usual one.
CUTTERS_A_CUT, CUTTER_SEED = 2, 1
# The good passes between one story and the next: ten minutes.
QUIET_PASSES = 75


def run_mill(settings: Settings, kafka: Kafka, stop: threading.Event) -> None:
    """Train the mill's classifier, and then cut until stopped."""
    with Database(settings) as database:
        train(database)
    replay_waveforms(kafka, {MACHINE: passes()}, 1.0, stop)


def train(database: Database) -> None:
    from cutwatch.cutter.training.orders import train_orders
    from cutwatch.jobs.cutter import store_model

    examples = [
        Example(name, _recording(sim.build_cutter(name, state), cut, 0, 2.0), state, name)
        for state in dict.fromkeys(STORY)
        for number, cut in enumerate(sim.MILL_CUTS * CUTTERS_A_CUT)
        for name in [f"{state}-{number}"]
    ]
    store_model(database, "demo", train_orders(examples), examples)
    with database.write() as connection:
        cutter_models.choose(connection, MACHINE, "demo")


def passes(quiet: int = QUIET_PASSES) -> Iterator[Take]:
    for number, state in enumerate(cycle(STORY + ("good",) * quiet)):
        cutter = sim.build_cutter(TOOL, state, CUTTER_SEED)
        recording = _recording(cutter, sim.MillCut(380, 110, 1.2), number, PASS_S)
        yield Take(recording, TOOL, simulated=True)


def _recording(cutter: sim.Cutter, cut: sim.MillCut, seed: int, seconds: float) -> Currents:
    trace = sim.simulate_mill(cutter, cut, seed=seed, seconds=seconds)
    return Currents(round(1 / trace.period_s), trace.signals, Cutting(**vars(cut)))
