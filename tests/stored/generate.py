"""Store what this version writes, so that every later one is tested against it.

    python tests/stored/generate.py

It replaces the folder that is named for the version in pyproject.toml: never run it for a version
that has been released. All of it is simulated.
"""

# ruff: noqa: E402
import gzip
import json
import shutil
import sys
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from archives import fill_plant
from cutwatch import sim
from cutwatch.admin.backup import back_up
from cutwatch.api import Plant
from cutwatch.bus.codec import Checkpoint, DeadLetter, Retirement, encode, header, schema
from cutwatch.cutter.waveform import Waveform
from cutwatch.detection.engine import Engine
from cutwatch.detection.packing import pack
from cutwatch.detection.track import ToolLevel
from cutwatch.ledger.stretches import Mark, Round, Stretch
from cutwatch.model.choices import Choices, FixedLimit, Span
from cutwatch.model.context import Work
from cutwatch.model.cut import CutBefore, LongestCut
from cutwatch.model.handshakes import Handshake, Latch, PlcStatus, Pulse, Pulses
from cutwatch.model.machine import AxisCalibration, Meter
from cutwatch.model.program import Guess
from cutwatch.model.reactions import Directives, Override, ReactionStep, StepKind
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.samples import CutSamples
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.alarms import alarm_events
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.traces.plans import program_from_text
from feeds import cuts_in, feed, frame_values
from parts import part


def checkpoint_mid_cut(database, stream):
    engine = Engine(StoredCatalogue(database), now)
    engine.apply(stream.machine, stream.context)
    for row in range(len(stream.trace)):
        list(feed(engine, stream, slice(row, row + 1)))
        if any(engine.statuses(stream.machine)):
            snapshot = engine.snapshot(stream.machine)
            return Checkpoint(machine=stream.machine, offset=row, snapshot=snapshot, silent=False)
    raise AssertionError("the part has no cut with limits")


def reaction_records(alarm):
    reaction = decide(alarm, Whereabouts(now=alarm.detected), ReactionSettings(trial=True))
    latch = Latch(reaction=reaction, since=now(), resettable=now())
    override = Override(tool="T1", cause=reaction.cause, actions=reaction.actions)
    pulse = Pulse(machine="A1", open=True, heard=2.0, sampled=1.0, real=False, watching=True)
    return [
        reaction,
        ReactionStep(kind=StepKind.DECIDED, time=now(), reaction=reaction),
        Handshake(machine="A1", latches=(latch,), acted=(alarm.id,)),
        Directives(machine="A1", overrides=(override,), cleared=(reaction.id,)),
        Pulses(pulses=(pulse,)),
        PlcStatus(machine="A1", time=now(), armed=True, trial=True, heartbeat=True, watching=False),
    ]


def records_of(plant, events):
    """A record of every schema but the frame's."""
    with Database(plant.settings) as database:
        checkpoint = checkpoint_mid_cut(database, part("A1"))
        with database.read() as connection:
            limits = operations.current_limits(connection)[0]
            [(_, event)] = alarm_events.since(connection, 0, 1)
    [channel], samples = checkpoint.snapshot.channels, {type(e): e for e in events}[CutSamples]
    track, program = channel.track, program_from_text(sim.turning().program, "job.mpf")
    work = Work(order="4711", part="shaft-1", material="C45", tool="T1")
    stretch = Stretch(machine="A1", start=now(), end=now(), finding="judged", cut="c")
    place = {"topic": "cutwatch.samples", "partition": 1, "offset": 2}
    take = {"machine": "mill", "stream": track.context.stream, "sequence": 0, "rate_hz": 1000.0}
    axis = AxisCalibration(
        load_role="z_current",
        tick_s=0.008,
        polarity=1.0,
        weight=0.1,
        dry_friction=0.9,
        crawl_friction=0.1,
        viscous_friction=0.004,
        viscous_bias=0.0,
        mass_taps=(0.001,),
        noise=0.03,
        rapid_error=0.2,
        top_mm_s=400.0,
    )
    return [
        *(axis, limits.curve.drives[0], cuts_in(events)[-1].levels[0], track.part),
        ToolLevel(tool="T1", level=1.1, cuts=3),
        LongestCut(tool="T1", axis=2, length=40.0, error=0.5),
        CutBefore(length_s=5.5, error_s=0.016, pause_s=0.6),
        *{type(each): each for each in events}.values(),
        *(
            checkpoint,
            checkpoint.snapshot,
            channel,
            channel.status,
            track,
            track.context,
            track.cut,
        ),
        *(cuts_in(events)[-1].findings[0], Reason(Why.ENDED_EARLY, ("40%",))),
        pack(samples),
        *(track.cut.signature, track.cut.air, track.machine.calibrations[0]),
        *(replace(track.machine, work=work), work, Guess(index=1, offset=(0.0, 0.0, 2.5))),
        *(stretch, Round(broker="b", partition=0, time=now(), stretches=(stretch,))),
        Retirement(now()),
        Meter(lag_s=0.08, unsigned=True, step=1.0, base_rpm=2500.0),
        Choices(
            stretches=(Span(start=1.0, end=2.5),), fixed=(FixedLimit(signal="z_current", most=3),)
        ),
        Mark(end=now(), part="shaft-1"),
        *(limits, limits.curve.proof, limits.curve, program, program.features[0], event),
        *reaction_records(event.alarm),
        DeadLetter(**place, key=b"A1", value=b"?", cause="not Avro", time=now()),
        Waveform(**take, time=now(), signals={"spindle_current": bytes(16)}),
    ]


def main():
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]
    with tempfile.TemporaryDirectory() as scratch:
        plant, backup = Plant(Path(scratch, "home")), Path(scratch, "backup")
        records = records_of(plant, fill_plant(plant))
        back_up(plant.settings, backup)
        database = gzip.compress(backup.read_bytes(), mtime=0)
    messages = {type(record).__name__: encode(record) for record in records}
    [messages["Frame"]] = frame_values(part("A1"), slice(200, 210))

    folder = HERE / project["version"]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "cutwatch.db.gz").write_bytes(database)
    for name, message in messages.items():
        stem = f"{name}-{header(name)[2:].hex()}"
        (folder / f"{stem}.avsc").write_text(json.dumps(bare(schema(name))) + "\n")
        (folder / f"{stem}.bin").write_bytes(message)
    print(f"Stored a database and {len(messages)} messages in {folder}")


def bare(node):
    """A schema without its documentation, and without what fastavro notes in it."""
    if isinstance(node, dict):
        return {k: bare(v) for k, v in node.items() if k != "doc" and not k.startswith("__")}
    return [bare(each) for each in node] if isinstance(node, list) else node


if __name__ == "__main__":
    main()
