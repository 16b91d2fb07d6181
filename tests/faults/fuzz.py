"""Feed damaged input to the NC reader, the trace readers and the monitor, for a bounded time.

Each round follows from its name alone, so `fuzz.py --round traces-1234` repeats a finding.
"""

import argparse
import logging
import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import closing
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[1]))

import numpy as np
from confluent_kafka import Message
from machines import TWIN, nth_part, teach

from cutwatch.api import Plant
from cutwatch.bus.codec import Checkpoint, decode, encode
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.detection.engine import Engine
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS
from cutwatch.nc.execution import journal
from cutwatch.processors.monitor.intake import Intake
from cutwatch.settings import Settings
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.traces import inspect_trace, read_trace
from feeds import any_frame
from unit.nc import test_any_text as programs
from unit.traces import exports
from unit.traces.formats.test_registry import damage

# In CPU time, so that a busy machine finds no more than a quiet one.
HANG_S = 10
EXTREMES = (np.nan, np.inf, -np.inf, 0.0, -1.0, 1e-30, 9e8, -9e8, 3e38, 2.0**52)
SEQUENCE_JUMPS = (1, 1000, 2**31, 2**52, 2**53 - 300, 2**62)
# Low enough that most cuts in frames of one still open and reach their fault.
SPOILED_SHARE = 0.01
LATHE = "lathe-0"


class Hang(BaseException):
    """Not an Exception, so that no reader catches it."""


def nc(_):
    folder = Path(programs.__file__).parent / "programs"
    texts = {path.stem.upper(): path.read_text("utf-8") for path in sorted(folder.iterdir())}
    # Endless loops are refused sooner, which leaves time for more rounds.
    journal.MAX_REPEATED_BLOCKS = 2000

    def attempt(chance):
        text = programs.damage(chance.choice(list(texts.values())).splitlines(), chance)
        if chance.random() < 0.3:
            text = damage(text.encode(), chance).decode(errors="replace")
        programs.check(text, chance.choice(programs.NAMES), texts.get)

    yield attempt


def traces(folder):
    wholes = [exports.content(name, exports.cut(14)) for name in exports.WRITERS]
    wholes.append(exports.DEVICES.encode())
    (folder / "Devices.xml").write_text(exports.DEVICES)
    path = folder / "trace.dat"

    def attempt(chance):
        content = chance.choice(wholes)
        for _ in range(chance.choice((1, 1, 2, 4))):
            content = damage(content, chance)
        path.write_bytes(content)
        for read in (read_trace, inspect_trace):
            try:
                read(path)
            except InputError as error:
                if not str(error).startswith(str(path)):
                    raise

    yield attempt


def frames(folder):
    """Whatever a machine sends, its events and checkpoint can be read back, and its next stream
    gets the usual verdicts.
    """
    plant = Plant(Settings(home=folder))
    teach(plant, [LATHE])
    # A lathe's part and the twin's, each with a breakage.
    streams = [nth_part(machine, 0) for machine in (LATHE, TWIN)]

    def judge(catalogue, stream, values, chance):
        events, engine, machine = [], Engine(catalogue, now), stream.machine
        intake = Intake(engine, events.append, lambda message, cause: None)
        intake.machines[0] = set()

        def take(values):
            events.clear()
            intake.take([_message(machine.encode(), v, offset) for offset, v in enumerate(values)])

        take(values)
        snapshot = engine.snapshot(machine)
        state = Checkpoint(machine=machine, offset=0, snapshot=snapshot, silent=False)
        for record in (*events, state):
            decode(encode(record), type(record))
        end = encode(replace(stream.context, event="end"))
        take([end, _opening(stream)])
        take([*_framed(stream, _columns(stream), chance), end])
        return [each.id for each in events if hasattr(each, "id")]

    with Database(plant.settings) as database:
        catalogue = StoredCatalogue(database)
        clean = {s.machine: judge(catalogue, s, [_opening(s)], random.Random(0)) for s in streams}
        assert len(set(clean[LATHE])) == 2, "an alarm and its cut"
        assert len(set(clean[TWIN])) > 2, "an alarm, and a cut of each channel"

        def attempt(chance):
            stream = chance.choice(streams)
            columns, opening = _columns(stream), _opening(stream)
            for _ in range(chance.randrange(4)):
                start, odd = chance.randrange(len(stream.trace)), chance.choice(list(columns))
                columns[odd][start : start + chance.choice((1, 5, 200))] = chance.choice(EXTREMES)
            values = [opening, *_framed(stream, columns, chance, spoiled=SPOILED_SHARE)]
            for _ in range(chance.randrange(12)):
                at = chance.randrange(len(values))
                values.insert(at, damage(chance.choice((opening, values[at])), chance))
            verdicts = judge(catalogue, stream, values, chance)
            assert verdicts == clean[stream.machine], "the next stream was judged differently"

        yield attempt


def _opening(stream):
    [(_, context)] = stream.sections()
    return encode(context)


def _columns(stream):
    """Copies of each sample's time, time of sending and signals."""
    trace = stream.trace
    columns = {"time": trace.time, "sent": np.zeros(len(trace)), **trace.signals}
    return {name: values.copy() for name, values in columns.items()}


def _framed(stream, columns, chance, spoiled=0.0):
    """Frames of random sizes. The share `spoiled` have a wrong sequence or wrong columns."""
    rows, found = len(stream.trace), []
    bounds = sorted({0, rows, *chance.sample(range(rows), chance.choice((0, 5, 50, rows)))})
    for start, end in pairwise(bounds):
        signals = {name: values[start:end] for name, values in columns.items()}
        sequence, times, sent = np.arange(start, end), signals.pop("time"), signals.pop("sent")
        if chance.random() < spoiled:
            role = chance.choice(list(signals))
            match chance.randrange(4):
                case 0:
                    sequence += chance.choice(SEQUENCE_JUMPS)
                case 1:
                    del signals[role]
                case 2:
                    signals[chance.choice(SIGNALS)] = signals[role]
                case 3:
                    signals[role] = signals[role][1:]
                    found.append(
                        any_frame(stream.context.stream, sequence, times, signals, sent[0])
                    )
                    continue
        found += encode_frames(stream.context.stream, sequence, times, signals, sent[0])
    return found


def _message(key, value, offset):
    return Message(topic="samples", partition=0, offset=offset, key=key, value=value)


TARGETS = {target.__name__: target for target in (nc, traces, frames)}


def findings(target, seeds, folder):
    """The first round for each place at which a round went wrong, and how many were run."""

    def hang(*_):
        raise Hang(f"no end after {HANG_S} s")

    found, rounds = {}, 0
    folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGPROF, hang)
    logging.disable(logging.WARNING)
    with closing(TARGETS[target](folder)) as prepared, warnings.catch_warnings():
        attempt = next(prepared)
        warnings.simplefilter("error")
        for seed in seeds:
            rounds += 1
            signal.setitimer(signal.ITIMER_PROF, HANG_S)
            try:
                attempt(random.Random(seed))
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # A panic in a compiled library is no Exception.
                frame = traceback.extract_tb(error.__traceback__)[-1]
                place = f"{Path(frame.filename).name}:{frame.lineno}"
                found.setdefault(place, f"round {target}-{seed}: {place}: {error!r:.200}")
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
    return list(found.values()), rounds


def fuzz(seconds, folder, first=0):
    def seeds():
        deadline = time.monotonic() + seconds / len(TARGETS)
        for seed in count(first):
            yield seed
            if time.monotonic() > deadline:
                return

    problems = []
    for target in TARGETS:
        found, rounds = findings(target, seeds(), folder / target)
        print(f"fuzz {target:22} {rounds} rounds, {len(found)} findings", flush=True)
        problems += found
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=45)
    parser.add_argument("--first", type=int, default=0, help="the first round's number")
    parser.add_argument("--round", help="run only this one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.round:
            target, _, seed = options.round.partition("-")
            problems, _ = findings(target, [int(seed)], Path(folder))
        else:
            problems = fuzz(options.seconds, Path(folder), options.first)
    for problem in problems:
        print(problem)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
