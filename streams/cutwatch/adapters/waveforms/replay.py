"""Publish recordings of motor currents as their machines would have."""

import hashlib
import heapq
import threading
import time
from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from operator import itemgetter

from cutwatch.adapters.waveforms.publisher import WaveformPublisher
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.cutter.take import Take
from cutwatch.cutter.waveform import VALUE

# The embedded broker keeps 5 MB a partition. After so many bytes, wait until no more than so many
# waveforms, of up to 800 kB each, are still to be judged.
PACE_BYTES = 1_500_000
EMBEDDED_LAG = 4


def replay_waveforms(
    kafka: Kafka, machines: Mapping[str, Iterable[Take]], speed: float, stop: threading.Event
) -> None:
    """Play each machine's takes in turn, all machines at once, `speed` times as fast.

    At speed 0, as fast as nothing is lost. It returns once Kafka has everything; with the embedded
    broker, which forgets, once it is all judged and the alarms are archived.
    """
    sender = Sender(kafka)
    sender.connect("waveforms")
    with ExitStack() as stack:
        lag = stack.enter_context(Lag(kafka, "process")) if kafka.embedded else None
        with ExitStack() as playing:
            playing.callback(sender.flush_unless_forgotten)
            players = [
                playing.enter_context(closing(_play(sender, machine, takes)))
                for machine, takes in machines.items()
            ]
            start, unpaced = time.monotonic(), 0
            for seconds, size in heapq.merge(*players, key=itemgetter(0)):
                if stop.wait(start + seconds / speed - time.monotonic() if speed else 0):
                    return
                kafka.need_running()
                unpaced += size
                if lag and unpaced >= PACE_BYTES:
                    unpaced = size
                    sender.flush_unless_forgotten()
                    lag.wait(EMBEDDED_LAG)
        if lag:
            # The first wait is for the waveforms, the second for the alarms that they raised.
            lag.wait()
            lag.wait()


def _play(
    sender: Sender, machine: str, takes: Iterable[Take]
) -> Generator[tuple[float, int], None, None]:
    """Yields when the next window is complete and its size in bytes, and sends it when resumed."""
    seconds = 0.0
    for take in takes:
        recording = take.recording
        publisher = WaveformPublisher(
            sender,
            machine,
            recording.rate_hz,
            tuple(recording.signals),
            tool=take.tool,
            cutting=recording.cutting,
            stream=_stream_id(take),
            simulated=take.simulated,
        )
        with closing(publisher):
            for rows, tool in take.windows(publisher.window):
                count = rows.stop - rows.start
                seconds += count / recording.rate_hz
                yield seconds, count * len(recording.signals) * VALUE.itemsize
                speed = take.speed_within(rows) or recording.cutting.spindle_speed
                publisher.change(tool, replace(recording.cutting, spindle_speed=speed))
                publisher.send({role: values[rows] for role, values in recording.signals.items()})


def _stream_id(take: Take) -> str:
    digest = hashlib.blake2b(repr(take.tool).encode(), digest_size=8)
    for values in take.recording.signals.values():
        digest.update(values.tobytes())
    return digest.hexdigest()
