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
from itertools import count
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[1]))

import numpy as np
from confluent_kafka import Message
from cutwatch.bus.sample_codec import WIRE, encode_samples

from cutwatch.api import Plant
from cutwatch.bus.codec import Checkpoint, decode, encode
from cutwatch.detection.engine import Engine
from cutwatch.errors import InputError
from cutwatch.model.recording import from_trace
from cutwatch.nc.execution import journal
from cutwatch.processors.monitor.intake import Intake
from cutwatch.settings import Settings
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.traces import inspect_trace, read_trace
from parts import good_parts, parameterisation, part
from unit.nc import test_any_text as programs
from unit.traces import exports
from unit.traces.formats.test_registry import damage

# In CPU time, so that a busy machine finds no more than a quiet one.
HANG_S = 10
EXTREMES = (np.nan, np.inf, -np.inf, 0.0, -1.0, 1e-30, 9e8, -9e8, 3e38, 2.0**52)


class Hang(BaseException):
    """No reader may catch it."""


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


def samples(folder):
    """Whatever one machine sends, it can be published and saved, and the next is judged as ever."""
    plant = Plant(Settings(home=folder))
    plant.calibrate([parameterisation("A1")])
    plant.learn(good_parts("A1"))
    stream = part("A1", "breakage")
    rows = from_trace(stream.trace, stream.context, WIRE)
    opening, end = encode(stream.context), encode(replace(stream.context, event="end"))

    def judge(catalogue, values):
        events, engine = [], Engine(catalogue, now)
        intake = Intake(engine, events.append, lambda message, cause: None)
        intake.machines[0] = set()
        intake.take([_message(b"A1", value, offset) for offset, value in enumerate(values)])
        state = Checkpoint(machine="A1", offset=0, snapshot=engine.snapshot("A1"), silent=False)
        for record in (*events, state):
            decode(encode(record), type(record))
        del events[:]
        intake.take([_message(b"A1", value, 0) for value in (end, opening)])
        del events[:]
        intake.take([_message(b"A1", value, 0) for value in (*encode_samples(rows), end)])
        return [each.id for each in events if hasattr(each, "id")]

    with Database(plant.settings) as database:
        catalogue = StoredCatalogue(database)
        clean = judge(catalogue, [opening])
        assert len(set(clean)) == 2, "an alarm and its cut"

        def attempt(chance):
            odd = rows.copy()
            for _ in range(chance.randrange(4)):
                start = chance.randrange(len(odd))
                name = chance.choice([name for name in WIRE.names if WIRE[name].kind == "f"])
                odd[name][start : start + chance.choice((1, 5, 200))] = chance.choice(EXTREMES)
            values = [opening, *encode_samples(odd)]
            for _ in range(chance.randrange(12)):
                at = chance.randrange(len(values))
                values.insert(at, damage(chance.choice((opening, values[at])), chance))
            assert judge(catalogue, values) == clean, "the next stream was judged differently"

        yield attempt


def _message(key, value, offset):
    return Message(topic="samples", partition=0, offset=offset, key=key, value=value)


TARGETS = {target.__name__: target for target in (nc, traces, samples)}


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
